"""Check out a project's commit, and run commands on it with no network."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from corpus import OFFLINE, cache, cpu_spent, git, make_venv

Json = dict[str, Any]


@dataclass
class Run:
    code: int
    out: str
    err: str
    cpu: float


@dataclass
class Checkout:
    """A scratch repository in which HEAD is the commit and HEAD~1 its parent."""

    tree: Path
    venv: Path
    test_command: list[str]

    def run(self, *command: str) -> Run:
        source = self.tree / "src"
        env = os.environ | {
            "VIRTUAL_ENV": str(self.venv),
            "PATH": f"{self.venv}/bin:{os.environ['PATH']}",
            "PYTHONPATH": str(source if source.is_dir() else self.tree),
        }
        before = cpu_spent()
        done = subprocess.run(
            [*OFFLINE, *command],
            cwd=self.tree,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        return Run(done.returncode, done.stdout, done.stderr, cpu_spent() - before)

    def caveat(self, *arguments: str) -> Run:
        name = os.environ.get("CAVEAT", "caveat")
        program = shutil.which(name) or sys.exit(f"{name} was not found")
        done = self.run(os.path.abspath(program), *arguments)
        if not done.out:
            sys.exit(f"caveat {arguments[0]} exited with {done.code}: {done.err.strip()}")
        return done

    def verify(self) -> Run:
        flags = ["--since", "HEAD~1", "--format", "json"]
        return self.caveat("verify", *flags, "--", *self.test_command)

    def suite(self) -> Run:
        return self.run(*self.test_command)


class Project:
    """What an argument of the form PROJECT.json=GIT-DIR names."""

    def __init__(self, argument: str) -> None:
        path, _, source = argument.partition("=")
        if not source:
            raise ValueError(argument)
        self.name = Path(path).stem
        self.spec: Json = json.loads(Path(path).read_text())
        self.source = Path(source).resolve()

    def environment(self, tool: str | None = None) -> Path:
        """The environment with the project's requirements, or another that also has `tool`."""
        home = cache() / "regressions" / (f"{self.name}+{tool}" if tool else self.name)
        if not (home / "installed").exists():
            make_venv(home, *self.spec["requires"], *([tool] if tool else []))
            (home / "installed").touch()
        return home

    def unlisted(self, skip: int, count: int) -> list[str]:
        """Of the commits that edit Python code of the product, newest first."""
        others = ("**/test*/**", "**/test_*", "docs/**", "examples/**", "**/__init__.py")
        paths = ["*.py", *(f":(exclude,glob){pattern}" for pattern in others)]
        log = git(self.source, "rev-list", "--no-merges", "-500", "HEAD", "--", *paths).split()
        listed = json.dumps(self.spec)
        return [commit for commit in log if commit not in listed][skip : skip + count]

    @contextmanager
    def checkout(self, commit: str, tool: str | None = None) -> Iterator[Checkout]:
        """The commit on its parent, less submodules and the large files that a copy may lack."""
        with tempfile.TemporaryDirectory() as scratch:
            tree, parent = Path(scratch), list[str]()
            git(tree, "clone", "--quiet", "--shared", "--no-checkout", str(self.source), ".")
            for side in (f"{commit}~1", commit):
                self._stage(tree, side)
                staged = git(tree, "write-tree").strip()
                parent = ["-p", git(tree, "commit-tree", staged, *parent, "-m", "side").strip()]
            git(tree, "update-ref", "--no-deref", "HEAD", parent[1])
            git(tree, "reset", "--quiet", "--hard")
            yield Checkout(tree, self.environment(tool), self.spec["test_command"])

    def _stage(self, tree: Path, side: str) -> None:
        git(tree, "read-tree", side)
        listed = git(tree, "rev-list", "--objects", "--no-walk", "--missing=print", side).split()
        absent = {word[1:] for word in listed if word.startswith("?")}
        for entry in git(tree, "ls-files", "-sz").split("\0")[:-1]:
            if entry.startswith("160000") or entry.split()[1] in absent:
                git(tree, "update-index", "--force-remove", entry.partition("\t")[2])
        for path, text in self.spec.get("stand_ins", {}).items():
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            (tree / path).write_text(text)
            git(tree, "add", "--force", path)
