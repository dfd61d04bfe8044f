"""Shares of cases."""

from math import sqrt

from pathjudge.stats.arrays import Numbers, numbers
from pathjudge.stats.estimate import FEWEST, ROUNDING, Estimate, Z


def wilson(successes: float, n: float) -> Estimate:
    """The share ``p = successes / n`` with Wilson's score interval.

        [p + z²/2n ± z·√(p(1−p)/n + z²/4n²)] / (1 + z²/n)

    Method 3 of Newcombe, Stat Med 1998;17:857–872. ``n`` may be an effective sample size.
    """
    if not 0 <= successes <= n:
        raise ValueError(f"successes must lie between 0 and n, not {successes} of {n}")
    if n == 0:
        return Estimate(None, reason="there are no cases")
    p = successes / n
    centre = p + Z**2 / (2 * n)
    half = Z * sqrt(p * (1 - p) / n + Z**2 / (4 * n**2))
    scale = 1 + Z**2 / n
    # Rounding must not leave a bound just short of 0 or 1.
    low = 0.0 if p == 0 else (centre - half) / scale
    high = 1.0 if p == 1 else (centre + half) / scale
    return Estimate(p, low, high)


def share_with_variance(share: float, variance: float, *, n: float) -> Estimate:
    """Wilson's interval at the sample size that has this variance, ``share(1−share)/variance``.

    A share of 0 or 1, or one that did not vary, has no such size, and the ``n`` cases stand in.
    A few cases tell too little of the variance to count for more than their number.
    """
    if 0 < share < 1 and variance > ROUNDING**2:
        effective = share * (1 - share) / variance
        n = effective if n >= FEWEST else min(n, effective)
    interval = wilson(share * n, n)
    return Estimate(share, interval.low, interval.high)


def mean_score(scores: Numbers, *, guard: float = 0) -> Estimate:
    """The mean of one score for each case, such as a mean over models or a corrected score."""
    y = numbers(scores, "scores")
    if not len(y):
        return Estimate(None, reason="there are no cases")
    mean, variance = float(y.mean()), float(y.var()) / len(y) + guard
    if -ROUNDING <= mean <= 1 + ROUNDING:
        return share_with_variance(min(1.0, max(0.0, mean)), variance, n=len(y))
    return Estimate(None, reason="too few of these cases are graded to give a share")
