"""A table of slides with their patients and labels."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pathjudge import limits
from pathjudge.classifiers.slides.files import slide_key
from pathjudge.errors import InputError
from pathjudge.tabular.columns import Column, check_overrides
from pathjudge.tabular.groups import one_spelling
from pathjudge.tabular.header import NoHeaderError
from pathjudge.tabular.reader import Table, TableOptions
from pathjudge.tabular.sources import open_table
from pathjudge.text import group_key, is_missing, shorten

PATIENT = Column("case_id", "case, patient, patient id", required=True, decisive=True)
SLIDE = Column("slide_id", "slide, slide name, file, file name", required=True)
LABEL = Column("label", "diagnosis, class", required=True)


@dataclass(frozen=True)
class LabelledSlide:
    row: int
    patient: str
    slide: str
    label: str
    """Empty if the table has none."""


def read_labels(
    path: Path, options: TableOptions, *, labelled: bool = True
) -> tuple[Table, list[LabelledSlide]]:
    """In the order of the slides' ids, so that no result depends on the order of the rows."""
    columns = PATIENT, SLIDE, replace(LABEL, required=labelled)
    check_overrides(options.columns, columns)
    with open_table(path, columns, options, usual_name="labels") as (table, _):
        pass
    patients, labels = (
        one_spelling(row.cells.get(name, "") for row in table.rows) for name in ("case_id", "label")
    )
    entries: dict[str, LabelledSlide] = {}
    for row in table.rows:
        if not cells_are_names(table, row.number, row.cells, list(table.headers)):
            continue
        slide = file_name(row.cells["slide_id"])
        patient, label = patients[row.cells["case_id"]], labels[row.cells.get("label", "")]
        first = entries.setdefault(
            slide_key(slide), LabelledSlide(row.number, patient, slide, label)
        )
        if (first.patient, first.label) != (patient, label):
            message = f"is in row {first.row} too, with another patient or label"
            table.refuse(row.number, f"the slide {shorten(slide)!r} {message}")
        elif first.row != row.number:
            table.warn(row.number, f"repeats row {first.row}, and counts once")
    for name, spellings in ("patient", patients), ("label", labels):
        for written, usual in spellings.items():
            if written != usual:
                table.warn(None, f"the {name} {shorten(written)!r} is taken for {shorten(usual)!r}")
    _warn_of_lookalikes(table, entries.values())
    table.check()
    return table, [entries[key] for key in sorted(entries)]


def _warn_of_lookalikes(table: Table, entries: Iterable[LabelledSlide]) -> None:
    """Spreadsheets drop leading zeros, and one patient under two ids leaks between folds."""
    first_with: dict[tuple[str, ...], str] = {}
    for patient in dict.fromkeys(entry.patient for entry in entries):
        parts = re.findall(r"[0-9]+|[^\W\d_]+", group_key(patient))
        first = first_with.setdefault(tuple(part.lstrip("0") for part in parts), patient)
        if parts and first != patient:
            table.warn(
                None,
                f"{shorten(first)!r} and {shorten(patient)!r} count as two patients. If they are "
                "one, spell them alike, or the folds may divide that patient's slides",
            )


def read_plain(path: Path, columns: Sequence[Column], options: TableOptions, name: str) -> Table:
    """A table beside the labels, whose headers ``--column`` does not rename."""
    try:
        with open_table(path, columns, options, usual_name=name) as (table, _):
            return table
    except NoHeaderError:
        headers = " and ".join(column.name for column in columns if column.required)
        need = f": it needs a header with {headers}" if headers else ""
        raise InputError(f"this is no table of {name}{need}", path.name) from None


def file_name(written: str) -> str:
    return written.replace("\\", "/").rpartition("/")[2]


def cells_are_names(table: Table, row: int, cells: dict[str, str], names: Sequence[str]) -> bool:
    """Refuses the row unless these cells are filled and short."""
    before = len(table.problems)
    for name in names:
        if not cells[name]:
            table.refuse(row, f"{name} is empty")
        elif is_missing(cells[name]):
            table.refuse(row, f"{name} is {cells[name]!r}, which stands for an empty cell")
        elif len(cells[name]) > limits.NAME_CHARACTERS and name != "slide_id":
            table.refuse(row, f"{name} is longer than {limits.NAME_CHARACTERS} characters")
    return len(table.problems) == before
