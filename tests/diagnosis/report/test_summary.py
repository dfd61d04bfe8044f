"""Planted studies, and what the opening sentences make of them."""

import json
import re

import pytest
from sqlalchemy import delete, update

from pathjudge.db.tables import Run, RunCase
from pathjudge.diagnosis.report.page import draw_figures, render_report, report_tables
from pathjudge.render.figures import svg
from tests.support.stored import Said, make_cases


def opening(report):
    """Also checks that the page and every table can be made, and hold nothing undefined."""
    page = render_report(report)
    assert not re.search(r"\b(nan|None|inf)\b", re.sub(r"<pre>.*?</pre>", "", page, flags=re.S))
    json.dumps(report.model_dump(), allow_nan=False, default=str)
    for name, table in report_tables(report).items():
        assert all(len(row) == len(table.numbers()[0]) for row in table.numbers()[1])
        assert "\\bottomrule" in table.latex(name)
    assert page.index('class="summary"') < page.index("<h2")
    return " ".join(report.summary)


def paradox():
    """Africa leads overall, but trails in each organ. Easy cases are missed more than medium."""
    rows, right = [], []
    for organ, region, correct, n in [
        ("skin", "Africa", 138, 210),
        ("skin", "Asia", 48, 60),
        ("lymph node", "Africa", 9, 90),
        ("lymph node", "Asia", 42, 180),
    ]:
        for at in range(n):
            levels = (
                "easy medium medium medium hard" if at < correct else "easy easy medium hard hard"
            )
            difficulty = levels.split()[at % 5]
            behaviour = "Benign" if difficulty == "easy" else "Malignant"
            rows.append(
                {"organ": organ, "region": region, "difficulty": difficulty, "nature": behaviour}
            )
            right.append(at < correct)
    return make_cases(rows), right


@pytest.mark.parametrize("graded", [0, 400])
def test_a_paradox_between_region_and_organ_and_a_dip_on_easy_cases(store, graded):
    cases, right = paradox()
    run = store.run(cases, {"a": right, "b": right}, margin_points=10)
    if graded:
        store.grade(run, store.review(run, graded))
    report = store.report(run)
    text, basis = opening(report), "corrected" if graded else "judge-scored"
    assert "a and b share the highest" in text
    assert f"No model's {basis} accuracy exceeds 44%" in text
    assert f"By region ({basis}, mean of 2 models): Africa seems to score higher than Asia" in text
    assert "(crude +11.5 points" in text
    assert "reverses once the mix by organ is adjusted for: Africa scores lower than Asia" in text
    assert "comparable" not in text
    assert "The margin of ±10 points was declared beforehand." in text
    assert "not monotonic in difficulty" in text
    assert "it rises from easy to medium and falls from medium to hard" in text
    assert re.search(r"Accuracy is 2\d\.\d% on benign and 5\d\.\d% on malignant", text)
    assert "Every model misses the same 303 cases" in text
    assert ("the judge is unchecked" in text) == (not graded)
    assert [each.attributes for each in report.crossed] == [
        ("organ", "region"),
        ("difficulty", "nature"),
    ]
    cells = {c.values: (c.models["a"].correct, c.pooled.n) for c in report.crossed[0].cells}
    assert cells["skin", "Asia"] == (48, 60)


def test_three_cases(store):
    rows = [
        {"region": r, "organ": "skin", "difficulty": d} for r, d in zip("ABB", "123", strict=True)
    ]
    models = {"a": [True, True, False], "b": [False] * 3}
    run = store.run(make_cases(rows), models, margin_points=10, groups={"a": "x", "b": "y"})
    store.grade(run, store.review(run, 3))
    report = store.report(run)
    text = opening(report)
    assert "a has the highest judge-scored accuracy: 66.7% (95% interval 20.8 to 93.9)" in text
    assert "With only 3 cases, this says little" in text
    assert "The 2 models are not distinguishable" in text
    assert "No model is corrected yet" in text
    assert "Too few cases to compare by region" in text
    assert "difficulty is not tested" in text
    assert not re.search("comparable|monotonic|higher than|On average", text)
    assert report.models[0].corrected.value is None


def test_one_model_and_no_grades(store):
    report = store.report(store.run(make_cases(263), {"only": [at < 81 for at in range(263)]}))
    assert opening(report).startswith(
        "On 263 cases, the judge-scored accuracy of only is 30.8% (95% interval 25.5 to 36.6). "
        "Accuracy is judge-scored, and the judge is unchecked"
    )
    assert len(report.summary) == 2
    assert (report.agreement, report.models[0].corrected, report.planning) == (None, None, None)


@pytest.mark.parametrize(("graded", "upper"), [(0, "3.1"), (40, "8.8")])
def test_nothing_correct(store, graded, upper):
    rows = [{"region": "AB"[at % 2], "difficulty": "123"[at % 3]} for at in range(120)]
    run = store.run(
        make_cases(rows), {"a": [False] * 120, "b": ["partial"] * 120}, margin_points=10
    )
    if graded:
        store.grade(run, store.review(run, graded))
    report = store.report(run)
    text = opening(report)
    assert text.startswith(
        f"No answer was judged correct on 120 cases: accuracy is 0.0% (95% interval 0.0 to {upper}"
    )
    assert not re.search("highest|top group|comparable|monotonic", text)
    assert ("κ is undefined" in text) == bool(graded)
    assert report.cohorts.comparisons[0].verdict == "inconclusive"


def test_a_lenient_judge_does_not_crown_the_wrong_model(store):
    flattered = [
        Said("correct", "correct" if at % 2 else "partial") if at < 210 else False
        for at in range(300)
    ]
    models = {"flattered": flattered, "sound": [at < 165 for at in range(300)]}
    run = store.run(
        make_cases(300), models, groups={"flattered": "specialised", "sound": "generalist"}
    )
    assert "flattered scores higher than sound" in opening(store.report(run))
    store.grade(run, store.review(run, 150))
    text = opening(store.report(run))
    assert "sound has the highest corrected accuracy: 55.0%" in text
    assert "sound scores higher than flattered" in text
    assert "the specialised models (1) score lower than the generalist models (1)" in text


def test_ties_and_ranks(store):
    models = {
        name: [at < k for at in range(100)] for name, k in {"c": 20, "a": 50, "b": 48}.items()
    }
    report = store.report(store.run(make_cases(100), models))
    text = opening(report)
    assert "2 models form the top group: b is not distinguishable from a." in text
    assert "a scores higher than c" in text
    assert [
        (m.name, m.ties, m.ranks.best, m.ranks.worst, m.top_group) for m in report.ranked()
    ] == [
        ("a", "a", 1, 2, True),
        ("b", "a", 1, 2, True),
        ("c", "b", 3, 3, False),
    ]


def test_unresolved_outcomes_are_never_read_as_wrong(store):
    rows = [{"region": "AB"[at % 2]} for at in range(100)]
    models = {
        "whole": [at < 45 for at in range(100)],
        "patchy": ["unresolved" if at < 60 else True for at in range(100)],
        "dead": ["unresolved"] * 100,
    }
    report = store.report(store.run(make_cases(rows), models))
    text = opening(report)
    assert "whole scores lower than patchy on the cases that both have resolved" in text
    assert "dead cannot be compared" in text
    assert "This is incomplete" in text
    assert "exceeds" not in text
    drawn = re.findall(">([^<]*)</text>", svg(draw_figures(report)["leaderboard"]))
    assert {"0.0 to 100.0†", "40.0 to 100.0†"} <= set(drawn)
    assert (report.pooled.models, report.errors.missed_by_all) == (["whole"], [])
    nothing = store.report(store.run(make_cases(rows), {"dead": models["dead"]}))
    assert opening(nothing).startswith("No outcome is resolved")


@pytest.mark.parametrize(
    ("levels", "order", "said"),
    [
        (["Low", "moderate", "HIGH"], None, "accuracy falls from Low to HIGH"),
        (["2", "9", "10"], None, "accuracy falls from 2 to 10"),
        (["routine", "consult", "expert"], None, "the order of the levels is not obvious"),
        (
            ["routine", "consult", "expert"],
            ["Routine", "consult", "expert"],
            "falls from routine to expert",
        ),
    ],
)
def test_a_steady_fall_is_monotonic_and_an_order_is_never_guessed(store, levels, order, said):
    cases = make_cases([{"difficulty": level} for level in levels for _ in range(50)])
    right = [at < k for k in (40, 25, 10) for at in range(50)]
    text = opening(store.report(store.run(cases, {"a": right}, difficulty_order=order)))
    assert said in text
    assert "not monotonic" not in text


def test_organs_that_one_region_lacks_and_unknown_ones_are_left_out_and_counted(store):
    organs = {
        "A": ["skin"] * 200 + ["bone"] * 7 + [""] * 3,
        "B": ["skin"] * 200 + [""] * 5,
        "C": ["skin"] * 9,
    }
    rows = [{"region": region, "organ": organ} for region, each in organs.items() for organ in each]
    right = [at % 2 == 0 or row["organ"] != "skin" for at, row in enumerate(rows)]
    run = store.run(make_cases(rows), {"a": right})
    [pair] = store.report(run).cohorts.comparisons
    assert (pair.adjusted.value, pair.excluded_strata, pair.excluded_cases) == (0, ["bone"], 15)
    text = opening(store.report(run))
    assert "inconclusive" in text
    assert "Too few cases to test: C. No margin of equivalence was declared" in text
    text = opening(store.report(run, margin_points=10))
    assert "A and B are comparable within ±10 points" in text
    assert "was not declared beforehand" in text


def test_controls(store):
    rows = [{"history": f"Known entity {at} disease" if at < 20 else "Mass"} for at in range(100)]
    limits = {"sees": 70, "sees, blind": 20, "reads": 22, "reads, blind": 20}
    models = {name: [at < k for at in range(100)] for name, k in reversed(limits.items())}
    pairs = {"sees": "sees, blind", "reads": "reads, blind"}
    report = store.report(store.run(make_cases(rows), models, image_controls=pairs))
    text = opening(report)
    assert "sees scores higher with the images than without: +50.0 points" in text
    assert "no evidence that reads gains from the images: +2.0 points" in text
    assert "Without the 20 cases whose context gives the diagnosis away" in text
    assert "of sees is 62.5%, against 70.0% on all cases" in text
    assert sorted(report.pooled.models) == ["reads", "sees"]


@pytest.mark.parametrize("left", [39, 0])
def test_erased_cases_are_announced(store, left):
    run = store.run(
        make_cases([{"organ": "skin"}] * 40), {"a": [True, False] * 20, "b": [True] * 40}
    )
    store.grade(run, store.review(run, 40))
    with store.db.write() as session:
        session.execute(delete(RunCase).where(RunCase.position >= left))
        session.execute(update(Run).values(erased=40 - left))
    report = store.report(run)
    assert opening(report).startswith("On 39 cases" if left else "No case is left")
    assert (report.cases, report.erased) == (left, 40 - left)
    page = render_report(report)
    assert page.index("erased since run 1 was frozen") < page.index("<h2")


def test_among_many_regions_a_lone_difference_is_named_with_its_caveat(store):
    correct = {"A": 58, "B": 50, "C": 50, "D": 42}
    rows = [{"region": region, "organ": "skin"} for region in correct for _ in range(100)]
    right = [at < k for k in correct.values() for at in range(100)]
    text = opening(store.report(store.run(make_cases(rows), {"a": right})))
    assert "Of the 6 pairs by region (judge-scored, for a)" in text
    assert "after adjusting for organ: 1 different, 5 inconclusive." in text
    assert "A scores higher than D (+16.0 points" in text
    assert "That difference does not survive Holm's adjustment" in text
