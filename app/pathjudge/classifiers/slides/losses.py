"""The losses that are added to the cross-entropy. Their layers serve in training only."""

from typing import Any

import torch
from torch import nn

from pathjudge.classifiers.slides.network import Output

_EXTREME_TILES = 8


class TileLoss(nn.Module):  # type: ignore[misc]
    """After the instance-level clustering of Lu et al. 2021, with a logistic loss for their hinge.

    A classifier for each class must accept the tiles that the class's branch attends to most on
    a slide of that class, and reject those that it attends to least. On a slide of another
    class, it must reject those that the branch attends to most.
    """

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.classify = nn.Linear(width, classes)

    def forward(self, output: Output, labels: list[int]) -> Any:
        """One loss for each slide."""
        losses = []
        for tiles, attention, label in zip(output.tiles, output.attention, labels, strict=True):
            count = min(_EXTREME_TILES, len(tiles) // 2)
            logits, order = self.classify(tiles), attention.argsort(0, descending=True)
            most = logits.gather(0, order[: max(count, 1)])
            least = logits[order[len(tiles) - count :, label], label]
            wanted = torch.zeros_like(most)
            wanted[:, label] = 1
            losses.append(
                nn.functional.binary_cross_entropy_with_logits(
                    torch.cat([most.flatten(), least]),
                    torch.cat([wanted.flatten(), torch.zeros_like(least)]),
                )
            )
        return torch.stack(losses)


class ContrastiveLoss(nn.Module):  # type: ignore[misc]
    """Supervised contrastive loss (Khosla et al. 2020) between slides, with weighted class pairs.

    For slide i, with A the other patients' slides and P those of them in i's class:

        loss = −mean over p in P of log[ exp(zᵢ·zₚ/τ) / Σ over a in A of w(yᵢ, yₐ)·exp(zᵢ·zₐ/τ) ]

    A batch seldom holds two slides of a rare class, so A has the latest z of every slide.
    """

    latest: Any

    def __init__(
        self, width: int, labels: Any, patients: Any, pair_weights: Any, temperature: float
    ) -> None:
        super().__init__()
        self.project = nn.Linear(width, width // 2)
        self._temperature = temperature
        self.register_buffer("labels", labels)
        self.register_buffer("patients", patients)
        self.register_buffer("log_weights", pair_weights.log())
        self.register_buffer("latest", torch.zeros(len(labels), width // 2))
        self.register_buffer("seen", torch.zeros(len(labels), dtype=torch.bool))

    def forward(self, slides: Any, positions: Any) -> Any:
        """One loss for each slide: 0 while no other patient of its class has been seen."""
        own = nn.functional.normalize(self.project(slides), dim=1)
        every = self.latest.index_copy(0, positions, own)
        self.latest = every.detach()
        self.seen[positions] = True
        labels = self.labels[positions, None]
        others = self.seen & (self.patients != self.patients[positions, None])
        alike = others & (self.labels == labels)
        similarity = own @ every.T / self._temperature
        weighted = similarity + self.log_weights[labels, self.labels]
        # Not −∞, whose gradient is undefined for a slide with no other to compare.
        total = weighted.masked_fill(~others, -1e9).logsumexp(1, keepdim=True)
        return ((total - similarity) * alike).sum(1) / alike.sum(1).clamp(min=1)
