"""Where a file lies in a tree. Every process of a run imports this, so it imports little."""

from __future__ import annotations

import os


def below(path: str, folder: str) -> str | None:
    """The rest of `path`, if it is `folder` or lies in it."""
    return path[len(folder) + 1 :] if (path + os.sep).startswith(folder + os.sep) else None


def name_in(root: str, path: str | os.PathLike[str]) -> str:
    """The path from `root`, which itself is the empty path."""
    rest = below(os.path.abspath(path), root)
    return os.path.relpath(os.path.realpath(path), root) if rest is None else rest


def is_installed(path: str) -> bool:
    return "/site-packages" in path or "/dist-packages" in path


def is_own(root: str, path: str) -> bool:
    """Whether the file is the project's, and not of an environment that lies in its tree."""
    return below(path, root) is not None and not is_installed(path)
