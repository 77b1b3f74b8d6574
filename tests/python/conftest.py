"""Gives `_caveat` a plan, as `runtime/plan.rs` does, in this process or in a new one."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from _caveat import plan

SOURCE = Path(plan.__file__).parents[1]
EMPTY = {
    "others": [],
    "import_roots": [],
    "borrowed": [],
    "must_finish": True,
    "is_serial": False,
    "files": None,
    "packages": [],
    "lines": [],
    "functions": [],
    "trace": None,
}


class Project:
    def __init__(self, root):
        self.root = root

    def plan(self, **told):
        (self.root / "plan").write_text(json.dumps({**EMPTY, "root": str(self.root), **told}))

    def write(self, name, text):
        (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def run(self, script, before=""):
        """Runs a script in a process that has started as one of a run does, and gives its output."""
        start = (
            f"from _caveat import boot, plan, spans\nplan.load({str(self.root)!r})\nboot.start()"
        )
        code = f"{before}\n{start}\n{textwrap.dedent(script)}"
        path = f"import sys; sys.path.append({str(SOURCE)!r})\n"
        env = {**os.environ, "CAVEAT_RUNNER": "pytest"}
        done = subprocess.run(
            [
                sys.executable,
                "-B",
                "-c",
                f"{path}import _caveat, pytest_caveat; sys.path.pop()\n{code}",
            ],
            cwd=self.root,
            env=env,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def events(self, kind):
        lines = (self.root / "events").read_text().splitlines()
        return [event for event in map(json.loads, lines) if event["event"] == kind]


@pytest.fixture(autouse=True)
def project(tmp_path):
    made = Project(tmp_path.resolve())
    made.plan()
    plan.load(str(made.root))
    return made
