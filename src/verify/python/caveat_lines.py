"""An observer that notes which of the changed lines run.

Each watched line has a byte in a file that every process maps, so nothing is lost when one is
killed. coverage.py needs `sys.settrace` for itself. So from Python 3.12 `sys.monitoring` watches
the changed functions, and before that a store is compiled in ahead of each changed statement.
"""

from __future__ import annotations

import builtins
import mmap
import os
import sys
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType

import caveat_tree as tree

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from typing import Any

TOOL_ID = 3
MARKS = "__caveat_lines__"
# The line whose byte says that the file ran without being watched.
UNWATCHED = 0


class Watcher:
    def __init__(self, root: str, folder: str) -> None:
        self.root = root
        with open(os.path.join(folder, "marks"), "r+b") as file:
            self.marks = mmap.mmap(file.fileno(), 0)
        # For each file, the byte of each watched line.
        self.files: dict[str, dict[int, int]] = {}
        listed, start = tree.listed("lines", folder), 0
        for name, lines in zip(listed[::2], listed[1::2]):
            self.files[name] = {int(line): at for at, line in enumerate(lines.split(), start)}
            start += len(self.files[name])
        self.base_names = {name.rpartition("/")[2] for name in self.files}
        self.seen: dict[str, dict[int, int]] = {}
        self.marked: list[CodeType] = []

    def watched(self, file: str) -> dict[int, int]:
        if file not in self.seen:
            is_likely = file.rpartition("/")[2] in self.base_names
            try:
                name = os.path.realpath(file)[len(self.root) + 1 :] if is_likely else ""
                is_here = name in self.files and os.path.samefile(file, f"{self.root}/{name}")
            except Exception:  # noqa: BLE001
                return {}  # Tests replace parts of os, and must not fail for being watched.
            self.seen[file] = self.files[name] if is_here else {}
        return self.seen[file]

    def note(self, code: CodeType, line: int) -> None:
        if (at := self.watched(code.co_filename).get(line)) is not None:
            self.marks[at] = 1

    def monitor(self, monitoring: Any) -> None:
        def on_start(code: Any, _: int) -> object:
            lines = self.watched(code.co_filename)
            if lines and any(line in lines for *_, line in code.co_lines() if line):
                monitoring.set_local_events(TOOL_ID, code, monitoring.events.LINE)
            return monitoring.DISABLE

        def on_line(code: CodeType, line: int) -> object:
            if line:
                self.note(code, line)
            return monitoring.DISABLE

        monitoring.use_tool_id(TOOL_ID, "caveat's changed lines")
        monitoring.register_callback(TOOL_ID, monitoring.events.PY_START, on_start)
        monitoring.register_callback(TOOL_ID, monitoring.events.LINE, on_line)
        monitoring.set_events(TOOL_ID, monitoring.events.PY_START)

    def mark_imports(self) -> None:
        original = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            is_plain = type(loader) is SourceFileLoader and self.watched(str(loader.path))
            return (self.compile(str(loader.path)) if is_plain else None) or original(loader, name)

        vars(builtins)[MARKS] = self.marks
        setattr(SourceFileLoader, "get_code", get_code)  # noqa: B010
        sys.addaudithook(self.on_event)

    def compile(self, path: str) -> CodeType | None:
        import ast

        lines = self.watched(path)

        def with_mark(statement: ast.stmt) -> list[ast.stmt]:
            if statement.lineno not in lines or getattr(statement, "module", "") == "__future__":
                return [statement]
            mark = ast.parse(f"{MARKS}[{lines[statement.lineno]}] = 1").body[0]
            # On the statement's own first line, the mark changes nothing that coverage.py sees.
            first = [*getattr(statement, "decorator_list", []), statement][0]
            for node in ast.walk(mark):
                vars(node).update(lineno=first.lineno, end_lineno=first.lineno)
            return [mark, statement]

        try:
            with open(path, "rb") as file:
                source = file.read()
            module = ast.parse(source, path)
        except (OSError, SyntaxError, ValueError):
            return None
        if b"numba" in source:
            return None  # It compiles bytecode, and would refuse the marks.
        for node in list(ast.walk(module)):
            for field, block in ast.iter_fields(node):
                if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                    first = block[0]
                    is_doc = isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
                    marked = [it for statement in block[is_doc:] for it in with_mark(statement)]
                    setattr(node, field, block[:is_doc] + marked)
        code: CodeType = compile(module, path, "exec", dont_inherit=True)
        self.marked.append(code)
        return code

    def on_event(self, event: str, arguments: tuple[object, ...]) -> None:
        """Traces a file that runs without marks, as a script does, unless another tool traces."""
        if event != "exec" or not isinstance(code := arguments[0], CodeType):
            return
        if self.watched(code.co_filename) and code not in self.marked:
            if sys.gettrace() in (None, self.trace):
                import threading

                sys.settrace(self.trace)
                threading.settrace(self.trace)
            else:
                self.note(code, UNWATCHED)

    def trace(self, frame: FrameType, event: str, _: object) -> Any:
        if event == "line" and frame.f_lineno:
            self.note(frame.f_code, frame.f_lineno)
        return self.trace if self.watched(frame.f_code.co_filename) else None


def start(root: str, folder: str) -> None:
    watcher = Watcher(root, folder)
    monitoring = getattr(sys, "monitoring", None)
    if monitoring and monitoring.get_tool(TOOL_ID) is None:
        watcher.monitor(monitoring)
    else:
        watcher.mark_imports()
