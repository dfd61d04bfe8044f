"""From a patient's slides to the patient."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pathjudge.stats.arrays import Floats


def slides_of(patients: Sequence[str]) -> dict[str, list[int]]:
    """The positions of each patient's slides."""
    positions = defaultdict(list)
    for position, patient in enumerate(patients):
        positions[patient].append(position)
    return dict(positions)


def majority_labels(patients: Sequence[str], labels: Sequence[int]) -> dict[str, int]:
    """A tie goes to the class that comes first."""
    return {
        patient: int(np.bincount([labels[at] for at in slides]).argmax())
        for patient, slides in slides_of(patients).items()
    }


def majority_prediction(probabilities: Floats) -> int:
    """Each slide votes. A tie goes to the higher mean probability, then to the first class."""
    votes = np.bincount(probabilities.argmax(axis=1), minlength=probabilities.shape[1])
    return int(np.where(votes == votes.max(), probabilities.mean(axis=0), -1).argmax())
