"""Tables for spreadsheets, in which every text stays text."""

import csv
import re
from collections.abc import Iterable, Sequence
from typing import TextIO

from pathjudge.text import printable

Cell = str | int | float | bool | None

_FORMULA = re.compile(r"\s*'*[=+\-@]|[\t\r]")


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Every text is quoted, because a spreadsheet that splits at semicolons would otherwise start a
    new cell, and so perhaps a formula, in the middle of one. The reader removes the apostrophe.
    """
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(out).writerow(map(_inert, header))
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = printable(cell.replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(text) else text
