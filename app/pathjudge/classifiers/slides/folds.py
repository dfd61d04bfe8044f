"""Folds in which no patient is on two sides."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pathjudge.classifiers.slides.recipe import INNER_PARTS


@dataclass(frozen=True)
class Fold:
    """Patients, and never slides, so that a fold cannot divide a patient's slides."""

    name: str
    train: frozenset[str]
    test: frozenset[str]
    validation: frozenset[str] = frozenset()
    """Empty unless a user's own split names it."""


def deal(labels: Mapping[str, int], parts: int, seed: Sequence[int]) -> list[frozenset[str]]:
    """Shuffle the patients, and deal them out class by class like cards.

    Parts differ by at most one patient, overall and in every class, however rare.
    """
    patients = sorted(labels)
    shuffled = [patients[at] for at in np.random.default_rng(seed).permutation(len(patients))]
    shuffled.sort(key=labels.__getitem__)
    return [frozenset(shuffled[part::parts]) for part in range(parts)]


def stratified_folds(labels: Mapping[str, int], count: int, seed: int) -> list[Fold]:
    return [
        Fold(str(number), frozenset(labels) - test, test)
        for number, test in enumerate(deal(labels, count, [seed]), 1)
    ]


def stopping_parts(
    fold: Fold, labels: Mapping[str, int], networks: int, seed: Sequence[int]
) -> list[frozenset[str]]:
    """For each network, the patients that it does not learn from, and that tell it when to stop.

    The only training patient of a class is never among them, so a part may be empty.
    """
    if fold.validation:
        return [fold.validation] * networks
    sizes = Counter(labels[patient] for patient in fold.train)
    spare = {patient: labels[patient] for patient in fold.train if sizes[labels[patient]] > 1}
    parts = deal(spare, max(1, min(INNER_PARTS, len(spare))), seed)
    return [parts[number % len(parts)] for number in range(networks)]
