#!/usr/bin/env python3
"""Replay pairs of releases as changes, and print caveat's findings beside griffe's.

    replay.py [--half] [NAME...]

A release is consistent in itself, so every `broken-reference` and `broken-call` of a whole
replay is printed to be read. With --half, every second Python file stays at the old release,
which breaks things in earnest. The program is $CAVEAT, or `caveat` on the PATH.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from corpus import checkout, git

Finding = dict[str, Any]

# The distribution, its package, and two consecutive feature releases.
PAIRS = [
    ("click", "click", "8.1.8", "8.2.0"),
    ("flask", "flask", "2.2.5", "2.3.0"),
    ("httpx", "httpx", "0.27.2", "0.28.0"),
    ("itsdangerous", "itsdangerous", "2.0.1", "2.1.0"),
    ("jinja2", "jinja2", "3.0.3", "3.1.0"),
    ("markdown", "markdown", "3.3.7", "3.4"),
    ("marshmallow", "marshmallow", "3.26.1", "4.0.0"),
    ("packaging", "packaging", "21.3", "22.0"),
    ("pyjwt", "jwt", "1.7.1", "2.0.0"),
    ("werkzeug", "werkzeug", "2.2.3", "2.3.0"),
]
BROKEN = ("broken-reference", "broken-call")


def apply_release(tree: Path, release: Path, half: bool) -> None:
    """Make the working tree that of `release`, and commit it."""
    git(tree, "fetch", "--quiet", str(release), "main")
    git(tree, "read-tree", "--reset", "-u", "FETCH_HEAD")
    if half:
        changed = git(
            tree,
            "diff",
            "--name-only",
            "--no-renames",
            "--diff-filter=M",
            "HEAD",
            "--",
            "*.py",
        )
        git(tree, "checkout", "HEAD", "--", *changed.splitlines()[::2])
    git(tree, "commit", "--quiet", "--message", "release")


def caveat(tree: Path) -> list[Finding]:
    command = [
        os.environ.get("CAVEAT", "caveat"),
        "packet",
        "--since",
        "HEAD~",
        "--format",
        "json",
    ]
    output = subprocess.run(command, cwd=tree, check=True, stdout=subprocess.PIPE).stdout
    findings: list[Finding] = json.loads(output)["impact"]["findings"]
    return findings


def griffe(tree: Path, package: str) -> list[tuple[str, str]]:
    """Return each breakage as its object's name and the whole line."""
    command = [
        "griffe",
        "check",
        package,
        "--against",
        "HEAD~",
        "--search",
        "src",
        "--search",
        ".",
        "--no-inspection",
    ]
    done = subprocess.run(
        command,
        cwd=tree,
        check=False,
        capture_output=True,
        text=True,
        env=os.environ | {"NO_COLOR": "1"},
    )
    lines = (re.match(r"\S+:\d+: ([\w.<>]+).*", line) for line in done.stderr.splitlines())
    found = sorted({(line[1], line[0]) for line in lines if line})
    if done.returncode and not found:
        raise SystemExit(f"griffe failed on {package}:\n{done.stderr}")
    return found


def is_matched(name: str, line: str, exports: list[Finding]) -> bool:
    """Whether a finding is about the object that griffe names, by its public or its own name."""
    if name == "<module>":
        name = line.partition(".py")[0].removesuffix("/__init__").rpartition("/")[2]
    names = (it for f in exports for it in (f["cause"]["subject"], f["message"].split("`")[1]))
    return any(
        it.removesuffix(".__init__").endswith("." + name.removesuffix(".__init__")) for it in names
    )


def is_repeat(name: str, line: str, exports: list[Finding]) -> bool:
    """griffe reports a member's removal again for every class that inherited it."""
    _, dot, member = name.rpartition(".")
    return bool(dot) and "object was removed" in line and is_matched(member, line, exports)


def replay(name: str, package: str, old: str, new: str, half: bool) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, name)
        shutil.copytree(checkout(name, old), tree, symlinks=True)
        apply_release(tree, checkout(name, new), half)
        findings = caveat(tree)
        breakages = [] if half else griffe(tree, package)
    print(f"{name} {old} -> {new}: {dict(Counter(finding['rule'] for finding in findings))}")
    for finding in (finding for finding in findings if finding["rule"] in BROKEN):
        print(
            f"  {finding['path']}:{finding['line']} {finding['message']}: {finding['cause']['says']}"
        )
    exports = [finding for finding in findings if finding["rule"] == "public-export-changed"]
    rest = [(name, line) for name, line in breakages if not is_matched(name, line, exports)]
    alone = [line for name, line in rest if not is_repeat(name, line, exports)]
    for line in alone:
        print(f"  griffe alone: {line:.200}")
    if not half:
        shared, inherited = len(breakages) - len(rest), len(rest) - len(alone)
        print(
            f"  griffe: {shared} on the same object, {inherited} repeats for subclasses, {len(alone)} alone"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help="the projects to replay (default: all)"
    )
    parser.add_argument("--half", action="store_true", help="update only every second Python file")
    args = parser.parse_args()
    if unknown := set(args.names) - {pair[0] for pair in PAIRS}:
        parser.error(f"no pair of releases for {', '.join(sorted(unknown))}")
    for pair in PAIRS:
        if not args.names or pair[0] in args.names:
            replay(*pair, args.half)


if __name__ == "__main__":
    main()
