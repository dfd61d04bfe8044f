"""The study that pathjudge is built for: 686 cases and 7 models, on a laptop and on a server."""

import csv

import pytest

from tests.support.lab import finished, start_run
from tests.support.study import assert_planted, distinct_answers, plant, write_study, zipped


@pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
def test_by_command(each_database, lab, server):
    cases = write_study(lab.folder / "study", 686)
    planted = plant(server, cases=686, models=7)

    first = lab.eval(cases, models=planted)
    assert first.status == 0, first.text
    assert_planted(first.report, planted)
    assert server.counts == dict.fromkeys(planted, 686) | {"judge": distinct_answers(planted)}
    with (lab.out / "answers.csv").open(newline="") as table:
        listed = {(r["model"], int(r["case_id"][1:])): r["outcome"] for r in csv.DictReader(table)}
    assert listed == {(m, at): o for m, each in planted.items() for at, o in enumerate(each)}

    server.forget()
    again = lab.eval(cases, models=planted)
    assert again.status == 0
    assert not server.counts
    assert_planted(again.report, planted)
    assert (
        f"Reused 4,802 answers and {distinct_answers(planted):,} verdicts from 20" in again.stdout
    )
    assert "--fresh" in again.stdout
    assert "686 unchanged" in again.stderr


@pytest.mark.parametrize("each_database", ["postgres"], indirect=True)
def test_by_api(each_database, lab, server):
    archive = zipped(write_study(lab.folder / "study", 686).parent)
    planted = plant(server, cases=686, models=7)

    with lab.serve() as api:
        for expected_calls in 4802 + distinct_answers(planted), 0:
            server.forget()
            run = start_run(api, server, archive, models=planted)
            assert finished(api, run) == "done"
            assert_planted(api.get(f"{run}/report").json(), planted)
            assert server.counts.total() == expected_calls
