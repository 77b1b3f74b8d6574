"""Which of the tests that a runner has collected are to run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


class Selection:
    """caveat's answer for one change. Tests have pytest's ids, from the repository's root."""

    def __init__(self, root: str, told: dict[str, Any]) -> None:
        self.root = root
        self.selected: frozenset[str] = frozenset(told["selected"])
        self.files = frozenset(split_id(test)[0] for test in self.selected)
        known = told["known"]
        # Without anything known, as when failures are run again, just the selected tests run.
        self.is_exact = known is None
        self.hooks = frozenset(known["hooks"] if known else ())
        self._fixtures: dict[str, frozenset[str]] = {}
        for group in known["groups"] if known else ():
            self._fixtures.update(dict.fromkeys(group["tests"], frozenset(group["fixtures"])))

    def names(self, test: str) -> bool:
        """Whether the test is selected, by itself or with its function, class, file or folder."""
        rest = without_parameters(test)
        while rest and rest not in self.selected:
            rest = rest.rpartition("::" if split_id(rest)[1] else "/")[0]
        return test in self.selected or rest in self.selected

    def knows(self, test: str, fixtures: Iterable[str] = ()) -> bool:
        """Whether caveat has read the test, and followed each of the project's `fixtures`."""
        followed = self._fixtures.get(without_parameters(test))
        return followed is not None and followed.issuperset(fixtures)

    def keeps(self, test: str) -> bool:
        return self.names(test) or not (self.is_exact or self.knows(test))


def split_id(test: str) -> tuple[str, str]:
    """A test's file, and the rest of its id from the `::` on. A path may hold `::` itself."""
    file, dot_py, _ = f"{test}::".partition(".py::")
    end = len(file) + len(".py") if dot_py else len(test.partition("::")[0])
    return test[:end], test[end:]


def without_parameters(test: str) -> str:
    file, name = split_id(test)
    return file + name.partition("[")[0]
