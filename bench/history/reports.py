#!/usr/bin/env python3
"""Print the report for each of a clone's newest commits that change Python code, with its diff.

    reports.py CLONE [--skip N] [--count N] [--no-diff]

A reader labels each printed line against the diff. Every report is also made without the cache,
and the script fails if the two packets differ. The program is `caveat` on the PATH.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_DIFF_LINES = 160


def run(tree: Path | str, *command: str) -> str:
    done = subprocess.run(command, cwd=tree, check=True, stdout=subprocess.PIPE)
    return done.stdout.decode(errors="replace")


def diff(tree: str, commit: str) -> str:
    changes = ["git", "diff", f"{commit}^", commit]
    lines = run(tree, *changes, "--", "*.py", "*.toml", "*.txt", "*.html").splitlines()
    cut = [f"({len(lines) - MOST_DIFF_LINES} more lines)"] if len(lines) > MOST_DIFF_LINES else []
    shown = [line[:200] for line in lines[:MOST_DIFF_LINES]]
    return run(tree, *changes, "--stat", "--stat-count=12") + "\n".join(shown + cut)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("clone", type=Path)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--no-diff", action="store_true")
    args = parser.parse_args()
    log = ["git", "rev-list", "--first-parent", f"--skip={args.skip}", f"-{args.count}", "HEAD"]
    commits = run(args.clone, *log, "--", "*.py").split()
    with tempfile.TemporaryDirectory() as tree:
        run(tree, "git", "clone", "--quiet", "--shared", str(args.clone.resolve()), ".")
        for commit in reversed(commits):
            run(tree, "git", "checkout", "--quiet", "--force", "--detach", commit)
            packet = ["caveat", "packet", "--since", "HEAD^"]
            if run(tree, *packet) != run(tree, *packet, "--no-cache"):
                sys.exit(f"the cache changes the packet of {commit}")
            print("=====", run(tree, "git", "log", "-1", "--format=%h %s").strip())
            print(run(tree, *packet, "--format", "text"), flush=True)
            if not args.no_diff:
                print("----- the diff", diff(tree, commit), "", sep="\n")


if __name__ == "__main__":
    main()
