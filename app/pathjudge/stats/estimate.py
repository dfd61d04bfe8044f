"""A figure with its interval."""

from dataclasses import dataclass

from pydantic import BaseModel

Z = 1.959964
"""The normal quantile for 95% intervals."""

ALPHA = 0.05

FEWEST = 30
"""With fewer cases or grades than this, nothing that rests on large samples is computed."""

ROUNDING = 1e-12
"""A spread below this is the rounding error of one that is zero."""


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. Whatever is undefined is None, and ``reason`` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str | None = None


class Ranks(BaseModel):
    best: int
    worst: int

    def __str__(self) -> str:
        return str(self.best) if self.best == self.worst else f"{self.best}–{self.worst}"
