"""Predict every tested slide with networks that never met its patient."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from pathjudge.classifiers.slides.fitting import Examples, Trained, train_fold
from pathjudge.classifiers.slides.folds import Fold
from pathjudge.classifiers.slides.network import predict
from pathjudge.classifiers.slides.recipe import Pooling, Recipe
from pathjudge.stats.arrays import Floats


@dataclass(frozen=True)
class FoldResult:
    trained: list[Trained]
    probabilities: dict[int, Floats]
    """By the slide's position among the examples."""
    attention: dict[int, Floats]


def cross_validate(
    examples: Examples, folds: Sequence[Fold], pooling: Pooling, recipe: Recipe, seed: int
) -> Iterator[FoldResult]:
    for number, fold in enumerate(folds, 1):
        trained = train_fold(examples, fold, pooling, recipe, [seed, number])
        result = FoldResult(trained, {}, {})
        for at, patient in enumerate(examples.patients):
            if patient in fold.test:
                result.probabilities[at], result.attention[at] = predict(
                    [each.network for each in trained], examples.bags[at].load()
                )
        yield result
