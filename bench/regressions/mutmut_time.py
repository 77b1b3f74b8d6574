#!/usr/bin/env python3
"""Time mutmut on the functions that each ordinary commit changed, beside caveat. See README.md.

The program is $CAVEAT, or `caveat` on the PATH.
"""

from __future__ import annotations

import argparse
import ast
import json
import re
import sys
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import median

BENCH = Path(__file__).resolve().parents[1]
sys.dont_write_bytecode = True
sys.path[:0] = [str(BENCH), str(BENCH / "oracle")]
from corpus import git
from projects import Checkout, Project, Run

from record import Definition, definitions

MUTMUT = "mutmut==3.10.0"
PYTEST = ["python", "-m", "pytest"]
TEST_PATH = re.compile(r"(^|/)(tests?/|test_[^/]*$|[^/]*_test\.py$|(conftest|tests)\.py$)")
VERDICTS = {"killed", "survived", "no tests", "timeout", "segfault"}
Changes = dict[str, set[str]]


class NotCounted(Exception):
    """mutmut did not do the work, so its time would mean nothing."""


def functions(source: str) -> set[tuple[str, str]]:
    """Each function's name with its code, less its docstring and layout."""
    found = set()
    for name, node in definitions(ast.parse(source)):
        if ast.get_docstring(node) is not None:
            del node.body[0]
        found.add((name, ast.dump(node)))
    return found


def changed_functions(tree: Path) -> Changes:
    """The functions outside the tests that are new or edited, by file."""
    changes = {}
    listed = git(tree, "diff", "--name-status", "--diff-filter=AMR", "HEAD~1", "HEAD", "--", "*.py")
    for status, *paths in (line.split("\t") for line in listed.splitlines()):
        if TEST_PATH.search(paths[-1]):
            continue
        old = "" if status == "A" else git(tree, "show", f"HEAD~1:{paths[0]}")
        new = git(tree, "show", f"HEAD:{paths[-1]}")
        if names := {name for name, _ in functions(new) - functions(old)}:
            changes[paths[-1]] = names
    return changes


def header_end(lines: list[str], node: Definition) -> int | None:
    """The index of the line that ends a function's header. None if the body is on it too."""
    first = node.body[0]
    if lines[first.lineno - 1].encode()[: first.col_offset].strip():
        return None
    start = min(part.lineno for part in [first, *getattr(first, "decorator_list", [])])
    return max(n for n in range(start - 1) if lines[n].strip()[:1] not in ("", "#"))


def exempt_others(file: Path, changed: set[str]) -> None:
    """Spare mutmut the time to write, and load, mutants that it would not be asked to run."""
    source = file.read_text()
    lines = source.split("\n")
    for name, node in definitions(ast.parse(source)):
        if name not in changed and (end := header_end(lines, node)) is not None:
            lines[end] += "  # pragma: no mutate block"
    file.write_text("\n".join(lines))


def configure(checkout: Checkout, changes: Changes, suite: Run) -> None:
    # mutmut stops if a test fails with no mutant.
    failing = re.findall(r"^(?:FAILED|ERROR) (\S+::.+?)(?: - .*)?$", suite.out, re.MULTILINE)
    entries = set(git(checkout.tree, "ls-tree", "-z", "--name-only", "HEAD").split("\0")[:-1])
    sources = {path.partition("/")[0] for path in changes}
    settings = {
        "source_paths": sorted(sources),
        "only_mutate": list(changes),
        # It runs the tests in a copy, which needs the rest of the project too.
        "also_copy": sorted(entries - sources),
        "pytest_add_cli_args": checkout.test_command[len(PYTEST) :],
        "pytest_add_cli_args_test_selection": [f"--deselect={test}" for test in failing],
    }
    with (checkout.tree / "pyproject.toml").open("a") as file:
        file.write("\n[tool.mutmut]\n")
        file.writelines(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())


def pattern(name: str) -> str:
    """What mutmut calls the mutants of a function or method."""
    return f"*.x{'ǁ' if '.' in name else '_'}{name.replace('.', 'ǁ')}__mutmut_*"


def mutate(checkout: Checkout, changes: Changes, suite: Run) -> tuple[float, Counter[str]]:
    """mutmut's CPU seconds, and how many mutants got each verdict."""
    configure(checkout, changes, suite)
    for path, names in changes.items():
        exempt_others(checkout.tree / path, names)
    patterns = sorted({pattern(name) for names in changes.values() for name in names})
    done = checkout.run("mutmut", "run", "--max-children", "1", *patterns)
    results = checkout.run("mutmut", "results", "--all", "true")
    listed = re.findall(r"^ +(\S+): (.+)$", results.out, re.MULTILINE)
    verdicts = Counter(said for name, said in listed if any(fnmatchcase(name, p) for p in patterns))
    if not verdicts and not results.code and "files mutated" in done.out:
        raise NotCounted("mutmut makes no mutant of the changed functions")
    if done.code:
        last = (done.err.strip() or done.out.strip()).splitlines()[-1:]
        raise NotCounted(f"mutmut exited with {done.code}: {''.join(last)}")
    if not verdicts["killed"]:
        raise NotCounted(f"mutmut killed no mutant ({tally(verdicts)})")
    if not VERDICTS.issuperset(verdicts):
        raise NotCounted(f"mutmut left mutants with no verdict ({tally(verdicts)})")
    return done.cpu, verdicts


def tally(verdicts: Counter[str]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())


def compare(project: Project, commit: str) -> tuple[dict[str, float], Counter[str]]:
    """The CPU seconds of each tool and of the suite, and mutmut's verdicts."""
    if project.spec["test_command"][: len(PYTEST)] != PYTEST:
        raise NotCounted("mutmut runs only pytest")
    with project.checkout(commit) as plain:
        if not (changes := changed_functions(plain.tree)):
            raise NotCounted("no function's code changed")
        suite = plain.suite()
    # Each has a tree of its own, so that none finds bytecode that another left.
    with project.checkout(commit, MUTMUT) as mutated:
        mutmut, verdicts = mutate(mutated, changes, suite)
    with project.checkout(commit) as verified:
        verify = verified.verify()
    return {"mutmut": mutmut, "verify": verify.cpu, "suite": suite.cpu}, verdicts


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("projects", nargs="+", type=Project, metavar="PROJECT.json=GIT-DIR")
    parser.add_argument("--commit", action="append", metavar="PREFIX", help="only these commits")
    args = parser.parse_args()
    work = [
        (project, commit)
        for project in args.projects
        for commit in project.spec.get("ordinary", [])
        if commit.startswith(tuple(args.commit or [""]))
    ]
    rows = []
    for project, commit in work:
        try:
            cpu, verdicts = compare(project, commit)
        except NotCounted as reason:
            said = f"not counted: {reason}"
        else:
            rows.append(cpu)
            said = " ".join(f"{key}={value:.1f}s" for key, value in cpu.items())
            said += f" ({tally(verdicts)})"
        print(project.name, commit[:8], said, flush=True)
    print(f"counted {len(rows)} of {len(work)} commits")
    if not rows:
        return 1
    print(
        "medians:",
        *(f"{key}={median(row[key] for row in rows):.1f}s" for key in rows[0]),
        *(
            f"{over}/{under}={median(row[over] / row[under] for row in rows):.2f}"
            for over, under in (("mutmut", "suite"), ("verify", "suite"), ("mutmut", "verify"))
        ),
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
