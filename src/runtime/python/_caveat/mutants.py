"""Gives the functions of a module that is loaded already the code of an edited version."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from . import plan, rewrite


def swap(edit: dict[str, Any]) -> None:
    """Where it cannot, the tests pass on the code as it is, and a fresh process then decides."""
    root, name = plan.current().root, plan.path(edit["path"])
    files = rewrite.Files(root, [name])
    # The edited function may need other variables from around it.
    with suppress(SyntaxError, ValueError):
        with open(f"{root}/{name}", "rb") as file:
            before = compile(file.read(), f"{root}/{name}", "exec", dont_inherit=True)
        after = compile(edit["source"], f"{root}/{name}", "exec", dont_inherit=True)
        edited = {(old.co_name, old.co_firstlineno): new for old, new in pairs(before, after)}
        for function in [it for it in gc.get_objects() if type(it) is FunctionType]:
            code = function.__code__
            new = edited.get((code.co_name, code.co_firstlineno))
            if new and files.number_of(code.co_filename) is not None:
                function.__code__ = new


def pairs(before: CodeType, after: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    """The code in `before` that `after` has otherwise, each with its new version."""
    news = [it for it in after.co_consts if isinstance(it, CodeType)]
    for old in (it for it in before.co_consts if isinstance(it, CodeType)):
        new = next((it for it in news if it.co_name == old.co_name), None)
        if new is not None:
            del news[[it is new for it in news].index(True)]
            if new != old:
                yield old, new
                yield from pairs(old, new)
