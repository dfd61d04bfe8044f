"""A figure with its interval."""

from dataclasses import dataclass

Z = 1.959964
"""The normal quantile for 95% intervals."""


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Whatever is undefined is None, and ``reason`` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
