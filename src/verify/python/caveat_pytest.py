"""Has pytest run the wanted tests, and reports each result as it comes.

Nothing is named on the command line, and nothing is kept from being collected. So pytest finds the
settings and loads the conftests that it does when it is run by hand.
"""

from __future__ import annotations

import os
from pathlib import Path

import pytest

import caveat_observers as observers
import caveat_report as report
import caveat_tree as tree
from caveat_pytest_spans import Spans
from pytest_caveat.items import Tally, Wrapper, id_of, narrow

# Options that stop at a failure, or that pick tests by how an earlier run went.
SHORT_CUTS = ("maxfail", "stepwise", "stepwise_skip", "stepwise_reset", "lf")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests() -> Wrapper:
    if not report.is_nested():
        os.environ["CAVEAT_RUNNER"] = "pytest"
    outcome = yield
    if outcome.excinfo and not report.is_nested():
        error = outcome.excinfo[1]
        if not isinstance(error, (pytest.UsageError, KeyboardInterrupt)):
            report.emit("unloaded", id="", fault=report.fault(unwrapped(error)))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if report.is_nested():
        return
    if report.MUST_FINISH:
        vars(config.option).update(dict.fromkeys(SHORT_CUTS, 0), continue_on_collection_errors=True)
    recorder = Recorder(config)
    config.pluginmanager.register(recorder, "caveat-recorder")
    if observers.WANT_SPANS:
        config.pluginmanager.register(Spans(recorder.id_of), "caveat-spans")


def unwrapped(error: BaseException) -> BaseException:
    is_wrapper = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    cause = error.__cause__ or error.__context__
    return unwrapped(cause) if is_wrapper and cause else error


class Recorder:
    """With xdist the workers report, for only they know the tests' files and errors."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.ids: dict[object, str] = {}
        self.error: BaseException | None = None
        self.result: dict[str, object] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        report.started()
        config = self.config
        if hasattr(config, "cache"):
            config.cache._cachedir = Path(tree.HERE, "cache")
        # A project without pytest's settings may name its files as only unittest expects.
        if report.SELECTION and not getattr(config.option, "doctestmodules", False):
            for name in {os.path.basename(file) for file in report.SELECTION.files}:
                if name.startswith("test") and not name.startswith("test_"):
                    config.addinivalue_line("python_files", name)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        collected = (yield).get_result()
        if collected.failed:
            raised = getattr(getattr(collected, "call", None), "excinfo", None)
            fault = report.fault(raised and unwrapped(raised.value), collected.longreprtext)
            report.emit("unloaded", id=self.id_of(collector), fault=fault)
        elif collected.skipped:
            report.emit("skipped", id=self.id_of(collector))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        self.ids = {item: id_of(tree.ROOT, item) for item in items}
        yield
        selection = report.SELECTION
        for item in set(self.ids).difference(items):
            if not selection or selection.names(self.ids[item]):
                report.emit("skipped", id=self.ids[item])
        tally = narrow(selection, self.config, items, self.ids) if selection else Tally()
        report.emit("collected", ids=[self.id_of(it) for it in items], left_out=tally.left_out)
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

    def id_of(self, node: pytest.Item | pytest.Collector) -> str:
        return self.ids.get(node) or id_of(tree.ROOT, node)
