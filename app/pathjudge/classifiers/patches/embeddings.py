"""Embeddings of patches and captions. Each is made once, and stored with its batch."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np

from pathjudge.classifiers.ahead import ahead
from pathjudge.classifiers.patches.alterations import UNALTERED, Alteration
from pathjudge.classifiers.patches.cache import missing
from pathjudge.classifiers.patches.robustness import ATTACK_STEPS, Perturbation
from pathjudge.classifiers.patches.study import PatchStudy
from pathjudge.inference.contrastive_weights import ContrastiveWeights, Prepared
from pathjudge.stats.arrays import Floats
from pathjudge.text import digest

Attack = Callable[[list[Prepared], list[int]], list[Prepared]]

_READ_AT_ONCE = 512
# Gradients keep every layer's output in memory.
_ATTACK_SHARE_OF_BATCH = 4


class Stored:
    """The embeddings of all patches under one condition. They are never all in memory."""

    def __init__(self, study: PatchStudy, shelf: str, keys: Sequence[str]) -> None:
        self._cache, self._shelf, self._keys = study.cache, shelf, keys

    def times(self, matrices: Sequence[Floats]) -> list[Floats]:
        """The cosine of every patch with every row, for each matrix."""
        found = [np.empty((len(self._keys), len(matrix))) for matrix in matrices]
        values = self._values()
        for start in range(0, len(self._keys), _READ_AT_ONCE):
            block = np.stack([_vector(value[1:]) for value in islice(values, _READ_AT_ONCE)])
            for cosines, matrix in zip(found, matrices, strict=True):
                cosines[start : start + len(block)] = block @ matrix.T
        return found

    def unchanged(self) -> int:
        return sum(value[0] for value in self._values())

    def _values(self) -> Iterator[bytes]:
        return (self._cache.get(self._shelf, key) or b"" for key in self._keys)


class Embeddings:
    def __init__(self, study: PatchStudy, weights: ContrastiveWeights, name: str) -> None:
        self._study, self._weights, self._name = study, weights, name
        self._batch_size = study.plan.batch_size

    def of_classes(self, captions: Sequence[Sequence[str]]) -> Floats:
        """A row for each class: its captions normalised, averaged, and normalised again."""
        cache, shelf = self._study.cache, digest("captions", self._weights.digest)
        texts = dict.fromkeys(text for each in captions for text in each)
        new = [text for text in texts if cache.get(shelf, digest(text)) is None]
        for start in range(0, len(new), self._batch_size):
            some = new[start : start + self._batch_size]
            vectors = self._weights.embed_texts(some).astype("<f4")
            cache.put(shelf, {digest(t): v.tobytes() for t, v in zip(some, vectors, strict=True)})
        means = np.stack(
            [
                np.mean([_vector(cache.get(shelf, digest(text)) or b"") for text in each], axis=0)
                for each in captions
            ]
        )
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def of_patches(self, alteration: Alteration = UNALTERED, title: str = "patches") -> Stored:
        shelf = digest("patches", self._weights.digest, alteration.key)
        return self._stored(shelf, self._study.digests, title, alteration, None)

    def attacked(self, change: Perturbation, classes: Floats) -> Stored:
        study, targets = self._study, classes.astype(np.float32)

        def attack(images: list[Prepared], places: list[int]) -> list[Prepared]:
            labels, steps = [study.labels[at] for at in places], ATTACK_STEPS[change.kind]
            return self._weights.attack(
                images, labels, targets, epsilon=change.strength / 255, steps=steps
            )

        shelf = digest(
            "attack", self._weights.digest, change.kind, change.strength, targets.tolist()
        )
        keys = [digest(*pair) for pair in zip(study.digests, study.labels, strict=True)]
        return self._stored(shelf, keys, change.title, UNALTERED, attack)

    def _stored(
        self, shelf: str, keys: list[str], title: str, alteration: Alteration, attack: Attack | None
    ) -> Stored:
        study, label = self._study, f"{self._name}: {title}"
        size = max(1, self._batch_size // _ATTACK_SHARE_OF_BATCH) if attack else self._batch_size

        def prepare(at: int) -> tuple[Prepared, bool]:
            image, is_unchanged = study.image(at, alteration)
            return self._weights.prepare(image), is_unchanged

        new = missing(keys, lambda key: study.cache.get(shelf, key))
        prepared = ahead(prepare, new, by=size)
        for start in range(0, len(new), size):
            study.count({label: (len(keys) - len(new) + start, len(keys))})
            places, batch = new[start : start + size], list(islice(prepared, size))
            images = [image for image, _ in batch]
            vectors = self._weights.embed_images(attack(images, places) if attack else images)
            study.cache.put(
                shelf,
                {
                    keys[at]: bytes([is_unchanged]) + vector.astype("<f4").tobytes()
                    for at, (_, is_unchanged), vector in zip(places, batch, vectors, strict=True)
                },
            )
        study.count({label: (len(keys), len(keys))})
        return Stored(study, shelf, keys)


def _vector(data: bytes) -> Floats:
    return np.frombuffer(data, "<f4").astype(float)
