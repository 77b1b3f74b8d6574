"""A pytest plugin that records which functions each test executes. Needs Python 3.12."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Generator
from pathlib import Path
from types import CodeType
from typing import Any

import pytest

Function = tuple[str, int]  # a file and the first line of a function in it
MONITORING: Any = getattr(sys, "monitoring", None)
ROOT = os.getcwd() + os.sep

at_import: set[Function] = set()
by_test: dict[str, set[Function]] = {}
by_fixture: dict[str, set[Function]] = {}
# Whatever runs is credited to each of these.
credited: list[set[Function]] = [at_import]


def started(code: CodeType, _offset: int) -> Any:
    if code.co_filename.startswith(ROOT):
        for functions in credited:
            functions.add((code.co_filename.removeprefix(ROOT), code.co_firstlineno))
    return MONITORING.DISABLE


def credit(*sets: set[Function]) -> None:
    credited[:] = sets
    MONITORING.restart_events()


MONITORING.use_tool_id(4, "oracle")
MONITORING.register_callback(4, MONITORING.events.PY_START, started)
MONITORING.set_events(4, MONITORING.events.PY_START)


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, object]:
    if fixturedef.scope == "function":
        return (yield)
    before = list(credited)
    credit(*before, by_fixture.setdefault(fixturedef.argname, set()))
    try:
        return (yield)
    finally:
        credit(*before)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    functions = by_test.setdefault(item.nodeid.partition("[")[0], set())
    credit(functions)
    try:
        return (yield)
    finally:
        credit()
        for name in getattr(item, "fixturenames", []):
            functions |= by_fixture.get(name, set())


def pytest_sessionfinish() -> None:
    MONITORING.set_events(4, 0)
    tests = {test: sorted(functions) for test, functions in by_test.items()}
    Path(os.environ["ORACLE_TRACE"]).write_text(
        json.dumps({"at_import": sorted(at_import), "tests": tests})
    )
