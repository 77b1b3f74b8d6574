#!/usr/bin/env python3
"""Record a project at one commit, and replay the next as changes, with the record and without.

    ageing.py [--count N] [--verify] CLONE FIRST [-- TEST-COMMAND...]

CLONE is checked out again and again, so use one that holds no work. With --verify, each change
also refreshes the record, as daily use would. The program is `caveat` on the PATH.
"""

import argparse
import json
import subprocess
from pathlib import Path
from statistics import mean, median
from typing import Any

from corpus import git


def caveat(clone: Path, *arguments: str) -> str:
    command = ["caveat", *arguments]
    return subprocess.run(command, cwd=clone, check=True, stdout=subprocess.PIPE, text=True).stdout


def tests(clone: Path, *flags: str) -> Any:
    packet = caveat(clone, "packet", "--since", "HEAD^", "--format", "json", *flags)
    return json.loads(packet)["impact"]["tests"]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=Path)
    parser.add_argument("first", help="the commit to record at")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--verify", action="store_true")
    parser.add_argument("command", nargs="*", metavar="TEST-COMMAND")
    args = parser.parse_args()
    later = git(args.clone, "rev-list", "--first-parent", "--reverse", f"{args.first}..origin/HEAD")
    git(args.clone, "checkout", "--quiet", "--detach", args.first)
    caveat(args.clone, "record", "--", *args.command)

    print("age commit   without  with  unspoken")
    rows = []
    for age, commit in enumerate(later.split()[: args.count], 1):
        git(args.clone, "checkout", "--quiet", "--detach", commit)
        static, observed = tests(args.clone, "--no-record"), tests(args.clone)
        counts = static["count"], observed["count"], observed.get("record", {}).get("unspoken", 0)
        rows.append([count / observed["total"] for count in counts])
        print(f"{age:3} {commit:.8}", *(f"{share:7.1%}" for share in rows[-1]), flush=True)
        if args.verify:
            caveat(args.clone, "verify", "--since", "HEAD^", "--quiet", "--", *args.command)
    for average in mean, median:
        print(f"{average.__name__:12}", *(f"{average(column):7.1%}" for column in zip(*rows)))


if __name__ == "__main__":
    main()
