"""Has unittest, and runners built on it such as Django's, run the wanted tests and report them."""

from __future__ import annotations

import os
import re
import sys
import unittest
from collections.abc import Callable, Iterator
from fnmatch import fnmatch
from typing import Any, TypeVar
from unittest import TestLoader as Loader
from unittest import TextTestRunner as Runner

import caveat_observers as observers
import caveat_report as report
import caveat_tree as tree
from caveat_unittest_spans import BETWEEN_TESTS, Spans
from pytest_caveat.paths import below

Part = TypeVar("Part")

# The files that discovery has come to, by the names of their modules.
_visited: dict[str, str] = {}
_left_out: list[str] = []


def install() -> None:
    replacements: list[tuple[type, str, Callable[..., Any]]] = [
        (Loader, "discover", discover),
        (Loader, "_get_module_from_name", load_module),
        (Loader, "loadTestsFromTestCase", load_class),
        (Runner, "run", run),
    ]
    for owner, name, replacement in replacements:
        setattr(owner, name, around(getattr(owner, name), replacement))
    if observers.WANT_SPANS:
        Spans(id_of).install()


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
    if report.SELECTION and is_outermost and os.path.isdir(start_dir):
        start, top = os.path.realpath(start_dir), os.path.realpath(top_level_dir or start_dir)
        for file in sorted(report.SELECTION.files.difference(_visited.values())):
            path = os.path.join(tree.ROOT, file)
            is_test = fnmatch(os.path.basename(file), pattern or "test*.py")
            if is_test and is_passed_over(path, start) and os.path.isfile(path):
                suite.addTest(load_file(loader, path, top, pattern))
    return suite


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
    file = _visited[name] = tree.name_of(path)
    try:
        __import__(name)
    except unittest.SkipTest:
        report.emit("skipped", id=file)
        raise
    except (Exception, SystemExit) as error:
        report.emit("unloaded", id=file, fault=report.fault(error))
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
    return narrow(original(loader, case))


def narrow(suite: Part) -> Part:
    """Takes the tests that are not to run out of the suite, and out of those in it."""
    if report.SELECTION and isinstance(suite, unittest.TestSuite):
        vars(suite)["_tests"] = [narrow(part) for part in suite if keeps(part)]
    return suite


def keeps(part: object) -> bool:
    if not (report.SELECTION and isinstance(part, unittest.TestCase)) or is_stand_in(part):
        return True
    if not report.SELECTION.keeps(id_of(part)):
        _left_out.append(id_of(part))
        return False
    return True


def is_stand_in(test: Any) -> bool:
    """Whether unittest made it for a module that failed to load, which is reported already."""
    return type(test).__module__ == "unittest.loader" and test._testMethodName in _visited


def run(original: Callable[..., Any], runner: Runner, suite: unittest.TestSuite) -> Any:
    report.started()
    ids = [id_of(test) for test in flatten(narrow(suite)) if not is_stand_in(test)]
    report.emit("collected", ids=ids, left_out=len(_left_out))
    make_result = runner._makeResult
    vars(runner)["_makeResult"] = lambda: Recorder().attach(make_result())
    runner.failfast = runner.failfast and not report.MUST_FINISH
    report.enter_tests()
    if observers.WANT_SPANS:
        os.environ["CAVEAT_RUNNER"] = BETWEEN_TESTS
    try:
        return original(runner, suite)
    finally:
        os.environ["CAVEAT_RUNNER"] = "any"
        report.check_imports()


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
        return tree.name_of(test._testMethodName.replace(".", os.sep) + ".py")
    fixture = re.fullmatch(r"\w+ \((.+)\)", test.id())
    module = fixture[1] if fixture else test.id()
    names: list[str] = []
    while module and module not in sys.modules:
        module, _, name = module.rpartition(".")
        names.insert(0, name)
    file = getattr(sys.modules.get(module), "__file__", None)
    return "::".join([tree.name_of(file), *names]) if file else str(test.id())


class Recorder:
    """Listens to a result, which also hears of the tests that Django runs in other processes."""

    def __init__(self) -> None:
        self.running: str | None = None
        self.result: dict[str, object] = {}

    def attach(self, result: unittest.TestResult) -> unittest.TestResult:
        listeners: dict[str, Callable[..., None]] = {
            "startTest": self.start,
            "stopTest": self.stop,
            "addError": self.fail,
            "addFailure": self.fail,
            "addSubTest": lambda test, _, raised: self.fail(test, raised) if raised else None,
            "addUnexpectedSuccess": self.fail,
            "addSkip": self.skip,
            "addExpectedFailure": self.skip,
        }
        for name, listener in listeners.items():
            setattr(result, name, both(listener, getattr(result, name)))
        return result

    def start(self, test: Any) -> None:
        self.running, self.result = id_of(test), {"event": "passed"}
        report.emit("began", id=self.running)

    def stop(self, _: Any) -> None:
        if self.running and sys.exc_info()[0] is not KeyboardInterrupt:
            report.emit(str(self.result.pop("event")), id=self.running, **self.result)
        self.running = None

    def fail(self, test: Any, raised: Any = None) -> None:
        fault = report.fault(raised and raised[1], "" if raised else "unexpected success")
        if not self.running:
            report.emit("unloaded", id=id_of(test), fault=fault)
        elif self.result["event"] != "failed":
            self.result = {"event": "failed", "fault": fault}

    def skip(self, test: Any, _: object) -> None:
        if not self.running:
            report.emit("skipped", id=id_of(test))
        elif self.result["event"] == "passed" and not hasattr(test, "test_case"):
            self.result = {"event": "skipped"}


def both(listener: Callable[..., None], method: Callable[..., None]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        if not is_stand_in(arguments[0]):
            listener(*arguments)
        method(*arguments)

    return call
