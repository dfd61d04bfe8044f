"""The chance that people would accept an answer which no rule relates to the reference."""

import math
from collections import Counter
from collections.abc import Sequence

from pathjudge.diagnosis.judging.offline.vocabulary import Concepts, Vocabulary

# A logistic regression over Likeness.signs, as fitted by benchmarks/offline_judge.py.
INTERCEPT = -1.298
WEIGHTS = (-0.193, 2.864, -1.614, -1.186, -1.167, 0.606)
THRESHOLD = 0.4

# Enough of a word to join "hemolysis" with "hemolytic".
_ROOT = 6
_LONG_REFERENCE = 8
_DEFINITION_WORDS = 28


class Likeness:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._counts = Counter(root for c in vocabulary.concepts for root in self._described(c))

    def conceivable(self, reference: str, answer: str) -> bool:
        """An empty phrase such as "yes" contradicts nothing, so a match needs some sign for it."""
        wanted, given = self._vocabulary.stems(reference), self._vocabulary.stems(answer)
        if self._explained(wanted, given):
            return True
        tumor = self._vocabulary.neoplastic(self._diseases(wanted))
        return self._vocabulary.names_a_disease(answer) and not tumor

    def definition(self, answer: str) -> str:
        """The start of the answer's definition, which tells the model what it does not know."""
        diseases = sorted(self._diseases(self._vocabulary.stems(answer)))
        definition = next(filter(None, map(self._vocabulary.definition, diseases)), "")
        return " ".join(definition.split()[:_DEFINITION_WORDS])

    def signs(self, reference: str, answer: str, contradiction: float) -> tuple[float, ...]:
        vocabulary = self._vocabulary
        wanted, given = vocabulary.stems(reference), vocabulary.stems(answer)
        explained, listed = self._explained(wanted, given), bool(vocabulary.named(wanted))
        return (
            contradiction,
            explained,
            # Definitions also mention other diseases, which are not the same for that.
            explained * listed,
            # Had both names meant one disease, the vocabulary would probably have said so.
            float(listed and bool(vocabulary.named(given))),
            float(vocabulary.too_broad(vocabulary.named(given))),
            # The longer a reference is, the more ways there are to word it.
            math.log(min(max(len(wanted), 1), _LONG_REFERENCE)),
        )

    def _explained(self, reference: list[str], answer: list[str]) -> float:
        """How much of the reference is in the answer or its definition. Rare words weigh more."""
        said = _roots(answer).union(*map(self._described, self._diseases(answer)))
        total = len(self._vocabulary.concepts)
        rarity = {root: math.log(total / (1 + self._counts[root])) for root in _roots(reference)}
        found = math.fsum(weight for root, weight in rarity.items() if root in said)
        return found / (math.fsum(rarity.values()) or 1)

    def _diseases(self, stems: list[str]) -> Concepts:
        named = self._vocabulary.named
        return named(stems) or frozenset().union(*map(named, self._vocabulary.mentions(stems)))

    def _described(self, concept: str) -> set[str]:
        texts = [self._vocabulary.definition(concept), *self._vocabulary.names(concept)]
        return _roots(self._vocabulary.stems(" ".join(texts)))


def chance(signs: Sequence[float]) -> float:
    odds = INTERCEPT + sum(weight * sign for weight, sign in zip(WEIGHTS, signs, strict=True))
    return 1 / (1 + math.exp(-odds))


def _roots(stems: list[str]) -> set[str]:
    return {stem[:_ROOT] for stem in stems}
