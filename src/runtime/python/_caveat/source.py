"""Writes values and calls as Python source, so that what is shown is what was run."""

from __future__ import annotations

import datetime
import decimal
import enum
import fractions
import inspect
import pathlib
import sys
import uuid
from types import FrameType, FunctionType
from typing import Any

from . import calls, values

LONGEST = 300
MOST_CONSTRUCTED = 5000
NAMES = {
    "datetime": datetime,
    "Decimal": decimal.Decimal,
    "Fraction": fractions.Fraction,
    "PosixPath": pathlib.PosixPath,
    "UUID": uuid.UUID,
    "inf": float("inf"),
    "nan": float("nan"),
}
PLAIN_MODULES = ("builtins", "datetime", "decimal", "fractions", "uuid")


class Constructed:
    """How an object of the project's was made: `Basket(coupons={'A': 2})`."""

    def __init__(self, cls: type, function: FunctionType, given: dict[str, Any]) -> None:
        self.cls, self.function, self.given = cls, function, given


class Constructions:
    """Hears each `__init__` of a test, as an object does not say what it was made from."""

    def __init__(self) -> None:
        # With the object, so that its id is not used again.
        self.known: dict[int, tuple[object, Constructed | None]] = {}

    def start(self) -> None:
        self.known.clear()
        sys.setprofile(self.on_profile)

    def stop(self) -> None:
        sys.setprofile(None)

    def on_profile(self, frame: FrameType, event: str, _: object) -> None:
        code = frame.f_code
        if code.co_name != "__init__" or event != "call" or not code.co_argcount:
            return
        local = frame.f_locals
        made = local[code.co_varnames[0]]
        if id(made) in self.known or len(self.known) >= MOST_CONSTRUCTED:
            return
        function, how = values.member(type(made), "__init__"), None
        if getattr(function, "__code__", None) is code and values.is_the_projects(type(made)):
            arguments = tuple(local[name] for name in calls.parameters(function))
            given = list(calls.given_arguments(function, arguments).items())[1:]
            copied = {
                name: it.copy() if type(it) in (list, dict, set) else it for name, it in given
            }
            how = Constructed(type(made), function, copied)
        self.known[id(made)] = made, how

    def of(self, value: object) -> Constructed | None:
        return self.known.get(id(value), (None, None))[1]


class Writer:
    def __init__(self, constructions: Constructions | None) -> None:
        self.constructions = constructions
        # What the names in the source stand for.
        self.names: dict[str, Any] = dict(NAMES)

    def named(self, name: str, value: object) -> str:
        while self.names.setdefault(name, value) is not value:
            name += "_"
        return name

    def imports(self, line: str) -> list[str]:
        """What a test needs for `line`, besides its own objects."""
        found = []
        for name in compile(line, "", "eval").co_names:
            value = self.names.get(name)
            module = getattr(value, "__module__", None) if callable(value) else None
            if value is datetime:
                found.append("import datetime")
            elif (
                module
                and module != "builtins"
                and getattr(sys.modules.get(module), name, None) is value
            ):
                found.append(f"from {module} import {name}")
        return found

    def value(self, value: Any, name: str) -> str:
        """Its source, or else `name`, which then stands for the object itself."""
        try:
            source = self.literal(value, 4)
        except (ValueError, RecursionError):
            source = None
        if source is None or len(source) > LONGEST:
            return self.named(name, value)
        return source

    def literal(self, value: Any, depth: int) -> str:
        cls, bases = type(value), values.mro_of(type(value))
        made = value if cls is Constructed else self.constructions and self.constructions.of(value)
        if depth < 0:
            raise ValueError
        if made:
            name = self.named(values.name_of(made.cls), made.cls)
            written = {key: self.literal(it, depth - 1) for key, it in made.given.items()}
            return f"{name}({arguments(made.function, written, skip=1)})"
        if cls in (list, tuple, set, frozenset) and len(value) <= LONGEST:
            items = [self.literal(it, depth - 1) for it in value]
            inner = ", ".join(items if cls in (list, tuple) else sorted(items))
            shapes: dict[type, str] = {list: "[%s]", tuple: "(%s,)" if len(items) == 1 else "(%s)"}
            shape = shapes.get(cls, "{%s}" if cls is set and items else f"{cls.__name__}([%s])")
            return shape % inner
        if cls is dict and len(value) <= LONGEST:
            pairs = [[self.literal(it, depth - 1) for it in pair] for pair in value.items()]
            return "{" + ", ".join(map(": ".join, pairs)) + "}"
        if enum.Enum in bases:
            return f"{self.named(cls.__name__, cls)}.{value.name}"
        if type in bases or (cls is FunctionType and value.__name__.isidentifier()):
            return self.named(value.__name__, value)
        for base in bases if not values.is_the_projects(cls) else ():
            if values.module_of(base) == "datetime" and base is not datetime.tzinfo:
                # A library that freezes the clock has subclasses of its own.
                source = f"datetime.{base.__name__}({base.__repr__(value).partition('(')[2]}"  # type: ignore[call-arg]
                return checked(repr(value) if base is cls else source)
        if values.module_of(cls) in PLAIN_MODULES:
            return checked(repr(value))
        raise ValueError


def checked(source: str) -> str:
    try:
        eval(source, dict(NAMES))
    except Exception as error:
        raise ValueError from error
    return source


def arguments(function: FunctionType, written: dict[str, str], skip: int = 0) -> str:
    """Those that are required go by position, as people write them, and the others by name."""
    code, usual, written = function.__code__, calls.defaults(function), dict(written)
    parts = []
    for at, name in enumerate(code.co_varnames[skip : code.co_argcount], skip):
        is_positional = name not in usual or at < code.co_posonlyargcount or "*" in written
        if name not in written or not is_positional:
            break
        parts.append(written.pop(name))
    if "*" in written:
        parts.append("*" + written.pop("*"))
    return ", ".join(parts + [f"{name}={it}" for name, it in written.items()])


def call(writer: Writer, function: FunctionType, given: dict[str, Any]) -> str:
    """The call as a user of the function would make it, through its decorators."""
    path = function.__qualname__.split(".")
    owner: Any = function.__globals__[path[0]]
    for name in path[1:-1]:
        owner = getattr(owner, name)
    held = inspect.getattr_static(owner, path[-1]) if path[1:] else None
    is_bound = bool(path[1:]) and not isinstance(held, staticmethod)
    rest = dict(list(given.items())[is_bound:])
    written = {name: writer.value(it, name.replace("*", "args")) for name, it in rest.items()}
    inside = f"({arguments(function, written, skip=is_bound)})"
    if not is_bound:
        return ".".join([writer.named(path[0], function.__globals__[path[0]]), *path[1:]]) + inside
    receiver = next(iter(given.values()))
    cls = receiver.cls if type(receiver) is Constructed else type(receiver)
    if path[-1] == "__init__":
        return writer.named(values.name_of(cls), cls) + inside
    is_property = not callable(held) and not isinstance(held, classmethod)
    subject = writer.value(receiver, "self")
    return f"{subject}.{path[-1]}{'' if is_property else inside}"
