"""XLSX, read as the text that the spreadsheet shows."""

import datetime
import io
import re
import warnings
import zipfile
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter, range_boundaries

from pathjudge import limits
from pathjudge.errors import InputError, PathjudgeError, Problem, TooLargeError
from pathjudge.tables.grid import Grid
from pathjudge.text import tidy

_MERGE = re.compile(rb'<(?:\w+:)?mergeCell\s+ref="([A-Z]+\d+:[A-Z]+\d+)"')
# A formula that no spreadsheet program has worked out yet. One that gave "" has the type "str".
_UNCOMPUTED = re.compile(
    rb'<c r="[A-Z]+(\d+)"(?![^>]*t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)
_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-F])_")


def read_workbook(data: bytes, file: str) -> list[Grid]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as parts, warnings.catch_warnings():
            unpacked = sum(part.file_size for part in parts.infolist())
            if unpacked > 4 * limits.TABLE_BYTES:
                limit = limits.show_bytes(4 * limits.TABLE_BYTES)
                raise TooLargeError(Problem(f"the workbook unpacks to more than {limit}", file))
            # openpyxl warns of styles and extensions that it would drop on saving.
            warnings.simplefilter("ignore")
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return [_read_sheet(sheet, parts, file) for sheet in book.worksheets]
    except PathjudgeError:
        raise
    except Exception as error:
        # A damaged workbook fails in zipfile, the XML parser or openpyxl, each in its own way.
        message = f"this is not a readable XLSX workbook ({error}). Save it as XLSX or CSV"
        raise InputError(Problem(message, file)) from None


def _read_sheet(sheet: Any, parts: zipfile.ZipFile, file: str) -> Grid:
    grid = Grid(file, sheet=sheet.title, hidden=sheet.sheet_state != "visible")
    # Some programs state a wrong size for the sheet, which would cut rows off.
    sheet.reset_dimensions()
    for number, cells in enumerate(sheet.iter_rows(), 1):
        if number > 2**20:
            raise TooLargeError(Problem("the sheet has more rows than XLSX allows", grid.place))
        grid.add(number, [_shown(cell) for cell in cells[: limits.TABLE_COLUMNS + 1]])
    # The streaming reader shows neither merges nor formulas; the other one needs far more memory.
    xml = parts.read(sheet._worksheet_path)
    _fill_merged(grid, [match.decode() for match in _MERGE.findall(xml)])
    for row in dict.fromkeys(_UNCOMPUTED.findall(xml)):
        message = "a formula has no stored result. Open the workbook and save it again"
        grid.problems.append(Problem(message, grid.place, int(row)))
    return grid


def _fill_merged(grid: Grid, merges: list[str]) -> None:
    """A cell merged over several rows belongs to each of them."""
    rows = dict(grid.rows)
    last = max(rows, default=0)
    steps = 0
    for merge in merges:
        left, top, _, bottom = (bound or 1 for bound in range_boundaries(merge))
        if len(rows.get(top, [])) < left:
            continue
        below = range(top + 1, min(bottom, last) + 1)
        steps += len(below)
        if steps > limits.TABLE_CELLS:
            message = f"the merged cells in column {get_column_letter(left)} overlap"
            raise InputError(Problem(message, grid.place, top))
        for cells in (rows[number] for number in below if number in rows):
            cells.extend([""] * (left - len(cells)))
            cells[left - 1] = rows[top][left - 1]


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return tidy(_ESCAPED_CONTROL.sub(lambda match: chr(int(match[1], 16)), value))
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, int | float):
        return _shown_number(value, cell.number_format or "")
    return str(value)


def _shown_number(value: float, style: str) -> str:
    if style.endswith("%"):
        return f"{value * 100:.15g}%"
    if value != int(value):
        return f"{value:.15g}"
    # Formats like 000 and "S-"0000 turn a number into the case id that people see.
    padded = re.fullmatch(r'((?:"[^"]*"|\\.)*)(0+)', style)
    if padded:
        return re.sub(r'["\\]', "", padded[1]) + str(int(value)).zfill(len(padded[2]))
    return str(int(value))
