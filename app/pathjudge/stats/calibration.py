"""Whether a classifier is right as often as its confidence says."""

from dataclasses import dataclass

import numpy as np

from pathjudge.stats.arrays import Flags, Floats, Integers, Names, Numbers, numbers, patient_numbers
from pathjudge.stats.classification import ONE_PATIENT
from pathjudge.stats.estimate import Estimate
from pathjudge.stats.resampling import DRAWS, between, resample, togetherness, usual_size

BINS = 15
_SURE = 3
"""Standard errors from 0 at which the sign of a bin's gap is taken as known."""


@dataclass(frozen=True)
class Bin:
    """The items whose confidence is above ``above`` and at most ``up_to``."""

    above: float
    up_to: float
    n: int
    confidence: float | None
    accuracy: Estimate


@dataclass(frozen=True)
class Calibration:
    ece: Estimate
    bins: list[Bin]


def calibration(
    confidences: Numbers,
    right: Numbers,
    *,
    bins: int = BINS,
    patients: Names | None = None,
    seed: int = 0,
) -> Calibration:
    """The expected calibration error over equal bins, each open below and closed above.

        ECE = Σ over bins of (n in bin / N) · |accuracy in bin − mean confidence in bin|

    Noise in a bin adds to ECE whichever way it falls, so resampled values never reach down to 0.
    The lower end therefore takes off all the noise of each bin whose sign is in doubt.
    """
    c, y = numbers(confidences, "confidences"), numbers(right, "right")
    if len(c) != len(y) or not ((c >= 0) & (c <= 1)).all() or not np.isin(y, (0, 1)).all():
        raise ValueError("each item needs a confidence from 0 to 1, and 0 or 1 for being right")
    if bins < 1:
        raise ValueError("there must be at least one bin")
    if not len(c):
        return Calibration(Estimate(None, reason="there are no probabilities"), [])
    who, edges = patient_numbers(patients, len(c)), np.arange(bins + 1) / bins
    place = np.maximum(0, np.searchsorted(edges, c) - 1)
    gaps = np.bincount(place, y - c, bins) / len(c)
    value = float(np.abs(gaps).sum())
    draws = resample(
        np.zeros(len(c), np.int64),
        who,
        np.column_stack([place, bins * (1 + y.astype(np.int64)) + place]),
        np.column_stack([y - c, np.ones(len(c))]),
        width=3 * bins,
        draws=DRAWS,
        rng=np.random.default_rng(seed),
    )
    drawn, misses, hits = np.split(draws.totals, 3, axis=1)
    total = (misses + hits).sum(axis=1, keepdims=True)
    unseen = draws.unseen * togetherness(y, who)
    shift, noise = (unseen / (total + unseen))[:, 0], drawn / total - gaps
    sure = np.abs(gaps) > _SURE * noise.std(axis=0)
    excess = np.where(sure, -np.sign(gaps) * noise, np.abs(noise)).sum(axis=1)
    lower = np.maximum(0, (value - excess) * (1 - shift) - shift * (1 - value))
    upper = np.abs(drawn / total).sum(axis=1) * (1 - shift) + shift

    def one(at: int) -> Bin:
        inside = place == at
        accuracy = _accuracy(y, who, inside, hits[:, at], misses[:, at], draws.weight)
        mean = float(c[inside].mean()) if inside.any() else None
        return Bin(float(edges[at]), float(edges[at + 1]), int(inside.sum()), mean, accuracy)

    ece = between(value, lower, upper) if who.any() else Estimate(value, reason=ONE_PATIENT)
    return Calibration(ece, [one(at) for at in range(bins)])


def _accuracy(
    y: Floats, who: Integers, inside: Flags, hits: Floats, misses: Floats, weight: Floats
) -> Estimate:
    if not inside.any():
        return Estimate(None, reason="the bin is empty")
    if not who.any():
        return Estimate(float(y[inside].mean()), reason=ONE_PATIENT)
    more = weight * usual_size(who[inside]) * togetherness(y[inside], who[inside])
    whole = hits + misses + more
    return between(float(y[inside].mean()), hits / whole, (hits + more) / whole)
