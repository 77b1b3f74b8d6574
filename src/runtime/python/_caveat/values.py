"""Describes a value by its structure, without running any of the project's code.

`repr` would run that code, and would show addresses and caches. A node is a kind, a class, a text
and labelled children; `verify/differences/value.rs` compares them.
"""

from __future__ import annotations

import collections
import enum
import re
import sys
import types
from collections.abc import Iterator
from itertools import islice
from typing import Any

from pytest_caveat.paths import is_own

from . import plan
from .faults import placeless

Node = tuple[str, str, str, list[Any]]

UNKNOWN: Node = ("unknown", "", "", [])
MOST_ITEMS = 100
MOST_CHARACTERS = 100_000
# Their `repr` is their value.
VALUE_MODULES = {"datetime", "decimal", "fractions", "uuid", "pathlib", "ipaddress", "zoneinfo"}
VALUE_TYPES = (bool, int, float, bytes, complex, type(None), range, re.Pattern)
DESCRIPTORS = (types.GetSetDescriptorType, types.MemberDescriptorType)
CONTAINERS = {
    str: "text",
    list: "list",
    tuple: "list",
    collections.deque: "list",
    dict: "map",
    set: "set",
    frozenset: "set",
    type: "class",
    BaseException: "error",
    types.ModuleType: "unknown",
}
# A response has the attribute with its status, and that with its body. Any other has its parts.
FOREIGN: dict[tuple[str, str], tuple[str, Any]] = {
    ("django.http.response", "HttpResponse"): ("response", ("status_code", "_container")),
    ("starlette.responses", "Response"): ("response", ("status_code", "body")),
    ("werkzeug.wrappers.response", "Response"): ("response", ("_status_code", "response")),
    ("numpy", "ndarray"): ("object", lambda it: {"flat[:100].tolist()": it.flat[:100].tolist()}),
    ("xml.etree.ElementTree", "Element"): (
        "object",
        lambda it: {"tag": it.tag, "attrib": it.attrib, "text": it.text, "findall('*')": list(it)},
    ),
}
PLACES = re.compile(r"(?<= at )0x[0-9a-f]+|(?<=\.py\", line )\d+|(?<=\.py:)\d+|(?<=pytest-)\d+")


def mro_of(cls: type) -> tuple[type, ...]:
    """As a metaclass may be the project's, a class is asked nothing."""
    found: tuple[type, ...] = vars(type)["__mro__"].__get__(cls)
    return found


def members(cls: type) -> dict[str, Any]:
    found: dict[str, Any] = vars(type)["__dict__"].__get__(cls)
    return found


def name_of(cls: type) -> str:
    return str(vars(type)["__name__"].__get__(cls))


def module_of(cls: type) -> str:
    return str(vars(type)["__module__"].__get__(cls))


def member(cls: type, name: str) -> Any:
    return next((members(it)[name] for it in mro_of(cls) if name in members(it)), None)


def is_mock_class(cls: type) -> bool:
    return any(module_of(it) in ("unittest.mock", "mock.mock") for it in mro_of(cls))


def is_the_projects(cls: type) -> bool:
    module = sys.modules.get(module_of(cls))
    file = vars(module).get("__file__") if type(module) is types.ModuleType else None
    return isinstance(file, str) and is_own(plan.current().root, file)


class Shape:
    """What is true of every value of a class. Working it out for each would be slow."""

    def __init__(self, cls: type) -> None:
        bases = mro_of(cls)
        self.cls, self.name = cls, name_of(cls)
        self.kind, self.base = kind_of(cls)
        own = member(cls, "__dict__")
        self.dictionary = own if type(own) in DESCRIPTORS else None
        self.slots = [
            (name, slot)
            for base in bases
            if "__slots__" in members(base)
            for name, slot in members(base).items()
            if type(slot) is types.MemberDescriptorType
        ]
        own_members = (members(base).items() for base in bases if is_the_projects(base))
        self.properties = {
            name for each in own_members for name, it in each if type(it) is property
        }


def kind_of(cls: type) -> tuple[str, Any]:
    """How its values are read, and the base class whose own methods do that."""
    bases = mro_of(cls)
    if enum.Enum in bases:
        return "enum", None
    for base in bases:
        if type(base) is type and base in CONTAINERS:
            return CONTAINERS[base], base
        if base in VALUE_TYPES or module_of(base).partition(".")[0] in VALUE_MODULES:
            return "atom", base
        if known := FOREIGN.get((module_of(base), name_of(base))):
            return known
    if member(cls, "__next__") or member(cls, "__await__") or is_mock_class(cls):
        return "unknown", None  # It has no value until it is run.
    is_function = member(cls, "__call__") and module_of(cls) in ("builtins", "functools")
    return "function" if is_function else "object", None


_shapes: dict[int, Shape] = {}


def shape_of(value: object) -> Shape:
    cls = type(value)
    return _shapes.get(id(cls)) or _shapes.setdefault(id(cls), Shape(cls))


def attributes(value: object) -> dict[str, Any]:
    """What the object holds itself, in its `__dict__` and its slots."""
    shape = shape_of(value)
    found = dict(shape.dictionary.__get__(value)) if shape.dictionary else {}
    for name, slot in shape.slots:
        try:
            found[name] = slot.__get__(value)
        except AttributeError:
            continue
    return found


def describe(value: object, room: int = 400, depth: int = 6) -> Node:
    try:
        return Describer(room).node(value, depth)
    except Exception:  # noqa: BLE001
        return UNKNOWN  # Such as a thread that edits it meanwhile. No test must fail for it.


def raised(error: BaseException) -> Node:
    arguments = vars(BaseException)["args"].__get__(error)
    message = arguments[0] if len(arguments) == 1 and type(arguments[0]) is str else None
    rest = [("args", describe(arguments, 60))] if message is None and arguments else []
    return "raised", name_of(type(error)), masked(message or ""), rest


def response(status: object, body: object) -> Node:
    """JSON is compared by its structure too."""
    import json

    if type(body) is list and all(type(part) is bytes for part in body):
        body = b"".join(body)
    content = UNKNOWN
    if type(body) is bytes:
        try:
            content = describe(json.loads(body), 3000, 10)
        except (ValueError, RecursionError):
            content = describe(body.decode(errors="replace"))
    code = describe(int.__int__(status)) if isinstance(status, int) else UNKNOWN
    return "object", "Response", "", [("status", code), ("body", content)]


def masked(text: str) -> str:
    """Without addresses, line numbers and the paths of this copy."""
    text = text[:MOST_CHARACTERS]
    return (
        PLACES.sub("_", placeless(text)) if "/" in text or "0x" in text or ".py" in text else text
    )


class Describer:
    def __init__(self, room: int) -> None:
        # How many more nodes there may be.
        self.room = room
        self.open: set[int] = set()

    def node(self, value: Any, depth: int) -> Node:
        shape = shape_of(value)
        kind, name = shape.kind, shape.name
        self.room -= 1
        if kind == "text":
            return "text", name, masked(str.__str__(value)), []
        if kind == "atom":
            return "atom", name, masked(shape.base.__repr__(value)), []
        if kind == "enum":
            return "atom", name, f"{name}.{attributes(value).get('_name_')}", []
        if kind == "class":
            return "atom", "type", name_of(value), []
        if kind == "function":
            return "object", "function", "", []
        if kind == "unknown" or depth <= 0 or self.room <= 0 or id(value) in self.open:
            return "unknown", name, "", []
        self.open.add(id(value))
        try:
            return self.composite(value, shape, depth - 1)
        finally:
            self.open.remove(id(value))

    def composite(self, value: Any, shape: Shape, depth: int) -> Node:
        kind, name, base = shape.kind, shape.name, shape.base
        if kind in ("set", "map") and base.__len__(value) > 10 * MOST_ITEMS:
            return "unknown", name, "", []
        if kind == "list":
            items = [("", self.node(it, depth)) for it in islice(base.__iter__(value), MOST_ITEMS)]
            return "list", name, str(base.__len__(value)), items
        if kind == "map":
            return (
                "map",
                name,
                "",
                self.parts({label(key): it for key, it in base.items(value)}, depth),
            )
        if kind == "set":
            return (
                "set",
                name,
                "",
                [(it, UNKNOWN) for it in sorted(map(label, base.__iter__(value)))],
            )
        if kind == "error":
            return ("object", *raised(value)[1:])
        held = attributes(value)
        if kind == "response":
            is_pending = held.get("_is_rendered") is False
            status = held.get(base[0], member(shape.cls, base[0]))
            return response(status, None if is_pending else held.get(base[1]))
        # A private attribute is how an object works and not what it is, unless a property shows it.
        bare = ((key.lstrip("_"), key) for key in sorted(it for it in held if type(it) is str))
        shown = {it: held[key] for it, key in bare if it == key or it in shape.properties}
        return "object", name, "", self.parts(base(value) if base else shown, depth)

    def parts(self, parts: dict[str, Any], depth: int) -> list[tuple[str, Node]]:
        """One large part must not take all the room from those after it."""
        found, left = [], self.room
        for key, it in parts.items():
            share = self.room = max(left // 2, 1) if len(parts) > 1 else left
            found.append((key, self.node(it, depth if left > 0 else 0)))
            left -= share - self.room
        self.room = left
        return found


def effects(before: Node, after: Node, path: str = "") -> Iterator[tuple[str, Node]]:
    """The parts of `after` that are new, each under the path that leads to it."""
    kind, _, text, parts = after
    if before == after or "unknown" in (kind, before[0]):
        return
    if before[:3] != after[:3] or not parts or kind == "set":
        yield path, after
        return
    old = dict(before[3])
    for at, (key, part) in enumerate(parts):
        step = f".{key}" if kind == "object" else f"[{at if kind == 'list' else key}]"
        known = before[3][at][1] if kind == "list" and text else old.get(key)
        yield from effects(known, part, path + step) if known else [(path + step, part)]


def label(key: object) -> str:
    """A key of a dict, or a member of a set, as text."""
    if type(key) is str:
        return repr(masked(key))

    def text(node: Node) -> str:
        kind, cls, own, children = node
        inner = ", ".join(text(child) for _, child in children)
        return (
            repr(own)
            if kind == "text"
            else own
            if kind == "atom"
            else f"({inner})"
            if kind == "list"
            else cls
        )

    return text(describe(key, 20, 2))
