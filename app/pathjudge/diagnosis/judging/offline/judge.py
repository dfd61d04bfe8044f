"""The offline judge: rules first, then a small model. Importing this module imports torch."""

from collections.abc import Sequence
from dataclasses import replace

from pathjudge.diagnosis.judging.offline.entailment import Entailment
from pathjudge.diagnosis.judging.offline.likeness import THRESHOLD, Likeness, chance
from pathjudge.diagnosis.judging.offline.relation import Relation
from pathjudge.diagnosis.judging.offline.rules import RuleMatch, examine
from pathjudge.diagnosis.judging.offline.vocabulary import load_mondo
from pathjudge.scale import Level
from pathjudge.text import printable, shorten

# Log-odds. True details mostly score above 2, and oblique denials near 0.
_ENTAILED = 1.0


class OfflineJudge:
    """Not safe to use from two threads at once."""

    def __init__(self) -> None:
        self._vocabulary = load_mondo()
        self._likeness = Likeness(self._vocabulary)
        self._entailment = Entailment()

    def judge(
        self,
        pairs: Sequence[tuple[str, str]],
        *,
        more_general: Level = Level.PARTIAL,
        more_specific: Level = Level.CORRECT,
    ) -> list[tuple[Level, str]]:
        """A verdict and its reason for each (reference, answer), whatever else is in ``pairs``."""
        return [
            rule(self.examine(*pair), more_general=more_general, more_specific=more_specific)
            for pair in pairs
        ]

    def examine(self, reference: str, answer: str) -> RuleMatch:
        """All that is found out about a pair, before any rubric is applied."""
        finding = examine(reference, answer, self._vocabulary)
        if finding.relation is Relation.UNKNOWN:
            if not self._likeness.conceivable(finding.reference, finding.answer):
                return replace(finding, relation=Relation.DIFFERENT)
            definition = self._likeness.definition(finding.answer)
            read = self._entailment.infer(finding.answer, finding.reference, definition)
            signs = self._likeness.signs(finding.reference, finding.answer, read.contradiction)
            return replace(finding, signs=signs)
        # No list of negations is complete, so words added to the reference must leave it true.
        if self._adds_words(finding):
            read = self._entailment.infer(finding.answer, finding.reference)
            if read.entailment < _ENTAILED:
                return replace(finding, relation=Relation.DENIED)
        return finding

    def _adds_words(self, finding: RuleMatch) -> bool:
        wanted, given = map(self._vocabulary.stems, (finding.reference, finding.answer))
        accepted = finding.relation in (Relation.SAME, Relation.SPECIFIC)
        return accepted and set(wanted) < set(given) and not self._vocabulary.named(given)


def rule(finding: RuleMatch, *, more_general: Level, more_specific: Level) -> tuple[Level, str]:
    reference, answer = (
        f'"{printable(shorten(t, 80))}"' for t in (finding.reference, finding.answer)
    )
    reason = finding.relation.value.format(reference=reference, answer=answer)
    if finding.signs:
        likely = chance(finding.signs)
        verdict = Level.CORRECT if likely >= THRESHOLD else Level.INCORRECT
        return verdict, f"{reason} The estimated chance that they match is {likely:.0%}."
    verdicts = {
        Relation.SAME: Level.CORRECT,
        Relation.GENERAL: more_general,
        Relation.SPECIFIC: more_specific,
        Relation.OTHER_GRADE: Level.PARTIAL,
        Relation.OTHER_SUBTYPE: Level.PARTIAL,
    }
    return verdicts.get(finding.relation, Level.INCORRECT), reason
