"""How a command tells its user what is going on, in a terminal or in a log."""

from collections.abc import Callable, Mapping
from typing import Protocol

from pathjudge.tabular.reader import Table

Tallies = Mapping[str, tuple[int, int]]
"""How many are done, and of how many, by label."""
Count = Callable[[Tallies], None]


class Observer(Protocol):
    def read(self, table: Table) -> None: ...

    def note(self, message: str) -> None: ...

    def warn(self, message: object) -> None: ...

    def count(self, counts: Tallies, *, is_last: bool = False) -> None: ...


def in_words(counts: Tallies) -> str:
    return ", ".join(f"{label} {done}/{total}" for label, (done, total) in counts.items())
