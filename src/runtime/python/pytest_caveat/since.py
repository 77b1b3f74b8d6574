"""`pytest --caveat-since REV`"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from dataclasses import asdict
from importlib import metadata
from typing import Any

import pytest

from .items import Tally, Wrapper, id_of, narrow
from .selection import Selection


class Since:
    """With xdist, the first process asks caveat, and each worker collects and deselects."""

    def __init__(self, config: pytest.Config, revision: str) -> None:
        self.config = config
        self.revision = revision
        self.tally: Tally | None = None
        handed = getattr(config, "workerinput", None)
        self.answer: dict[str, Any] = handed["caveat"] if handed else ask(config, revision)

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["caveat"] = self.answer

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        if "failure" in self.answer:
            yield
            return
        selection = selection_in(self.answer)
        ids = {item: id_of(selection.root, item) for item in items}
        yield
        self.tally = narrow(selection, self.config, items, ids)
        getattr(self.config, "workeroutput", {})["caveat"] = asdict(self.tally)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        if told := getattr(node, "workeroutput", {}).get("caveat"):
            self.tally = Tally(**told)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        # A change that no test can see must not fail a job.
        is_empty = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED
        if is_empty and self.tally and self.tally.left_out:
            session.exitstatus = pytest.ExitCode.OK

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if "failure" in self.answer:
            terminalreporter.write_line(f"caveat: left out no test: {self.answer['failure']}")
        elif self.tally:
            terminalreporter.write_line(f"caveat: {self.describe(self.tally)}")

    def describe(self, tally: Tally) -> str:
        total = tally.left_out + tally.selected + tally.unknown
        says = (
            f"left out {tally.left_out} of {total} test{'s' * (total != 1)}, "
            f"as out of reach of the change since {self.revision}"
        )
        if tally.unknown:
            says += f"; kept {tally.unknown} that it cannot judge"
        if self.answer.get("gaps") and tally.left_out:
            says += f"; it may have missed some: {self.answer['gaps']}"
        return says


def ask(config: pytest.Config, revision: str) -> dict[str, Any]:
    """caveat's selection, or under `failure` why there is none."""
    here, root = config.invocation_params.dir, config.rootpath
    program = find_program()
    if program is None:
        return {"failure": "the `caveat` program is not on the PATH"}
    try:
        done = subprocess.run(
            [program, "tests", f"--since={revision}", "--for-plugin"],
            cwd=root if here in root.parents else here,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        if done.returncode:
            said = done.stderr.strip().partition("\n")[0]
            return {"failure": said or f"{program} exited with {done.returncode}"}
        answer: dict[str, Any] = json.loads(done.stdout)
        selection_in(answer)
    except (OSError, ValueError, LookupError, TypeError) as error:
        return {"failure": f"{program} gave no selection: {error!r}"}
    return answer


def selection_in(answer: dict[str, Any]) -> Selection:
    return Selection(answer["root"], answer["selection"])


def find_program() -> str | None:
    """The binary from this plugin's own wheel, whose environment need not be active."""
    try:
        files = metadata.files("caveat") or []
    except metadata.PackageNotFoundError:
        files = []
    installed = (os.path.normpath(str(file.locate())) for file in files if file.name == "caveat")
    return next(filter(os.path.isfile, installed), None) or shutil.which("caveat")
