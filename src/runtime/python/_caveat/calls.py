"""Notes what the changed functions are given, and what they return or raise.

Each is rewritten on import, in the same way on every version of Python. It keeps its frame, its
local names and its lines:

    @__caveat_function__(3)
    def total(prices):
        with __caveat_call__(3, (prices,)):
            return __caveat_returns__(sum(prices))
"""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Iterator
from types import FrameType, FunctionType
from typing import Any

from . import events, plan, rewrite, routes, spans, values

GENERATOR = 0x20 | 0x200
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
ARGUMENT_NODES = 30
# A function that returns nothing is known by what it does to its arguments, which is slow to see.
EFFECT_NODES, EFFECTS_OF_A_TEST, MOST_EFFECTS = 600, 2, 100


class Call:
    def __init__(self, watcher: Watcher, function: int, arguments: tuple[Any, ...]) -> None:
        self.watcher, self.function, self.arguments = watcher, function, arguments
        self.frame: FrameType | None = None
        self.result = values.describe(None)
        self.yielded: list[Any] = []
        self.before: dict[str, tuple[object, values.Node]] = {}

    def __enter__(self) -> None:
        watcher = self.watcher
        function = watcher.functions.get(self.function)
        if not watcher.test or function is None:
            return
        routes.entered(self.function)
        number = watcher.counts[self.function] = watcher.counts.get(self.function, 0) + 1
        if number > watcher.most:
            return
        given = given_arguments(function, self.arguments)
        described = [(name, values.describe(it, ARGUMENT_NODES, 3)) for name, it in given.items()]
        self.row = {
            "function": self.function,
            "number": number,
            "arguments": described,
            "is_inner": bool(watcher.running),
        }
        self.frame, self.rows = sys._getframe(1), watcher.rows
        watcher.running[self.frame] = self
        if self.function in watcher.procedures and number <= EFFECTS_OF_A_TEST:
            watcher.procedures[self.function] += 1
            if watcher.procedures[self.function] <= MOST_EFFECTS:
                self.before = {
                    name: (it, values.describe(it, EFFECT_NODES, 7)) for name, it in given.items()
                }
        if watcher.varier:
            watcher.varier.visit(watcher.test, self.function, number, function, given)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if self.frame is None:
            return
        del self.watcher.running[self.frame]
        code, self.frame = self.frame.f_code, None
        if error is not None and not isinstance(error, GeneratorExit):
            self.result = values.raised(error)
        elif code.co_flags & GENERATOR:
            is_whole = error is None and len(self.yielded) < values.MOST_ITEMS
            size = str(len(self.yielded)) if is_whole else ""
            self.result = "list", "generator", size, self.yielded
        elif code.co_name == "__init__" and self.arguments:
            self.result = values.describe(self.arguments[0])
        elif self.before:
            after = (
                (name, old, values.describe(it, EFFECT_NODES, 7))
                for name, (it, old) in self.before.items()
            )
            parts = [it for name, old, new in after for it in values.effects(old, new, name)]
            self.result = "effects", "", "", parts
        self.rows.append({**self.row, "result": self.result})


def parameters(function: FunctionType) -> tuple[str, ...]:
    """Positional ones, keyword-only ones, `*args` and `**kwargs`: the order of the locals."""
    code = function.__code__
    starred = bool(code.co_flags & 0x04) + bool(code.co_flags & 0x08)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def defaults(function: FunctionType) -> dict[str, Any]:
    positional = function.__code__.co_varnames[: function.__code__.co_argcount]
    given = zip(reversed(positional), reversed(function.__defaults__ or ()))
    return {**dict(given), **(function.__kwdefaults__ or {})}


def given_arguments(function: FunctionType, arguments: tuple[Any, ...]) -> dict[str, Any]:
    """Without what was left at its default, which may differ between the sides, or be new.

    `*args` stands under `*`, and each of `**kwargs` under its own name.
    """
    code, usual = function.__code__, defaults(function)
    named = code.co_argcount + code.co_kwonlyargcount
    pairs = zip(parameters(function)[:named], arguments)
    given = {name: it for name, it in pairs if name not in usual or usual[name] is not it}
    if code.co_flags & 0x04 and arguments[named]:
        given["*"] = arguments[named]
    return {**given, **arguments[-1]} if code.co_flags & 0x08 else given


class Delegate:
    """Stands behind `yield from`, and passes everything on."""

    def __init__(self, call: Call, source: Any) -> None:
        self.call, self.source = call, iter(source)

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return note_yield(self.call, next(self.source))

    def __getattr__(self, name: str) -> Any:
        method = getattr(self.source, name)
        return method if name == "close" else lambda *it: note_yield(self.call, method(*it))


def note_yield(call: Call | None, value: Any) -> Any:
    if call and len(call.yielded) < values.MOST_ITEMS:
        call.yielded.append(("", values.describe(value, 60)))
    return value


class Watcher:
    def __init__(self, asked: plan.Plan) -> None:
        self.functions: dict[int, FunctionType] = {}
        # Those that return nothing, each with how often its effects have been looked at.
        self.procedures: dict[int, int] = {}
        self.running: dict[FrameType, Call] = {}
        self.test, self.most, self.seed = "", 0, 0
        self.counts: dict[int, int] = {}
        self.rows: list[dict[str, Any]] = []
        self.varier: Any = None
        self.wanted = [dict(it["lines"]) for it in asked.functions]
        names = [plan.path(it["path"]) for it in asked.functions]
        rewrite.on_import(rewrite.Files(asked.root, names), self.instrument)
        vars(builtins).update(
            __caveat_function__=self.register,
            __caveat_call__=lambda function, arguments: Call(self, function, arguments),
            __caveat_returns__=self.returns,
            __caveat_yields__=lambda value: note_yield(self.running.get(sys._getframe(1)), value),
            __caveat_yields_from__=self.yields_from,
        )

    def watch(self, told: dict[str, Any]) -> None:
        """Starts to watch for one trial."""
        self.most, self.seed = told["most"], told["seed"]
        if told["vary"]:
            from .variations import Varier

            self.varier = Varier(told["vary"], self.pause)

    def pause(self) -> None:
        self.test = ""

    def begin(self, span: str) -> None:
        if self.most and spans.is_test(span):
            self.test, self.counts, self.rows = span, {}, []
            routes.watch(self.rows)
            if random := sys.modules.get("random"):
                random.seed(f"{self.seed} {span}")
            if self.varier:
                self.varier.begin()

    def end(self, span: str, uses: list[str]) -> None:
        if self.test == span:
            self.pause()
            if self.varier:
                self.varier.end()
            events.emit("called", test=span, calls=self.rows, counts=list(self.counts.items()))

    def register(self, number: int) -> Any:
        def keep(function: FunctionType) -> FunctionType:
            self.functions[number] = function
            return function

        return keep

    def returns(self, value: Any) -> Any:
        if call := self.running.get(sys._getframe(1)):
            call.result = values.describe(value)
        return value

    def yields_from(self, source: Any) -> Any:
        call = self.running.get(sys._getframe(1))
        return Delegate(call, source) if call else source

    def instrument(self, file: int, module: ast.Module) -> None:
        for node in list(ast.walk(module)):
            if isinstance(node, FUNCTIONS) and node.lineno in self.wanted[file]:
                number = self.wanted[file][node.lineno]
                if not instrument(node, number) and node.name != "__init__":
                    self.procedures[number] = 0


def instrument(function: Any, number: int) -> bool:
    """Says whether the function has a result."""
    signature, line = function.args, function.lineno
    taken = [*signature.posonlyargs, *signature.args, *signature.kwonlyargs]
    names = "".join(f"{it.arg}, " for it in [*taken, signature.vararg, signature.kwarg] if it)
    block: Any = rewrite.statement(f"with __caveat_call__({number}, ({names})): pass", line)
    start = rewrite.has_docstring(function.body)
    results = Results()
    block.body = [results.visit(it) for it in function.body[start:]] or block.body
    function.body[start:] = [block]
    function.decorator_list.append(expression(f"__caveat_function__({number})", line))
    return results.has_any


def expression(source: str, line: int) -> Any:
    made: Any = rewrite.statement(source, line)
    return made.value


class Results(ast.NodeTransformer):
    """Passes what one function returns or yields through a watcher."""

    has_any = False

    def visit(self, node: Any) -> Any:
        if isinstance(node, (*FUNCTIONS, ast.Lambda, ast.ClassDef)):
            return node
        self.generic_visit(node)
        name = {ast.Return: "returns", ast.Yield: "yields", ast.YieldFrom: "yields_from"}
        if type(node) in name and (node.value or isinstance(node, ast.Yield)):
            call = expression(f"__caveat_{name[type(node)]}__(None)", node.lineno)
            call.args = [node.value] if node.value else call.args
            node.value, self.has_any = call, True
        return node


_watchers: list[Watcher] = []


def start(asked: plan.Plan) -> Watcher:
    _watchers.append(Watcher(asked))
    return _watchers[0]


def watch(told: dict[str, Any]) -> None:
    for watcher in _watchers:
        watcher.watch(told)
