"""Values near one that a test used, and of its type: empty, zero, negative, an edit inside."""

from __future__ import annotations

import datetime
import decimal
import enum
from collections.abc import Iterator
from itertools import islice
from typing import Any


def neighbours(value: Any, literals: list[Any], depth: int = 2) -> Iterator[Any]:
    """The likeliest to matter come first. `literals` are those of the changed lines."""
    cls = type(value)
    if cls is bool:
        yield not value
    elif cls in (int, float, decimal.Decimal):
        yield from map(cls, of_number(value, [it for it in literals if type(it) in (int, float)]))
    elif cls is str:
        yield from of_text(value, [it for it in literals if type(it) is str and it])
    elif cls is bytes:
        yield from (b"", value[:-1], value + b"\xff")
    elif cls in (list, tuple):
        yield from (cls(), value[:1], value[::-1], value + value[:1])
        for at in {0, len(value) - 1} if value and depth else ():
            for item in islice(neighbours(value[at], literals, depth - 1), 6):
                yield cls([*value[:at], item, *value[at + 1 :]])
    elif cls in (set, frozenset):
        yield cls()
    elif cls is dict:
        yield {}
        for key in islice(value, 4 if depth else 0):
            for item in islice(neighbours(value[key], literals, depth - 1), 4):
                yield {**value, key: item}
    elif issubclass(cls, enum.Enum):
        yield from islice(cls, 6)
    elif issubclass(cls, datetime.timedelta):
        yield from (value * 0, -value, value / 2, value + datetime.timedelta(microseconds=1))
    elif issubclass(cls, datetime.date):
        yield from (value.replace(month=2, day=29, year=2024), value.replace(month=12, day=31))
        yield from (value + datetime.timedelta(days) for days in (-1, 1))


def of_number(value: Any, literals: list[Any]) -> Iterator[Any]:
    yield from (0, -value, 1, -1)
    for literal in literals:
        yield from (literal, literal - 1, literal + 1)
    yield from (value - 1, value + 1, value * 10)
    if type(value) is not int:
        yield from ("0.5", value / 3)


def of_text(text: str, literals: list[str]) -> Iterator[str]:
    half = len(text) // 2
    yield from ("", text.replace("\n", "\r\n"), text.swapcase(), f" {text} ", text[:-1])
    for literal in literals:
        yield from (literal, text + literal, text[:half] + literal + text[half:])
        yield from (text.replace(literal, "", 1), text.replace(literal, literal * 2, 1))
    yield from (text[1:], text[:half], text + text, text + "\n")
    yield from (text[:half] + it + text[half:] for it in (" ", "é", "\n", "\r\n"))
