"""Has pytest run the wanted tests, and reports each result as it comes.

Nothing is named on the command line. So there is no limit to the number of tests, one unknown id
cannot stop the others, and pytest finds the settings that it finds when it is run by hand.
"""

from __future__ import annotations

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

import caveat_report as report
import caveat_tree as tree

Wrapper = Generator[None, Any, None]


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests() -> Wrapper:
    if not report.is_nested():
        os.environ["CAVEAT_RUNNER"] = "pytest"
    outcome = yield
    if outcome.excinfo and not report.is_nested():
        error = outcome.excinfo[1]
        if not isinstance(error, (pytest.UsageError, KeyboardInterrupt)):
            report.emit("unloaded", id="", fault=report.fault(unwrapped(error)))


def pytest_configure(config: pytest.Config) -> None:
    if not report.is_nested():
        config.pluginmanager.register(Recorder(config), "caveat-recorder")


def unwrapped(error: BaseException) -> BaseException:
    is_wrapper = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    cause = error.__cause__ or error.__context__
    return unwrapped(cause) if is_wrapper and cause else error


def id_of(node: pytest.Item | pytest.Collector) -> str:
    """A node's id from the tree's root, wherever pytest's rootdir is."""
    _, colons, name = node.nodeid.partition("::")
    path = node.path
    if isinstance(node, pytest.Package) and path.name == "__init__.py":
        path = path.parent
    return tree.name_of(path) + colons + name.replace(tree.ROOT, "")


class Recorder:
    """With xdist the workers report, for only they know the tests' files and errors."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.folders = {str(folder) for file in report.FILES for folder in Path(file).parents}
        self.ids: dict[pytest.Item, str] = {}
        self.error: BaseException | None = None
        self.result: dict[str, object] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        report.started()
        config, option = self.config, self.config.option
        if hasattr(config, "cache"):
            config.cache._cachedir = Path(tree.HERE, "cache")
        if not report.WANTED:
            return
        option.maxfail = 0
        option.continue_on_collection_errors = True
        if not getattr(option, "doctestmodules", False):
            for name in {os.path.basename(file) for file in report.FILES}:
                if name.startswith("test") and not name.startswith("test_"):
                    config.addinivalue_line("python_files", name)

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        name = tree.name_of(collection_path) or "."
        if collection_path.name == "__init__.py":
            name = os.path.dirname(name) or "."
        return None if not report.WANTED or name in report.FILES or name in self.folders else True

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        collected = (yield).get_result()
        if collected.failed:
            raised = getattr(getattr(collected, "call", None), "excinfo", None)
            fault = report.fault(raised and unwrapped(raised.value), collected.longreprtext)
            report.emit("unloaded", id=id_of(collector), fault=fault)
        elif collected.skipped:
            report.emit("skipped", id=id_of(collector))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        self.ids = {item: id_of(item) for item in items}
        items[:] = [item for item in items if report.is_wanted(self.ids[item])]
        before = list(items)
        yield
        for item in set(before).difference(items):
            report.emit("skipped", id=self.ids[item])
        report.emit("collected", ids=[self.id_of(item) for item in items])
        report.enter_tests()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        report.emit("began", id=self.id_of(item))
        self.result = {"event": "passed"}
        outcome = yield
        if not outcome.excinfo:
            report.emit(str(self.result.pop("event")), id=self.id_of(item), **self.result)
        self.result = {}

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        yield  # The error of a unittest case is put into `call` meanwhile.
        self.error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if self.result and self.result["event"] != "failed":
            self.record(report)

    def pytest_sessionfinish(self) -> None:
        report.check_imports()

    def record(self, phase: pytest.TestReport) -> None:
        if phase.failed:
            self.result = {"event": "failed", "fault": report.fault(self.error, phase.longreprtext)}
        elif phase.skipped and not hasattr(phase, "context"):  # Only a subtest has a context.
            self.result = {"event": "skipped"}

    def id_of(self, item: pytest.Item) -> str:
        return self.ids.get(item) or id_of(item)
