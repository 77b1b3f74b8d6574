#!/usr/bin/env python3
"""Check that caveat lists every importer that ruff does: importers.py NAME==VERSION...

Takes 50 seeded files that have importers from each project, and also lists caveat's parse gaps.
Needs caveat and ruff on the PATH. Exit status 1 means that an importer is missing.
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
import corpus


def output(tree: Path, *command: str) -> Any:
    return json.loads(subprocess.run(command, cwd=tree, capture_output=True, check=True).stdout)


def missing_importers(requirement: str) -> int:
    name, _, version = requirement.partition("==")
    tree = corpus.checkout(name, version)
    dependents = output(tree, "ruff", "analyze", "graph", "--isolated", "--direction", "dependents")
    sample = random.Random(0).sample(sorted(path for path in dependents if dependents[path]), 50)
    expected = missing = 0
    for change in output(tree, "caveat", "packet", "--format", "json", *sample)["impact"][
        "changes"
    ]:
        importers = set(dependents[change["path"]]) - {change["path"]}
        expected += len(importers)
        for importer in sorted(importers - {link["consumer"] for link in change["relationships"]}):
            missing += 1
            print(f"missing: {importer} -> {change['path']}")
    everything = output(tree, "caveat", "packet", "--format", "json", ".")["impact"]["changes"]
    unparsed = [change["path"] for change in everything if change["state"] == "unparsed"]
    print(f"{requirement}: {expected - missing} of {expected} importers; unparsed: {unparsed}")
    return missing


if __name__ == "__main__":
    sys.exit(sum(map(missing_importers, sys.argv[1:])) > 0)
