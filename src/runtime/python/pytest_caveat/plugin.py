"""The entry point, which every pytest in the environment loads. Without its flag it does nothing."""

from __future__ import annotations

import os

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("caveat").addoption(
        "--caveat-since",
        metavar="REV",
        help="leave out the tests that cannot see what differs from the merge base with REV",
    )


def pytest_configure(config: pytest.Config) -> None:
    revision = config.getoption("caveat_since")
    # `caveat verify` and `caveat record` choose for themselves, whatever `addopts` holds.
    if revision is not None and "CAVEAT_RUNNER" not in os.environ:
        from .since import Since

        config.pluginmanager.register(Since(config, revision), "caveat-since")
