"""What the adapters of pytest and unittest share: which tests to run, and how each one ended."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, TypeVar

from pytest_caveat.paths import is_installed, name_in
from pytest_caveat.selection import Selection, split_id, without_parameters

from . import events, forks, imports, plan

Test = TypeVar("Test")


class Trial:
    def __init__(self, told: dict[str, Any]) -> None:
        self.told = told
        # Without one, every test runs.
        self.selection = Selection(plan.current().root, told) if "selected" in told else None
        # Which tests run too, if they come before a selected one: "file", "all" or none.
        self.earlier: str | None = told["earlier"]
        self.stops_at_failure = bool(told["edit"] and told["edit"]["stops_at_failure"])

    def is_exact(self) -> bool:
        return self.selection is not None and self.selection.is_exact

    def choose(self, tests: Iterable[Test], id_of: Callable[[Test], str]) -> list[Test]:
        """The tests of an exact selection, in the order in which caveat named them."""
        assert self.selection
        named = [(id_of(test), test) for test in tests]
        chosen = [at for at, (it, _) in enumerate(named) if self.selection.names(it)]
        if self.earlier and chosen:
            files = {split_id(named[at][0])[0] for at in chosen}
            before = named[: chosen[-1] + 1]
            return [
                test for it, test in before if self.earlier == "all" or split_id(it)[0] in files
            ]
        places: dict[str, int] = {
            it: at for at, it in reversed(list(enumerate(self.told["selected"])))
        }

        def place(at: int) -> int:
            it = named[at][0]
            return places.get(it, places.get(without_parameters(it), len(places)))

        return [named[at][1] for at in sorted(chosen, key=place)]


@cache
def first_trial() -> Trial:
    return Trial(plan.current().trial(1))


def is_shared() -> bool:
    """Whether this process collects once for many trials."""
    return plan.current().files is not None


def next_trial() -> Trial:
    """In a process that is shared, returns once in a fork for each trial."""
    told = plan.current().trial(forks.serve(plan.current().folder))
    if told["calls"]:
        from . import calls

        calls.watch(told["calls"])
    if told["edit"]:
        from . import mutants

        mutants.swap(told["edit"])
    return Trial(told)


def is_nested() -> bool:
    """Whether it is a test that started this runner."""
    return "CAVEAT_RUNNER" not in os.environ


def enter_tests() -> None:
    os.environ.pop("CAVEAT_RUNNER", None)


def name_of(path: str | os.PathLike[str]) -> str:
    return name_in(plan.current().root, path)


def started() -> None:
    events.emit("started", environment=sys.prefix if sys.prefix != sys.base_prefix else None)


def report_imports() -> None:
    """Says which modules came from another checkout or from an ignored file, and which versions."""
    asked = plan.current()
    modules = [it for it in list(sys.modules.values()) if type(it) is type(sys)]
    files = [file for it in modules if isinstance(file := vars(it).get("__file__"), str)]
    for file in (file for file in files if not is_installed(file)):
        if imports.moved_here(asked, file):
            events.emit("strayed", file=file)
        elif imports.is_borrowed(asked, file):
            events.emit("borrowed", file=name_of(file))
    for package in asked.packages:
        report_version(package, set(files))


def report_version(package: str, loaded: set[str]) -> None:
    from importlib import metadata

    try:
        found = metadata.distribution(package)
        own = [str(found.locate_file(file)) for file in found.files or []]
    except (metadata.PackageNotFoundError, OSError, ValueError):
        events.emit("installed", package=package, version=None, is_imported=False)
        return
    is_imported = package.replace("-", "_") in sys.modules or not loaded.isdisjoint(own)
    events.emit("installed", package=package, version=found.version, is_imported=is_imported)


class Result:
    """How the running test is going. Every failure counts: a new one may follow an old one."""

    MOST_FAULTS = 1000

    def __init__(self, test: str) -> None:
        self.test = test
        self.faults: list[dict[str, object]] = []
        self.skip: dict[str, object] | None = None
        self.subtests: dict[str, int] = {}
        self.was_to_fail = False
        events.emit("began", id=test)

    def subtest(self, label: str) -> str:
        """Names the next subtest. Those of one label, or of none, are told apart by their order."""
        name = " ".join(f"subtest {label}".split())
        number = self.subtests[name] = self.subtests.get(name, 0) + 1
        return f"{name} #{number}" if number > 1 else name

    def report(self) -> None:
        if self.faults:
            events.emit("failed", id=self.test, faults=self.faults[: self.MOST_FAULTS])
        elif self.skip is not None:
            events.emit("skipped", id=self.test, **self.skip)
        else:
            events.emit("passed", id=self.test, was_to_fail=self.was_to_fail)
