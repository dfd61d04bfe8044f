"""The figures of one task: each classifier's, their comparisons, and their variants."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from pathjudge.classifiers.report.schema import (
    MAIN,
    ClassifierComparison,
    ClassifierResult,
    ClassResult,
    GroupResult,
    Metrics,
    PairedChange,
    Spread,
    TaskResult,
    VariantResult,
)
from pathjudge.classifiers.task import Classifier, Predictions, Task
from pathjudge.stats.arrays import Integers, patient_numbers
from pathjudge.stats.calibration import Calibration, calibration
from pathjudge.stats.classification import (
    NO_CLASS,
    Classification,
    Metric,
    classification,
    compare_classifiers,
    metric_value,
)
from pathjudge.stats.comparisons import holm_with_gaps, rank_ranges, tie_letters
from pathjudge.stats.estimate import ALPHA, Estimate, Ranks
from pathjudge.stats.resampling import DRAWS
from pathjudge.tabular.groups import group_values

# The least p is 2 / draws, which must stay well under the threshold after Holm's adjustment.
_DRAWS_PER_TEST = 200


@dataclass(frozen=True)
class Measuring:
    task: Task
    leading: Metric
    bins: int
    seed: int

    @cached_property
    def patients(self) -> Integers:
        return patient_numbers(self.task.patients, len(self.task.ids))

    def result(self) -> TaskResult:
        task, pairs = self.task, list(combinations(self.task.models, 2))
        comparisons = [
            ClassifierComparison(
                a=a.name, b=b.name, **self._change(a.predictions, b.predictions, len(pairs))
            )
            for a, b in pairs
        ]
        _adjust(comparisons)
        result = TaskResult(
            name=task.name,
            unit=task.unit,
            n=len(task.ids),
            patients=None if task.patients is None else len(set(task.patients)),
            classes=list(task.classes),
            models=[self._model(model) for model in task.models],
            comparisons=comparisons,
        )
        won = [
            (each.a, each.b) if (each.difference.value or 0) > 0 else (each.b, each.a)
            for each in comparisons
            if differs(each)
        ]
        order = [model.name for model in result.ranked(self.leading)]
        letters, ranges = tie_letters(order, won), rank_ranges(order, won)
        for model in result.models:
            best, worst = ranges[model.name]
            model.ties, model.ranks = letters[model.name], Ranks(best=best, worst=worst)
        return result

    def _model(self, model: Classifier) -> ClassifierResult:
        task, said = self.task, model.predictions
        found, calibrated = self._figures(said)
        hoped, failed = said.classes.copy(), list(said.failures)
        hoped[failed] = task.labels[failed]
        variants = self._variants(model)
        return ClassifierResult(
            name=model.name,
            metrics=_metrics(found, calibrated),
            no_class=int((said.classes == NO_CLASS).sum()) - len(failed),
            unresolved=len(failed),
            causes=dict(Counter(said.failures.values()).most_common(5)),
            at_best=metric_value(self.leading, task.labels, hoped, classes=len(task.classes)),
            per_class={
                name: ClassResult(n=int(row.sum()), **vars(each))
                for name, row, each in zip(
                    task.classes, found.confusion, found.per_class, strict=True
                )
            },
            confusion=found.confusion.tolist(),
            reliability=calibrated.bins,
            by={
                attribute: {
                    value: GroupResult(
                        n=len(among),
                        classes=len(set(task.labels[among])),
                        metrics=_metrics(*self._figures(said, among)),
                    )
                    for value, among in group_values(values).items()
                }
                for attribute, values in task.attributes.items()
            },
            variants=variants,
            spread=self._spread(variants),
            settings=dict(model.settings),
        )

    def _variants(self, model: Classifier) -> list[VariantResult]:
        results = [
            VariantResult(
                family=each.family,
                name=each.name,
                note=each.note,
                unresolved=len(each.predictions.failures),
                metrics=_metrics(*self._figures(each.predictions)),
                **self._change(each.predictions, model.predictions, len(model.variants)),
            )
            for each in model.variants
        ]
        # The variant that is the main result itself is no test.
        tests = [each for each in results if each.difference.reason != MAIN]
        for is_robustness in True, False:
            _adjust([each for each in tests if (each.family == "robustness") == is_robustness])
        return results

    def _spread(self, variants: Sequence[VariantResult]) -> Spread | None:
        wordings = [each for each in variants if each.family == "wording"]
        if len(wordings) < 2 or any(each.unresolved for each in wordings):
            return None
        scores = {each.name: each.metrics.of(self.leading).value or 0 for each in wordings}
        best, *_, worst = sorted(scores, key=lambda name: -scores[name])
        return Spread(best=best, worst=worst, difference=scores[best] - scores[worst])

    def _figures(
        self, said: Predictions, among: Sequence[int] | None = None
    ) -> tuple[Classification, Calibration]:
        at = np.arange(len(self.task.ids)) if among is None else np.array(among)
        found = classification(
            self.task.labels[at],
            said.classes[at],
            classes=len(self.task.classes),
            patients=self.patients[at],
            seed=self.seed,
        )
        if said.probabilities is None:
            return found, calibration([], [])
        at = at[said.classes[at] != NO_CLASS]
        return found, calibration(
            np.minimum(1, said.probabilities[at, said.classes[at]]),
            said.classes[at] == self.task.labels[at],
            bins=self.bins,
            patients=self.patients[at],
            seed=self.seed,
        )

    def _change(self, first: Predictions, second: Predictions, tests: int) -> dict[str, Any]:
        """On the items that are resolved for both."""
        if first is second:
            return {"difference": Estimate(0.0, reason=MAIN), "p": None, "left_out": 0}
        kept = np.ones(len(self.task.ids), bool)
        kept[[*first.failures, *second.failures]] = False
        left_out = int((~kept).sum())
        if not kept.any():
            nothing = Estimate(None, reason="no item is resolved for both")
            return {"difference": nothing, "p": None, "left_out": left_out}
        tested = compare_classifiers(
            self.task.labels[kept],
            first.classes[kept],
            second.classes[kept],
            metric=self.leading,
            classes=len(self.task.classes),
            patients=self.patients[kept],
            seed=self.seed,
            draws=max(DRAWS, _DRAWS_PER_TEST * tests),
        )
        return {"difference": tested.estimate, "p": tested.p, "left_out": left_out}


def differs(change: PairedChange) -> bool:
    return change.p_adjusted is not None and change.p_adjusted < ALPHA


def _adjust(family: Sequence[PairedChange]) -> None:
    for each, p in zip(family, holm_with_gaps([each.p for each in family]), strict=True):
        each.p_adjusted = p


def _metrics(found: Classification, calibrated: Calibration) -> Metrics:
    return Metrics(**found.metrics, ece=calibrated.ece)
