#!/usr/bin/env python3
"""Time `caveat packet --base HEAD` beside `ruff analyze graph` and a bare tree-sitter parse.

    cargo build --release --bins --examples && bench/speed.py [--runs N]

Needs ruff on the PATH. Each figure is the median of runs that take turns, with peak memory.
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

sys.dont_write_bytecode = True
import corpus

RELEASE = Path(__file__).resolve().parents[1] / "target/release"
PACKET = [str(RELEASE / "caveat"), "packet", "--base", "HEAD"]
Function = tuple[str, str]  # a file, and how the function's first line begins
PROJECTS: dict[tuple[str, str], dict[str, Function]] = {
    ("django", "6.1.4"): {
        "leaf": ("django/contrib/humanize/templatetags/humanize.py", "def ordinal("),
        "hub": ("django/utils/functional.py", "def lazy("),
    },
    ("homeassistant", "2026.12.2"): {
        "leaf": ("homeassistant/components/moon/sensor.py", "async def async_setup_entry("),
        "hub": ("homeassistant/core.py", "def callback["),
    },
}


@dataclass
class Job:
    name: str
    command: list[str]
    edits: list[Function] = field(default_factory=list)
    stdin: str = ""
    is_cold: bool = False
    samples: list[tuple[float, float]] = field(default_factory=list)

    def run(self, tree: Path, cache: Path) -> None:
        if self.is_cold:
            shutil.rmtree(cache, ignore_errors=True)
        env = os.environ | {"CAVEAT_CACHE_DIR": str(cache)}
        with edited(tree, self.edits), tempfile.TemporaryFile("w+") as stdin:
            stdin.write(self.stdin)
            stdin.seek(0)
            start, quiet = time.perf_counter(), subprocess.DEVNULL
            child = subprocess.Popen(
                self.command, cwd=tree, env=env, stdin=stdin, stdout=quiet, stderr=quiet
            )
            _, status, usage = os.wait4(child.pid, 0)
            self.samples.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
        if status:
            sys.exit(f"{self.name} failed in {tree}")


@contextmanager
def edited(tree: Path, functions: list[Function]) -> Iterator[None]:
    """Add a statement that no run has seen before to each function, for the length of the block."""
    originals = {path: (tree / path).read_text() for path, _ in functions}
    try:
        for path, header in functions:
            text = originals[path]
            at = text.index(":\n", text.index(f"\n{header}")) + 2
            (tree / path).write_text(f"{text[:at]}    _probe = {time.time_ns()}\n{text[at:]}")
        yield
    finally:
        for path, text in originals.items():
            (tree / path).write_text(text)


def report(title: str, tree: Path, jobs: list[Job], runs: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(runs + 1):  # the first round warms the caches
            for job in jobs:
                job.run(tree, Path(scratch, "cold" if job.is_cold else "warm"))
    print(f"\n{title}")
    for job in jobs:
        seconds, mebibytes = zip(*job.samples[1:], strict=True)
        print(f"  {job.name:<22}{median(seconds):7.3f} s{max(mebibytes):6.0f} MiB", flush=True)


def real_project(name: str, version: str, runs: int) -> None:
    tree, functions = corpus.checkout(name, version), PROJECTS[name, version]
    python = corpus.git(tree, "ls-files", "*.py", "*.pyi")
    jobs = [Job("ruff analyze graph", ["ruff", "analyze", "graph", "--isolated"])]
    jobs += [Job(f"warm, {kind}", [*PACKET, it[0]], [it]) for kind, it in functions.items()]
    report(f"{name} {version}", tree, jobs, runs)
    leaf = functions["leaf"]
    jobs = [
        Job("bare parse", [str(RELEASE / "examples/bare_parse")], stdin=python),
        Job("cold, leaf", [*PACKET, leaf[0]], [leaf], is_cold=True),
    ]
    report(f"{name} {version}, no cache", tree, jobs, min(runs, 3))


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
                modules.append((f"p{package}/m{n}.py", "def f("))
        for command in ("init --quiet", "add --all", "commit --quiet --message base"):
            corpus.git(tree, *command.split())
        jobs = [
            Job(
                f"{len(some)} selected",
                [*PACKET, "--paths-from", "-"],
                some,
                "\n".join(it for it, _ in some),
            )
            for some in (modules[:1], modules[: len(modules) // 2])
        ]
        report(f"{packages * 21} generated files", tree, jobs, runs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--runs", type=int, default=9)
    runs = parser.parse_args().runs
    for name, version in PROJECTS:
        real_project(name, version, runs)
    for packages in (100, 1000):
        synthetic_project(packages, min(runs, 3))


if __name__ == "__main__":
    main()
