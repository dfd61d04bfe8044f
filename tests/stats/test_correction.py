import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathjudge.stats import compare_corrected, corrected_accuracy, grades_needed, mcnemar, wilson
from pathjudge.stats.correction import expected_width

seeds = st.integers(0, 2**32 - 1)
SIMPLE = [(1, 1, 42), (1, 0, 8), (0, 1, 3), (0, 0, 47), (1, None, 286), (0, None, 300)]


def from_cells(cells):
    """Each cell is a verdict, a grade, a count and perhaps a probability."""
    rows = [(v, y, *(rest or [1])) for v, y, count, *rest in cells for _ in range(count)]
    verdicts, grades, probabilities = zip(*rows, strict=True)
    return corrected_accuracy(verdicts, grades, probabilities=probabilities)


def study(seed, n=300):
    """Verdicts, true grades, the grades of a sample with unequal probabilities, and those."""
    rng = np.random.default_rng(seed)
    truth = (rng.random(n) < 0.45).astype(float)
    verdicts = np.where(rng.random(n) < 0.12, 1 - truth, truth)
    probabilities = rng.choice([0.2, 0.6], n)
    return verdicts, truth, np.where(rng.random(n) < probabilities, truth, np.nan), probabilities


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (SIMPLE, (0.4420408, 0.3746240, 0.5116637, 0.001245571, 8.546439e-05)),
        (
            [
                *[(1, 1, 14, 0.5), (1, 0, 6, 0.5), (1, None, 20, 0.5)],
                *[(1, 1, 29, 0.1), (1, 0, 1, 0.1), (1, None, 266, 0.1)],
                *[(0, 1, 5, 0.5), (0, 0, 20, 0.5), (0, None, 25, 0.5)],
                *[(0, 1, 1, 0.1), (0, 0, 29, 0.1), (0, None, 270, 0.1)],
            ],
            (0.4872578, 0.4293871, 0.5454721, 0.0008889716, 0.0001099022),
        ),
        (
            [(1, 1, 24), (0, 0, 26), (1, None, 312), (0, None, 324)],
            (0.4897959, 0.4370398, 0.5427803, 0.0007358845, 0.0003716048),
        ),
        (
            [(1, 1, 70), (1, 0, 20), (0, 1, 11), (0, 0, 162)],
            (0.3079848, 0.2552885, 0.3662096, 0.0008103808, 0),
        ),
    ],
    ids=["simple", "unequal probabilities", "no disagreement", "all graded"],
)
def test_constructed_samples(cells, expected):
    found = from_cells(cells)
    figures = found.accuracy.value, found.accuracy.low, found.accuracy.high
    assert (*figures, found.variance, found.guard) == pytest.approx(expected, rel=1e-6)


@given(seeds)
def test_the_order_of_rows_does_not_matter(seed):
    verdicts, _, grades, chances = study(seed)
    order = np.random.default_rng(seed).permutation(len(grades))
    first = corrected_accuracy(verdicts, grades, probabilities=chances)
    second = corrected_accuracy(verdicts[order], grades[order], probabilities=chances[order])
    assert vars(second.accuracy) == pytest.approx(vars(first.accuracy))
    assert second.scores == pytest.approx(first.scores[order])
    assert first.scores.mean() == pytest.approx(first.accuracy.value)
    assert first.judge_bias.value == pytest.approx(verdicts.mean() - first.accuracy.value)


@given(seeds)
def test_grading_everything_gives_the_pathologists_own_accuracy(seed):
    verdicts, truth, _, chances = study(seed)
    found = corrected_accuracy(verdicts, truth, probabilities=chances)
    assert vars(found.accuracy) == pytest.approx(vars(wilson(truth.sum(), len(truth))))
    other_verdicts, other, *_ = study(seed + 1)
    exact = mcnemar(
        first_only=int((truth > other).sum()), second_only=int((truth < other).sum()), n=len(truth)
    )
    assert compare_corrected(found, corrected_accuracy(other_verdicts, other)) == exact


@given(seeds)
def test_swapping_two_models_flips_the_difference(seed):
    a, b = (
        corrected_accuracy(v, y, probabilities=p) for v, _, y, p in map(study, [seed, seed + 1])
    )
    there, back = compare_corrected(a, b), compare_corrected(b, a)
    assert there.p == pytest.approx(back.p)
    assert (there.estimate.low, there.estimate.high) == (-back.estimate.high, -back.estimate.low)
    assert there.estimate.value == pytest.approx(a.accuracy.value - b.accuracy.value)
    se = np.sqrt((a.scores - b.scores).var() / 300 + a.guard + b.guard)
    assert there.estimate.high - there.estimate.value == pytest.approx(1.959964 * se)


def test_answers_that_no_judge_scored_keep_their_score():
    found = from_cells([*SIMPLE, (None, 0, 100), (None, 1, 14)])
    assert found.graded == 100
    assert found.accuracy.value == pytest.approx((0.44204082 * 686 + 14) / 800)
    assert found.scores.min() < 0 < 1 < found.scores.max()


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        ([(1, 1, 15), (0, 0, 14), (0, None, 99), (None, 0, 50)], "29 of the 30 grades"),
        ([(0, 0, 40), (1, None, 1)], "no answer that the judge called correct is graded"),
    ],
)
def test_too_few_grades_give_no_figure(cells, reason):
    found = from_cells(cells).accuracy
    assert (found.value, found.low, found.high) == (None, None, None)
    assert reason in found.reason


@pytest.mark.parametrize("score", [0, 1])
def test_at_0_or_1_only_the_graded_answers_count(score):
    found = from_cells([(1, score, 7, 0.3), (0, score, 33, 0.07), (0, None, 500), (1, None, 13)])
    assert found.accuracy == wilson(40 * score, 40)


@pytest.mark.parametrize(
    ("verdicts", "grades", "chances"),
    [
        ([2], [1], None),
        ([1, 0], [1], None),
        ([None], [None], None),
        ([1], [1], [0]),
        ([1], [1], [None]),
    ],
)
def test_bad_input_is_refused(verdicts, grades, chances):
    with pytest.raises(ValueError, match=r"must|needs|unresolved"):
        corrected_accuracy(verdicts, grades, probabilities=chances)


def test_planning_foresees_a_larger_sample_with_the_same_errors():
    now = from_cells(SIMPLE)
    doubled = [(v, y, 2 * count if y is not None else count - 50) for v, y, count in SIMPLE]
    for graded, then in (100, now.accuracy), (200, from_cells(doubled).accuracy):
        assert expected_width(now, graded) == pytest.approx(then.high - then.low)
    needed = grades_needed(now, width=0.1)
    assert expected_width(now, needed) <= 0.1 < expected_width(now, needed - 1)
    assert grades_needed(now, width=0.2) == 100
    assert grades_needed(now, width=0.05) is None
