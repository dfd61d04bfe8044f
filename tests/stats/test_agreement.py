from math import atanh

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t

from pathjudge.stats import (
    corrected_accuracy,
    fleiss_kappa,
    judge_agreement,
    kappa,
    krippendorff_alpha,
)


def one_answer_a_case(table):
    size = len(table)
    return np.repeat(np.eye(size**2), np.ravel(table), axis=0).reshape(-1, size, size)


def standard_error(estimate, cases):
    half = atanh(estimate.high) - atanh(estimate.value)
    return half * (1 - estimate.value**2) / t.ppf(0.975, cases - 1)


def test_cohen_1960():
    """Educ Psychol Meas 20:37–46. With one answer a case, the jackknife is near the usual SE."""
    found = kappa(one_answer_a_case([[88, 14, 18], [10, 40, 10], [2, 6, 12]]))
    assert found.value == pytest.approx(29 / 59)
    assert standard_error(found, 200) == pytest.approx(0.0510018, rel=0.01)


def test_quadratic_weights_on_cohens_table():
    """Its squared distances add up to 120, and to 220 by chance."""
    tables = one_answer_a_case([[88, 14, 18], [10, 40, 10], [2, 6, 12]])
    found = kappa(tables, weighting="quadratic")
    assert found.value == pytest.approx(1 - 120 / 220)
    without = [kappa([tables.sum(axis=0) - each], weighting="quadratic").value for each in tables]
    assert standard_error(found, 200) == pytest.approx(np.sqrt(199 * np.var(without)))


def test_a_level_that_nobody_used_keeps_its_place_on_the_scale():
    table = [[3, 1, 0, 0], [0, 0, 0, 2], [0, 0, 0, 0], [0, 0, 0, 2]]
    assert kappa([table], weighting="quadratic").value == pytest.approx(1 - 9 / 31)


@pytest.mark.parametrize(
    ("counts", "expected", "se"),
    [
        ([204, 26, 27, 243], (0.7867032, 0.8869565, 0.9, 0.002), 0.0276978),
        ([215, 0, 53, 232], (0.7901156, 1, 0.8140351, 0.106), 0.0266519),
        ([215, 53, 0, 232], (0.7901156, 0.8022388, 1, -0.106), 0.0266519),
    ],
)
def test_one_agreement_can_hide_any_bias(counts, expected, se):
    grades, verdicts = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)
    found, bias = judge_agreement(verdicts, grades), corrected_accuracy(verdicts, grades).judge_bias
    figures = [each.value for each in (found.kappa, found.sensitivity, found.specificity, bias)]
    assert figures == pytest.approx(expected, abs=1e-6)
    assert found.observed.value == pytest.approx(0.894)
    assert standard_error(found.kappa, 500) == pytest.approx(se, rel=0.01)


def test_the_jackknife_leaves_out_whole_cases():
    rows = "7000 0007 3013 0043 5200 2005 0007 4102 6001 1006 0007 3004"
    tables = np.array([list(map(int, row)) for row in rows.split()]).reshape(-1, 2, 2)
    found = kappa(tables, fewest=12)
    assert (found.value, found.low, found.high, standard_error(found, 12)) == pytest.approx(
        (0.8041958, 0.4301606, 0.9425768, 0.1043738), abs=1e-6
    )
    assert (kappa(tables).low, kappa(tables).reason) == (
        None,
        "no interval with fewer than 30 cases",
    )


def test_fleiss_1971():
    """Psychol Bull 76:378–382, table 1."""
    rows = (
        "00060 03003 01401 00006 03030 20400 00402 20310 20040 00006 10050 11040 03300 10050 02031 "
        "00501 30012 51000 02040 10203 00006 01050 02013 20040 10041 05010 40002 02040 10500 00006"
    )
    found = fleiss_kappa([list(map(int, row)) for row in rows.split()])
    assert found.value == pytest.approx(0.4302445, abs=1e-6)


@pytest.mark.parametrize(
    ("metric", "alpha"),
    [("nominal", 0.7434211), ("ordinal", 0.8153875), ("interval", 0.8491071), ("ratio", 0.7974028)],
)
def test_krippendorff_2011(metric, alpha):
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    units = [[None if r == "." else int(r) for r in unit] for unit in zip(*raters, strict=True)]
    assert krippendorff_alpha(units, metric=metric).value == pytest.approx(alpha, abs=1e-6)


@given(st.integers(0, 2**32 - 1))
def test_weighted_kappa_in_any_order_of_rows_and_raters(seed):
    rng = np.random.default_rng(seed)
    cases, grades = np.repeat(np.arange(40), 3), rng.integers(2, size=120)
    verdicts = np.where(rng.random(120) < 0.25, 1 - grades, grades)
    chances, order = rng.choice([0.1, 0.5], 40)[cases], rng.permutation(120)
    found = judge_agreement(verdicts, grades, cases=cases, probabilities=chances).kappa
    alike, v, y = np.average([verdicts == grades, verdicts, grades], axis=1, weights=1 / chances)
    by_chance = v * y + (1 - v) * (1 - y)
    assert found.value == pytest.approx((alike - by_chance) / (1 - by_chance))
    swapped = judge_agreement(
        grades[order], verdicts[order], cases=cases[order], probabilities=chances[order]
    )
    assert vars(swapped.kappa) == pytest.approx(vars(found))


def test_copies_of_an_answer_do_not_narrow_an_interval():
    grades, verdicts = (
        np.repeat([1, 1, 0, 0], [20, 3, 4, 23]),
        np.repeat([1, 0, 1, 0], [20, 3, 4, 23]),
    )
    once = judge_agreement(verdicts, grades)
    sevenfold = judge_agreement(np.tile(verdicts, 7), np.tile(grades, 7), cases=list(range(50)) * 7)
    for name, estimate in vars(once).items():
        assert vars(getattr(sevenfold, name)) == pytest.approx(vars(estimate))


@pytest.mark.parametrize(
    ("table", "value", "reason"),
    [
        ([[40, 0], [0, 0]], None, "one and the same label"),
        ([[20, 0], [0, 20]], 1, "always or never agree"),
        ([[0, 1], [0, 39]], 0, "rests on a single case"),
        ([[0, 5], [0, 35]], 0, "never changes the value"),
        ([[0, 0], [0, 0]], None, "no answer"),
    ],
)
@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
def test_what_is_undefined_says_why(table, value, reason):
    found = kappa(one_answer_a_case(table))
    assert (found.value, found.low, found.high) == (value, None, None)
    assert reason in found.reason
