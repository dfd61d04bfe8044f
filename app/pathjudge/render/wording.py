"""Figures in words, the same in the terminal and on the page."""

from collections.abc import Callable, Sequence
from datetime import datetime
from math import floor

from pathjudge.stats.estimate import ALPHA, Estimate


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}%"


def points(difference: float | None) -> str:
    return "–" if difference is None else _minus(f"{100 * difference:+z.1f}").replace("+0.0", "0.0")


def coefficient(value: float | None) -> str:
    return "–" if value is None else _minus(f"{value:z.2f}")


def interval(estimate: Estimate, bound: Callable[[float], str] | None = None) -> str:
    """Of a share, unless ``bound`` writes its ends in another way."""
    if estimate.low is None or estimate.high is None:
        return "–"
    ends = estimate.low, estimate.high
    return " to ".join(bound(end) if bound else _minus(f"{100 * end:z.1f}") for end in ends)


def share_cell(estimate: Estimate) -> str:
    """For a column whose header says that it is in percent."""
    return _cell(percent(estimate.value).rstrip("%"), interval(estimate))


def difference_cell(estimate: Estimate) -> str:
    return _cell(points(estimate.value), interval(estimate, points))


def coefficient_cell(estimate: Estimate) -> str:
    return _cell(coefficient(estimate.value), interval(estimate, coefficient))


def verdict(name: str) -> str:
    return name.replace("_within_", ", within ")


def gap(difference: Estimate) -> str:
    size = f"{points(difference.value)} points"
    return (
        size if difference.low is None else f"{size}, 95% interval {interval(difference, points)}"
    )


def p_value(p: float | None) -> str:
    if p is None:
        return "–"
    # Rounding must not carry a value across the threshold.
    return "<0.001" if p < 0.001 else f"{min(p, 0.049) if p < ALPHA else p:.3f}"


def p_phrase(p: float | None) -> str:
    return "p < 0.001" if p is not None and p < 0.001 else f"p = {p_value(p)}"


def margin(share: float | None) -> str:
    """Rounded up, so that the data support the margin as it is written."""
    return "–" if share is None else f"±{(floor(1000 * share) + 1) / 10:.1f}"


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def spaced(name: str) -> str:
    return name.replace("_", " ")


def _cell(value: str, ends: str) -> str:
    return value if ends == "–" else f"{value} ({ends})"


def _minus(number: str) -> str:
    return number.replace("-", "−")


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"
