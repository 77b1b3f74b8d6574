"""The one writer of what a run tells caveat: a line of JSON for each event."""

from __future__ import annotations

from _json import encode_basestring, make_encoder
from posix import O_APPEND, O_CREAT, O_WRONLY, close, write
from posix import open as open_descriptor

from . import plan

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from typing import Any


def emit(event: str, **fields: object) -> None:
    line = dumps({"event": event, **fields}) + "\n"
    append(f"{plan.current().folder}/events", line.encode(errors="replace"))


def append(path: str, data: bytes) -> None:
    """Opens the file each time: a test may close any descriptor, and its number is used again.

    It is one write, so that the lines of parallel workers do not mix.
    """
    try:
        descriptor = open_descriptor(path, O_WRONLY | O_APPEND | O_CREAT, 0o600)
        try:
            write(descriptor, data)
        finally:
            close(descriptor)
    except OSError:
        return  # No test must fail for being watched. What is missing counts as unknown.


def dumps(value: object) -> str:
    """JSON without the json module, which tests replace and not every process has loaded."""
    encode: Any = make_encoder(None, repr, encode_basestring, None, ":", ",", False, False, True)
    return "".join(encode(value, 0))
