"""Which tests caveat wants, and the events that tell it how they went: a line of JSON each."""

from __future__ import annotations

import os
import re
import sys
import traceback
from json import dumps, loads
from os import write

import caveat_tree as tree
from pytest_caveat.paths import is_own
from pytest_caveat.selection import Selection

with open(os.path.join(tree.HERE, "asked"), "rb") as _file:
    _asked = loads(_file.read())
# Without one, every test runs.
SELECTION = Selection(tree.ROOT, _asked["selection"]) if _asked["selection"] else None
# Whether to go on after a failure, whatever the project's settings say.
MUST_FINISH: bool = _asked["must_finish"]

_events = os.open(os.path.join(tree.HERE, "events"), os.O_WRONLY | os.O_APPEND)


def is_nested() -> bool:
    """Whether it is a test that started this runner."""
    return "CAVEAT_RUNNER" not in os.environ


def enter_tests() -> None:
    os.environ.pop("CAVEAT_RUNNER", None)


def emit(event: str, **fields: object) -> None:
    # One write, so that the lines of parallel workers do not mix.
    line = dumps({"event": event, **fields}, ensure_ascii=False)
    write(_events, f"{line}\n".encode(errors="replace"))


def started() -> None:
    emit("started", environment=sys.prefix if sys.prefix != sys.base_prefix else None)


def check_imports() -> None:
    """Reports a module that was loaded from another checkout after all."""
    for module in list(sys.modules.values()):
        file = vars(module).get("__file__") if type(module) is type(sys) else None
        if isinstance(file, str) and tree.moved_here(file):
            emit("strayed", file=file)
            return


def fault(error: BaseException | None, text: str = "") -> dict[str, object]:
    """Describes a failure in words that are the same wherever the tree lies."""
    says, line, missing = text.strip(), "", None
    if error is not None:
        says = describe(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if is_own(tree.ROOT, frame.filename)]
        line = (own[-1].line or "") if own else ""
    for cause in causes(error):
        text += f"\n{describe(cause)}"
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            package = sys.modules.get(cause.name.partition(".")[0])
            if not any(is_own(tree.ROOT, str(it)) for it in getattr(package, "__path__", [])):
                missing = cause.name
    # Asking whether a file exists leaves no trace but its name in the message.
    for word in set(re.findall(r"[\w./-]*[./][\w-]+", f"{text[:20000]} {line}")):
        tree.note_absent(word)
    if "not a git repository" in text.lower():
        tree.note_absent(os.path.join(tree.ROOT, ".git"))
    says = says.replace(tree.ROOT + os.sep, "").replace(tree.ROOT, ".")
    return {"says": says[:2000], "line": line, "missing": missing}


def describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".rstrip(": ")
    except Exception:  # noqa: BLE001
        return type(error).__name__


def causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and len(chain) < 20:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
