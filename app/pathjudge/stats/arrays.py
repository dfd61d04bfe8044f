"""Check the sequences that callers hand in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Numbers = Sequence[float] | NDArray[Any]
Gappy = Sequence[float | None] | NDArray[Any]
"""None or NaN where there is no value."""


def numbers(values: Numbers, name: str) -> Floats:
    found = np.asarray(values, dtype=float)
    if found.ndim != 1 or not np.isfinite(found).all():
        raise ValueError(f"{name} must hold one number for each case")
    return found


def zeros_and_ones(values: Gappy, name: str) -> Floats:
    found = np.asarray(values, dtype=float)
    if found.ndim != 1 or not (np.isnan(found) | (found == 0) | (found == 1)).all():
        raise ValueError(f"{name} must hold 0, 1 or None for each answer")
    return found


def chances(probabilities: Gappy | None, needed: Flags) -> Floats:
    """Inclusion probabilities where they are ``needed``. None means the same for all."""
    if probabilities is None:
        return np.ones(int(needed.sum()))
    found = np.asarray(probabilities, dtype=float)
    if found.shape != needed.shape or not ((found > 0) & (found <= 1))[needed].all():
        raise ValueError("every graded answer needs a probability above 0 and at most 1")
    return found[needed]
