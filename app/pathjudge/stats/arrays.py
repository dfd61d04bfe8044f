"""Check the sequences that callers hand in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
Numbers = Sequence[float] | NDArray[Any]
Names = Sequence[str] | Sequence[int] | NDArray[Any]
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


def patient_numbers(patients: Names | None, items: int) -> Integers:
    """From 0 up, without gaps. None means that each item has a patient of its own."""
    if patients is None:
        return np.arange(items)
    if len(patients) != items:
        raise ValueError("patients must name one patient for each item")
    return np.unique(np.asarray(patients), return_inverse=True)[1]


def class_numbers(values: Names, name: str, *, classes: int, lowest: int = 0) -> Integers:
    found = np.asarray(values)
    is_whole = found.ndim == 1 and found.size and found.dtype.kind in "iu"
    if not is_whole or found.min() < lowest or found.max() >= classes:
        raise ValueError(f"{name} must hold a number from {lowest} to {classes - 1} for each item")
    return found.astype(np.int64)
