#!/usr/bin/env python3
"""Replay a project's real commits, and count what caveat would have said. See README.md.

    commits.py PROJECT.json=CLONE... [--show]

The program is $CAVEAT, or `caveat` on the PATH.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from corpus import CorpusError, git

Json = dict[str, Any]
BREAKS = {
    "syntax-error",
    "broken-reference",
    "broken-call",
    "missing-await",
    "missing-migration",
    "conflicting-migrations",
}
BRIEF_BYTES = 16 << 10


def caveat(tree: Path, *flags: str) -> str:
    paths = git(tree, "diff-tree", "-r", "-z", "--name-only", "HEAD~1", "HEAD")
    program = os.environ.get("CAVEAT", "caveat")
    command = [program, "packet", "--paths-from", "-", "--base", "HEAD~1", *flags]
    return subprocess.run(
        command, cwd=tree, input=paths, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def impact_of(tree: Path, commit: str) -> Json:
    with suppress(CorpusError):  # a copy of a repository may lack its largest files
        git(tree, "checkout", "--quiet", "--force", commit)
    git(tree, "update-ref", "--no-deref", "HEAD", commit)
    impact: Json = json.loads(caveat(tree, "--format", "json"))["impact"]
    return impact


def replay(spec: Json, clone: Path, show: bool) -> dict[str, float]:
    rows: dict[str, list[float]] = defaultdict(list)
    breaks = spec.get("breaks", {})
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        git(tree, "clone", "--quiet", "--shared", "--no-checkout", str(clone), ".")
        for commit in spec["commits"]:
            impact = impact_of(tree, commit)
            tests, findings = impact["tests"], impact["findings"]
            broken = {it["path"] for it in findings if it["rule"] in BREAKS}
            rows["alarms"].append(bool(broken.difference(breaks.get(commit, []))))
            rows["findings"].append(len(findings))
            rows["questions"].append(len(impact["review"]["questions"]))
            rows["incomplete"].append(tests["status"] == "incomplete")
            rows["selected"].append(tests["count"] / max(tests["total"], 1))
            brief = caveat(tree, "--brief", "--format", "yaml")
            rows["oversize"].append(len(brief.encode()) > BRIEF_BYTES)
            if show:
                print("=====", git(tree, "log", "-1", "--format=%h %s"), end="")
                print(caveat(tree, "--format", "text"))
        for commit, paths in breaks.items():
            findings = impact_of(tree, commit)["findings"]
            rows["breaks"].append(
                any(it["rule"] in BREAKS and it["path"] in paths for it in findings)
            )
    return {key: mean(values) for key, values in rows.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projects", nargs="+", metavar="PROJECT.json=CLONE")
    parser.add_argument("--show", action="store_true", help="print each commit's report")
    args = parser.parse_args()
    for project in args.projects:
        name, _, clone = project.partition("=")
        result = replay(json.loads(Path(name).read_text()), Path(clone).resolve(), args.show)
        print(f"{Path(name).stem:<13}", *(f"{key}={value:.2f}" for key, value in result.items()))


if __name__ == "__main__":
    main()
