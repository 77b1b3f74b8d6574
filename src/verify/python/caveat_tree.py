"""The tree under test, and the other checkouts of its repository."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

from pytest_caveat.paths import below, is_installed, name_in

HERE = os.path.dirname(__file__)


def listed(name: str, folder: str = HERE) -> list[str]:
    """Reads a list that caveat left, by default beside this file."""
    with open(os.path.join(folder, name), "rb") as file:
        return [os.fsdecode(entry) for entry in file.read().split(b"\0")[:-1]]


ROOT, ORIGINAL = listed("tree")
OTHERS = sorted(listed("others"), key=len, reverse=True)
ROOTS = listed("roots")

_absent = os.path.join(HERE, "absent")
_seen = {_absent}


def name_of(path: str | os.PathLike[str]) -> str:
    return name_in(ROOT, path)


def moved_here(path: str) -> str | None:
    """The tree's own place for a path in another checkout."""
    if not OTHERS or not os.path.isabs(path) or is_installed(path):
        return None
    real = os.path.realpath(path)
    # A worktree, an environment or Python itself may lie inside a checkout: the nearest decides.
    places = [ROOT, HERE, os.path.realpath(sys.prefix), os.path.realpath(sys.base_prefix), *OTHERS]
    nearest = max((it for it in places if below(real, it) is not None), key=len, default=ROOT)
    return ROOT + real[len(nearest) :] if nearest in OTHERS else None


def note_absent(wanted: str | os.PathLike[str]) -> None:
    """Records a file that this copy lacks and the working tree has."""
    try:
        path = os.path.abspath(wanted)
        is_cache = "__pycache__" in path or ".pytest_cache" in path
        if ORIGINAL == ROOT or path in _seen or is_cache:
            return
        _seen.add(path)
        rest = below(path, ROOT)
        if rest and not os.access(path, os.F_OK) and os.access(f"{ORIGINAL}/{rest}", os.F_OK):
            with open(_absent, "ab") as file:
                file.write(os.fsencode(rest) + b"\0")
    except Exception:  # noqa: BLE001
        return  # Tests replace parts of os, and must not fail for being watched.


def note_absent_module(folder: str, name: str) -> None:
    rest = below(os.path.abspath(folder), ROOT) if ORIGINAL != ROOT else None
    if rest is not None:
        original = os.path.join(ORIGINAL, rest)
        note_absent(os.path.join(folder, name))
        spec = PathFinder.find_spec(name, [original])
        if spec and spec.origin:
            note_absent(ROOT + spec.origin[len(ORIGINAL) :])
