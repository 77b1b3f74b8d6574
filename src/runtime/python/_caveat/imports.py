"""Makes each process import the project from the tree under test.

An editable install points at one checkout. Tests that run in a copy of a commit, or in a linked
worktree, would otherwise exercise that checkout's code.
"""

from __future__ import annotations

import os
import sys

from pytest_caveat.paths import below, is_installed

TYPE_CHECKING = False  # Importing typing would slow every process down.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    from .plan import Plan


def arrange(plan: Plan) -> None:
    """Puts the project after the standard library and before whatever is installed."""
    path = [moved_here(plan, entry) or entry for entry in sys.path]
    at = next((at for at, entry in enumerate(path) if is_installed(entry)), len(path))
    sys.path[:] = path[:at] + [it for it in plan.import_roots if it not in path[:at]] + path[at:]
    if plan.others:
        sys.meta_path.insert(0, Redirect(plan))


def moved_here(plan: Plan, path: str) -> str | None:
    """The tree's own place for a path in another checkout."""
    if not plan.others or not os.path.isabs(path) or is_installed(path) or is_borrowed(plan, path):
        return None
    real = os.path.realpath(path)
    # A worktree, an environment or Python itself may lie inside a checkout: the nearest decides.
    prefixes = map(os.path.realpath, (sys.prefix, sys.base_prefix))
    places = [plan.root, plan.folder, *prefixes, *plan.others]
    nearest = max((it for it in places if below(real, it) is not None), key=len, default=plan.root)
    return plan.root + real[len(nearest) :] if nearest in plan.others else None


def is_borrowed(plan: Plan, path: str) -> bool:
    rest = below(path, plan.root)
    return rest is not None and any(below(rest, it) is not None for it in plan.borrowed)


class Redirect:
    """Asks the finders behind it, and moves what they find in another checkout into the tree."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        finders = sys.meta_path
        for finder in finders[finders.index(self) + 1 :] if self in finders else []:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                return self.redirected(spec)
        return None

    def redirected(self, spec: ModuleSpec) -> ModuleSpec | None:
        origin = moved_here(self.plan, spec.origin) if spec.has_location and spec.origin else None
        if origin is None:
            return spec
        if not os.path.exists(origin):
            raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)
        from importlib.util import spec_from_file_location

        return spec_from_file_location(spec.name, origin)
