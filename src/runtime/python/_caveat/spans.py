"""Tells whatever watches a run which test is running, or which set-up that tests share.

Spans nest properly. A test's span is its id, and a shared one starts with `<`. `uses` lists the
shared spans that this one depends on.
"""

from __future__ import annotations

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from typing import Protocol

    class Listener(Protocol):
        def begin(self, span: str) -> None: ...
        def end(self, span: str, uses: list[str]) -> None: ...


listeners: list[Listener] = []
# Among a test's `uses`: it has more cases than this run includes.
OTHER_CASES = "<other cases>"


def is_test(span: str) -> bool:
    return not span.startswith("<")


def begin(span: str) -> None:
    for listener in listeners:
        listener.begin(span)


def end(span: str, uses: list[str]) -> None:
    for listener in listeners:
        listener.end(span, uses)
