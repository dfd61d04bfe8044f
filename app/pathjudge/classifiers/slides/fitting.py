"""Train the networks of each fold, and predict the slides whose patients they never met."""

import copy
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from pathjudge.classifiers.slides.bags import Bag, Features, scaling
from pathjudge.classifiers.slides.folds import Fold, stopping_parts
from pathjudge.classifiers.slides.losses import ContrastiveLoss, TileLoss
from pathjudge.classifiers.slides.network import Network, predict
from pathjudge.classifiers.slides.patients import majority_labels
from pathjudge.classifiers.slides.recipe import Pooling, Recipe
from pathjudge.errors import InputError
from pathjudge.inference.weights import best_device
from pathjudge.stats.arrays import Floats

# Lu et al. weight the slide's loss 0.7 and the tiles' 0.3.
_TILE_LOSS_WEIGHT = 0.3 / 0.7
# On classes that are easy to separate, the loss falls by ever less and never stops falling.
_LEAST_GAIN = 1e-3


@dataclass(frozen=True)
class Examples:
    """Labelled slides."""

    bags: Sequence[Bag]
    labels: Sequence[int]
    patients: Sequence[str]
    pair_weights: Floats
    """Classes × classes, for the contrastive loss."""

    def of(self, patients: Collection[str]) -> "Examples":
        kept = [at for at, patient in enumerate(self.patients) if patient in patients]
        return Examples(
            [self.bags[at] for at in kept],
            [self.labels[at] for at in kept],
            [self.patients[at] for at in kept],
            self.pair_weights,
        )


@dataclass(frozen=True)
class Trained:
    network: Network
    epoch: int
    """The one whose weights were kept."""


def train_fold(
    examples: Examples, fold: Fold, pooling: Pooling, recipe: Recipe, seed: Sequence[int]
) -> list[Trained]:
    """Nothing of the fold's test patients reaches a network, its scaling or its stopping."""
    known = examples.of(fold.train | fold.validation)
    labels = majority_labels(known.patients, known.labels)
    trained = []
    for number, part in enumerate(stopping_parts(fold, labels, recipe.networks, seed)):
        generator = np.random.default_rng([*seed, number + 1])
        torch.manual_seed(int(generator.integers(2**31)))
        learning, stopping = known.of(fold.train - part), known.of(part)
        trained.append(_train(learning, stopping, pooling, recipe, generator))
    return trained


def _train(
    learning: Examples,
    stopping: Examples,
    pooling: Pooling,
    recipe: Recipe,
    generator: np.random.Generator,
) -> Trained:
    objective = _Objective(learning, pooling, recipe).to(best_device())
    network = objective.network
    optimiser = torch.optim.AdamW(
        objective.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    lowest, best_epoch, best = math.inf, 0, None
    for epoch in range(1, recipe.epochs + 1):
        objective.train()
        order = generator.permutation(len(learning.bags))
        for batch in np.array_split(order, math.ceil(len(order) / recipe.batch)):
            bags = [_some(learning.bags[at].load(), recipe.max_tiles, generator) for at in batch]
            optimiser.zero_grad()
            objective(bags, batch.tolist()).backward()
            optimiser.step()
        # With nobody to spare, it stops when it has learnt its own slides.
        loss = _stopping_loss(network, stopping if stopping.bags else learning, recipe)
        if loss < lowest - _LEAST_GAIN:
            lowest, best_epoch, best = loss, epoch, copy.deepcopy(network.state_dict())
        elif epoch - best_epoch >= recipe.patience:
            break
    if best is None:
        raise InputError("Training diverged. Lower --learning-rate.")
    network.load_state_dict(best)
    optimiser.zero_grad()
    return Trained(network.eval(), best_epoch)


class _Objective(nn.Module):  # type: ignore[misc]
    """A network with all that it is trained to minimise."""

    def __init__(self, examples: Examples, pooling: Pooling, recipe: Recipe) -> None:
        super().__init__()
        classes, (centre, spread) = len(examples.pair_weights), scaling(examples.bags)
        self.network = Network(
            pooling, len(centre), classes, width=recipe.width, dropout=recipe.dropout
        )
        self.network.centre.copy_(torch.from_numpy(centre))
        self.network.spread.copy_(torch.from_numpy(spread))
        self.register_buffer("labels", torch.tensor(examples.labels))
        self.register_buffer("weights", slide_weights(examples.labels, recipe))
        self.tiles = TileLoss(recipe.width, classes) if pooling is Pooling.MULTI_BRANCH else None
        self.contrast, self._contrast_weight = None, recipe.contrastive
        if recipe.contrastive:
            patients = torch.from_numpy(np.unique(examples.patients, return_inverse=True)[1])
            pairs = torch.from_numpy(examples.pair_weights).float()
            self.contrast = ContrastiveLoss(
                recipe.width, self.labels, patients, pairs, recipe.temperature
            )

    def forward(self, bags: Sequence[Features], batch: list[int]) -> Any:
        positions = torch.tensor(batch, device=self.labels.device)
        output, labels = self.network(bags), self.labels[positions]
        losses = nn.functional.cross_entropy(output.logits, labels, reduction="none")
        if self.tiles is not None:
            losses = losses + _TILE_LOSS_WEIGHT * self.tiles(output, labels.tolist())
        if self.contrast is not None:
            losses = losses + self._contrast_weight * self.contrast(output.slides, positions)
        return (losses * self.weights[positions]).mean()


def slide_weights(labels: Sequence[int], recipe: Recipe) -> Any:
    """With class weights, every class counts the same in all. The mean weight is 1."""
    weights = (
        1 / np.bincount(labels)[list(labels)] if recipe.class_weights else np.ones(len(labels))
    )
    return torch.from_numpy(weights / weights.mean()).float()


def _stopping_loss(network: Network, examples: Examples, recipe: Recipe) -> float:
    network.eval()
    with torch.inference_mode():
        logits = torch.cat([network([bag.load()]).logits for bag in examples.bags]).cpu()
    losses = nn.functional.cross_entropy(logits, torch.tensor(examples.labels), reduction="none")
    return float((losses * slide_weights(examples.labels, recipe)).mean())


def _some(features: Features, most: int, generator: np.random.Generator) -> Features:
    if len(features) <= most:
        return features
    return features[generator.choice(len(features), most, replace=False)]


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
