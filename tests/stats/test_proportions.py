import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import proportion_confint

from pathjudge.stats.proportions import wilson


@pytest.mark.parametrize(
    ("k", "n", "low", "high"),
    [
        (81, 263, 0.2552885, 0.3662096),
        (15, 148, 0.0623864, 0.1604872),
        (0, 20, 0, 0.1611252),
        (1, 29, 0.0061132, 0.1717552),
    ],
)
def test_newcombe_1998(k, n, low, high):
    """Stat Med 17:857–872, method 3. Published to four places; the rest is from statsmodels."""
    estimate = wilson(k, n)
    assert (estimate.low, estimate.high) == pytest.approx((low, high), abs=1e-6)


@given(st.integers(0, 700), st.integers(1, 700))
def test_equals_statsmodels(k, rest):
    estimate = wilson(k, k + rest)
    expected = proportion_confint(k, k + rest, method="wilson")
    assert (estimate.low, estimate.high) == pytest.approx(expected, abs=1e-7)


def test_no_cases_is_undefined_with_a_reason():
    assert (wilson(0, 0).value, wilson(0, 0).reason) == (None, "there are no cases")
