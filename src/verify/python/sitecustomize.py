"""Makes each Python process of a run import the project from the tree under test.

An editable install points at one checkout. Tests that run in a copy of a commit, or in a linked
worktree, would otherwise exercise that checkout's code.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

import caveat_observers as observers
import caveat_tree as tree
from pytest_caveat.paths import is_installed

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType


class Redirect:
    """Asks the finders behind it, and moves what they find in another checkout into the tree."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = sys.meta_path
        for finder in finders[finders.index(self) + 1 :] if self in finders else []:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return redirected(spec)
        for folder in sys.path if path is None else path:
            tree.note_absent_module(str(folder), name.rpartition(".")[2])
        return None


def redirected(spec: ModuleSpec) -> ModuleSpec | None:
    origin = tree.moved_here(spec.origin) if spec.has_location and spec.origin else None
    if origin is None:
        return spec
    if not os.path.exists(origin):
        tree.note_absent(origin)
        raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
    return spec_from_file_location(spec.name, origin)


def watch_files(event: str, arguments: tuple[object, ...]) -> None:
    reads = ("open", "os.listdir", "os.scandir", "subprocess.Popen", "ctypes.dlopen")
    if event in reads and isinstance(arguments[0], (str, os.PathLike)):
        tree.note_absent(arguments[0])


def arrange_path() -> None:
    """Puts the project after the standard library and before whatever is installed."""
    path = [tree.moved_here(entry) or entry for entry in sys.path]
    installed = (at for at, entry in enumerate(path) if is_installed(entry))
    at = next(installed, len(path))
    sys.path[:] = path[:at] + [root for root in tree.ROOTS if root not in path[:at]] + path[at:]


def run_shadowed() -> None:
    """Runs the environment's own sitecustomize, which this one hides."""
    spec = PathFinder.find_spec(__name__, [entry for entry in sys.path if entry != tree.HERE])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


arrange_path()
if tree.OTHERS:
    sys.meta_path.insert(0, Redirect())
if tree.ORIGINAL != tree.ROOT:
    sys.addaudithook(watch_files)
if os.environ.get("CAVEAT_RUNNER") in ("any", "suite"):
    import caveat_unittest

    caveat_unittest.install()
observers.start()
run_shadowed()
