"""What classifiers said of labelled items: all that a benchmark's report is made from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self

import numpy as np
from pydantic import JsonValue

from pathjudge.stats.arrays import Floats, Integers

Kind = Literal["patches", "slides", "score"]
Unit = Literal["patch", "slide", "patient", "item"]
Family = Literal["wording", "ensemble", "robustness"]


@dataclass(frozen=True)
class Predictions:
    """One classifier's, in the order of its task's items."""

    classes: Integers
    """``NO_CLASS`` where it named none."""
    probabilities: Floats | None = None
    """Items × classes. Without them, calibration is left out."""
    failures: Mapping[int, str] = field(default_factory=dict)
    """The cause for each item that is unresolved, by position. Its class is ``NO_CLASS``."""

    @classmethod
    def likeliest(cls, probabilities: Floats) -> Self:
        """A tie goes to the earlier class."""
        if not np.isfinite(probabilities).all():
            raise ValueError("probabilities must be numbers")
        return cls(probabilities.argmax(axis=1).astype(np.int64), probabilities.astype(float))


@dataclass(frozen=True)
class Variant:
    """The same classifier and items, with something changed."""

    family: Family
    name: str
    predictions: Predictions
    note: str = ""


@dataclass(frozen=True)
class Classifier:
    name: str
    predictions: Predictions
    variants: Sequence[Variant] = ()
    settings: Mapping[str, JsonValue] = field(default_factory=dict)
    """Shown with the methods."""


@dataclass(frozen=True)
class Task:
    """Results by slide and by patient are two tasks of one name, with different units."""

    name: str
    unit: Unit
    classes: Sequence[str]
    ids: Sequence[str]
    labels: Integers
    """Positions in ``classes``."""
    models: Sequence[Classifier]
    patients: Sequence[str] | None = None
    """Without them, items are taken as independent."""
    attributes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each item's value, for each attribute that results are broken down by."""


def task_titles(tasks: Sequence[tuple[str, Unit]]) -> list[str]:
    """The unit is added only where tasks differ in it."""
    mixed = len({unit for _, unit in tasks}) > 1
    return [f"{name}, by {unit}" if mixed else name for name, unit in tasks]
