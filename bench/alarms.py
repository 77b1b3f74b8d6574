#!/usr/bin/env python3
"""Treat every file of a release as new, and print each finding that says it is broken.

    alarms.py [NAME...]

A release works, so each finding is to be read: it is false until the code shows otherwise.
The program is $CAVEAT, or `caveat` on the PATH.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from corpus import checkout, git

RELEASES = {
    "celery": "5.5.3",
    "django": "5.2.7",
    "dvc": "3.63.0",
    "homeassistant": "2025.1.4",
    "litestar": "2.18.0",
    "poetry": "2.2.1",
    "scrapy": "2.13.3",
    "sphinx": "8.2.3",
    "sqlalchemy": "2.0.44",
    "wagtail": "7.1",
}
BROKEN = ("broken-reference", "broken-call", "missing-await")


def alarms(tree: Path) -> list[str]:
    """Compare the checkout with an empty commit."""
    with tempfile.NamedTemporaryFile() as nothing:
        empty = git(tree, "hash-object", "-w", "-t", "tree", nothing.name).strip()
    base = git(tree, "commit-tree", "-m", "nothing", empty).strip()
    program = os.environ.get("CAVEAT", "caveat")
    command = [program, "packet", "--format", "json", "--base", base, "."]
    output = subprocess.run(command, cwd=tree, check=True, stdout=subprocess.PIPE).stdout
    return [
        f"{it['path']}:{it['line']} {it['rule']}: {it['message']} ({it['cause']['says']})"
        for it in json.loads(output)["impact"]["findings"]
        if it["rule"] in BROKEN
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME[==VERSION]", default=list(RELEASES))
    for wanted in parser.parse_args().names:
        name, _, version = wanted.partition("==")
        if not version and name not in RELEASES:
            parser.error(f"give a version for {name}, as in {name}==1.0")
        tree = checkout(name, version or RELEASES[name])
        found = alarms(tree)
        files = len(git(tree, "ls-files", "*.py").splitlines())
        print(f"{tree.name}: {len(found)} in {files} Python files", *found, sep="\n  ", flush=True)


if __name__ == "__main__":
    main()
