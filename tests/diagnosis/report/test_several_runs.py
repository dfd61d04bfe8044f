from dataclasses import replace

import pytest

from pathjudge.diagnosis.results.answers import find_answers, read_answers
from pathjudge.diagnosis.results.outcomes import load_outcomes
from pathjudge.errors import InputError
from tests.support.stored import Said, Store, make_cases

CASES = make_cases([{"region": "Asia"}, {"region": " asia"}, {}])
ANSWERS = {"a": [True, True, False]}


def test_cases_are_matched_by_id_and_repeated_names_are_told_apart(db):
    store = Store(db)
    first = store.run(CASES, ANSWERS)
    other = [Said("correct", text="New"), False, False]
    second = store.run(CASES[::-1], {"a": other}, judge="second", margin_points=5)
    with db.read() as session:
        outcomes = load_outcomes(session, first, second, first)
    answers = list(read_answers(db, outcomes, find_answers(outcomes, case_id="C0002")))
    assert [(a.model, a.outcome, a.verdicts[0].judge) for a in answers] == [
        ("a (run 1)", "incorrect", "judge"),
        ("a (run 2)", "correct", "second"),
    ]
    report = store.report(first, second)
    assert [run.id for run in report.all_runs()] == [first, second]
    assert ["different judges" in warning for warning in report.warnings] == [True]
    # The second run declared its margin when two of its answers had already been scored.
    assert not store.report(second).analysis.margin_declared_beforehand


def test_another_rubric_is_warned_of(store):
    runs = store.run(CASES, ANSWERS), store.run(CASES, ANSWERS, rubric="Be kind.")
    assert ["different rubrics" in warning for warning in store.report(*runs).warnings] == [True]


@pytest.mark.parametrize(
    ("last", "dataset", "message"),
    [
        (CASES[2], "other", "different datasets"),
        (replace(CASES[2], id="new"), "study", "only one of them has 2 cases"),
        (replace(CASES[2], reference="Lipoma"), "study", "reference diagnosis differs in 1 case"),
        (replace(CASES[2], context={"age": "9"}), "study", "context differs"),
    ],
)
def test_runs_with_other_tasks_are_refused(store, last, dataset, message):
    runs = store.run(CASES, ANSWERS), store.run([*CASES[:2], last], ANSWERS, dataset=dataset)
    with pytest.raises(InputError, match=message):
        store.report(*runs)


def test_answers_are_found_by_any_spelling_of_an_attribute(store):
    run = store.run(CASES, ANSWERS)
    with store.db.read() as session:
        outcomes = load_outcomes(session, run)
    assert find_answers(outcomes, attributes={"region": "ASIA"}) == [(0, "a"), (1, "a")]
    assert find_answers(outcomes, attributes={"region": "(not stated)"}) == [(2, "a")]
    assert find_answers(outcomes, attributes={"region": "Asia", "organ": "skin"}) == []
