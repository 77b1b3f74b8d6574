"""Has pytest run the wanted tests, and reports each result as it comes.

Nothing is named on the command line. So pytest finds the settings and loads the conftests that it
does when it is run by hand. Every private attribute of pytest that a run needs is used here.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

from pytest_caveat.items import Tally, Wrapper, id_of, narrow
from pytest_caveat.selection import without_parameters

from . import events, forks, plan, runner, spans
from .faults import fault, placeless

# Options that stop at a failure, or that pick tests by how an earlier run went.
SHORT_CUTS = ("maxfail", "stepwise", "stepwise_skip", "stepwise_reset", "lf")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Wrapper:
    if not runner.is_nested():
        os.environ["CAVEAT_RUNNER"] = "pytest"
        if runner.is_shared():
            early_config.known_args_namespace.no_cov = True
    outcome = yield
    if outcome.excinfo and not runner.is_nested():
        error = outcome.excinfo[1]
        if not isinstance(error, (pytest.UsageError, KeyboardInterrupt)):
            events.emit("unloaded", id="", fault=fault(unwrapped(error)))


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Wrapper:
    if plan.current().is_serial and not runner.is_nested() and hasattr(config.option, "dist"):
        vars(config.option).update(numprocesses=0, dist="no", distload=False, tx=[])
    yield


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if runner.is_nested():
        return
    if plan.current().must_finish:
        vars(config.option).update(dict.fromkeys(SHORT_CUTS, 0), continue_on_collection_errors=True)
    reporter = Reporter(config)
    config.pluginmanager.register(reporter, "caveat-reporter")
    if runner.is_shared():
        config.option.tbstyle = "native"  # pytest's own takes a tenth of a second for each failure.
        config.pluginmanager.register(Server(reporter), "caveat-server")
    config.pluginmanager.register(Spans(reporter.id_of), "caveat-spans")


def unwrapped(error: BaseException) -> BaseException:
    is_wrapper = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    cause = error.__cause__ or error.__context__
    return unwrapped(cause) if is_wrapper and cause else error


def reason_of(skipped: pytest.TestReport | pytest.CollectReport) -> str:
    why = skipped.longrepr[2] if isinstance(skipped.longrepr, tuple) else ""
    return placeless(str(why)).removeprefix("Skipped").lstrip(": ")


class Reporter:
    """With xdist the workers report, for only they know the tests' files and errors."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.ids: dict[object, str] = {}
        self.error: BaseException | None = None
        self.result: runner.Result | None = None

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        runner.started()
        config, selection = self.config, runner.first_trial().selection
        if hasattr(config, "cache"):
            config.cache._cachedir = Path(plan.current().folder, "cache")
        # A project without pytest's settings may name its files as only unittest expects.
        if selection and not getattr(config.option, "doctestmodules", False):
            for name in {os.path.basename(it) for it in plan.current().files or selection.files}:
                if name.startswith("test") and not name.startswith("test_"):
                    config.addinivalue_line("python_files", name)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Wrapper:
        collected = (yield).get_result()
        if collected.failed:
            raised = getattr(getattr(collected, "call", None), "excinfo", None)
            why = fault(raised and unwrapped(raised.value), collected.longreprtext)
            events.emit("unloaded", id=self.id_of(collector), fault=why)
        elif collected.skipped:
            events.emit("skipped", id=self.id_of(collector), why=reason_of(collected))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Wrapper:
        self.ids = {item: id_of(plan.current().root, item) for item in items}
        yield
        trial, tally = runner.first_trial(), Tally()
        for item in set(self.ids).difference(items):
            if not trial.selection or trial.selection.names(self.ids[item]):
                events.emit("skipped", id=self.ids[item])
        if runner.is_shared():
            return
        if trial.is_exact():
            chosen = trial.choose(items, self.id_of)
            tally.left_out, items[:] = len(items) - len(chosen), chosen
        elif trial.selection:
            tally = narrow(trial.selection, self.config, items, self.ids)
        events.emit("collected", ids=[self.id_of(it) for it in items], left_out=tally.left_out)
        runner.enter_tests()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        result = self.result = runner.Result(self.id_of(item))
        outcome = yield
        if not outcome.excinfo:
            result.report()
        self.result = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> Wrapper:
        yield  # The error of a unittest case is put into `call` meanwhile.
        self.error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result, subtest = self.result, getattr(report, "context", None)
        if result is None:
            return
        part = "teardown" if report.when == "teardown" else ""
        if subtest:
            part = result.subtest(f"{subtest.msg or ''} {subtest.kwargs or ''}")
        expectation = getattr(report, "wasxfail", None)
        # pytest also fails a test that raised nothing, for its subtests.
        if report.failed and (self.error or not result.faults):
            result.faults.append(fault(self.error, report.longreprtext, part))
        elif report.skipped and not subtest:
            expected = f"it is expected to fail ({expectation or 'no reason is given'})"
            result.skip = {"why": reason_of(report) if expectation is None else expected}
        elif expectation is not None:
            result.was_to_fail = True

    def pytest_sessionfinish(self) -> None:
        runner.report_imports()

    def id_of(self, node: pytest.Item | pytest.Collector) -> str:
        return self.ids.get(node) or id_of(plan.current().root, node)


class Server:
    """Collects only the files that the trials need, and runs each trial in a fork."""

    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self.files = frozenset(plan.current().files or ())

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_module = collection_path.suffix == ".py" and collection_path.name != "__init__.py"
        return (is_module and runner.name_of(collection_path) not in self.files) or None

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Wrapper:
        try:
            trial = runner.next_trial()
        except SystemExit:
            os._exit(0)  # No test ran in this process, so there is nothing to report or clean up.
        chosen = trial.choose(session.items, self.reporter.id_of)
        left_out, session.items = len(session.items) - len(chosen), chosen
        events.emit("collected", ids=[self.reporter.id_of(it) for it in chosen], left_out=left_out)
        runner.enter_tests()
        session.config.option.maxfail = int(trial.stops_at_failure)
        session.testsfailed = 0  # Files that did not load count as failures.
        yield
        if forks.is_fork:
            runner.report_imports()
            with suppress(Exception):
                session._setupstate.teardown_exact(None)  # If it stopped before its last test.
            terminal = session.config.pluginmanager.get_plugin("terminalreporter")
            if terminal and not trial.stops_at_failure:
                terminal.summary_errors()
                terminal.summary_failures()
                terminal.flush()
            forks.leave()


class Spans:
    def __init__(self, id_of: Callable[[Any], str]) -> None:
        self.id_of = id_of
        self.wants_shared = bool(plan.current().trace)
        self.packages: dict[pytest.Package, str] = {}
        self.fixtures: list[str] = []
        self.found: set[str] = set()
        self.partial: set[str] = set()

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_make_collect_report(self) -> Wrapper:
        nodes = (yield).get_result().result
        self.found.update(it.nodeid for it in nodes if self.wants_shared and "[" in it.name)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        """An argument such as `test_x[a]` drops the other cases without deselecting them."""
        dropped = self.found.difference(item.nodeid for item in session.items)
        self.partial = set(map(without_parameters, dropped))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        above = item.listchain() if self.wants_shared else []
        packages = [self.watch(it) for it in above if isinstance(it, pytest.Package)]
        self.fixtures = []
        spans.begin(self.id_of(item))
        yield
        others = [spans.OTHER_CASES] if without_parameters(item.nodeid) in self.partial else []
        spans.end(self.id_of(item), packages + self.fixtures + others)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        # By now the request also holds what was asked for with `getfixturevalue`.
        self.fixtures = shared(resolved(getattr(item, "_request", None)).values())
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function" or not self.wants_shared:
            yield
            return
        span = span_of(fixturedef)
        # Finalizers run last to first, so these two lie around the fixture's own.
        fixturedef.addfinalizer(lambda: spans.end(span, []))
        spans.begin(span)
        yield
        asked = fixturedef.argnames
        used = (it for name, it in resolved(request).items() if name in asked or "request" in asked)
        spans.end(span, shared(used))
        fixturedef.addfinalizer(lambda: spans.begin(span))

    def watch(self, package: pytest.Package) -> str:
        """A package's `setup_module` is no fixture, and runs once for all the tests below it."""
        if package not in self.packages:
            span = self.packages[package] = f"<package {self.id_of(package)}>"
            set_up = package.setup

            def setup() -> None:
                __tracebackhide__ = True
                spans.begin(span)
                try:
                    set_up()
                finally:
                    spans.end(span, [])

            vars(package)["setup"] = setup
        return self.packages[package]


def resolved(request: Any) -> dict[str, Any]:
    return getattr(request, "_fixture_defs", {})


def shared(fixtures: Iterable[Any]) -> list[str]:
    return [span_of(fixture) for fixture in fixtures if fixture.scope != "function"]


def span_of(fixture: Any) -> str:
    return f"<fixture {getattr(fixture, 'baseid', '')}::{fixture.argname}>"
