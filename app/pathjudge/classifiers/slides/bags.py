"""A slide as a bag of tile features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pathjudge.stats.arrays import Floats

Features = NDArray[np.float32]
"""A row for each tile."""


@dataclass(frozen=True)
class Bag:
    load: Callable[[], Features]
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, features: Features, load: Callable[[], Features] | None = None) -> Self:
        """With ``load``, the features are read again whenever they are needed, and not kept."""
        mean = features.mean(axis=0, dtype=np.float64)
        return cls(load or (lambda: features), mean, features.var(axis=0, dtype=np.float64))


def scaling(bags: Sequence[Bag]) -> tuple[Floats, Floats]:
    """Each feature's mean and standard deviation over the tiles, with slides weighted equally."""
    means = np.stack([bag.mean for bag in bags])
    centre = means.mean(axis=0)
    spread = np.sqrt(means.var(axis=0) + np.mean([bag.variance for bag in bags], axis=0))
    # The spread of a constant feature is rounding error.
    return centre, np.where(spread > 1e-6 * np.abs(centre) + 1e-30, spread, 1)
