"""How well a classifier names classes. The values are scikit-learn's, and the intervals ours.

Classes are numbered from 0. A prediction of ``NO_CLASS`` is wrong, and is in no class's precision.
"""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from pathjudge.stats.arrays import Flags, Floats, Integers, Names, class_numbers, patient_numbers
from pathjudge.stats.comparisons import Difference
from pathjudge.stats.estimate import ROUNDING, Estimate
from pathjudge.stats.resampling import (
    DRAWS,
    Draws,
    allow_for_bias,
    between,
    resample,
    togetherness,
    usual_size,
)

NO_CLASS = -1
ONE_PATIENT = "there is only one patient"

Metric = Literal[
    "balanced_accuracy",
    "accuracy",
    "macro_f1",
    "weighted_f1",
    "macro_precision",
    "weighted_precision",
    "macro_recall",
    "mcc",
]
METRICS: tuple[Metric, ...] = get_args(Metric)


class Tally(NamedTuple):
    """Items by class, along the last axis. The last class is ``NO_CLASS``."""

    hits: Floats
    labelled: Floats
    predicted: Floats


@dataclass(frozen=True)
class ClassFigures:
    precision: Estimate
    recall: Estimate
    f1: Estimate


@dataclass(frozen=True)
class Classification:
    metrics: dict[Metric, Estimate]
    per_class: list[ClassFigures]
    confusion: Integers
    """Labels × predictions, with a last column for ``NO_CLASS``."""


def classification(
    labels: Names, predictions: Names, *, classes: int, patients: Names | None = None, seed: int = 0
) -> Classification:
    """Every metric, with a 95% interval that resamples patients.

    Balanced accuracy is the mean recall of the classes among the labels. As in scikit-learn, the
    macro averages also take in classes that were only predicted, and count 0/0 as 0.
    """
    y, [said], who = _checked(labels, [predictions], classes, patients)
    rng, right = np.random.default_rng(seed), (y == said).astype(float)
    confusion = _confusion(y, said, classes)
    [seen], [drawn], draws = _tallies(y, [said], who, classes, DRAWS, rng)
    unseen = draws.unseen * togetherness(right, who)
    worse, better = _with_unseen(drawn, unseen, seen, rng)
    metrics: dict[Metric, Estimate] = {}
    for name in METRICS:
        if name == "mcc" and min(np.count_nonzero(each) for each in seen[1:]) < 2:
            metrics[name] = Estimate(None, reason="all labels or all predictions are of one class")
            continue
        value = _value(name, confusion)
        ends = allow_for_bias(
            value, *(_metric(name, each, seen) for each in (drawn, worse, better))
        )
        lower, upper = np.clip(ends, -1 if name == "mcc" else 0, 1)
        metrics[name] = (
            between(value, lower, upper) if who.any() else Estimate(value, reason=ONE_PATIENT)
        )

    precision, recall, f1, _ = _of_cells(
        "precision_recall_fscore_support", confusion, zero_division=np.nan
    )

    def figures(at: int) -> ClassFigures:
        hits, labelled, predicted = (each[:, at] for each in drawn)
        of_labelled, of_predicted = (_block(right, who, each == at) for each in (y, said))

        def share(
            values: Floats, drawn_of: Floats, block: float, why: str, wrong: float = 1
        ) -> Estimate:
            if np.isnan(value := float(values[at])):
                return Estimate(None, reason=why)
            if not who.any():
                return Estimate(value, reason=ONE_PATIENT)
            more = block * draws.weight
            lower, upper = hits / (drawn_of + wrong * more), (hits + more) / (drawn_of + more)
            return between(value, lower, upper)

        block = max(of_labelled, of_predicted)
        return ClassFigures(
            share(precision, predicted, of_predicted, "the class was never predicted"),
            share(recall, labelled, of_labelled, "nothing has this label"),
            share(f1, (labelled + predicted) / 2, block, "the class never occurs", wrong=0.5),
        )

    return Classification(metrics, [figures(at) for at in range(classes)], confusion)


def metric_value(metric: Metric, labels: Names, predictions: Names, *, classes: int) -> float:
    """Without an interval. An undefined MCC is 0."""
    y, [said], _ = _checked(labels, [predictions], classes, None)
    return _value(metric, _confusion(y, said, classes))


def compare_classifiers(
    labels: Names,
    first: Names,
    second: Names,
    *,
    metric: Metric,
    classes: int,
    patients: Names | None = None,
    seed: int = 0,
    draws: int = DRAWS,
) -> Difference:
    """The first's metric minus the second's, on the same items and the same draws of patients.

    p is twice the share of draws on the far side of 0, so it agrees with the interval.
    """
    y, (a, b), who = _checked(labels, [first, second], classes, patients)
    rng = np.random.default_rng(seed)
    seen, drawn, made = _tallies(y, [a, b], who, classes, draws, rng)
    value = _value(metric, _confusion(y, a, classes)) - _value(metric, _confusion(y, b, classes))
    if not who.any():
        return Difference(Estimate(value, reason=ONE_PATIENT), None)
    unseen = made.unseen * togetherness((y == a).astype(float) - (y == b), who)
    (a_worse, a_better), (b_worse, b_better) = (
        [_metric(metric, end, sample) for end in _with_unseen(tally, unseen, sample, rng)]
        for tally, sample in zip(drawn, seen, strict=True)
    )
    plain = _metric(metric, drawn[0], seen[0]) - _metric(metric, drawn[1], seen[1])
    lower, upper = allow_for_bias(value, plain, a_worse - b_better, a_better - b_worse)
    if metric != "mcc":
        lower, upper = np.maximum(-1, lower), np.minimum(1, upper)
    beyond = min(int((lower <= ROUNDING).sum()), int((upper >= -ROUNDING).sum()))
    return Difference(between(value, lower, upper), min(1.0, 2 * (beyond + 1) / (draws + 1)))


def _checked(
    labels: Names, predictions: list[Names], classes: int, patients: Names | None
) -> tuple[Integers, list[Integers], Integers]:
    y = class_numbers(labels, "labels", classes=classes)
    said = [class_numbers(p, "predictions", classes=classes, lowest=NO_CLASS) for p in predictions]
    if any(len(each) != len(y) for each in said):
        raise ValueError("there must be one prediction for each label")
    return y, [each % (classes + 1) for each in said], patient_numbers(patients, len(y))


def _confusion(y: Integers, said: Integers, classes: int) -> Integers:
    cells = np.bincount(y * (classes + 1) + said, minlength=classes * (classes + 1))
    return cells.reshape(classes, -1)


def _value(name: Metric, confusion: Integers) -> float:
    if whole := {"accuracy": "accuracy_score", "mcc": "matthews_corrcoef"}.get(name):
        return float(_of_cells(whole, confusion))
    average, _, of = name.partition("_")
    counted = confusion.sum(axis=1) + (average == "macro") * confusion.sum(axis=0)[:-1]
    if name == "balanced_accuracy":
        # balanced_accuracy_score is the same, but warns of a class that is only predicted.
        average, of = "macro", "recall"
    options = {"labels": np.flatnonzero(counted), "average": average, "zero_division": 0}
    return float(_of_cells(f"{of}_score", confusion, **options))


def _of_cells(metric: str, confusion: Integers, **options: Any) -> Any:
    """One of scikit-learn's. Each cell is one weighted item, so a large study costs no more."""
    from sklearn import metrics

    y, said = np.indices(confusion.shape).reshape(2, -1)
    return getattr(metrics, metric)(y, said, sample_weight=confusion.ravel(), **options)


def _tally(y: Integers, said: Integers, classes: int) -> Tally:
    parts = y[y == said], y, said
    return Tally(*(np.bincount(each, minlength=classes + 1).astype(float) for each in parts))


def _tallies(
    y: Integers,
    predictions: list[Integers],
    who: Integers,
    classes: int,
    draws: int,
    rng: np.random.Generator,
) -> tuple[list[Tally], list[Tally], Draws]:
    """Each classifier's tally in the sample, and in every draw."""
    size, ones = classes + 1, np.ones(len(y))
    parts = [(y, ones), *(p for said in predictions for p in ((y, y == said), (said, ones)))]
    columns = np.column_stack([at * size + part[0] for at, part in enumerate(parts)])
    amounts = np.column_stack([part[1] for part in parts])
    made = resample(y, who, columns, amounts, width=len(parts) * size, draws=draws, rng=rng)
    labelled, *rest = np.split(made.totals, len(parts), axis=1)
    drawn = [Tally(hits, labelled, said) for hits, said in zip(rest[::2], rest[1::2], strict=True)]
    return [_tally(y, said, classes) for said in predictions], drawn, made


def _with_unseen(
    drawn: Tally, unseen: Floats, seen: Tally, rng: np.random.Generator
) -> tuple[Tally, Tally]:
    """With the unseen patient's items all taken for another class, and with all of them right."""
    own = np.pad(unseen, [(0, 0), (0, len(seen.labelled) - unseen.shape[1])])
    present, mistaken = np.flatnonzero(seen.labelled), np.zeros_like(own)
    if len(present) > 1:
        shifted = np.arange(len(present)) + rng.integers(1, len(present), (len(own), 1))
        np.put_along_axis(mistaken, present[shifted % len(present)], own[:, present], axis=1)
    else:
        mistaken[:, -1] = own.sum(axis=1)
    return (
        Tally(drawn.hits, drawn.labelled + own, drawn.predicted + mistaken),
        Tally(drawn.hits + own, drawn.labelled + own, drawn.predicted + own),
    )


def _block(right: Floats, who: Integers, among: Flags) -> float:
    """How many of these items go wrong as one."""
    return usual_size(who[among]) * togetherness(right[among], who[among]) if among.any() else 1


def _metric(name: Metric, tally: Tally, seen: Tally) -> Floats:
    """Of all draws at once, which scikit-learn cannot do. ``seen`` settles the classes counted."""
    hits, labelled, predicted = tally
    total = labelled.sum(axis=-1)
    if name == "accuracy":
        return _ratio(hits.sum(axis=-1), total)
    if name == "mcc":
        spreads = [total**2 - (each**2).sum(axis=-1) for each in (labelled, predicted)]
        agreement = hits.sum(axis=-1) * total - (labelled * predicted).sum(axis=-1)
        return np.clip(_ratio(agreement, np.sqrt(np.abs(spreads[0] * spreads[1]))), -1, 1)
    average, _, of = name.partition("_")
    wholes = {"f1": (labelled + predicted) / 2, "precision": predicted}
    each = _ratio(hits, wholes.get(of, labelled))
    if average == "weighted":
        return _ratio((each * labelled).sum(axis=-1), total)
    counted = seen.labelled + (average == "macro") * seen.predicted
    return np.asarray(each[..., np.flatnonzero(counted[:-1])].mean(axis=-1))


def _ratio(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.where(whole > 0, whole, np.inf))
