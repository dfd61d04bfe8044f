"""One fault in many rows is stated once, and a few faults one by one."""

import pytest

from pathjudge.cli.display import Terminal
from pathjudge.errors import InputError, Problem, folded
from pathjudge.tabular.reader import Table
from tests.support.study import picture, zipped

FIRST_ROWS = "(900 like this, in rows 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, …)"


@pytest.mark.parametrize(
    "message",
    [
        lambda n: "the diagnosis is empty",
        lambda n: f"there is no case {f'C{n}x'!r}",
        lambda n: "the model's label " + repr(f"it's {n}a" if n % 2 else f"'\"b{n}") + " is odd",
        lambda n: f"image “{n}a (1).jpg”: not found",
        lambda n: f"case 'a' is already in row {n * 7}",
        lambda n: f"the probabilities add up to {n / 70000:.3g}, not 1",
        lambda n: f"it has several feature files: one/s{n}.h5 and two/s{n}.h5",
    ],
)
def test_one_kind_is_stated_once(message):
    problems = [Problem(message(n), "t.csv", n) for n in range(2, 902)]
    error = InputError([*problems, Problem("something else", "t.csv", 500)])
    assert str(error).splitlines() == [
        f"t.csv, row 2: {message(2)} {FIRST_ROWS}",
        "t.csv, row 500: something else",
    ]
    assert len(error.problems) == 901


def test_a_few_of_each_kind_and_of_each_table_stay_apart():
    problems = [
        Problem(message, file, row)
        for file in ("a.csv", "b.csv")
        for row in range(2, 22)
        for message in ("the id is empty", "the label is empty")
    ]
    assert folded(problems) == problems


def test_one_fault_of_many_files():
    [problem] = folded([Problem("cannot be read", f"{n}.png") for n in range(900)])
    assert str(problem).startswith("0.png: cannot be read (900 like this, in files 0.png, 1.png,")


def test_warnings_in_the_terminal(capsys):
    table = Table("t.csv")
    for row in range(2, 902):
        table.warn(row, f"case 'c{row}' is odd")
    table.warn(None, "the last word")
    Terminal().read(table)
    assert capsys.readouterr().err.splitlines()[1:] == [
        f"Warning: t.csv, row 2: case 'c2' is odd {FIRST_ROWS}",
        "Warning: t.csv: the last word",
    ]


@pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
def test_over_rest(idle_api):
    def upload(rows):
        study = zipped({"a.jpg": picture(), "cases.csv": "\n".join(["id,image,diagnosis", *rows])})
        return idle_api.post("/v1/datasets", data={"name": "d"}, files={"file": study}).json()

    refused = upload([*(f"c{n},scan{n}.jpg,x" for n in range(900)), "y,a.jpg,", "z,a.jpg,"])
    assert [problem["row"] for problem in refused["problems"]] == [2, 902, 903]
    assert refused["problems"][0]["message"].endswith(FIRST_ROWS)
    assert refused["problem_count"] == 902
    [warning] = upload([*(f"c{n},,x" for n in range(900)), "z,a.jpg,x"])["warnings"]
    assert warning["message"].endswith(FIRST_ROWS)
