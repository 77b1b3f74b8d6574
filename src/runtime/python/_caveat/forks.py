"""Lets a runner that has collected its tests run each trial in a fork of itself.

caveat writes a byte to the pipe `orders` for each trial, and another to stop one.
"""

from __future__ import annotations

import os
import resource
import select
import signal
import stat
import sys
import warnings

from . import events

RUN = b"r"
POLL_SECONDS = 0.004
# What a trial may add to the memory of its process, and write to one file. A mutant's endless loop
# would otherwise fill either.
MOST_BYTES = 2 << 30

is_fork = False


def serve(folder: str) -> int:
    """Gives the number of a trial, in a fork. Where that is unsound, gives 1 in this process."""
    global is_fork
    if has_threads() or has_connections():
        limit_resources()
        return 1
    orders = os.open(f"{folder}/orders", os.O_RDONLY)
    events.emit("serving")
    number = 0
    while order := os.read(orders, 1):
        if order != RUN:
            continue  # It was meant to stop a trial that has ended.
        number += 1
        child = fork()
        if not child:
            os.close(orders)
            is_fork = True
            limit_resources()
            return number
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            if select.select([orders], [], [], POLL_SECONDS)[0]:
                os.read(orders, 1)
                os.kill(child, signal.SIGKILL)
        events.emit("ended", status=ended[1])
    raise SystemExit  # Django drops its databases on the way out.


def fork() -> int:
    flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of threads that a compiled library keeps.
        return os.fork()


def leave() -> None:
    """Ends a fork. What the runner cleans up at its end is still needed for the next trial."""
    if is_fork:
        flush()
        os._exit(0)


def flush() -> None:
    for stream in sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__:
        if stream is not None and not getattr(stream, "closed", True):
            stream.flush()


def has_threads() -> bool:
    """A fork has only the thread that made it, and would wait for the others in vain."""
    return len(sys._current_frames()) > 1


def has_connections() -> bool:
    """Whether a socket or a database's file is open, whose state two processes would share."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            mode = os.fstat(descriptor).st_mode
            if stat.S_ISREG(mode) and os.pread(descriptor, 15, 0) == b"SQLite format 3":
                return True
            if stat.S_ISSOCK(mode) and descriptor > 2 and has_peer(descriptor):
                return True
        except OSError:
            continue
    return False


def has_peer(descriptor: int) -> bool:
    """The pair of sockets that an event loop wakes itself with has no address."""
    import _socket

    connection = _socket.socket(fileno=os.dup(descriptor))
    try:
        return bool(connection.getpeername())
    finally:
        connection.close()


def limit_resources() -> None:
    limits = [(resource.RLIMIT_CORE, 0), (resource.RLIMIT_FSIZE, MOST_BYTES)]
    if os.path.exists("/proc/self/statm"):
        with open("/proc/self/statm") as file:
            data = int(file.read().split()[5]) * resource.getpagesize()
        limits.append((resource.RLIMIT_DATA, data + MOST_BYTES))
    for kind, most in limits:
        soft, hard = resource.getrlimit(kind)
        if soft == resource.RLIM_INFINITY or soft > most:
            resource.setrlimit(kind, (most, hard))
