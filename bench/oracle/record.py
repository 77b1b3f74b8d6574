#!/usr/bin/env python3
"""Record traced ground truth for one more project, in the format that score.py reads.

    record.py NAME==VERSION PYTHON [PYTEST-ARGUMENT...] > NAME.json

PYTHON is an interpreter, 3.12 or later, that has pytest and the project's dependencies. The suite
runs once in a copy of the checkout, with no network. Subprocesses are not traced.
"""

from __future__ import annotations

import argparse
import ast
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import corpus

Json = dict[str, Any]
Definition = ast.FunctionDef | ast.AsyncFunctionDef
SAMPLE, PER_FILE = 40, 3


def trace(tree: Path, python: str, arguments: list[str]) -> Json:
    with tempfile.TemporaryDirectory() as scratch:
        copy, result = (
            Path(shutil.copytree(tree, Path(scratch, "tree"))),
            Path(scratch, "trace.json"),
        )
        path = os.pathsep.join(map(str, [copy / "src", copy, Path(__file__).resolve().parent]))
        env = os.environ | {
            "PYTHONPATH": path,
            "ORACLE_TRACE": str(result),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        command = [
            "unshare",
            "-n",
            python,
            "-m",
            "pytest",
            "-p",
            "tracer",
            "-q",
            "--tb=no",
            *arguments,
        ]
        subprocess.run(command, cwd=copy, env=env, stdout=sys.stderr, check=False)
        traced: Json = json.loads(result.read_text())
        return traced


def definitions(
    scope: ast.Module | ast.ClassDef, prefix: str = ""
) -> Iterator[tuple[str, Definition]]:
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from definitions(node, f"{prefix}{node.name}.")
        elif isinstance(node, Definition):
            yield prefix + node.name, node


def candidates(tree: Path, traced: Json, names: dict[str, list[str]]) -> Iterator[Json]:
    """Product functions of several lines that a test executes, and that no import does."""
    executed: dict[tuple[str, int], list[str]] = {}
    for test, functions in traced["tests"].items():
        for path, line in functions:
            executed.setdefault((path, line), []).append(test)
    for path, line in traced["at_import"]:
        executed.pop((path, line), None)
    for path in sorted(
        {path for path, _ in executed if "test" not in Path(path).parent.as_posix()} - set(names)
    ):
        if not path.endswith(".py") or not (tree / path).is_file():
            continue
        source = (tree / path).read_text()
        for symbol, node in definitions(ast.parse(source)):
            body = node.body[1:] if ast.get_docstring(node) else node.body
            tests = executed.get((path, min(part.lineno for part in [node, *node.decorator_list])))
            if not tests or not body or body[-1].end_lineno == body[0].lineno:
                continue
            line = min(part.lineno for part in [body[0], *getattr(body[0], "decorator_list", [])])
            by_file: dict[str, list[int]] = {}
            for file, _, name in (test.partition("::") for test in tests):
                by_file.setdefault(file, []).append(names[file].index(name))
            indent = source.split("\n")[body[0].lineno - 1][: body[0].col_offset]
            yield {
                "path": path,
                "symbol": symbol,
                "insert_before_line": line,
                "indent": indent,
                "tests": by_file,
            }


def sample(changes: list[Json]) -> list[Json]:
    random.Random(0).shuffle(changes)
    taken: Counter[str] = Counter()

    def turn(change: Json) -> int:
        taken[change["path"]] += 1
        return (taken[change["path"]] - 1) // PER_FILE

    return sorted(
        sorted(changes, key=turn)[:SAMPLE], key=lambda change: (change["path"], change["symbol"])
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("requirement", metavar="NAME==VERSION")
    parser.add_argument("python")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    name, _, version = args.requirement.partition("==")
    tree = corpus.checkout(name, version)
    traced = trace(tree, args.python, args.arguments)
    names: dict[str, list[str]] = {}
    for file, _, test in (test.partition("::") for test in sorted(traced["tests"])):
        names.setdefault(file, []).append(test)
    oracle = {
        "package": name,
        "version": version,
        "sdist_sha256": corpus.digest(tree),
        "pytest_args": args.arguments,
    }
    oracle |= {"test_files": list(names), "test_count": len(traced["tests"]), "test_names": names}
    json.dump(
        oracle | {"changes": sample(list(candidates(tree, traced, names)))},
        sys.stdout,
        separators=(",", ":"),
    )


if __name__ == "__main__":
    main()
