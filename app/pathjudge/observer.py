"""How a command tells its user what is going on, in a terminal or in a log."""

from typing import Protocol

from pathjudge.tabular.reader import Table


class Observer(Protocol):
    def read(self, table: Table) -> None: ...

    def note(self, message: str) -> None: ...

    def count(self, label: str, done: int, total: int) -> None: ...
