"""Modules that watch a run from inside each of its Python processes.

An observer has `start(root, folder)`, which is called before any of the project's code. If it has
`begin(span)` and `end(span, uses)` too, they are called, properly nested, around each test and
around the set-up and the tear-down of what tests share. A test's span is its id, and a shared one
starts with `<`. `uses` lists the shared spans that this one depends on.
"""

from __future__ import annotations

import caveat_tree as tree

_listed = tree.listed("observers")
_folders = {__import__(name): folder for name, folder in zip(_listed[::2], _listed[1::2])}
_listeners = [observer for observer in _folders if hasattr(observer, "begin")]

WANT_SPANS = bool(_listeners)


def start() -> None:
    for observer, folder in _folders.items():
        observer.start(tree.ROOT, folder)


def begin(span: str) -> None:
    for listener in _listeners:
        listener.begin(span)


def end(span: str, uses: list[str]) -> None:
    for listener in _listeners:
        listener.end(span, uses)
