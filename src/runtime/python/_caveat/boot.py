"""Sets a process up as the plan says, before any of the project's code runs in it."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder

from . import imports, plan, spans


def start() -> None:
    asked = plan.current()
    imports.arrange(asked)
    if asked.trace:
        from . import trace

        spans.listeners.append(trace.start(asked.root, asked.trace))
    if asked.lines:
        from . import lines

        spans.listeners.append(lines.start(asked))
    if asked.functions and "CAVEAT_RUNNER" in os.environ:  # Not in a test's child processes.
        from . import calls

        spans.listeners.append(calls.start(asked))
    if os.environ.get("CAVEAT_RUNNER") in ("any", "suite"):
        from . import unittest_adapter

        unittest_adapter.install()
    run_shadowed(asked.folder)


def run_shadowed(own_folder: str) -> None:
    """Runs the environment's own sitecustomize, which caveat's hides."""
    spec = PathFinder.find_spec("sitecustomize", [it for it in sys.path if it != own_folder])
    if spec and spec.loader:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))
