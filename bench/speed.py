#!/usr/bin/env python3
"""Time `caveat packet --base HEAD` beside `ruff analyze graph` and a bare tree-sitter parse.

    cargo build --release --bins --examples && bench/speed.py [--runs N] [--commits CLONE]

Needs ruff on the PATH. Each run edits another function, drawn with a fixed seed. A figure is the
median of runs that take turns with ruff's, and memory is a run's peak.
"""

from __future__ import annotations

import argparse
import ast
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import median

sys.dont_write_bytecode = True
import corpus

RELEASE = Path(__file__).resolve().parents[1] / "target/release"
PACKET = [str(RELEASE / "caveat"), "packet", "--base", "HEAD"]
RUFF = ["ruff", "analyze", "graph", "--isolated"]
PROJECTS = {"django": "6.1.4", "homeassistant": "2026.12.2"}
Edit = tuple[str, int, str]  # a file, the number of the line to write before, and its indent
Sample = tuple[float, float]  # seconds and MiB


def measure(command: list[str], tree: Path, cache: Path, stdin: str = "") -> Sample:
    env = os.environ | {"CAVEAT_CACHE_DIR": str(cache)}
    with tempfile.TemporaryFile("w+") as file:
        file.write(stdin)
        file.seek(0)
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        child = subprocess.Popen(command, cwd=tree, env=env, stdin=file, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{command} failed in {tree}")
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure_edits(tree: Path, cache: Path, edits: list[Edit]) -> Sample:
    """Add a line that no run has seen before at each place, for the length of one run."""
    originals = {path: (tree / path).read_text() for path, _, _ in edits}
    try:
        for path, line, indent in edits:
            lines = originals[path].split("\n")
            lines.insert(line - 1, f"{indent}_probe = {time.time_ns()}")
            (tree / path).write_text("\n".join(lines))
        return measure([*PACKET, "--paths-from", "-"], tree, cache, "\n".join(originals))
    finally:
        for path, text in originals.items():
            (tree / path).write_text(text)


def random_functions(tree: Path, package: str) -> Iterator[Edit]:
    """Functions of the product in a seeded order, each from another file."""
    chance, paths = random.Random(24), corpus.git(tree, "ls-files", f"{package}/*.py").split()
    for path in chance.sample(paths, len(paths)):
        try:
            nodes = list(ast.walk(ast.parse((tree / path).read_text())))
        except SyntaxError:  # newer than the Python that runs this
            continue
        functions = [it for it in nodes if isinstance(it, ast.FunctionDef | ast.AsyncFunctionDef)]
        ends = [it.body[-1] for it in functions if it.body[-1].lineno > it.lineno]
        ends = [it for it in ends if isinstance(it, ast.Return | ast.Assign | ast.If)]
        if ends:
            end = chance.choice(ends)
            yield path, end.lineno, " " * end.col_offset


def report(title: str, samples: dict[str, list[Sample]]) -> None:
    """The first row is what the others are compared with."""
    print(f"\n{title}")
    rows = {name: [median(it) for it in zip(*all, strict=True)] for name, all in samples.items()}
    peer = next(iter(rows.values()))
    for name, (seconds, mebibytes) in rows.items():
        ratios = f"{seconds / peer[0]:6.2f}x time{mebibytes / peer[1]:6.2f}x memory"
        print(f"  {name:<22}{seconds:7.3f} s{mebibytes:6.0f} MiB{ratios}", flush=True)


def real_project(name: str, version: str, runs: int) -> None:
    tree = corpus.checkout(name, version)
    python = corpus.git(tree, "ls-files", "*.py", "*.pyi")
    samples: dict[str, list[Sample]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        warm = Path(scratch, "warm")
        first, *functions = islice(random_functions(tree, name), runs + 1)
        measure_edits(tree, warm, [first])
        for run, function in enumerate(functions):
            samples["ruff analyze graph"].append(measure(RUFF, tree, warm))
            samples["warm, a function"].append(measure_edits(tree, warm, [function]))
            samples["warm, prose"].append(measure_edits(tree, warm, [("README.rst", 1, "")]))
            if run < 3:
                cold = Path(scratch, f"cold-{run}")
                samples["cold, a function"].append(measure_edits(tree, cold, [function]))
                bare_parse = [str(RELEASE / "examples/bare_parse")]
                samples["bare parse"].append(measure(bare_parse, tree, cold, python))
    report(f"{name} {version}", samples)


def consecutive_commits(clone: Path, runs: int) -> None:
    """Each commit finds the cache as its parent left it."""
    log = ["rev-list", "--first-parent", "--reverse", f"-{runs + 1}", "HEAD", "--", "*.py"]
    samples: dict[str, list[Sample]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        tree, cache = Path(scratch, "tree"), Path(scratch, "cache")
        corpus.git(
            Path(scratch), "clone", "-q", "--shared", "--no-checkout", str(clone.resolve()), "tree"
        )
        for commit in corpus.git(tree, *log).split():
            corpus.git(tree, "checkout", "--quiet", "--force", "--detach", commit)
            samples["ruff analyze graph"].append(measure(RUFF, tree, cache))
            samples["a commit"].append(measure([*PACKET[:2], "--since", "HEAD^"], tree, cache))
    report(f"commits of {clone}", {name: all[1:] for name, all in samples.items()})


def synthetic_project(packages: int, runs: int) -> None:
    """Packages of ten modules, each of which calls the one before and has a test."""
    with tempfile.TemporaryDirectory() as scratch:
        tree, modules = Path(scratch), []
        for package in range(packages):
            folder = tree / f"p{package}"
            folder.mkdir()
            (folder / "__init__.py").touch()
            for n in range(10):
                uses = f"from . import m{n - 1}\ndef f():\n    return m{n - 1}.f()\n"
                (folder / f"m{n}.py").write_text(
                    f"ID = {package}\n" + (uses if n else "def f():\n    return 0\n")
                )
                (folder / f"test_m{n}.py").write_text(
                    f"from p{package} import m{n}\ndef test():\n    m{n}.f()\n"
                )
                modules.append((f"p{package}/m{n}.py", 4 if n else 3, "    "))
        for command in ("init --quiet", "add --all", "commit --quiet --message base"):
            corpus.git(tree, *command.split())
        cache, samples = tree / ".git/cache", defaultdict(list)
        measure_edits(tree, cache, modules[:1])
        for some in [modules[:1], modules[: len(modules) // 2]] * runs:
            samples[f"{len(some)} selected"].append(measure_edits(tree, cache, some))
        report(f"{packages * 21} generated files", samples)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=12)
    parser.add_argument(
        "--commits", type=Path, metavar="CLONE", help="also time its newest commits"
    )
    args = parser.parse_args()
    for name, version in PROJECTS.items():
        real_project(name, version, args.runs)
    if args.commits:
        consecutive_commits(args.commits, args.runs)
    for packages in (100, 1000):
        synthetic_project(packages, min(args.runs, 3))


if __name__ == "__main__":
    main()
