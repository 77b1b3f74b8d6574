"""What caveat asks of a process, and of each trial in it. `runtime/plan.rs` writes both."""

from __future__ import annotations

import os

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from typing import Any


class Plan:
    def __init__(self, folder: str, told: dict[str, Any]) -> None:
        self.folder = folder
        self.root = path(told["root"])
        # The other checkouts of the repository, which an editable install may point at.
        self.others = [path(it) for it in told["others"]]
        self.import_roots = [path(it) for it in told["import_roots"]]
        # What git ignores and a copy has from the working tree.
        self.borrowed = [path(it) for it in told["borrowed"]]
        # Whether to go on after a failure, whatever the project's settings say.
        self.must_finish: bool = told["must_finish"]
        self.is_serial: bool = told["is_serial"]
        # The only test files to collect, if the process is to serve many trials.
        self.files: list[str] | None = told["files"]
        # The distributions whose installed versions are wanted.
        self.packages: list[str] = told["packages"]
        self.lines: list[dict[str, Any]] = told["lines"]
        self.functions: list[dict[str, Any]] = told["functions"]
        self.trace = told["trace"] and path(told["trace"])

    def trial(self, number: int) -> dict[str, Any]:
        import json

        with open(f"{self.folder}/trial-{number}", "rb") as file:
            trial: dict[str, Any] = json.load(file)
        return trial


def path(written: str) -> str:
    """A path is written as one character for each of its bytes, which need not be UTF-8."""
    return os.fsdecode(written.encode("latin-1"))


_loaded: list[Plan] = []


def load(folder: str) -> Plan:
    with open(f"{folder}/plan", "rb") as file:
        # It is JSON, but importing json would slow every process down, and a test could tell.
        told = eval(file.read(), {"true": True, "false": False, "null": None})
    _loaded[:] = [Plan(folder, told)]
    return _loaded[0]


def current() -> Plan:
    return _loaded[0] if _loaded else load(os.path.dirname(os.path.dirname(__file__)))
