"""Describes a failure in words that are the same wherever the tree lies."""

from __future__ import annotations

import os
import sys
import tempfile
import traceback

from pytest_caveat.paths import is_own

from . import plan

MOST_CHARACTERS = 2000
MOST_CAUSES = 20


def fault(error: BaseException | None, text: str = "", part: str = "") -> dict[str, object]:
    """`part` names the subtest, or the tear-down. `text` stands in where nothing was raised."""
    root = plan.current().root
    says, line, missing = text.strip(), "", None
    if error is not None:
        says = describe(error)
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if is_own(root, frame.filename)]
        line = (own[-1].line or "") if own else ""
    for cause in causes(error):
        if isinstance(cause, ModuleNotFoundError) and cause.name:
            package = sys.modules.get(cause.name.partition(".")[0])
            if not any(is_own(root, str(it)) for it in getattr(package, "__path__", [])):
                missing = cause.name
    return {
        "says": placeless(says)[:MOST_CHARACTERS],
        "line": line,
        "missing": missing,
        "part": placeless(part)[:MOST_CHARACTERS],
        "is_of_system": any(isinstance(cause, OSError) for cause in causes(error)),
    }


def placeless(text: str) -> str:
    """`text` without the paths that differ from one run to the next."""
    root, temporary = plan.current().root, tempfile.tempdir or os.environ.get("TMPDIR", "/tmp")
    text = text.replace(root + os.sep, "").replace(root, ".")
    return text.replace(f"{temporary!s}".rstrip(os.sep) + os.sep, "/tmp/")


def describe(error: BaseException) -> str:
    try:
        return f"{type(error).__name__}: {error}".rstrip(": ")
    except Exception:  # noqa: BLE001
        return type(error).__name__


def causes(error: BaseException | None) -> list[BaseException]:
    chain: list[BaseException] = []
    while error is not None and len(chain) < MOST_CAUSES:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain
