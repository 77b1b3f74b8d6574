#!/usr/bin/env python3
"""Hold caveat against tests that really fail after small edits. See README.md.

run.py make  PROJECT.json...            edit, run the whole suite, and keep what failed
run.py score PROJECT.json...            score `caveat tests` and the findings on those edits
run.py score PROJECT.json... --record   the same after `caveat record`
run.py score PROJECT.json... --testmon  score pytest-testmon
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from itertools import zip_longest
from pathlib import Path
from statistics import mean, median
from typing import Any

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent))
import corpus
from edits import Source, plain_methods

Json = dict[str, Any]
TESTMON = "pytest-testmon==2.4.2"
TIMED_RUNS = 3
REMOVALS = {"import-deleted", "function-renamed", "method-deleted", "base-dropped"}
NAME_ERRORS = {"NameError", "ImportError", "ModuleNotFoundError", "AttributeError", "CollectError"}


class Project:
    """A private copy of a source distribution, installed in an environment of its own."""

    def __init__(self, spec: Json) -> None:
        self.spec = spec
        source = corpus.checkout(spec["package"], spec["version"])
        self.home = source.parent / "mutants" / source.name
        self.tree = self.home / "tree"
        self.env = os.environ | {"PYTHONHASHSEED": "0", "PYTHONDONTWRITEBYTECODE": "1"}
        self.env |= {
            "VIRTUAL_ENV": str(self.home / "venv"),
            "PATH": f"{self.home}/venv/bin:{os.environ['PATH']}",
        }
        if not (self.home / "installed").exists():
            shutil.rmtree(self.home, ignore_errors=True)
            shutil.copytree(source, self.tree, symlinks=True)
            corpus.make_venv(self.home / "venv", "-e", self.tree, *spec["requires"])
            (self.home / "installed").touch()
        corpus.git(self.tree, "checkout", "--", ".")

    def run(
        self, *command: str, timeout: float = 900, **env: str
    ) -> subprocess.CompletedProcess[str]:
        line = ["timeout", "-s", "KILL", str(timeout), *corpus.OFFLINE, *command]
        return subprocess.run(
            line,
            cwd=self.tree,
            env=self.env | env,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )

    def pytest(self, *flags: str) -> list[str]:
        return ["python", "-m", "pytest", *flags, *self.spec["pytest_args"]]

    def outcomes(self, timeout: float = 900) -> Json | None:
        """Run the whole suite. None if it hung or never started."""
        out = self.home / "outcomes.json"
        out.unlink(missing_ok=True)
        flags = [
            "-q",
            "--tb=no",
            "-p",
            "outcomes",
            "-p",
            "no:cacheprovider",
            "--continue-on-collection-errors",
        ]
        self.run(*self.pytest(*flags), timeout=timeout, OUTCOMES=str(out), PYTHONPATH=str(HERE))
        return json.loads(out.read_text()) if out.exists() else None

    @contextmanager
    def edited(self, edit: Json) -> Iterator[None]:
        file = self.tree / edit["path"]
        original = file.read_bytes()
        try:
            file.write_bytes(
                original[: edit["start"]] + edit["text"].encode() + original[edit["end"] :]
            )
            yield
        finally:
            file.write_bytes(original)


def under(line: str, tests: list[str]) -> list[str]:
    """The tests that a file, folder, class or id stands for."""
    line = line.partition("[")[0].rstrip("/")
    return [
        test
        for test in tests
        if line in (".", "", test) or test.startswith((line + "::", line + "/"))
    ]


def candidates(project: Project) -> Iterator[Json]:
    """Seeded edits, one of each kind in turn."""
    files = sorted((project.tree / project.spec["source"]).rglob("*.py"))
    sources = {str(file.relative_to(project.tree)): Source(file.read_bytes()) for file in files}
    methods, kinds = plain_methods(list(sources.values())), defaultdict(list)
    for path, source in sources.items():
        for edit in source.edits(methods):
            kinds[edit.kind].append({"path": path, **asdict(edit)})
    for kind, edits in kinds.items():
        random.Random(f"{project.spec['package']}:{kind}").shuffle(edits)
    return (
        edit
        for turn in zip_longest(*(kinds[kind] for kind in sorted(kinds)))
        for edit in turn
        if edit
    )


def make(path: Path, count: int) -> None:
    spec = json.loads(path.read_text())
    project, start = Project(spec), time.monotonic()
    first, second = project.outcomes(), project.outcomes()
    assert first and second and first["tests"], "the suite does not run"
    limit, unsound = 30 + 2 * (time.monotonic() - start), {*first["failed"], *second["failed"]}
    tests = first["tests"]
    spec |= {"tests": tests, "edits": []}
    for edit in candidates(project):
        with project.edited(edit):
            after = project.outcomes(limit)
            # A test that times the code may fail by chance, and seldom does twice.
            again = after and after["failed"] and project.outcomes(limit)
        errors = {
            test: error
            for node, error in (after or {"failed": {}})["failed"].items()
            if again and node in again["failed"]
            for test in under(node, tests)
        }
        failing = [
            number for number, test in enumerate(tests) if test in errors and test not in unsound
        ]
        # An edit that stops the whole suite says nothing about selection.
        if after and 0 < len(failing) < 0.9 * len(tests):
            spec["edits"].append(
                edit | {"failing": failing, "errors": sorted({errors[tests[n]] for n in failing})}
            )
            path.write_text(json.dumps(spec) + "\n")
        if len(spec["edits"]) == count:
            break
    print(
        f"{spec['package']}: {len(spec['edits'])} edits, {len(tests)} tests, {len(unsound)} fail with no edit"
    )


def cpu_seconds(project: Project, command: list[str]) -> float:
    before = corpus.cpu_spent()
    done = project.run(*command)
    if done.returncode > 1:  # pytest's 1 is for a test that fails.
        sys.exit(f"{' '.join(command)} failed: {done.stderr.strip()}")
    return corpus.cpu_spent() - before


def cost(project: Project, command: list[str], leaves: Path) -> float:
    """Run `command` afresh, and give its CPU time as a multiple of a plain run's."""
    ratios = []
    for _ in range(TIMED_RUNS):
        leaves.unlink(missing_ok=True)
        plain = cpu_seconds(project, project.pytest("-p", "no:pytest-testmon"))
        ratios.append(cpu_seconds(project, command) / plain)
    return median(ratios)


def ask_caveat(project: Project, path: str) -> tuple[list[str], Json | None]:
    listed = project.run("caveat", "tests", "--base", "HEAD", path)
    packet = project.run("caveat", "packet", "--format", "json", "--base", "HEAD", path)
    return listed.stdout.splitlines(), json.loads(packet.stdout)["impact"]


def ask_testmon(project: Project, _: str) -> tuple[list[str], Json | None]:
    """What it would run. A file that no longer loads counts as selected."""
    data = project.home / "testmon-copy"
    for old in project.home.glob(f"{data.name}*"):
        old.unlink()
    for part in project.home.glob("testmon-data*"):
        shutil.copy(part, str(part).replace("testmon-data", data.name))
    command = project.pytest("--testmon", "--collect-only", "-q")
    lines = project.run(*command, TESTMON_DATAFILE=str(data)).stdout.splitlines()
    return [line.removeprefix("ERROR ").partition(" - ")[0] for line in lines], None


def score(path: Path, record: bool, testmon: bool) -> dict[str, float]:
    spec = json.loads(path.read_text())
    project, tests = Project(spec), spec["tests"]
    shutil.rmtree(project.tree / ".git/caveat", ignore_errors=True)
    rows: dict[str, list[float]] = defaultdict(list)
    if testmon:
        subprocess.run([project.home / "venv/bin/pip", "install", "-q", TESTMON], check=True)
        data = project.home / "testmon-data"
        command = ["env", f"TESTMON_DATAFILE={data}", *project.pytest("--testmon")]
        rows["cost"].append(cost(project, command, data))
    elif record:
        command = ["caveat", "record", "--", *project.pytest("-p", "no:pytest-testmon")]
        rows["cost"].append(cost(project, command, project.tree / ".git/caveat/record"))
    for edit in spec["edits"]:
        with project.edited(edit):
            lines, impact = (ask_testmon if testmon else ask_caveat)(project, edit["path"])
        order = list(dict.fromkeys(test for line in lines if line for test in under(line, tests)))
        failing, label = (
            {tests[n] for n in edit["failing"]},
            f"{spec['package']} {edit['kind']} {edit['name']}",
        )
        if missed := failing.difference(order):
            print(f"miss {label}: {len(missed)} of {len(failing)}, such as {min(missed)}")
        rows["caught"].append(missed != failing)
        rows["whole"].append(not missed)
        has_warned = impact is not None and impact["tests"]["status"] == "incomplete"
        rows["silent"].append(bool(missed) and not has_warned)
        rows["early"].append(not failing.isdisjoint(order[:10]))
        rows["selected"].append(len(order) / len(tests))
        rows["floor"].append(len(failing) / len(tests))
        if impact and edit["kind"] in REMOVALS and NAME_ERRORS.intersection(edit["errors"]):
            rows["named"].append(
                any(finding["rule"].startswith("broken-") for finding in impact["findings"])
            )
            if not rows["named"][-1]:
                print(f"unnamed {label}: {', '.join(edit['errors'])}")
    return {key: mean(values) for key, values in rows.items()}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("verb", choices=["make", "score"])
    parser.add_argument("projects", nargs="+", type=Path)
    parser.add_argument("--count", type=int, default=40, help="edits to keep for each project")
    selector = parser.add_mutually_exclusive_group()
    selector.add_argument("--record", action="store_true", help="run `caveat record` first")
    selector.add_argument("--testmon", action="store_true", help="score pytest-testmon instead")
    parser.add_argument("--least", nargs=2, action="append", default=[], metavar=("FIGURE", "X"))
    parser.add_argument("--most", nargs=2, action="append", default=[], metavar=("FIGURE", "X"))
    args = parser.parse_args()
    if args.verb == "make":
        for path in args.projects:
            make(path, args.count)
        return 0
    results = {path.stem: score(path, args.record, args.testmon) for path in args.projects}
    keys = dict.fromkeys(key for result in results.values() for key in result)
    overall = {
        key: mean(result[key] for result in results.values() if key in result) for key in keys
    }
    for name, result in [*results.items(), ("overall", overall)]:
        print(f"{name:<16}", *(f"{key}={value:.3f}" for key, value in result.items()))
    return int(
        any(overall[k] < float(x) for k, x in args.least)
        or any(overall[k] > float(x) for k, x in args.most)
    )


if __name__ == "__main__":
    sys.exit(main())
