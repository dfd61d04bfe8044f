import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.regression.linear_model import OLS

from pathjudge.stats import cohort_difference, paired_difference, rank_ranges, shape_across_levels


def scores(correct, n):
    return [1] * correct + [0] * (n - correct)


def test_simpsons_paradox():
    cells = [("skin", 1, 126, 210), ("skin", 0, 39, 60), ("node", 1, 18, 90), ("node", 0, 45, 180)]
    organs, first, y = zip(*[(o, a, s) for o, a, k, n in cells for s in scores(k, n)], strict=True)
    assert cohort_difference(y, first).estimate.value == pytest.approx(0.13)
    found = cohort_difference(y, first, strata=organs)
    figures = found.estimate.value, found.se, found.estimate.low, found.estimate.high
    assert (*figures, *found.interval_90) == pytest.approx(
        (-0.05, 0.0430163, -0.1347396, 0.0347396, -0.1210309, 0.0210309), abs=1e-6
    )
    assert found.verdict(margin=0.1) == found.verdict(margin=None) == "inconclusive"
    assert found.verdict(margin=found.smallest_margin) == "inconclusive"
    assert found.verdict(margin=0.122) == "comparable"


@given(st.integers(0, 2**32 - 1))
def test_equals_least_squares_with_hc2_in_any_order(seed):
    rng = np.random.default_rng(seed)
    y, first, organs = rng.random(200), rng.random(200) < 0.45, rng.integers(4, size=200)
    fit = OLS(y, np.column_stack([first, np.eye(4)[organs]])).fit(cov_type="HC2")
    # An organ that only one cohort has changes nothing.
    y, first, organs = np.r_[y, 1, 0], np.r_[first, True, True], np.r_[organs, 9, 9]
    found = cohort_difference(y, first, strata=organs)
    assert (found.estimate.value, found.se) == pytest.approx((fit.params[0], fit.bse[0]))
    assert sum(found.sizes) == 200
    order = rng.permutation(202)
    back = cohort_difference(y[order], ~first[order], strata=organs[order])
    assert (back.estimate.low, back.p) == pytest.approx((-found.estimate.high, found.p))


def test_cohorts_can_be_both_different_and_comparable():
    found = cohort_difference(scores(2650, 5000) + scores(2500, 5000), scores(5000, 10_000))
    assert found.verdict(margin=0.1) == "different_within_margin"
    assert found.verdict(margin=0.04) == "different"


@pytest.mark.parametrize(
    ("y", "first", "strata", "reason"),
    [
        (scores(0, 80), scores(40, 80), None, "do not vary"),
        ([0, 1] * 40, scores(29, 80), None, "fewer than 30"),
        ([0, 1] * 40, scores(40, 80), scores(40, 80), "no stratum in common"),
    ],
)
def test_no_evidence_is_never_called_comparable(y, first, strata, reason):
    found = cohort_difference(y, first, strata=strata)
    assert (found.verdict(margin=0.5), found.estimate.low, found.p) == ("inconclusive", None, None)
    assert reason in found.estimate.reason


@pytest.mark.parametrize(
    ("correct", "z", "p"),
    [
        ((78, 161, 56), (3.2180795, -1.0349345, -4.2178181), 0.0019358),
        ((95, 151, 51), (0.6115284, -3.2959772, -4.2136379), 0.8112747),
        ((0, 0, 0), (0, 0, 0), 1),
    ],
    ids=["peak", "plateau", "nothing correct"],
)
def test_non_monotonic_needs_a_rise_and_a_fall(correct, z, p):
    found = shape_across_levels(list(map(scores, correct, (206, 309, 171))))
    assert (*found.z.values(), found.p) == pytest.approx((*z, p), abs=1e-6)
    assert found.non_monotonic == (p < 0.05)


def test_a_normal_test_needs_cases_that_vary():
    for first, second in (scores(3, 3), scores(0, 3)), (scores(9, 50), scores(9, 50)):
        found = paired_difference(first, second)
        assert (found.p, found.estimate.low, bool(found.estimate.reason)) == (None, None, True)


def test_rank_ranges():
    assert rank_ranges("xyz", [("x", "z")]) == {"x": (1, 2), "y": (1, 3), "z": (2, 3)}
