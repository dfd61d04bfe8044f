"""Grades as people type them into a table."""

from pathjudge.diagnosis.grading.grades import GradeEntry
from pathjudge.scale import Mark
from pathjudge.tabular.columns import Column
from pathjudge.tabular.reader import Row, Table
from pathjudge.text import shorten, words

NOTE_COLUMNS = (
    Column("comment", "comments, note, notes"),
    Column("reference_looks_wrong", "reference wrong, the reference looks wrong"),
)
_YES, _NO = ("yes", "y", "true", "t", "1", "1 0"), ("no", "n", "false", "f", "0", "0 0")
# No initials for the grades themselves: P may as well mean "pass".
_SPELLINGS = {
    Mark.CORRECT: ("correct", "right", *_YES),
    Mark.PARTIAL: ("partial", "partially correct", "partly correct"),
    Mark.INCORRECT: ("incorrect", "wrong", "not correct", *_NO),
    Mark.CANNOT_ASSESS: ("cannot assess", "can t assess", "not assessable", "unassessable"),
}


def parse_mark(text: str) -> Mark | None:
    # A sign or a question mark changes the meaning: -1 is not 1, and "correct?" is no decision.
    if "?" in text or text.startswith(("-", "−")):
        return None
    spelled = " ".join(words(text))
    return next((mark for mark, spellings in _SPELLINGS.items() if spelled in spellings), None)


def parse_flag(text: str) -> bool | None:
    """An empty cell is no."""
    spelled = " ".join(words(text))
    return True if spelled in ("x", *_YES) else False if spelled in ("", *_NO) else None


def read_entry(table: Table, row: Row) -> GradeEntry | None:
    """None, with the problem added to the table, if the row cannot be read."""
    mark = parse_mark(row.cells["grade"])
    flag = parse_flag(row.cells.get("reference_looks_wrong", ""))
    if mark is None:
        allowed = "correct, partial, incorrect or cannot assess"
        table.refuse(row.number, f"the grade {shorten(row.cells['grade'])!r} is not {allowed}")
    elif flag is None:
        table.refuse(row.number, "reference_looks_wrong must be yes or no")
    else:
        return GradeEntry(mark, row.cells.get("comment", ""), flag)
    return None
