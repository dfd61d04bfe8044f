"""The multiple-instance networks. Importing this module imports torch.

Gated attention follows Ilse, Tomczak and Welling (ICML 2018), and a branch of it for each class
follows Lu et al. (Nat Biomed Eng 2021).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn

from pathjudge.classifiers.slides.bags import Features
from pathjudge.classifiers.slides.recipe import Pooling
from pathjudge.stats.arrays import Floats

# A feature that hardly varied in training must not swamp the rest in a new slide.
_MOST_DEVIATIONS = 10


class Output(NamedTuple):
    logits: Any
    """Slides × classes."""
    slides: Any
    """Slides × width: the pooled tiles, averaged over the branches."""
    tiles: Sequence[Any]
    """For each slide, tiles × width."""
    attention: Sequence[Any]
    """For each slide, tiles × branches. Each branch sums to 1."""


class Network(nn.Module):  # type: ignore[misc]
    def __init__(
        self, pooling: Pooling, features: int, classes: int, *, width: int, dropout: float = 0
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("spread", torch.ones(features))
        self.project = nn.Sequential(nn.Linear(features, width), nn.ReLU(), nn.Dropout(dropout))
        if pooling is not Pooling.MEAN:
            self.content, self.gate = nn.Linear(width, width // 2), nn.Linear(width, width // 2)
            branches = classes if pooling is Pooling.MULTI_BRANCH else 1
            self.attend = nn.Linear(width // 2, branches, bias=False)
        self.classify = nn.Linear(width, classes)

    def forward(self, bags: Sequence[Features]) -> Output:
        sizes = [len(bag) for bag in bags]
        features = torch.from_numpy(np.concatenate(bags)).to(self.centre.device)
        features.sub_(self.centre).div_(self.spread).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        hidden = self.project(features)
        if self.pooling is Pooling.MEAN:
            scores = hidden.new_zeros(len(hidden), 1)
        else:
            scores = self.attend(self.content(hidden).tanh() * self.gate(hidden).sigmoid())
        tiles = hidden.split(sizes)
        attention = [each.softmax(0) for each in scores.split(sizes)]
        pooled = torch.stack([a.T @ h for a, h in zip(attention, tiles, strict=True)])
        # Each class reads its own branch, or the only one.
        logits = (pooled * self.classify.weight).sum(-1) + self.classify.bias
        return Output(logits, pooled.mean(1), tiles, attention)


def predict(networks: Sequence[Network], features: Features) -> tuple[Floats, Floats]:
    """The networks' mean probabilities, and their mean attention for the likeliest class."""
    probabilities, attention = [], []
    with torch.inference_mode():
        for network in networks:
            output = network.eval()([features])
            probabilities.append(output.logits[0].cpu().double().softmax(0).numpy())
            attention.append(output.attention[0].cpu().double().numpy())
    mean, branches = np.mean(probabilities, axis=0), np.mean(attention, axis=0)
    return mean, branches[:, mean.argmax() if branches.shape[1] > 1 else 0]
