"""How much more must be graded for an interval of a given width."""

from bisect import bisect_left

from pathjudge.stats.correction import Correction, guard_of
from pathjudge.stats.proportions import share_with_variance


def expected_width(correction: Correction, graded: int) -> float:
    """The interval's width with ``graded`` answers, if the judge errs as it has so far.

    The weights a shrink in proportion, and with them the guard and the variance that comes from
    sampling: V = θ(1−θ)/N + Σ a(a−1)(y − pᵥ)²/N² + G.
    """
    accuracy, n = correction.accuracy.value, len(correction.scores)
    if accuracy is None:
        raise ValueError(f"there is no correction to plan from: {correction.accuracy.reason}")
    if not correction.graded <= graded <= sum(group.size for group in correction.groups):
        raise ValueError("graded must lie between the answers graded so far and all of them")
    shrink, groups = correction.graded / graded, correction.groups
    # Each answer graded so far stands for its old weight's worth of answers.
    sampling = sum(
        float((g.weights * (g.weights * shrink - 1) * (g.grades - g.share) ** 2).sum())
        for g in groups
    )
    variance = accuracy * (1 - accuracy) / n + max(0.0, sampling) / n**2
    variance += guard_of([group.weights * shrink for group in groups], n)
    interval = share_with_variance(accuracy, variance, n=graded)
    return (interval.high or 0) - (interval.low or 0)


def grades_needed(correction: Correction, *, width: float) -> int | None:
    """The graded answers, in all, for an interval of ``width`` (0.1 for ten points).

    None if grading every answer would not do, so that the study needs more cases.
    """
    if not 0 < width < 1:
        raise ValueError("width is a share: 0.1 for ten points")
    if expected_width(correction, correction.graded) <= width:
        return correction.graded
    sizes = range(correction.graded, sum(group.size for group in correction.groups) + 1)
    at = bisect_left(sizes, True, key=lambda size: expected_width(correction, size) <= width)
    return sizes[at] if at < len(sizes) else None
