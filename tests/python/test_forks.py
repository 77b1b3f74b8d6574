import pytest

ASK = "from _caveat import forks\nprint(forks.has_threads() or forks.has_connections())"


@pytest.mark.parametrize(
    ("state", "is_unsound"),
    [
        ("import asyncio; loop = asyncio.new_event_loop()", False),
        (
            "import sqlite3; db = sqlite3.connect(':memory:'); db.execute('create table t(a)')",
            False,
        ),
        ("import sqlite3; db = sqlite3.connect('dev.db'); db.execute('create table t(a)')", True),
        ("import threading as t; t.Thread(target=t.Event().wait, daemon=True).start()", True),
        (
            "from socket import *; a = create_server(('127.0.0.1', 0)); b = create_connection(a.getsockname())",
            True,
        ),
    ],
)
def test_a_process_is_not_forked_with_a_thread_or_a_connection(project, state, is_unsound):
    assert project.run(f"{state}\n{ASK}") == f"{is_unsound}\n"
