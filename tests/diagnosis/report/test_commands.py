"""pathjudge report, the options for the analysis, and the same from Python."""

import asyncio

import pytest

import pathjudge
from pathjudge.diagnosis.report import rebuild
from tests.support.stored import make_cases
from tests.support.study import case_number, case_rows, right_answer, write_study, write_table


def test_eval_report_and_python_give_the_same_results(lab, server):
    rows = [row | {"region": "AB"[at % 2], "organ": "skin"} for at, row in enumerate(case_rows(64))]
    cases = write_study(lab.folder / "study", rows)
    server.models["vlm"] = lambda c: (
        right_answer(c) if c.images and case_number(c) % 3 else "No idea"
    )
    grades = [
        {"case_id": row["id"], "model": "vlm", "grader": "Ada", "grade": int(at % 3 and at > 4)}
        for at, row in enumerate(rows[:40])
    ]
    grades = write_table(lab.folder / "grades.csv", grades)
    (config := lab.folder / "study.toml").write_text(
        f'[[models]]\nname = "{server.spec("vlm")}"\nlabel = "blind"\nimages = "none"\n'
        "[analysis]\nmargin_points = 5\nwidth_points = 25"
    )
    done = lab.eval(
        cases, "--config", config, "--margin", 20, "--grades", grades, "--random-sample"
    )
    assert done.status == 0, done.text
    first = done.report
    assert first["analysis"]["declared"] == {"margin_points": 20, "width_points": 25}
    assert "The margin of ±20 points was declared beforehand" in done.stdout
    assert "vlm scores higher with the images than without" in done.stdout
    assert first["models"][1]["corrected"]["value"] == pytest.approx(42 / 64 * 23 / 26)

    server.forget()
    assert (lab.run("report", "--out", lab.out).report, server.calls) == (first, [])
    assert (lab.out / "figures/leaderboard.pdf").is_file()
    assert pathjudge.report(1).model_dump(mode="json") == first
    changed = pathjudge.report(1, analysis={"margin_points": 30})
    assert "The margin of ±30 points was not declared beforehand" in " ".join(changed.summary)

    async def in_a_notebook():
        return pathjudge.evaluate(
            cases, config=lab.out / "report.json", grades=str(grades), random_sample=True
        )

    again = asyncio.run(in_a_notebook()).model_dump(mode="json")
    assert again["run"]["id"] == 2
    for key in "summary", "models", "comparisons", "agreement", "cohorts", "analysis":
        assert again[key] == first[key]
    listed = lab.run("report", "--list").stdout.splitlines()
    assert [line.split("\t")[::4] for line in listed] == [[n, "blind and vlm"] for n in "12"]


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["--cross", "organ,wart"], 1, "There is no attribute 'wart'"),
        (["--cross", "organ"], 2, "--cross reads A,B"),
        (["--cohorts", "patient"], 1, "may identify people"),
        (["--group", "vml=generalist"], 1, "There is no model 'vml'"),
        (["--difficulty-order", "easy,hart"], 1, "There is no difficulty 'hart'"),
        (["--image-control", "vlm=vlm"], 1, "both with and without"),
        (["--margin", "0.1"], 2, "--margin"),
    ],
)
def test_a_misspelt_analysis_is_refused_before_any_call(lab, server, options, status, message):
    rows = [row | {"difficulty": "easy", "patient": "P1"} for row in case_rows(2)]
    done = lab.eval(write_study(lab.folder / "study", rows), *options)
    assert (done.status, server.calls) == (status, [])
    assert message in done.stderr


def test_report_refuses_what_is_not_there_and_spares_other_files(lab, store):
    assert "No run is stored" in lab.run("report", "--out", lab.out).stderr
    store.run(make_cases(1), {"a": [True]})
    for number in 7, 10**30:
        assert f"There is no run {number}." in lab.run("report", 1, number, "--out", lab.out).stderr
    own = write_table(lab.out / "answers.csv", [{"case_id": "1", "answer": "mine"}])
    refused = lab.run("report", "--out", lab.out)
    assert (refused.status, "mine" in own.read_text()) == (1, True)
    with pytest.raises(pathjudge.InputError, match="margin: no such setting"):
        pathjudge.report(1, analysis={"margin": 10})


def test_a_folder_that_cannot_be_used_is_refused_before_the_work(store, tmp_path, monkeypatch):
    store.run(make_cases(1), {"a": [True]})
    write_table(tmp_path / "out/answers.csv", [{"case_id": "1", "answer": "mine"}])
    monkeypatch.setattr(rebuild, "build_report", lambda *_: pytest.fail("the report was built"))
    with pytest.raises(pathjudge.InputError, match=r"overwrite your answers\.csv"):
        pathjudge.report(1, out=tmp_path / "out")
