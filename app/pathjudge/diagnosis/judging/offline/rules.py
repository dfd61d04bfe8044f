"""All that can be said of an answer without a model."""

import re
from dataclasses import dataclass

from pathjudge.diagnosis.judging.offline.commitment import (
    Commitment,
    plain,
    read_answer,
    read_reference,
)
from pathjudge.diagnosis.judging.offline.grades import without_grade
from pathjudge.diagnosis.judging.offline.lists import is_list, named_parts
from pathjudge.diagnosis.judging.offline.relation import COMPATIBLE, Relation, relate
from pathjudge.diagnosis.judging.offline.vocabulary import Vocabulary
from pathjudge.text import answer_key

_CLEAR = r"(?:benign|normal|unremarkable)\b"
_TUMOR = r"malignan|cancer|carcinoma|tumou?r|neoplas"


@dataclass(frozen=True)
class RuleMatch:
    relation: Relation
    # The two diagnoses as they were compared.
    reference: str
    answer: str
    # Where the relation is unknown: what the chance of a match is estimated from.
    signs: tuple[float, ...] = ()


def examine(reference: str, answer: str, vocabulary: Vocabulary) -> RuleMatch:
    wanted = read_reference(reference)
    if answer_key(answer) and answer_key(answer) == answer_key(reference):
        return RuleMatch(Relation.SAME, plain(reference), plain(answer))
    given = read_answer(answer, vocabulary)
    if not wanted.diagnosis:
        relation = _to_a_denial(wanted, given, vocabulary)
        return RuleMatch(relation, plain(reference), given.diagnosis or plain(answer))
    return RuleMatch(_relation(wanted, given, vocabulary), wanted.diagnosis, given.diagnosis)


def _relation(wanted: Commitment, given: Commitment, vocabulary: Vocabulary) -> Relation:
    if _denies(given, wanted, vocabulary):
        return Relation.DENIED
    if not vocabulary.stems(given.diagnosis):
        return Relation.MISSING
    if _denies(wanted, given, vocabulary):
        return Relation.DIFFERENT
    whole = relate(wanted.diagnosis, given.diagnosis, vocabulary)
    echoes = set(vocabulary.stems(wanted.diagnosis)) == set(vocabulary.stems(given.diagnosis))
    if (given.rivals or not echoes) and is_list(given, wanted.diagnosis, vocabulary):
        return Relation.LISTED
    parts = named_parts(given.diagnosis, vocabulary)
    # What is left of a list are a diagnosis and its other names or lesser findings.
    if len(parts) > 1 and whole in (Relation.GENERAL, Relation.SPECIFIC, Relation.UNKNOWN):
        each = [relate(wanted.diagnosis, part, vocabulary) for part in parts]
        if Relation.SAME in each:
            return Relation.SAME
        if each[0] in COMPATIBLE and whole is Relation.UNKNOWN:
            return each[0]
    return whole


def _denies(one: Commitment, other: Commitment, vocabulary: Vocabulary) -> bool:
    """Whether ``one`` rules out what ``other`` affirms, and does not affirm it itself."""
    own = set(vocabulary.stems(one.diagnosis))
    theirs = set(vocabulary.stems(other.diagnosis))
    for denial in one.denied:
        denied = set(vocabulary.stems(re.sub(r"\b(?:evidence|signs?|features|any)\b", "", denial)))
        if denied and denied <= theirs and (denied == theirs or not denied <= own):
            return True
        # "No high-grade dysplasia" is not at odds with "dysplasia".
        if theirs and theirs <= denied and not theirs <= own and not without_grade(denial)[1]:
            return True
    return False


def _to_a_denial(wanted: Commitment, given: Commitment, vocabulary: Vocabulary) -> Relation:
    """For a reference such as "negative for malignancy"."""
    denied = " ".join(wanted.denied)
    if not vocabulary.stems(denied):
        return Relation.DIFFERENT
    clear = re.match(_CLEAR, given.diagnosis)
    if given.diagnosis and not clear:
        # What is absent may also be the cause of a disease, such as an enzyme.
        unclear = not vocabulary.names_a_disease(denied) and not _denies(wanted, given, vocabulary)
        return (
            Relation.UNKNOWN
            if unclear and not is_list(given, "", vocabulary)
            else Relation.DIFFERENT
        )
    if re.search(_TUMOR, denied) and (clear or re.search(_TUMOR, " ".join(given.denied))):
        return Relation.SAME
    agrees = any(relate(denied, other, vocabulary) in COMPATIBLE for other in given.denied)
    return Relation.SAME if agrees else Relation.DIFFERENT
