"""Reports which test runs which of the watched lines."""

from __future__ import annotations

import os

from . import events, monitor, plan, rewrite, spans

# Tells a test's child processes whose they are.
TEST_VARIABLE = "CAVEAT_TEST"


class Lines:
    def __init__(self, asked: plan.Plan) -> None:
        self.environment = os.environ
        self.test = self.environment.get(TEST_VARIABLE, "")
        self.seen: set[tuple[int, int]] = set()
        # A runner reports once for each test. Any other process may end at any time.
        self.is_in_test = False
        files = rewrite.Files(asked.root, [plan.path(it["path"]) for it in asked.lines])
        watched = [monitor.Watched(it["lines"], it["skips"]) for it in asked.lines]
        self.rearm = monitor.watch_lines(files, watched, self.note)

    def note(self, file: int, line: int) -> None:
        if (file, line) not in self.seen:
            self.seen.add((file, line))
            if not self.is_in_test:
                events.emit("ran", test=self.test, lines=[(file, line)])

    def begin(self, span: str) -> None:
        if spans.is_test(span):
            self.switch(span)

    def end(self, span: str, uses: list[str]) -> None:
        if spans.is_test(span):
            if self.seen:
                events.emit("ran", test=span, lines=list(self.seen))
            self.switch("")

    def switch(self, test: str) -> None:
        self.test, self.is_in_test, self.seen = test, bool(test), set()
        self.environment[TEST_VARIABLE] = test.replace("\0", "")[:10_000]
        self.rearm()

    def on_fork(self) -> None:
        self.is_in_test = False


def start(asked: plan.Plan) -> Lines:
    lines = Lines(asked)
    os.register_at_fork(after_in_child=lines.on_fork)
    return lines
