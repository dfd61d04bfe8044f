"""Tables for spreadsheets, in which every text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import BinaryIO, TextIO

from pathjudge.text import printable

Cell = str | int | float | bool | None
Sheets = Mapping[str, tuple[Sequence[str], Iterable[Sequence[Cell]]]]
"""A header and rows for each sheet's name."""

_FORMULA = re.compile(r"\s*'*[=+\-@]|[\t\r]")
_XLSX_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_XLSX_CHARACTERS = 32_767
_CUT = "… [cut: too long for a cell]"


def write_csv(out: TextIO, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe.

    Every text is quoted, because a spreadsheet that splits at semicolons would otherwise start a
    new cell, and so perhaps a formula, in the middle of one. The reader removes the apostrophe.
    """
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(out).writerow(map(_inert, header))
    writer.writerows([_inert(cell) for cell in row] for row in rows)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    write_csv(text := io.TextIOWrapper(data := io.BytesIO(), "utf-8", newline=""), header, rows)
    text.flush()
    return data.getvalue()


def write_xlsx(out: BinaryIO, sheets: Sheets) -> None:
    """Text is typed as text, so it needs no apostrophe."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book, bold = Workbook(write_only=True), Font(bold=True)
    for name, (header, rows) in sheets.items():
        sheet = book.create_sheet(name)
        sheet.freeze_panes = "A2"
        for number, title in enumerate(header, 1):
            sheet.column_dimensions[get_column_letter(number)].width = max(14, len(title) + 2)
        for number, row in enumerate(chain([header], rows)):
            cells: list[object] = list(row)
            for at, value in enumerate(row):
                if isinstance(value, str):
                    cells[at] = cell = WriteOnlyCell(sheet, _fitted(value))
                    cell.data_type = "s"
                    if number == 0:
                        cell.font = bold
            sheet.append(cells)
    book.save(out)


def _fitted(text: str) -> str:
    # Excel would read _x000D_ as a character, and counts a cell's length in UTF-16.
    text = _XLSX_ESCAPE.sub("_x005F_", printable(text.replace("\r\n", "\n")))
    if len(units := text.encode("utf-16-le")) <= 2 * _XLSX_CHARACTERS:
        return text
    return units[: 2 * (_XLSX_CHARACTERS - len(_CUT))].decode("utf-16-le", "ignore") + _CUT


def _inert(cell: Cell) -> Cell:
    if not isinstance(cell, str) or (cell[:1].isalnum() and cell.isprintable()):
        return cell
    text = printable(cell.replace("\r\n", "\n"))
    return f"'{text}" if _FORMULA.match(text) else text
