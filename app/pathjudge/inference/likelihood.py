"""How likely a network finds each ending of a prompt. Importing this module imports torch."""

import inspect
from collections.abc import Sequence
from typing import Any

import torch
import transformers

Tokens = list[int]
Choices = Sequence[Tokens]
"""One prompt, once with each ending."""


def fork(rows: Sequence[Tokens]) -> int:
    """Where the rows first differ. Tokens can merge across the joint of prompt and ending."""
    columns = enumerate(zip(*rows, strict=False))
    return next((at for at, column in columns if len(set(column)) > 1), min(map(len, rows)))


class Likelihoods:
    """What all prompts begin with, such as a rubric, is computed once and kept for the next."""

    def __init__(self, network: Any, *, sees: bool) -> None:
        self._network = network
        arguments = inspect.signature(network.forward).parameters
        # transformers is renaming this argument, model by model.
        self._cache_argument = "cache" if "cache" in arguments else "past_key_values"
        # Only plain attention can be rewound; positions in VLMs depend on more than the cache.
        plain = all(type(layer) is transformers.DynamicLayer for layer in self._new_cache().layers)
        self._rewinds = plain and not sees and "position_ids" in arguments
        self._cache: Any = None
        self._cached: Tokens = []

    def among(self, prompts: Sequence[Choices]) -> list[list[float]]:
        """For each prompt, the probability of each ending among them."""
        with torch.inference_mode():
            if self._rewinds:
                scores = self._with_cache(prompts)
            else:
                scores = torch.stack([self._whole(rows) for rows in prompts])
        probabilities: list[list[float]] = scores.softmax(1).tolist()
        return probabilities

    def _whole(self, rows: Choices) -> Any:
        start = fork(rows)
        # No token sees what follows it, so padding on the right needs no mask.
        ids, _ = self._padded([row[:-1] for row in rows])
        output = self._network(
            input_ids=ids, use_cache=False, logits_to_keep=ids.shape[1] - start + 1
        )
        return self._score(output.logits, [row[start:] for row in rows])

    def _with_cache(self, prompts: Sequence[Choices]) -> Any:
        # The token before the fork goes with the endings, since it predicts their first.
        heads = [rows[0][: fork(rows) - 1] for rows in prompts]
        shared = heads[0][: fork(heads)]
        cache = self._cache_of(shared)
        cache.batch_repeat_interleave(len(prompts))
        ids, mask = self._padded([head[len(shared) :] for head in heads], left=True)
        mask = torch.cat([mask.new_ones(len(prompts), len(shared)), mask], 1)
        if ids.numel():
            self._forward(ids, mask, cache)
        scores = []
        for rows in zip(*prompts, strict=True):
            tails = [row[len(head) :] for row, head in zip(rows, heads, strict=True)]
            ids, more = self._padded([tail[:-1] for tail in tails])
            logits = self._forward(ids, torch.cat([mask, more], 1), cache, keep=ids.shape[1])
            scores.append(self._score(logits, [tail[1:] for tail in tails]))
            cache.crop(-ids.shape[1])
        cache.batch_select_indices(torch.tensor([0], device=mask.device))
        self._cache, self._cached = cache, shared
        return torch.stack(scores, 1)

    def _cache_of(self, tokens: Tokens) -> Any:
        """The kept cache is handed over, so that a pass which fails leaves none behind."""
        cache, known = self._cache, fork([self._cached, tokens])
        self._cache, self._cached = None, []
        if not known:
            cache = self._new_cache()
        elif surplus := cache.get_seq_length() - known:
            cache.crop(-surplus)
        if known < len(tokens):
            ids, mask = self._padded([tokens])
            self._forward(ids[:, known:], mask, cache)
        return cache

    def _new_cache(self) -> Any:
        return transformers.DynamicCache(config=self._network.config)

    def _forward(self, ids: Any, mask: Any, cache: Any, *, keep: int = 1) -> Any:
        return self._network(
            input_ids=ids,
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            use_cache=True,
            logits_to_keep=keep,
            **{self._cache_argument: cache},
        ).logits

    def _score(self, logits: Any, targets: Sequence[Tokens]) -> Any:
        ids, mask = self._padded(targets)
        chosen = logits[:, -ids.shape[1] :].float().log_softmax(-1).gather(2, ids[..., None])
        return chosen[..., 0].where(mask.bool(), 0).sum(1)

    def _padded(self, rows: Sequence[Tokens], *, left: bool = False) -> tuple[Any, Any]:
        """The rows as one tensor, and which of its places are theirs."""
        width = max(map(len, rows))

        def pad(row: Tokens) -> Tokens:
            filling = [0] * (width - len(row))
            return filling + row if left else row + filling

        options = {"dtype": torch.long, "device": self._network.device}
        ids = torch.tensor([pad(row) for row in rows], **options)
        return ids, torch.tensor([pad([1] * len(row)) for row in rows], **options)
