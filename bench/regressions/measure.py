#!/usr/bin/env python3
"""Run `caveat verify` on real commits that brought a bug, and on ordinary ones. See README.md.

The program is $CAVEAT, or `caveat` on the PATH.
"""

from __future__ import annotations

import argparse
import ast
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean, median
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from corpus import git
from projects import Checkout, Json, Project

SHOWN, FEW = 3, 10  # a reviewer reads three examples, or a list of up to ten lines
FIGURES = ("located", "lines", "differs", "cost")
Rows = dict[str, list[float]]


def span(file: Path, name: str) -> range:
    """The lines of a function or class, by its dotted name."""
    found: list[Any] = [ast.parse(file.read_bytes())]
    for part in name.split("."):
        found = [
            node
            for outer in found
            for node in ast.walk(outer)
            if node is not outer and getattr(node, "name", None) == part
        ]
    if not found:
        return range(0)
    return range(min(node.lineno for node in found), max(node.end_lineno for node in found) + 1)


def news(verification: Json) -> list[Json]:
    """The differences that no failing test already shows."""
    return [one for one in verification.get("differences") or [] if one["origin"] != "failing-test"]


def pointers(impact: Json, bug: Json, tree: Path) -> Iterator[str]:
    """The parts of the report that lead to the bug's place."""
    found, inside = impact["tests"]["verification"], span(tree / bug["path"], bug["function"])
    for finding in impact["findings"]:
        there = finding["line"] in inside or f".{bug['function']}`" in finding["message"]
        is_specific = finding["rule"] not in ("untested-change", "silenced-check")
        if there and is_specific and finding["path"] == bug["path"]:
            yield finding["rule"]
    if any(one["path"] == bug["path"] and one["line"] in inside for one in news(found)[:SHOWN]):
        yield "differences"
    for field in ("lines_not_run", "branches_not_taken", "lines_not_checked"):
        places = [
            (one["path"], line)
            for one in found.get(field) or []
            for line in one.get("lines") or [one["line"]]
        ]
        if field == "lines_not_checked":
            places = places[:SHOWN]
        if len(places) <= FEW and any((bug["path"], line) in places for line in bug["lines"]):
            yield field


def score_regression(impact: Json, bug: Json, tree: Path, rows: Rows) -> str:
    ways = sorted(set(pointers(impact, bug, tree)))
    rows["located"].append(bool(ways))
    return ", ".join(ways) or "-"


def score_ordinary(impact: Json, cpu: float, checkout: Checkout, is_same: bool, rows: Rows) -> str:
    found, suite = impact["tests"]["verification"], checkout.suite()
    lines = len(news(found)[:SHOWN]) + len((found.get("lines_not_checked") or [])[:SHOWN])
    rows["lines"].append(lines)
    rows["cost"].append(cpu / suite.cpu)
    said = f"cost={cpu / suite.cpu:.2f} ({cpu:.1f} s to {suite.cpu:.1f} s) lines={lines}"
    if is_same:
        rows["differs"].append(bool(found.get("differences")))
        said += " differs" if found.get("differences") else ""
    return said + (f" (the suite exits with {suite.code})" if suite.code else "")


def save(folder: Path, stem: str, packet: str, report: str, tree: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    diff = git(tree, "diff", "HEAD~1", "HEAD")
    for suffix, text in (("json", packet), ("txt", report), ("diff", diff)):
        (folder / f"{stem}.{suffix}").write_text(text)


def measure(project: Project, args: argparse.Namespace, rows: Rows) -> None:
    spec, work = project.spec, list[tuple[str, Json | None]]()
    if args.unlisted:
        work += [(commit, None) for commit in project.unlisted(*args.unlisted)]
    else:
        if args.only != "ordinary":
            work += [(bug["introduced"], bug) for bug in spec["regressions"]]
        if args.only != "regressions":
            work += [(commit, None) for commit in spec.get("ordinary", [])]
    for commit, bug in work:
        if not commit.startswith(tuple(args.commit or [""])):
            continue
        with project.checkout(commit) as checkout:
            verify, tree = checkout.verify(), checkout.tree
            impact, report = json.loads(verify.out)["impact"], ""
            if args.show or args.save:
                report = checkout.caveat("show", "--format", "text").out
            if args.save:
                save(args.save, f"{project.name}-{commit[:8]}", verify.out, report, tree)
            if bug:
                said = score_regression(impact, bug, tree, rows)
                said += f"\n{bug['about']}" if args.show else ""
            else:
                is_same = commit in spec.get("same_behaviour", [])
                said = score_ordinary(impact, verify.cpu, checkout, is_same, rows)
        print(project.name, commit[:8], said + (f"\n{report}" if args.show else ""), flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projects", nargs="+", type=Project, metavar="PROJECT.json=GIT-DIR")
    parser.add_argument("--only", choices=["regressions", "ordinary"])
    parser.add_argument("--commit", action="append", metavar="PREFIX", help="only these commits")
    parser.add_argument(
        "--unlisted",
        nargs=2,
        type=int,
        metavar=("SKIP", "COUNT"),
        help="take the newest edits of the product that the project's file does not list",
    )
    parser.add_argument("--show", action="store_true", help="print each commit's report")
    parser.add_argument(
        "--save", type=Path, metavar="DIR", help="write each commit's packet, report and diff there"
    )
    parser.add_argument("--least", nargs=2, action="append", default=[], metavar=("FIGURE", "X"))
    parser.add_argument("--most", nargs=2, action="append", default=[], metavar=("FIGURE", "X"))
    args = parser.parse_args()
    if unknown := {key for key, _ in args.least + args.most}.difference(FIGURES):
        parser.error(f"{min(unknown)} is not one of {', '.join(FIGURES)}")
    rows: Rows = defaultdict(list)
    for project in args.projects:
        measure(project, args, rows)
    if not rows:
        parser.error("no commit was chosen")
    figures = {key: median(row) if key == "cost" else mean(row) for key, row in rows.items()}
    print(*(f"{key}={value:.2f} (of {len(rows[key])})" for key, value in figures.items()))
    # A bound on a figure that was not measured is not met.
    return int(
        any(key not in figures or figures[key] < float(x) for key, x in args.least)
        or any(key not in figures or figures[key] > float(x) for key, x in args.most)
    )


if __name__ == "__main__":
    sys.exit(main())
