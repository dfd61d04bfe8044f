"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice

from pathjudge import limits
from pathjudge.errors import Problem
from pathjudge.tabular.grid import HEADER_SEARCH_ROWS, Grid
from pathjudge.text import tidy

_SEPARATORS = ",;\t|"
# Between two tabs, the first mark that begins a cell or a line, and any that ends one.
_WHOLLY_QUOTED = re.compile(r'(?m)(?:\A|\t)(?>[^\t]*?(?<![^\t\n])")(?:[^\t]*")?(?:\t|$)')


def read_delimited(text: str, file: str, header_score: Callable[[list[str]], int]) -> Grid:
    """Split by the separator that yields the best header, which no cell's content can mislead."""
    # The limit is the whole process's; ours is checked by cell, where the row can be named.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TABLE_BYTES))
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    stated = re.match(r'"?sep=(.)"?[,;\t ]*\n', text, re.IGNORECASE)
    lines = [line[:20_000] for line in islice(io.StringIO(text), HEADER_SEARCH_ROWS * 4)]

    def score(separator: str) -> tuple[int, int]:
        rows = (next(_split(line, separator, strict=False), []) for line in lines)
        scores = ((header_score(row[: limits.TABLE_COLUMNS]), len(row)) for row in rows)
        return max(scores, default=(0, 0))

    separator = stated[1] if stated and stated[1] not in '" ' else max(_SEPARATORS, key=score)
    grid = _read(text, file, separator, quoted=True)
    if grid.problems and separator == "\t" and not _WHOLLY_QUOTED.search(text):
        # Many programs write tab-separated text with no quoting at all.
        return _read(text, file, separator, quoted=False)
    return grid


def _split(text: str, separator: str, *, strict: bool, quoted: bool = True) -> Iterator[list[str]]:
    return csv.reader(
        io.StringIO(text),
        delimiter=separator,
        skipinitialspace=True,
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )


def _read(text: str, file: str, separator: str, *, quoted: bool) -> Grid:
    grid = Grid(file, delimited=True)
    number = width = 0
    try:
        for number, cells in enumerate(_split(text, separator, strict=True, quoted=quoted), 1):
            grid.add(number, [tidy(cell) for cell in cells])
            width = max(width, len(cells))
            if any(
                _holds_rows(cell, at, width, separator)
                for at, cell in enumerate(cells)
                if "\n" in cell
            ):
                message = "a stray quotation mark joins this row to the next; remove it"
                grid.problems.append(Problem(message, file, number))
    except csv.Error:
        message = (
            "a cell opens with a quotation mark but does not end with one, so the rest cannot be "
            'read. Inside a quoted cell, write each mark twice ("")'
        )
        grid.problems.append(Problem(message, file, number + 1))
    return grid


def _holds_rows(cell: str, column: int, width: int, separator: str) -> bool:
    """Whether a cell of several lines is the rest of one row and the start of another.

    Two lone quotation marks, such as ditto marks, make that. Prose has spaces after its commas.
    """
    first, *middle, last = (
        len(re.findall(f"{re.escape(separator)}(?! )", line)) for line in cell.split("\n")
    )
    whole_rows = all(count in (0, width - 1) for count in middle)
    return width > 1 and first == width - 1 - column and last == column and whole_rows
