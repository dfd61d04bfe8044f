"""Cases with their images, from a folder or a zip."""

import io
import unicodedata
import zipfile

import pytest

from pathjudge.cases.intake import read_cases
from pathjudge.errors import InputError, TooLargeError
from pathjudge.tables.reader import TableOptions
from pathjudge.tables.sources import Upload
from tests.support.study import picture, zipped

A, B = picture("a"), picture("b")


def table(*images, history=""):
    rows = [f'c{n},"{image}",Blue naevus,{history}' for n, image in enumerate(images)]
    return "\n".join(["id,image,diagnosis,history", *rows]).encode()


def take(source):
    if isinstance(source, bytes):
        source = Upload("study.zip", io.BytesIO(source))
    with read_cases(source, TableOptions(), max_image_size=2048, images="required") as intake:
        pictures = [[intake.images[each].data for each in case.images] for case in intake.cases]
        return pictures, [str(warning) for warning in intake.table.warnings]


@pytest.fixture(params=["folder", "zip", "zip of the folder"])
def study(request, tmp_path):
    def build(files):
        if request.param == "zip":
            return zipped(files)
        if request.param == "zip of the folder":
            litter = {"__MACOSX/Study/._cases.csv": b"\0", "Study/notes.txt": b"Hello"}
            return zipped({f"Study/{name}": data for name, data in files.items()} | litter)
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(data)
        return tmp_path / "cases.csv"

    return build


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (r"img\a.jpg", [A]),
        (r".\IMG\A.JPG", [A]),
        (r"C:\Users\Ana\Study\img\a.jpg", [A]),
        (r"\\server\share\img\a.jpg", [A]),
        ("file:///C:/Study/img/b%2C%20%C3%A9.jpg", [B]),
        ("img/b, é.jpg", [B]),
        ("img/b, é.jpg; img/a.jpg", [B, A]),
        ("img/a.jpg\nimg/b, é.jpg", [A, B]),
        ("img/a.jpg, img/c.jpg", [A, B]),
        ("['img/a.jpg', 'img/c.jpg']", [A, B]),
        (r"C:\x\img\a.jpg;C:\x\img\c.jpg", [A, B]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_paths_as_people_write_them(study, written, expected):
    files = {"img/a.jpg": A, unicodedata.normalize("NFD", "img/b, é.jpg"): B, "img/c.jpg": B}
    assert take(study(files | {"cases.csv": table(written)}))[0] == [expected]


def test_two_foreign_paths_never_fall_on_one_file(study):
    with pytest.raises(InputError, match=r"row 3.*belongs to another path"):
        take(study({"a.jpg": A, "cases.csv": table(r"C:\one\a.jpg", r"C:\two\a.jpg")}))


def test_duplicates_and_giveaways_are_warned_of(study):
    files = {
        "a.jpg": A,
        "copy.jpg": A,
        "cases.csv": table("a.jpg", "copy.jpg", history="?BLUE-naevus"),
    }
    warnings = "\n".join(take(study(files))[1])
    assert "row 3: case 'c1' has a duplicate of an image of case 'c0'" in warnings
    assert "row 2: case 'c0': the reference diagnosis appears in the history" in warnings
    assert take(study(files | {"cases.csv": table("a.jpg", history="Blue naevuses")}))[1] == []


def test_an_upload_reaches_no_file_outside_itself(tmp_path, monkeypatch):
    (tmp_path / "secret.jpg").write_bytes(A)
    monkeypatch.chdir(tmp_path)
    paths = ["secret.jpg", f"{tmp_path}/secret.jpg", f"../../..{tmp_path}/secret.jpg", "link.jpg"]
    out = io.BytesIO(zipped({"cases.csv": table(*paths), "../escape.jpg": A}))
    with zipfile.ZipFile(out, "a") as archive:
        link = zipfile.ZipInfo("link.jpg")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, f"{tmp_path}/secret.jpg")
    for upload in out.getvalue(), table(*paths):
        with pytest.raises(InputError) as raised:
            take(upload)
        assert [problem.row for problem in raised.value.problems] == [2, 3, 4, 5]
    assert not (tmp_path.parent / "escape.jpg").exists()


def test_a_zip_with_two_tables_is_refused_unless_one_is_called_cases():
    files = {"a.jpg": A, "old.csv": table("a.jpg"), "new.csv": table("a.jpg")}
    with pytest.raises(InputError, match="could each be the table"):
        take(zipped(files))
    with pytest.raises(InputError, match="could each be the table"):
        take(zipped(files | {"new.csv": b"id,image,diagnosis,final diagnosis\n1,a.jpg,x,y"}))
    assert take(zipped(files | {"Cases.csv": table("a.jpg")}))[0] == [[A]]


@pytest.mark.parametrize("limit", ["UNPACKED_BYTES", "ZIP_ENTRIES", "TABLE_BYTES"])
def test_limits_of_a_zip(monkeypatch, limit):
    monkeypatch.setattr(f"pathjudge.limits.{limit}", 1)
    with pytest.raises(TooLargeError):
        take(zipped({"a.jpg": A, "cases.csv": table("a.jpg")}))


def test_a_zip_that_was_cut_short():
    with pytest.raises(InputError, match="cut short"):
        take(zipped({"a.jpg": A, "cases.csv": table("a.jpg")})[:-40])
