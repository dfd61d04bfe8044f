"""The release misread six replies of a perfect model. No new run may take those readings over."""

import pytest

from pathjudge.db.tables import Run
from tests.released.study import CASES
from tests.support.lab import finished
from tests.support.study import case_number, right_answer

pytestmark = pytest.mark.parametrize("each_database", ["postgres"], indirect=True)

THEN = ["incorrect", "no_answer", "no_answer", "incorrect", "no_answer", *["correct"] * (CASES - 5)]


def answers(api, run):
    assert finished(api, f"/v1/runs/{run}")
    return api.get(f"/v1/runs/{run}/answers").json()["items"]


def outcomes(api, run):
    return [answer["outcome"] for answer in answers(api, run)]


def test_a_new_run_cuts_them_again_and_asks_only_for_what_failed(api, server):
    server.models["bent"] = right_answer
    wanted = {"dataset": 1, "models": ["bent"], "judges": ["judge"]}
    api.post("/v1/runs", json=wanted)
    assert outcomes(api, 6)[:6] == [*["correct"] * 3, "unresolved", "no_answer", "correct"]
    assert sorted(map(case_number, server.calls_to("bent"))) == [1, 2, 5]
    recut = answers(api, 6)[0]
    assert recut["answer"] == "Entity 0 disease"
    for kept in "raw_reply", "answered_at":
        assert recut[kept] == answers(api, 4)[0][kept]

    api.post("/v1/runs", json=wanted)
    assert outcomes(api, 7).count("correct") == CASES - 1
    assert sorted(map(case_number, server.calls_to("bent"))) == [1, 2, 3, 5]
    assert outcomes(api, 4) == THEN
    assert "broke off 1 answer that this run counts" in api.get("/runs/4").text


def test_judging_again_does_too_and_erasure_reaches_every_reading(api, db, server):
    api.post("/v1/runs/4/rejudge", json={"judges": ["judge"]})
    assert outcomes(api, 6)[:6] == [
        *("correct", "unresolved", "no_answer", "unresolved", "no_answer", "unresolved")
    ]
    assert (outcomes(api, 4), server.calls_to("bent")) == (THEN, [])
    for case_id in "C0000", "C0003":
        api.post("/v1/datasets/1/erasures", json={"case_id": case_id}).raise_for_status()
    with db.read() as session:
        left = session.connection().exec_driver_sql("SELECT raw FROM answers").scalars().all()
    assert not [raw for raw in left if "Melanoma" in (raw or "")]


def test_a_run_that_goes_on_reads_its_own_answers_again(api, db, server):
    with db.write() as session:
        session.get_one(Run, 4).status = "incomplete"
    api.post("/v1/runs/4/retry").raise_for_status()
    assert outcomes(api, 4)[:4] == ["correct", "unresolved", "no_answer", "unresolved"]
    [_, judge] = api.get("/v1/runs/4").json()["progress"]
    assert judge["done"] == judge["total"] == CASES - 5

    server.models["bent"] = right_answer
    api.post("/v1/runs", json={"dataset": 1, "models": ["bent"], "judges": ["judge"]})
    assert outcomes(api, 6).count("correct") == CASES - 1
    assert 0 not in map(case_number, server.calls_to("bent"))
