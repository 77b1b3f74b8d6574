"""Finds the watched files among those that run, and edits their syntax trees on import."""

from __future__ import annotations

import os
from importlib.machinery import SourceFileLoader

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    import ast
    from collections.abc import Callable
    from types import CodeType


class Files:
    """Gives the place of a file in `names`, by whatever path it was opened."""

    def __init__(self, root: str, names: list[str]) -> None:
        self.paths = {f"{root}/{name}": number for number, name in enumerate(names)}
        self.base_names = {name.rpartition("/")[2] for name in names}
        self.seen: dict[str, int | None] = {}

    def number_of(self, file: str) -> int | None:
        if file not in self.seen:
            try:
                is_likely = file.rpartition("/")[2] in self.base_names
                self.seen[file] = self.paths.get(os.path.realpath(file)) if is_likely else None
            except Exception:  # noqa: BLE001
                return None  # Tests replace parts of os, and must not fail for being watched.
        return self.seen[file]


def on_import(files: Files, edit: Callable[[int, ast.Module], None]) -> list[CodeType]:
    """Has `edit` alter each of `files`. Gives the list that their code is added to."""
    original = SourceFileLoader.get_code
    edited: list[CodeType] = []

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        path = str(loader.path)
        number = files.number_of(path) if type(loader) is SourceFileLoader else None
        module = None if number is None else parse(path)
        if number is None or module is None:
            return original(loader, name)
        edit(number, module)
        edited.append(compile(module, path, "exec", dont_inherit=True))
        return edited[-1]

    setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010
    return edited


def parse(path: str) -> ast.Module | None:
    import ast

    try:
        with open(path, "rb") as file:
            source = file.read()
        # numba compiles bytecode, and would refuse what is added.
        return None if b"numba" in source else ast.parse(source, path)
    except (OSError, SyntaxError, ValueError):
        return None


def statement(source: str, line: int) -> ast.stmt:
    """New code that stands on `line`, so that no line is added for a tracer or a traceback."""
    import ast

    made = ast.parse(source).body[0]
    for node in ast.walk(made):
        vars(node).update(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0)
    return made


def first_line(node: ast.stmt) -> int:
    first: ast.stmt = [*getattr(node, "decorator_list", []), node][0]
    return first.lineno


def has_docstring(block: list[ast.stmt]) -> bool:
    import ast

    return isinstance(block[0], ast.Expr) and isinstance(block[0].value, ast.Constant)
