#!/usr/bin/env python3
"""Run ty and ruff on cases, and count the expected findings that each has a new diagnostic for.

    peers.py CASE-FILE...

Each case must have all its own files. `ty` and `ruff` are taken from the PATH.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

TOOLS = {
    "ty": ["ty", "check", "--output-format", "concise"],
    "ruff": ["ruff", "check", "--no-cache", "--output-format", "concise", "--select", "F,E9"],
}
EDIT = re.compile(r"«(.*?)→(.*?)»", re.DOTALL)


def trees(case: str) -> tuple[dict[str, str], dict[str, str]]:
    """Return the files at the base and now."""
    base: dict[str, str] = {}
    head: dict[str, str] = {}
    for heading, path, text in re.findall(
        r"^#- (\w+) (\S+)\n(.*?)(?=^#- )", case, re.MULTILINE | re.DOTALL
    ):
        old, new = EDIT.sub(r"\1", text), EDIT.sub(r"\2", text)
        if heading in ("both", "base"):
            base[path] = old
        if heading in ("both", "head"):
            head[path] = new
        elif heading == "edit":
            head[path] = head[path].replace(old.rstrip("\n"), new.rstrip("\n"))
        elif heading == "delete":
            del head[path]
    return base, head


def diagnostics(command: list[str], files: dict[str, str]) -> Counter[tuple[str, str]]:
    """Count each message of each file, leaving out imports that nothing uses."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in files.items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_text(text)
        output = subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=False)
    found = re.findall(r"^(\S+?):\d+:\d+: (.*)", output.stdout, re.MULTILINE)
    return Counter(it for it in found if "F401" not in it[1])


def main() -> None:
    tally: Counter[tuple[str, str, bool]] = Counter()
    for file in sys.argv[1:]:
        for case in Path(file).read_text().split("#- case ")[1:]:
            base, head = trees(case)
            for tool, command in TOOLS.items():
                paths = {
                    path for path, _ in diagnostics(command, head) - diagnostics(command, base)
                }
                for negation, path in re.findall(
                    r"^(not )?findings: \S+ (\S+)", case, re.MULTILINE
                ):
                    tally[tool, "near misses" if negation else "faults", path in paths] += 1
    for tool in TOOLS:
        for kind in ("faults", "near misses"):
            hit, missed = tally[tool, kind, True], tally[tool, kind, False]
            print(f"{tool}: reports {hit} of {hit + missed} {kind}")


if __name__ == "__main__":
    main()
