"""Hears which lines and functions run: from `sys.monitoring`, or before Python 3.12 without it.

coverage.py needs `sys.settrace` for itself, so the fallbacks leave that alone where they can.
"""

from __future__ import annotations

import builtins
import sys

from . import rewrite

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    import ast
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

    # Takes a file's number and a line. A negative line is an `if` whose body was skipped.
    Note = Callable[[int, int], None]

MONITORING: Any = getattr(sys, "monitoring", None)
# The least likely to be asked for later come first. coverage.py takes 1, and Hypothesis 3.
TOOL_IDS = (5, 4, 0, 2)
# In place of a line: the file ran without being watched.
UNWATCHED = 0
# A hot function is not watched line by line for ever, for the sake of one branch.
MOST_LINES_FOR_A_BRANCH = 200_000


def claim_tool(name: str) -> int | None:
    for tool in TOOL_IDS if MONITORING else ():
        if MONITORING.get_tool(tool) is None:
            MONITORING.use_tool_id(tool, name)
            return tool
    return None


class Watched:
    """The lines of a file to hear of, and each `if` that has no `else` by its first line."""

    def __init__(self, lines: list[int], skips: list[tuple[int, int, int]]) -> None:
        self.lines = frozenset(lines)
        # The last line of the condition, and the last of the body.
        self.skips = {first: (head, last) for first, head, last in skips}


def watch_lines(files: rewrite.Files, watched: list[Watched], note: Note) -> Callable[[], None]:
    """Calls `note` at least once for each line that runs, and anew after what this returns."""
    tool = claim_tool("caveat's changed lines")
    if tool is None:
        LineMarks(files, watched, note)
        return lambda: None
    return LineEvents(tool, files, watched, note).rearm


class LineEvents:
    def __init__(self, tool: int, files: rewrite.Files, watched: list[Watched], note: Note) -> None:
        self.tool, self.files, self.watched, self.note = tool, files, watched, note
        events = MONITORING.events
        self.local = events.LINE | events.PY_RETURN
        # By the id of the code, as equal code in two files compares equal.
        self.spent: dict[int, CodeType] = {}
        self.undecided: dict[int, set[int]] = {}
        self.heard: dict[int, int] = {}
        # For each frame that is in a condition, the first line of that `if`.
        self.deciding: dict[int, int] = {}
        MONITORING.register_callback(tool, events.PY_START, self.on_start)
        MONITORING.register_callback(tool, events.LINE, self.on_line)
        MONITORING.register_callback(tool, events.PY_RETURN, self.on_return)
        MONITORING.set_events(tool, events.PY_START)

    def on_start(self, code: Any, _: int) -> object:
        file = self.files.number_of(code.co_filename)
        if file is not None:
            own = {line for *_, line in code.co_lines() if line}
            if len(own) == 1 and own <= self.watched[file].lines and code.co_name.isidentifier():
                # From 3.13, `def f(): return 1` has no line event once its start is disabled.
                self.note(file, *own)
                return None
            if own & self.watched[file].lines:
                skips = self.watched[file].skips.items()
                self.undecided[id(code)] = {
                    first for first, (head, _) in skips if own.intersection(range(first, head + 1))
                }
                MONITORING.set_local_events(self.tool, code, self.local)
        return MONITORING.DISABLE

    def on_line(self, code: CodeType, line: int) -> object:
        file = self.files.number_of(code.co_filename)
        if file is not None and line in self.watched[file].lines and line:
            self.note(file, line)
            self.spent[id(code)] = code
        return self.follow(code, line)

    def on_return(self, code: CodeType, _: int, __: object) -> object:
        return self.follow(code, 0)

    def follow(self, code: CodeType, line: int) -> object:
        """The body of an `if` was skipped if the line after its condition lies outside it."""
        undecided, file = self.undecided.get(id(code)), self.files.number_of(code.co_filename)
        if not undecided or file is None:
            return MONITORING.DISABLE
        skips, frame = self.watched[file].skips, id(sys._getframe(2))
        first = self.deciding.pop(frame, None)
        heard = self.heard[id(code)] = self.heard.get(id(code), 0) + 1
        is_skipped = first in skips and not first <= line <= skips[first][1]
        for decided in list(undecided):
            if (is_skipped and decided == first) or heard > MOST_LINES_FOR_A_BRANCH:
                undecided.discard(decided)
                self.note(file, -decided)
            elif decided <= line <= skips[decided][0]:
                self.deciding[frame] = decided
        return None

    def rearm(self) -> None:
        """`restart_events` would also wake the events that other tools have turned off."""
        while self.spent:
            code = self.spent.popitem()[1]
            MONITORING.set_local_events(self.tool, code, 0)
            MONITORING.set_local_events(self.tool, code, self.local)


class LineMarks:
    """Compiles a call in ahead of each watched statement."""

    def __init__(self, files: rewrite.Files, watched: list[Watched], note: Note) -> None:
        self.files, self.watched, self.note = files, watched, note
        vars(builtins)["__caveat_ran__"] = note
        self.marked = rewrite.on_import(files, self.mark)
        sys.addaudithook(self.on_audit)

    def mark(self, file: int, module: ast.Module) -> None:
        import ast

        def with_mark(node: ast.stmt) -> list[ast.stmt]:
            if node.lineno not in watched.lines or getattr(node, "module", "") == "__future__":
                return [node]
            mark = f"__caveat_ran__({file}, {node.lineno})"
            return [rewrite.statement(mark, rewrite.first_line(node)), node]

        watched = self.watched[file]
        for node in list(ast.walk(module)):
            for field, block in ast.iter_fields(node):
                if isinstance(block, list) and block and isinstance(block[0], ast.stmt):
                    start = rewrite.has_docstring(block)
                    marked = [it for each in block[start:] for it in with_mark(each)]
                    setattr(node, field, block[:start] + marked)
            if isinstance(node, ast.If) and node.lineno in watched.skips and not node.orelse:
                skipped = f"__caveat_ran__({file}, {-node.lineno})"
                node.orelse = [rewrite.statement(skipped, node.test.lineno)]

    def on_audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Traces a file that runs without marks, as a script does, unless another tool traces."""
        if event != "exec" or not hasattr(code := arguments[0], "co_filename"):
            return
        file = self.files.number_of(code.co_filename)
        if file is None or code in self.marked:
            return
        for first in self.watched[file].skips:
            self.note(file, -first)  # It cannot be told, and so is not reported.
        if sys.gettrace() in (None, self.trace):
            import threading

            sys.settrace(self.trace)
            threading.settrace(self.trace)
        else:
            self.note(file, UNWATCHED)

    def trace(self, frame: FrameType, event: str, _: object) -> Any:
        file = self.files.number_of(frame.f_code.co_filename)
        if file is None:
            return None
        if event == "line" and frame.f_lineno and frame.f_lineno in self.watched[file].lines:
            self.note(file, frame.f_lineno)
        return self.trace


class Calls:
    """Reports the start of every function, and the end of those that are asked for.

    The callbacks are the caller's own, in the form that each source wants: a layer between would
    be paid for on every call.
    """

    def __init__(self, on_start: object, on_return: object, on_profile: Any) -> None:
        self.on_start, self.on_return, self.on_profile = on_start, on_return, on_profile
        self.tool = claim_tool("caveat's record")

    def listen(self) -> None:
        if self.tool is None:
            import threading

            threading.setprofile(self.on_profile)
            sys.setprofile(self.on_profile)
            return
        events = MONITORING.events
        if MONITORING.get_tool(self.tool) is None:
            MONITORING.use_tool_id(self.tool, "caveat's record")
        for event in events.PY_START, events.PY_RESUME:
            MONITORING.register_callback(self.tool, event, self.on_start)
        for event in events.PY_RETURN, events.PY_UNWIND:
            MONITORING.register_callback(self.tool, event, self.on_return)
        MONITORING.set_events(self.tool, events.PY_START | events.PY_RESUME | events.PY_UNWIND)

    def is_listening(self) -> bool:
        if self.tool is None:
            return bool(sys.getprofile() == self.on_profile)
        return bool(MONITORING.get_events(self.tool))

    def watch_return(self, code: CodeType) -> None:
        if self.tool is not None:
            MONITORING.set_local_events(self.tool, code, MONITORING.events.PY_RETURN)
