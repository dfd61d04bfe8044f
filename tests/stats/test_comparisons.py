from itertools import combinations
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats import multitest

from pathjudge.stats.comparisons import holm, mcnemar, tie_letters


@pytest.mark.parametrize(
    ("b", "c", "n", "expected"),
    [
        # Agresti, Categorical Data Analysis, 1990, pp. 350–354
        (150, 86, 1600, (3.715936e-05, 0.0211773, 0.0587228)),
        # Fagerland, Lydersen and Laake, Stat Med 2014;33:2850–2875
        (1, 7, 21, (0.0703125, -0.5083593, -0.0133798)),
        # The same authors, Statistical Analysis of Contingency Tables, 2017, ch. 8
        (6, 16, 161, (0.0524788, -0.1194988, -0.0032006)),
        (0, 0, 20, (1, -0.1259913, 0.1259913)),
    ],
)
def test_published_paired_tables(b, c, n, expected):
    found = mcnemar(first_only=b, second_only=c, n=n)
    assert (found.p, found.estimate.low, found.estimate.high) == pytest.approx(expected, abs=1e-6)


@given(st.integers(0, 600), st.integers(0, 600))
def test_the_exact_test_counts_the_ways_to_split(b, c):
    expected = min(1, 2 * sum(comb(b + c, k) for k in range(min(b, c) + 1)) / 2 ** (b + c))
    assert mcnemar(first_only=b, second_only=c, n=b + c + 10).p == pytest.approx(
        expected, abs=0, rel=1e-9
    )


def test_holm_equals_statsmodels():
    for p in [0.01, 0.03, 0.04, 0.005], [0.02, 0.02, 0.6, 0.9, 0.001]:
        assert holm(p) == pytest.approx(multitest.multipletests(p, method="holm")[1])


def test_ties_are_not_transitive():
    assert tie_letters(["x", "y", "z"], [("z", "x")]) == {"x": "a", "y": "ab", "z": "b"}


@given(st.sets(st.sampled_from(list(combinations("1234567", 2)))))
def test_models_share_a_letter_exactly_when_they_do_not_differ(differing):
    letters = tie_letters("1234567", differing)
    assert "a" in letters["1"]
    for a, b in combinations("1234567", 2):
        assert set(letters[a]).isdisjoint(letters[b]) == ((a, b) in differing)
