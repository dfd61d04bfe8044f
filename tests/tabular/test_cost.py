"""Tables cost linear time and bounded memory. Only a blow-up can reach the limits here."""

import io
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pathjudge import limits
from pathjudge.classifiers.predictions_table import read_predictions
from pathjudge.diagnosis.audits.graded import read_graded
from pathjudge.diagnosis.cases.case import COLUMNS
from pathjudge.diagnosis.cases.intake import read_cases
from pathjudge.errors import InputError, TooLargeError
from pathjudge.tabular.delimited import _WHOLLY_QUOTED
from pathjudge.tabular.reader import TableOptions, read_table
from pathjudge.tabular.sources import Upload
from tests.support.cpu import cpu_limit
from tests.tabular.test_reader import rewritten, workbook

LONG = limits.TEXT_CHARACTERS
HEADER = "id,image,diagnosis\n"


def rows_of(content):
    data = content.encode() if isinstance(content, str) else content
    with cpu_limit(4):
        table = read_table(data, "t", COLUMNS, TableOptions())
    table.check()
    return table.rows


def test_rows_that_open_with_a_quotation_mark_and_end_without():
    assert len(rows_of(HEADER + '"c1","a.jpg",0.5\n' * 10_000)) == 10_000
    tabs = 'id\timage\tdiagnosis\n1\ta\t"Blue" naevus\n' + '"so" it goes on\n' * 10_000
    assert len(rows_of(tabs)) == 10_001


@given(st.text('"\t\na', max_size=10))
def test_what_counts_as_a_quoted_cell(text):
    plainly = re.search(r'(?m)(^|\t)"[^\t]*"(\t|$)|(^|\t)"(\t|$)', text)
    assert bool(_WHOLLY_QUOTED.search(text)) == bool(plainly)


def test_a_long_header_is_not_read_again_for_each_row():
    assert len(rows_of(f"x{'-' * LONG},{HEADER}" + "1,2,a,b\n" * 5000)) == 5000


def test_a_long_word_in_a_code_page():
    [row] = rows_of(f"{HEADER}1,{'a' * LONG},Sézary".encode("cp1252"))
    assert row.cells["diagnosis"] == "Sézary"


def test_a_long_key_above_many_others():
    with pytest.raises(InputError, match="too long for a header"):
        rows_of(json.dumps({"k" * LONG: dict.fromkeys(range(50_000), 1)}))


def test_very_wide_lines():
    with pytest.raises(TooLargeError, match="500 columns"):
        rows_of(("a," * 10_000 + "\n") * 60)


def test_short_rows_under_a_wide_header_count_as_whole_ones(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_CELLS", 10_000)
    with pytest.raises(TooLargeError, match="cells"):
        rows_of("".join(f"x{n}," for n in range(400)) + HEADER + "1\n" * 100)


def test_a_workbook_cannot_multiply_a_text(monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", 500_000)
    header, text = ["id", "image", "diagnosis"], "x" * 10_000
    rows = [header, [0, "a", text], *([n, "a"] for n in range(100))]
    merged = workbook(rows, change=lambda sheet: sheet.merge_cells("C2:C102"))
    for book in merged, workbook(*[[header, *[[0, "a", text]] * 30]] * 2):
        with pytest.raises(TooLargeError, match="characters"):
            rows_of(book)
    twice = rewritten(workbook(rows, rows), lambda xml: xml.replace("sheet2.xml", "sheet1.xml"))
    with pytest.raises(InputError, match="two sheets are stored as one"):
        rows_of(twice)


def cases(upload):
    with read_cases(upload, TableOptions(), max_image_size=64, images="if found"):
        pass


READERS = [
    (cases, {"id": "1", "image": "a", "diagnosis": "x", "history": "y", "Bild": "z"}),
    (
        lambda upload: read_predictions([upload], TableOptions()),
        {"id": "1", "label": "a", "prediction": "a", "patient": "p", "p_a": "1"},
    ),
    (
        lambda upload: read_graded(upload, TableOptions()),
        {"id": "1", "reference": "a", "answer": "b", "verdict": "yes", "tuning": "no"},
    ),
]
PIECES = st.lists(
    st.sampled_from([*" \n\t,;|\"'/\\.01aé({[=-", "\u0301\u0316", "\u0f73", ".jpg", "C:/"]),
    min_size=1,
    max_size=3,
).map("".join)


@settings(max_examples=40)
@given(st.sampled_from(READERS), PIECES, PIECES, st.integers(0, 4), st.booleans())
def test_any_cell_at_the_limit(reader, start, piece, column, as_json):
    read, record = reader
    cell = start + piece * ((LONG - 20) // len(piece)) + "x"
    record = record | {list(record)[column]: cell}
    quoted = ",".join('"{}"'.format(value.replace('"', '""')) for value in record.values())
    text = json.dumps(record) if as_json else f"{','.join(record)}\n{quoted}"
    with cpu_limit(3), suppress(InputError):
        read(Upload("t", io.BytesIO(text.encode())))
