"""Tells the observers what pytest is running: a test, or something that tests share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pytest

import caveat_observers as observers
from pytest_caveat.items import Wrapper


class Spans:
    def __init__(self, id_of: Callable[[Any], str]) -> None:
        self.id_of = id_of
        self.packages: dict[pytest.Package, str] = {}
        self.fixtures: list[str] = []

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Wrapper:
        packages = [self.watch(it) for it in item.listchain() if isinstance(it, pytest.Package)]
        self.fixtures = []
        observers.begin(self.id_of(item))
        yield
        observers.end(self.id_of(item), packages + self.fixtures)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self, item: pytest.Item) -> Wrapper:
        # By now the request also holds what was asked for with `getfixturevalue`.
        self.fixtures = shared(resolved(getattr(item, "_request", None)).values())
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Wrapper:
        if fixturedef.scope == "function":
            yield
            return
        span = span_of(fixturedef)
        # Finalizers run last to first, so these two lie around the fixture's own.
        fixturedef.addfinalizer(lambda: observers.end(span, []))
        observers.begin(span)
        yield
        asked = fixturedef.argnames
        used = (it for name, it in resolved(request).items() if name in asked or "request" in asked)
        observers.end(span, shared(used))
        fixturedef.addfinalizer(lambda: observers.begin(span))

    def watch(self, package: pytest.Package) -> str:
        """A package's `setup_module` is no fixture, and runs once for all the tests below it."""
        if package not in self.packages:
            span = self.packages[package] = f"<package {self.id_of(package)}>"
            set_up = package.setup

            def setup() -> None:
                __tracebackhide__ = True
                observers.begin(span)
                try:
                    set_up()
                finally:
                    observers.end(span, [])

            vars(package)["setup"] = setup
        return self.packages[package]


def resolved(request: Any) -> dict[str, Any]:
    return getattr(request, "_fixture_defs", {})


def shared(fixtures: Iterable[Any]) -> list[str]:
    return [span_of(fixture) for fixture in fixtures if fixture.scope != "function"]


def span_of(fixture: Any) -> str:
    return f"<fixture {getattr(fixture, 'baseid', '')}::{fixture.argname}>"
