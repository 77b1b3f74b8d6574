"""Takes the tests that are out of a change's reach from those that pytest has collected."""

from __future__ import annotations

import inspect
import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any

import pytest

from .paths import is_own, name_in
from .selection import Selection, split_id

Wrapper = Generator[None, Any, None]


def id_of(root: str, node: pytest.Item | pytest.Collector) -> str:
    """A node's id from the tree's root, wherever pytest's rootdir is."""
    path = node.path
    if isinstance(node, pytest.Package) and path.name == "__init__.py":
        path = path.parent
    return name_in(root, path) + split_id(node.nodeid)[1].replace(root, "")


@dataclass
class Tally:
    left_out: int = 0
    selected: int = 0
    # Those that run only because caveat does not know them, or a fixture or a plugin of theirs.
    unknown: int = 0


def narrow(
    selection: Selection, config: pytest.Config, items: list[pytest.Item], ids: dict[Any, str]
) -> Tally:
    """Deselects among `items`. Their `ids` are from before plugins could alter or add any."""
    plugins = config.pluginmanager.get_plugins()
    knows_hooks = all(is_followed(selection, plugin) for plugin in plugins)
    tally, kept, left_out = Tally(), [], []
    for item in items:
        test = ids.get(item) or id_of(selection.root, item)
        if selection.names(test):
            tally.selected += 1
            kept.append(item)
        elif selection.is_exact or (knows_hooks and is_known(selection, item, test)):
            tally.left_out += 1
            left_out.append(item)
        else:
            tally.unknown += 1
            kept.append(item)
    if left_out:
        items[:] = kept
        config.hook.pytest_deselected(items=left_out)
    return tally


def is_known(selection: Selection, item: pytest.Item, test: str) -> bool:
    if hasattr(item, "dtest"):  # pytest exports `DoctestItem` only from 7.2 on.
        test = split_id(test)[0]  # caveat takes a file's doctests as one.
    elif not isinstance(item, pytest.Function):
        return False
    return selection.knows(test, own_fixtures(selection.root, item))


def own_fixtures(root: str, item: pytest.Item) -> Iterator[str]:
    """`path::name` of each fixture of the project's that the test gets."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    for name, overriding in definitions.items():
        if file := own_file(root, overriding[-1].func):
            yield f"{file}::{name}"


def is_followed(selection: Selection, plugin: object) -> bool:
    """Whether caveat saw each hook of the project's that a module gives to pytest."""
    names = vars(plugin) if isinstance(plugin, ModuleType) else {}
    file = own_name(selection.root, names.get("__file__") or "")
    return all(
        f"{file}::{name}" in selection.hooks
        for name, hook in names.items()
        if file and name.startswith("pytest_") and own_file(selection.root, hook)
    )


def own_file(root: str, function: Any) -> str | None:
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    return own_name(root, code.co_filename) if code else None


@cache
def own_name(root: str, file: str) -> str | None:
    path = os.path.realpath(file)
    return name_in(root, path) if os.path.isfile(path) and is_own(root, path) else None
