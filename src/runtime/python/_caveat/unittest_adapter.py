"""Has unittest, and runners built on it such as Django's, run the wanted tests and report them.

Every private attribute of unittest that a run needs is used here.
"""

from __future__ import annotations

import os
import re
import sys
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from typing import Any, TypeVar
from unittest import TestLoader as Loader
from unittest import TextTestRunner as Runner

from pytest_caveat.paths import below

from . import events, forks, plan, runner, spans
from .faults import fault, placeless

Part = TypeVar("Part")
Method = Callable[..., None]

# The value of CAVEAT_RUNNER between the tests of a run. A test and its children see none.
BETWEEN_TESTS = "suite"

# The files that discovery has come to, by the names of their modules.
_visited: dict[str, str] = {}
_left_out: list[str] = []


def install() -> None:
    replacements: list[tuple[type, str, Callable[..., Any]]] = [
        (Loader, "discover", discover),
        (Loader, "_match_path", matches),
        (Loader, "_get_module_from_name", load_module),
        (Loader, "loadTestsFromTestCase", load_class),
        (Runner, "run", run),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, around(getattr(owner, name), replacement))
    Spans().install()


def around(original: Callable[..., Any], replacement: Callable[..., Any]) -> Callable[..., Any]:
    def method(*arguments: Any, **keywords: Any) -> Any:
        # pytest has its own plugin, and a runner that a test starts is left alone.
        if os.environ.get("CAVEAT_RUNNER") == "any":
            return replacement(original, *arguments, **keywords)
        return original(*arguments, **keywords)

    return method


def discover(
    original: Callable[..., unittest.TestSuite],
    loader: Loader,
    start_dir: str,
    pattern: str | None = "test*.py",
    top_level_dir: str | None = None,
) -> unittest.TestSuite:
    """Discovers as ever, and adds the selected files in folders without `__init__.py`."""
    is_outermost = not vars(loader).get("is_discovering")  # A package's `load_tests` may discover.
    vars(loader)["is_discovering"] = True
    try:
        suite = original(loader, start_dir, pattern, top_level_dir)
    finally:
        vars(loader)["is_discovering"] = not is_outermost
    selection = runner.first_trial().selection
    if selection and is_outermost and os.path.isdir(start_dir):
        start, top = os.path.realpath(start_dir), os.path.realpath(top_level_dir or start_dir)
        for file in sorted(set(plan.current().files or selection.files) - {*_visited.values()}):
            path = os.path.join(plan.current().root, file)
            is_test = fnmatch(os.path.basename(file), pattern or "test*.py")
            if is_test and is_passed_over(path, start) and os.path.isfile(path):
                suite.addTest(load_file(loader, path, top, pattern))
    return suite


def matches(
    original: Callable[..., bool], loader: Loader, name: str, path: str, *rest: str
) -> bool:
    files = plan.current().files
    return original(loader, name, path, *rest) and (files is None or runner.name_of(path) in files)


def is_passed_over(path: str, start: str) -> bool:
    folder = os.path.dirname(path)
    if not below(folder, start):
        return False
    return not os.path.exists(os.path.join(folder, "__init__.py")) or is_passed_over(folder, start)


def load_file(loader: Loader, path: str, top: str, pattern: str | None) -> unittest.TestSuite:
    try:
        module = imported(importable(path, top), path)
    except (Exception, SystemExit):  # noqa: BLE001
        sys.excepthook(*sys.exc_info())
        return loader.suiteClass([])
    return loader.loadTestsFromModule(module, pattern=pattern)


def load_module(_: object, loader: Loader, name: str) -> Any:
    path = os.path.join(vars(loader).get("_top_level_dir") or "", *name.split("."))
    return imported(name, path if os.path.isdir(path) else f"{path}.py")


def imported(name: str, path: str) -> Any:
    """Reports why a module does not load, which unittest keeps only as text."""
    file = _visited[name] = runner.name_of(path)
    try:
        __import__(name)
    except unittest.SkipTest as skip:
        events.emit("skipped", id=file, why=placeless(str(skip)))
        raise
    except (Exception, SystemExit) as error:
        events.emit("unloaded", id=file, fault=fault(error))
        raise
    return sys.modules[name]


def importable(path: str, top: str) -> str:
    """Makes a file importable, and gives its module's name."""
    folder = os.path.dirname(path)
    while folder != top and os.path.exists(os.path.join(folder, "__init__.py")):
        folder = os.path.dirname(folder)
    sys.path[:0] = [entry for entry in {top: 0, folder: 0} if entry not in sys.path]
    return os.path.splitext(os.path.relpath(path, folder))[0].replace(os.sep, ".")


def load_class(original: Callable[..., Any], loader: Loader, case: type) -> Any:
    # Already here, as Django makes databases for the suite, and splits it, before it is run.
    django = sys.modules.get("django.test.runner")
    if django and plan.current().is_serial:
        django.DiscoverRunner.parallel = property(lambda _: 0, lambda *_: None)
    return narrow(original(loader, case))


def narrow(suite: Part) -> Part:
    """Takes the tests that are not to run out of the suite, and out of those in it."""
    trial = runner.first_trial()
    is_chosen_later = runner.is_shared() or trial.earlier
    if trial.selection and not is_chosen_later and isinstance(suite, unittest.TestSuite):
        vars(suite)["_tests"] = [narrow(part) for part in suite if keeps(part)]
    return suite


def keeps(part: object) -> bool:
    selection = runner.first_trial().selection
    if not (selection and isinstance(part, unittest.TestCase)) or is_stand_in(part):
        return True
    if not selection.keeps(id_of(part)):
        _left_out.append(id_of(part))
        return False
    return True


def is_stand_in(test: Any) -> bool:
    """Whether unittest made it for a module that failed to load, which is reported already."""
    return type(test).__module__ == "unittest.loader" and test._testMethodName in _visited


def run(original: Callable[..., Any], text_runner: Runner, suite: unittest.TestSuite) -> Any:
    runner.started()
    trial = runner.next_trial() if runner.is_shared() else runner.first_trial()
    tests = [test for test in flatten(narrow(suite)) if not is_stand_in(test)]
    left_out = len(_left_out)
    if trial.is_exact():
        chosen = trial.choose(tests, id_of)
        # A suite of another class may run its tests in its own way, as Django's parallel one does.
        is_replaced = len(chosen) < len(tests) or type(suite) is unittest.TestSuite
        if is_replaced and list(map(id, chosen)) != list(map(id, tests)):
            left_out += len(tests) - len(chosen)
            suite, tests = unittest.TestSuite(chosen), chosen
    events.emit("collected", ids=[id_of(test) for test in tests], left_out=left_out)
    tests.clear()  # A suite lets go of each test that it has run.
    make_result = text_runner._makeResult
    vars(text_runner)["_makeResult"] = lambda: Reporter().attach(make_result())
    text_runner.failfast = text_runner.failfast and not plan.current().must_finish
    text_runner.failfast = text_runner.failfast or trial.stops_at_failure
    os.environ["CAVEAT_RUNNER"] = BETWEEN_TESTS
    try:
        return original(text_runner, suite)
    finally:
        os.environ["CAVEAT_RUNNER"] = "any"
        runner.report_imports()
        forks.leave()


def flatten(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    elif isinstance(suite, unittest.TestSuite):
        for part in suite:
            yield from flatten(part)


def id_of(test: Any) -> str:
    """The id that pytest would give a test, or the class or module whose set-up failed."""
    test = getattr(test, "test_case", test)
    if type(test).__module__ == "unittest.loader":  # It stands for a module that was not imported.
        return runner.name_of(test._testMethodName.replace(".", os.sep) + ".py")
    fixture = re.fullmatch(r"\w+ \((.+)\)", test.id())
    module = fixture[1] if fixture else test.id()
    names: list[str] = []
    while module and module not in sys.modules:
        module, _, name = module.rpartition(".")
        names.insert(0, name)
    file = getattr(sys.modules.get(module), "__file__", None)
    return "::".join([runner.name_of(file), *names]) if file else str(test.id())


class Reporter:
    """Listens to a result, which also hears of the tests that Django runs in other processes."""

    def __init__(self) -> None:
        self.result: runner.Result | None = None

    def attach(self, result: unittest.TestResult) -> unittest.TestResult:
        listeners: dict[str, Method] = {
            "startTest": self.start,
            "stopTest": self.stop,
            "addError": self.fail,
            "addFailure": self.fail,
            "addSubTest": self.end_subtest,
            "addUnexpectedSuccess": self.fail,
            "addSkip": lambda test, why: self.skip(test, placeless(str(why))),
            "addExpectedFailure": lambda test, _: self.skip(test, "it is expected to fail"),
        }
        for name, listener in listeners.items():
            setattr(result, name, both(listener, getattr(result, name)))
        return result

    def start(self, test: Any) -> None:
        self.result = runner.Result(id_of(test))

    def stop(self, _: Any) -> None:
        if self.result and sys.exc_info()[0] is not KeyboardInterrupt:
            self.result.report()
        self.result = None

    def end_subtest(self, test: Any, subtest: Any, raised: Any) -> None:
        part = self.result.subtest(subtest._subDescription()) if self.result else ""
        if raised:
            self.fail(test, raised, part)

    def fail(self, test: Any, raised: Any = None, part: str = "") -> None:
        why = fault(raised and raised[1], "" if raised else "unexpected success", part)
        if self.result:
            self.result.faults.append(why)
        else:
            events.emit("unloaded", id=id_of(test), fault=why)

    def skip(self, test: Any, why: str) -> None:
        if not self.result:
            events.emit("skipped", id=id_of(test), why=why)
        elif not hasattr(test, "test_case"):
            self.result.skip = {"why": why}


def both(listener: Callable[..., None], method: Callable[..., None]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        if not is_stand_in(arguments[0]):
            listener(*arguments)
        method(*arguments)

    return call


class Spans:
    """A suite calls these methods around each test. So they also hold what Django does around a
    test, and are called in the processes that it runs tests in."""

    def __init__(self) -> None:
        self.result: object = None
        self.running: tuple[str, list[str]] | None = None

    def install(self) -> None:
        replacements: list[tuple[str, Method]] = [
            ("_tearDownPreviousClass", self.leave_class),
            ("_handleModuleTearDown", self.leave_module),
            ("_handleModuleFixture", self.enter_module),
            ("_handleClassSetUp", self.enter_class),
        ]
        for name, replacement in replacements:
            setattr(
                unittest.TestSuite,
                name,
                self.around(getattr(unittest.TestSuite, name), replacement),
            )

    def around(self, original: Method, replacement: Method) -> Method:
        def method(suite: unittest.TestSuite, *arguments: Any) -> None:
            if os.environ.get("CAVEAT_RUNNER") == BETWEEN_TESTS:
                self.result = arguments[-1]
            if arguments[-1] is self.result:
                replacement(lambda: original(suite, *arguments), *arguments)
            else:
                original(suite, *arguments)

        return method

    def leave_class(self, run: Method, test: Any, result: Any) -> None:
        if self.running:
            spans.end(*self.running)
            self.running = None
            os.environ["CAVEAT_RUNNER"] = BETWEEN_TESTS
        with span(of_class(previous(result)), previous(result) is not type(test)):
            run()

    def leave_module(self, run: Method, result: Any) -> None:
        with span(of_module(previous(result))):
            run()

    def enter_module(self, run: Method, test: Any, result: Any) -> None:
        with span(of_module(type(test)), previous(result).__module__ != type(test).__module__):
            run()

    def enter_class(self, run: Method, test: Any, result: Any) -> None:
        case = type(test)
        runner.enter_tests()
        with span(of_class(case), previous(result) is not case):
            run()
        self.running = id_of(test), [of_class(case), of_module(case)]
        spans.begin(self.running[0])


@contextmanager
def span(name: str, is_due: bool = True) -> Iterator[None]:
    if is_due:
        spans.begin(name)
    try:
        yield
    finally:
        if is_due:
            spans.end(name, [])


def previous(result: Any) -> type:
    return getattr(result, "_previousTestClass", None) or type(None)


def of_class(case: type) -> str:
    return f"<class {case.__module__}.{case.__qualname__}>"


def of_module(case: type) -> str:
    return f"<module {case.__module__}>"
