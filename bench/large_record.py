#!/usr/bin/env python3
"""Record a generated suite of 50,000 tests, and give the record's size and its cost to `packet`.

Each test enters 500 of 20,000 functions: 300 that all tests share, 100 that its file shares, and
100 at random. The program is `caveat` on the PATH.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from corpus import git

MODULES, FUNCTIONS, FILES, TESTS = 500, 40, 1000, 50
TIMED_RUNS = 5
WORK = """
def work(file, test):
    for function in ALL[:300] + ALL[file * 10 :][:100] + random.Random(test).sample(ALL, 100):
        function()
"""


def generate(tree: Path) -> None:
    functions = "".join(f"def f{n}():\n    return {n}\n" for n in range(FUNCTIONS))
    listed = ", ".join(f"f{n}" for n in range(FUNCTIONS))
    for module in range(MODULES):
        (tree / f"m{module}.py").write_text(f"{functions}ALL = [{listed}]\n")
    imports = "".join(f"import m{n}\n" for n in range(MODULES))
    joined = ", ".join(f"*m{n}.ALL" for n in range(MODULES))
    (tree / "core.py").write_text(f"import random\n{imports}ALL = [{joined}]\n{WORK}")
    for file in range(FILES):
        tests = (f" def test_{n}(self): work({file}, {file * TESTS + n})\n" for n in range(TESTS))
        head = "import unittest\nfrom core import work\nclass Case(unittest.TestCase):\n"
        (tree / f"test_{file}.py").write_text(head + "".join(tests))


def cpu_seconds(tree: Path, *arguments: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(["caveat", *arguments], cwd=tree, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        generate(tree)
        git(tree, "init", "--quiet")
        git(tree, "add", "--all")
        git(tree, "commit", "--quiet", "--message", "suite")
        cpu_seconds(tree, "record", "--", sys.executable, "-m", "unittest")
        print(f"record: {(tree / '.git/caveat/record').stat().st_size / 1e6:.1f} MB")
        for path, old in ("m200.py", "return 7"), ("test_3.py", "work(3, 150)"):
            git(tree, "checkout", "--", ".")
            (tree / path).write_text((tree / path).read_text().replace(old, "return None"))
            for flags in ["--no-record"], []:
                runs = (
                    cpu_seconds(tree, "packet", "--since", "HEAD", *flags)
                    for _ in range(TIMED_RUNS)
                )
                print(f"packet for an edit to {path}", *flags, f"{median(runs):.2f} s")


if __name__ == "__main__":
    main()
