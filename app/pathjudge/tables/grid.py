"""Rows of text, as every file format is read into before anything is known of its columns."""

from dataclasses import dataclass, field

from pathjudge import limits
from pathjudge.errors import Problem, TooLargeError

HEADER_SEARCH_ROWS = 50


@dataclass
class Grid:
    file: str
    sheet: str | None = None
    hidden: bool = False
    delimited: bool = False
    """Cells of such a file slide sideways when a separator is left unquoted."""
    rows: list[tuple[int, list[str]]] = field(default_factory=list)
    """Each row that is not blank, with the number that the user's own program shows for it."""
    problems: list[Problem] = field(default_factory=list)
    _cells: int = 0

    @property
    def place(self) -> str:
        return f"{self.file}, sheet {self.sheet!r}" if self.sheet else self.file

    def add(self, number: int, cells: list[str]) -> None:
        if not any(cells):
            return
        self.rows.append((number, cells))
        self._cells += len(cells)
        for count, limit, what in (
            (len(self.rows), limits.TABLE_ROWS, "rows"),
            (self._cells, limits.TABLE_CELLS, "cells"),
            (
                limits.TABLE_COLUMNS + any(cells[limits.TABLE_COLUMNS :]),
                limits.TABLE_COLUMNS,
                "columns",
            ),
        ):
            if count > limit:
                message = f"the table has more than {limit:,} {what}"
                raise TooLargeError(Problem(message, self.place, number))
