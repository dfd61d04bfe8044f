"""Resample patients, in a way that stays honest with rare classes, perfect scores and few patients.

Each draw gives every patient a random weight (Rubin's Bayesian bootstrap), so no class ever drops
out of a draw. It then adds one *unseen* patient, who stands for those that the sample missed: all
wrong for the lower end of an interval, and all right for the upper. For the accuracy of many
independent items this gives Clopper and Pearson's interval, and McNemar's exact test.
"""

from dataclasses import dataclass

import numpy as np

from pathjudge.stats.arrays import Floats, Integers
from pathjudge.stats.estimate import ALPHA, Estimate

DRAWS = 4000
_NUMBERS_AT_ONCE = 2_000_000
_LEAST_SHAPE = 0.25


@dataclass(frozen=True)
class Draws:
    totals: Floats
    """Draws × columns: the weighted sums."""
    unseen: Floats
    """Draws × classes: the weighted items of the unseen patient."""
    weight: Floats
    """The weight of the unseen patient in each draw."""


def resample(
    labels: Integers,
    patients: Integers,
    columns: Integers,
    amounts: Floats,
    *,
    width: int,
    draws: int,
    rng: np.random.Generator,
) -> Draws:
    """Item i adds ``amounts[i, j]`` to column ``columns[i, j]`` of ``width`` sums, for each j.

    Patients with the same labels and columns are drawn together, as a sum of gamma variates is
    one. So 100,000 independent items cost what their confusion matrix does, and the order of the
    items changes nothing.
    """
    classes = int(labels.max()) + 1
    kind, alike = _kinds(patients, np.column_stack([labels, columns]))
    sums = np.bincount(
        (kind[:, None] * width + columns).ravel(), amounts.ravel(), len(alike) * width
    ).reshape(-1, width)
    items = np.bincount(kind * classes + labels, minlength=len(alike) * classes)
    items = items.reshape(-1, classes)
    # With weights of this shape, the mean of a class's n patients varies as s²/n, and not less.
    in_class = alike @ (items > 0)
    fewest = np.where(items > 0, in_class, np.inf).min(axis=1)
    shape = alike * np.maximum(_LEAST_SHAPE, 1 - 2 / fewest)
    step = max(1, _NUMBERS_AT_ONCE // len(alike))
    totals = [
        rng.standard_gamma(shape, (min(step, draws - done), len(alike))) / shape @ sums
        for done in range(0, draws, step)
    ]
    # The unseen patient is like a real one, from each class equally often.
    chances = (items / np.maximum(1, items.sum(axis=0))).sum(axis=1)
    like = rng.choice(len(alike), draws, p=chances / chances.sum())
    weight = rng.standard_exponential(draws)
    return Draws(np.vstack(totals), weight[:, None] * items[like] / alike[like, None], weight)


def usual_size(patients: Integers) -> float:
    """How many items the patient of a random item has."""
    return float((np.bincount(patients) ** 2).sum() / len(patients))


def togetherness(scores: Floats, patients: Integers) -> float:
    """The share of a patient's items that go wrong as one: the design effect over ``usual_size``.

    One patient whose items all agree is counted in, so it is 1 until the data show less.
    """
    size, residuals = usual_size(patients), scores - scores.mean()
    between, within = (np.bincount(patients, residuals) ** 2).sum(), (residuals**2).sum()
    return float(min(1, (between + size**2) / (within + size) / size))


def allow_for_bias(
    value: float, plain: Floats, lower: Floats, upper: Floats
) -> tuple[Floats, Floats]:
    """With rare classes, a macro average lies below the truth, and its draws as far below it again.

    The end that this would leave short moves out by twice the bias of the ``plain`` draws.
    """
    bias = float(plain.mean()) - value
    return lower - 2 * max(0, bias), upper - 2 * min(0, bias)


def between(value: float, lower: Floats, upper: Floats) -> Estimate:
    """The 95% interval from the draws for each of its ends."""
    low, high = np.quantile(lower, ALPHA / 2), np.quantile(upper, 1 - ALPHA / 2)
    # Sums of weights that are equal but for rounding must give exactly 0 and 1.
    return Estimate(value, min(value, round(float(low), 12)), max(value, round(float(high), 12)))


def _kinds(patients: Integers, cells: Integers) -> tuple[Integers, Integers]:
    """The kind of each item's patient, and how many patients there are of each kind."""
    code = np.zeros(len(cells), np.uint64)
    for column in cells.T:
        code = _mixed(code + column.astype(np.uint64))
    signatures = np.zeros(int(patients.max()) + 1, np.uint64)
    np.add.at(signatures, patients, code)
    _, kind, alike = np.unique(signatures, return_inverse=True, return_counts=True)
    return kind[patients], alike


def _mixed(x: np.typing.NDArray[np.uint64]) -> np.typing.NDArray[np.uint64]:
    """SplitMix64, after which different sets of numbers have different sums."""
    x = x + np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
