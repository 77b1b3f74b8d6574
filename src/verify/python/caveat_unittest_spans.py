"""Tells the observers what unittest is running: a test, or the set-up of a class or a module.

A suite calls these methods around each test. So they also hold what Django does around a test, and
are called in the processes that it runs tests in.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest import TestSuite

import caveat_observers as observers

Method = Callable[..., None]

# The value of CAVEAT_RUNNER between the tests of a run. A test and its children see none.
BETWEEN_TESTS = "suite"


class Spans:
    def __init__(self, id_of: Callable[[Any], str]) -> None:
        self.id_of = id_of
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
            setattr(TestSuite, name, self.around(getattr(TestSuite, name), replacement))

    def around(self, original: Method, replacement: Method) -> Method:
        def method(suite: TestSuite, *arguments: Any) -> None:
            if os.environ.get("CAVEAT_RUNNER") == BETWEEN_TESTS:
                self.result = arguments[-1]
            if arguments[-1] is self.result:
                replacement(lambda: original(suite, *arguments), *arguments)
            else:
                original(suite, *arguments)

        return method

    def leave_class(self, run: Method, test: Any, result: Any) -> None:
        if self.running:
            observers.end(*self.running)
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
        os.environ.pop("CAVEAT_RUNNER", None)
        with span(of_class(case), previous(result) is not case):
            run()
        self.running = self.id_of(test), [of_class(case), of_module(case)]
        observers.begin(self.running[0])


@contextmanager
def span(name: str, is_due: bool = True) -> Iterator[None]:
    if is_due:
        observers.begin(name)
    try:
        yield
    finally:
        if is_due:
            observers.end(name, [])


def previous(result: Any) -> type:
    return getattr(result, "_previousTestClass", None) or type(None)


def of_class(case: type) -> str:
    return f"<class {case.__module__}.{case.__qualname__}>"


def of_module(case: type) -> str:
    return f"<module {case.__module__}>"
