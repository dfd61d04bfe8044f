"""A table gives the same rows however it was saved, or is refused with the cause."""

import csv
import datetime
import io
import json
import unicodedata
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathjudge.diagnosis.cases.case import COLUMNS
from pathjudge.errors import InputError, TooLargeError
from pathjudge.tabular.reader import TableOptions, read_table
from pathjudge.tabular.writer import write_csv
from pathjudge.text import printable, tidy
from tests.support.study import zipped

HEADER = ["id", "image", "diagnosis", "region"]
ROWS = [
    ["007", "a.jpg", "Sézary syndrome; stage II, early", "NA"],
    ["1.10", "b.jpg", 'So-called "blue" naevus', "None"],
]
EXPECTED = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


def workbook(*sheets, change=lambda sheet: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet(f"Tab {len(book.worksheets) + 1}")
        for row in rows:
            sheet.append(row)
    change(sheet)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def rewritten(book, change):
    """``change`` is given the XML of each part."""
    with zipfile.ZipFile(io.BytesIO(book)) as parts:
        return zipped({name: change(parts.read(name).decode()) for name in parts.namelist()})


def strict(xml):
    usual, purl = "http://schemas.openxmlformats.org/", "http://purl.oclc.org/ooxml/"
    xml = xml.replace(f"{usual}spreadsheetml/2006/", f"{purl}spreadsheetml/")
    xml = xml.replace(f"{usual}officeDocument/2006/", f"{purl}officeDocument/")
    return xml.replace("<workbook ", '<workbook conformance="strict" ')


def read(content, **options):
    data = content.encode() if isinstance(content, str) else content
    table = read_table(data, "cases.x", COLUMNS, TableOptions(**options))
    table.check()
    return table


def cells(content, **options):
    return [row.cells for row in read(content, **options).rows]


def refusal(content, **options):
    with pytest.raises(InputError) as raised:
        read(content, **options)
    return str(raised.value)


CLEAN = delimited()
SAVED = {
    "clean": CLEAN,
    **{f"separator {mark!r}": delimited(delimiter=mark) for mark in ";\t|"},
    **{f"line end {end!r}": delimited(lineterminator=end) for end in ("\r\n", "\r", "\r\r\n")},
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
    },
    "padded with NUL": CLEAN.replace("NA", "NA" + "\0" * 30),
    "ended as by DOS": CLEAN + "\x1a",
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\u00a0"),
    "all quoted": delimited(quoting=csv.QUOTE_ALL),
    "spaces": "id , image, diagnosis, region\n" + CLEAN.partition("\n")[2].replace(',"', ', "'),
    "sep line": "sep=;\n" + delimited(delimiter=";"),
    "title": '"Consults, 2024\n\nExported by;LIS\n'.lstrip('"') + CLEAN,
    "title with commas above semicolons": "a, b, c, d, e, f\n" + delimited(delimiter=";"),
    "group header": delimited([["Case", "", "Truth", ""], HEADER, *ROWS]),
    "blank rows": delimited([[], HEADER, [""] * 4, ROWS[0], [" "], ROWS[1], [""] * 4]),
    "header again": delimited([HEADER, ROWS[0], map(str.upper, HEADER), ROWS[1]]),
    "trailing separator": delimited([[*row, ""] for row in (HEADER, *ROWS)]),
    "trailing separator below the header": delimited([HEADER, *([*row, ""] for row in ROWS)]),
    "index column": delimited([["", *HEADER], *([n, *row] for n, row in enumerate(ROWS))]),
    "reversed": delimited([row[::-1] for row in (HEADER, *ROWS)]),
    "worded": delimited([["Case ID", "Image File(s)", "Final  Diagnosis*", "REGION"], *ROWS]),
    "json": json.dumps(EXPECTED, indent=2),
    "json wrapped": json.dumps({"exported": "today", "cases": EXPECTED}),
    "json numbers": json.dumps(EXPECTED).replace('"1.10"', "1.10"),
    "json keys spelled two ways": json.dumps(EXPECTED).replace('"region"', '"Region"', 1),
    "json lines": "\r\n".join(map(json.dumps, EXPECTED)) + "\r\n\r\n",
    "xlsx": workbook([HEADER, *ROWS]),
    "xlsx strict": rewritten(workbook([HEADER, *ROWS]), strict),
    "xlsx later sheet": workbook(
        [["Read me"]], [["Title"], [], *([None, *r] for r in (HEADER, *ROWS))]
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_same_rows_however_saved(form):
    assert cells(SAVED[form]) == EXPECTED


@pytest.mark.parametrize("english_rows", [0, 20, 10_000])
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Paget’s disease – nipple, 5 µm", "Paget’s – µm"),
        ("Hürthle, São Paulo, Côte d'Ivoire", "Hürthle São Côte"),
        ("naïve B cells, 2 × 3 cm", "naïve ×"),
        ("Málaga, Göteborg", "Málaga Göteborg"),
    ],
)
def test_windows_1252_is_read_and_announced(text, shown, english_rows):
    rows = [[n, "a.jpg", "Invasive ductal carcinoma", ""] for n in range(english_rows)]
    table = read(delimited([HEADER, *rows, ["last", "a.jpg", text, ""]]).encode("cp1252"))
    assert table.rows[-1].cells["diagnosis"] == text
    assert f"cases.x: read as cp1252, which gives “{shown}”" in str(table.warnings[0])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac-roman", "Sézary syndrome"),
        ("cp850", "Hürthle cell adenoma"),
        ("cp1250", "Rak płaskonabłonkowy żołądka"),
        ("cp1250", "Dlaždicobuněčný karcinom střeva"),
        ("cp1254", "Skuamöz hücreli karsinom, akciğer, kalın bağırsak"),
        ("cp1251", "Плоскоклеточный рак лёгкого"),
        ("cp1253", "Αδενοκαρκίνωμα του παχέος εντέρου"),
        ("cp932", "扁平上皮癌の疑い"),
        ("gbk", "肺鳞状细胞癌，中分化，伴有淋巴结转移"),
        ("cp949", "편평세포암종, 폐의 오른쪽 위엽에서 발견된 종양"),
    ],
)
def test_another_code_page_asks_for_the_option_and_is_read_with_it(encoding, text):
    data = delimited([HEADER, ["1", "a.jpg", text, ""]]).encode(encoding)
    try:
        said = read(data).warnings[0]
    except InputError as error:
        said = error
    assert "--encoding" in str(said)
    assert cells(data, encoding=encoding)[0]["diagnosis"] == text


def test_the_option_is_obeyed_even_for_utf8_and_its_result_is_shown():
    table = read(CLEAN, encoding="cp1252")
    assert table.rows[0].cells["diagnosis"].startswith("SÃ©zary")
    assert "“SÃ©zary”" in str(table.warnings[0])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_needs_no_notice(encoding):
    assert read(CLEAN.encode(encoding)).warnings == []


def test_ascii_that_is_padded_with_nul():
    assert cells("id,image,diagnosis\n1,a,Lipoma" + "\0" * 30)[0]["diagnosis"] == "Lipoma"


@pytest.mark.parametrize(
    ("content", "encoding", "cause"),
    [
        (CLEAN.encode("cp1252"), "utf-8", "cases.x, row 2: this is not valid utf-8 text"),
        (CLEAN.encode() + b"3,c,\x81", None, "cases.x, row 4: this is not valid Windows-1252"),
        (CLEAN.encode("utf-16")[:-1], None, "this is not valid UTF-16 text"),
        *((CLEAN, name, "no text encoding") for name in ("ansi?", "hex", "punycode", "a\0")),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_what_cannot_be_decoded_is_refused(content, encoding, cause):
    assert cause in refusal(content, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        ("id,image,diagnosis\n", "no rows below the header"),
        ("id,image,Befund\n1,a,x", "--column diagnosis=HEADER"),
        ("id,image,Diagnosis,Final diagnosis\n1,a,x,y", "could each be the column 'diagnosis'"),
        ("id,image,diagnosis,ward,Ward\n1,a,x,y,z", "two columns are called 'Ward'"),
        ("id,image,diagnosis\n1,a,x\n2,b,Carcinoma, NOS", "row 3: 4 cells under 3 headers"),
        ("id,image,diagnosis,organ\n1,a,x,\n2,b,Carcinoma, NOS,", "row 3: 5 cells under 4"),
        ('id,image,diagnosis\n1,a,"x\n2,b,y', "row 2: a cell opens with a quotation mark"),
        ('id\timage\tdiagnosis\tregion\n1\ta\tx\t"\n2\tb\ty\t"\n', "row 2: a stray quotation mark"),
        (
            'id,image,history,diagnosis\n1,a,"mole,x\n2,b,,y\n3,c,size 2",z',
            "row 2: a stray quotation",
        ),
        (
            workbook(
                [["id", "image", "Dx (WHO)"], ROWS[0][:3]],
                [HEADER, *ROWS],
                change=lambda sheet: setattr(sheet, "sheet_state", "hidden"),
            ),
            "sheet 'Tab 1', row 1: no column 'diagnosis'",
        ),
        ("id,image,diagnosis\n1,a,#N/A", "row 2: diagnosis holds the spreadsheet error #N/A"),
        ("id,image,diagnosis\n1,a," + "x" * 200_000, "row 2: diagnosis is longer than 100,000"),
        ('[{"id": 1, "image": "a", "diagnosis": "x", "diagnosis": "y"}]', "stands twice"),
        ('[{"id": 1},\n]', "not valid JSON at line"),
        ("\n".join([*map(json.dumps, EXPECTED), "{oops"]), "row 3: not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        (b"\xd0\xcf\x11\xe0 old", "Save it as plain XLSX"),
        (zipped({"mimetype": "", "content.xml": ""}), "it is an OpenDocument file"),
        (b"PK\x03\x04 cut", "not a readable XLSX"),
        (workbook([HEADER, *ROWS], [HEADER, *ROWS]), "'Tab 1' and 'Tab 2' each hold"),
        (workbook([HEADER, ["1", "a", "x", "=B2"]]), "row 2: a formula has no stored result"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals_name_the_row_and_cause(content, cause):
    assert cause in refusal(content)


def test_options_settle_what_is_ambiguous():
    rivals = "id,image,Diagnosis,Final diagnosis\n1,a,first guess,truth"
    [row] = read(rivals, columns={"diagnosis": "final diagnosis"}).rows
    assert (row.cells["diagnosis"], row.extras) == ("truth", {"other_diagnosis": "first guess"})
    assert cells(workbook([HEADER, ROWS[0]], [HEADER, ROWS[1]]), sheet="tab 2") == EXPECTED[1:]
    [row] = read("id,image,diagnosis,Site\n1,a,x,Lagos", columns={"site": ""}).rows
    assert ("site" in row.cells, row.extras) == (False, {"other_site": "Lagos"})


def test_prose_of_several_lines_is_one_cell():
    text = "Lipoma\nWell circumscribed, mature, bland"
    assert cells(delimited([HEADER[:3], ["1", "a", text]]))[0]["diagnosis"] == text


def test_a_workbook_reads_as_it_shows():
    def change(sheet):
        sheet["A2"].number_format = "000"
        sheet["A3"].number_format = '"S-"0000'
        sheet.merge_cells("D2:D3")

    day = datetime.datetime(2024, 3, 1)  # noqa: DTZ001
    rows = [
        [*HEADER, "age", "seen"],
        [7, "a", "x", "Asia", 61.0, day],
        [12, "b", "y", None, 0.1 + 0.2],
    ]
    first, second = read(workbook(rows, change=change)).rows
    assert (first.cells["id"], first.cells["age"], first.extras["seen"]) == (
        "007",
        "61",
        "2024-03-01",
    )
    assert (second.cells["id"], second.cells["age"], second.cells["region"]) == (
        "S-0012",
        "0.3",
        "Asia",
    )


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    table = read('Title\n\nid,image,diagnosis\n1,a,"two\nlines"\n\n2,b,y')
    assert [row.number for row in table.rows] == [4, 6]


def test_numbered_image_columns_keep_their_order():
    assert cells("id,Image 10,Image 2,Image 1,diagnosis\n1,c,b,a,x")[0]["image"] == "a\nb\nc"


def test_tabs_need_no_quoting():
    assert cells('id\timage\tdiagnosis\n1\ta\t"Blue" naevus')[0]["diagnosis"] == '"Blue" naevus'


def test_too_many_rows(monkeypatch):
    monkeypatch.setattr("pathjudge.limits.TABLE_ROWS", 2)
    with pytest.raises(TooLargeError):
        read(CLEAN)


@given(
    st.lists(st.text(st.sampled_from("ab'=-+@,;\t\"\n \\é"), max_size=8), min_size=1, max_size=4)
)
def test_what_is_written_is_inert_and_is_read_back(texts):
    texts = [tidy(printable(text)) for text in texts]
    out = io.StringIO()
    write_csv(out, HEADER[:3], [[number, "a", text] for number, text in enumerate(texts)])
    assert not any(
        row[2].startswith(tuple("=+-@")) for row in csv.reader(io.StringIO(out.getvalue()))
    )
    assert [row["diagnosis"] for row in cells(out.getvalue())] == texts


@given(st.binary(max_size=60), st.integers(0, 70), st.sampled_from(["clean", "json", "xlsx"]))
def test_damage_is_refused_and_never_crashes(noise, at, form):
    data = SAVED[form] if isinstance(SAVED[form], bytes) else SAVED[form].encode()
    try:
        table = read(data[:at] + noise + data[at:])
    except InputError as error:
        assert error.problems[0].file.startswith("cases.x")  # noqa: PT017
    else:
        assert table.rows
