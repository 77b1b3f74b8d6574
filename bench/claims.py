#!/usr/bin/env python3
"""Time caveat in a repository with many claims.

    claims.py CAVEAT [--claims N] [--runs N]

CAVEAT is a release build. Exits with 1 if the median of a `dependents` query is over 250 ms.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUDGET = 0.25
FUNCTIONS_PER_MODULE = 20
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]


def claim_id(number: int) -> str:
    return f"c{number:07}"


def function(number: int) -> str:
    return f"def rule_{number}(event):\n    return event + {number}\n"


def module(number: int) -> str:
    return f"shop/part_{number // FUNCTIONS_PER_MODULE}.py"


def claim(number: int) -> str:
    """Every third claim has two versions, and each claim has a hundred built on it or none."""
    text = f"format: 1\nid: {claim_id(number)}\nkind: claim\nversions:\n"
    for version in range(1, 3 if number % 3 == 0 else 2):
        text += (
            f"  - version: {version}\n"
            f'    text: "Rule {number} must stay idempotent: the provider retries for a day"\n'
            f"    subjects:\n"
            f"      - path: {module(number)}\n"
            f"        symbol: rule_{number}\n"
            f'        sha256: "{hashlib.sha256(function(number).encode()).hexdigest()}"\n'
        )
        if number:
            text += (
                f"    edges:\n"
                f"      - kind: built-on\n"
                f"        id: {claim_id((number - 1) // 100)}\n"
                f"        version: 1\n"
            )
    return text


def run(root: Path, *command: str) -> bytes:
    sealed = {"PATH": os.environ["PATH"], "HOME": str(root), "GIT_CONFIG_NOSYSTEM": "1"}
    return subprocess.run(command, cwd=root, env=sealed, check=True, capture_output=True).stdout


def commit(root: Path) -> None:
    run(root, *GIT, "add", "--all")
    run(root, *GIT, "commit", "--message", "bench")


def measure(root: Path, caveat: str, runs: int, *args: str) -> float:
    """Print the median and the slowest of `runs` runs, after one to warm up; return the median."""
    seconds = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        run(root, caveat, *args, "--format", "json")
        seconds.append(time.perf_counter() - start)
    median = statistics.median(seconds[1:])
    print(f"  {' '.join(args):44} {median * 1000:5.0f} ms, slowest {max(seconds[1:]) * 1000:.0f}")
    return median


def main() -> int:
    parser = argparse.ArgumentParser(description="Time caveat in a repository with many claims.")
    parser.add_argument("caveat", type=Path)
    parser.add_argument("--claims", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()
    caveat, first = str(args.caveat.resolve()), claim_id(0)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        run(root, *GIT, "init")
        (root / "shop").mkdir()
        for number in range(args.claims):
            with (root / module(number)).open("a") as source:
                source.write(function(number))
        commit(root)
        print("With no claims")
        measure(root, caveat, args.runs, "packet", module(0))

        folder = root / ".caveat/claims"
        folder.mkdir(parents=True)
        for number in range(args.claims):
            (folder / f"{claim_id(number)}.yaml").write_text(claim(number))
        commit(root)
        found = json.loads(run(root, caveat, "claim", "dependents", first, "--format", "json"))
        if (found["dependents_count"], found["gaps"]) != (min(100, args.claims - 1), []):
            sys.exit("`dependents` gave the wrong answer")
        print(f"With {args.claims:,} claims")
        slowest = max(
            measure(root, caveat, args.runs, "claim", "dependents", target)
            for target in (first, f"{module(0)}::rule_0")
        )
        measure(root, caveat, args.runs, "packet", module(0))
        measure(root, caveat, args.runs, "claim", "list")
        measure(root, caveat, args.runs, "claim", "revise", first)
    return int(slowest > BUDGET)


if __name__ == "__main__":
    sys.exit(main())
