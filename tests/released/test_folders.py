"""--out replaces what pathjudge wrote, in this release or an earlier one, and nothing else."""

import os

import pytest

from pathjudge.errors import InputError
from pathjudge.render.folder import LEDGER, our_files, replace_files
from tests.released.study import URL, every

pytestmark = pytest.mark.usefixtures("_inside")
WHO = [f"--model=alpha@{URL}", f"--judge=judge@{URL}"]
COMMANDS = {
    "eval": ["eval", "study/cases.csv", *WHO],
    "score": ["score", "predicted.csv"],
    "audit": ["audit", "graded.csv", WHO[1]],
}


@pytest.fixture
def _inside(released, server, monkeypatch):
    server.models["alpha"] = every(2)
    monkeypatch.chdir(released)


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def plant(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('{"format": "mine"}')
    return {name: (folder / name).read_bytes() for name in names}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_file_of_the_release_is_known(released, command):
    assert our_files(released / command, ".*") == sorted(contents(released / command))


@pytest.mark.parametrize(
    ("command", "name", "more"),
    [
        ("eval", "answers.csv", []),
        ("eval", "tables.xlsx", ["--exports"]),
        ("eval", "figures/leaderboard.svg", ["--exports"]),
        ("score", "predictions.csv", []),
        ("score", "report.json", []),
        ("audit", "report.html", []),
    ],
)
def test_a_users_file_stops_the_command_before_any_call(lab, server, command, name, more):
    mine = plant(lab.out, name)
    done = lab.run(*COMMANDS[command], "--out", lab.out, *more)
    assert (done.status, server.calls, contents(lab.out)) == (1, [], mine)
    assert f"would overwrite your {name}" in done.stderr


def test_stale_files_go_and_the_users_stay(released, lab):
    out = released / "score"
    mine = plant(out, "pictures/1.jpg", "figures/confusion-9-9.svg", "answers.csv")
    assert lab.run(*COMMANDS["score"], "--out", out).status == 0
    assert contents(out).keys() - mine == {LEDGER, "predictions.csv", "report.html", "report.json"}
    mine |= plant(out, "tables.xlsx")
    assert lab.run(*COMMANDS["score"], "--out", out).status == 0
    assert mine.items() <= contents(out).items()


def test_a_folder_of_the_release_is_renewed_until_a_file_is_changed(released, lab):
    out = released / "eval"
    assert lab.run(*COMMANDS["eval"], "--out", out).status == 0
    assert lab.run("report", "--out", out).status == 0
    with (out / "answers.csv").open("a") as table:
        table.write("my notes")
    before = contents(out)
    assert "overwrite your answers.csv" in lab.run("report", "--out", out).stderr
    assert contents(out) == before


@pytest.mark.parametrize("name", ["answers.csv", "tables/cases.tex", "tables.xlsx", "report.html"])
def test_a_file_of_the_release_that_was_saved_later_is_the_users(released, name):
    later = (released / "eval" / name).stat().st_mtime + 60
    os.utime(released / "eval" / name, (later, later))
    assert name not in our_files(released / "eval", ".*")


def test_a_table_of_the_release_that_a_spreadsheet_saved_is_the_users(released):
    table = released / "eval" / "answers.csv"
    written = table.stat().st_mtime
    table.write_bytes(table.read_bytes().replace(b'"', b""))
    os.utime(table, (written, written))
    assert "answers.csv" not in our_files(released / "eval", ".*")


def test_a_file_that_came_during_the_work_stops_every_swap(tmp_path):
    replace_files(out := tmp_path / "out", {"report.html": b"old"})
    mine = plant(out, "answers.csv")
    with pytest.raises(InputError, match=r"your answers\.csv"):
        replace_files(out, {"report.html": b"new", "answers.csv": b"new"})
    assert contents(out).keys() == {LEDGER, "report.html", "answers.csv"}
    assert contents(out).items() >= {"report.html": b"old", **mine}.items()
