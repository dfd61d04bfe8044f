"""How two diagnoses are related, as far as their words and the vocabulary can tell."""

import re
from enum import Enum

from pathjudge.diagnosis.judging.offline.aliases import abbreviates, renamed, respelled, spelled_out
from pathjudge.diagnosis.judging.offline.behavior import MALIGNANT, behavior
from pathjudge.diagnosis.judging.offline.grades import grades_agree, without_grade
from pathjudge.diagnosis.judging.offline.vocabulary import Concepts, Vocabulary

_OPPOSING = ("non", "pseudo", "pre", "un", "im", "de", "a")
_EMPTY = frozenset({"tumor", "disease", "lesion", "benign", "malignant", "acute", "chronic"})
# Leaving one of these out, or adding it, does not change a diagnosis other than a tumor.
_IDLE = frozenset(
    {"disease", "infection", "reaction", "lesion", "acute", "recurrent", "idiopathic"}
)
# Too large a family for a wrong member of it to earn partial credit.
_NO_FAMILY = _EMPTY | {"carcinoma", "cancer", "infection"}


class Relation(Enum):
    """Of an answer to the reference. Each value is the reason that is given with the verdict."""

    SAME = "{answer} is the same diagnosis as {reference}."
    GENERAL = "{answer} is more general than {reference}."
    SPECIFIC = "{answer} is more specific than {reference}."
    OTHER_GRADE = "{answer} has another grade than {reference}."
    OTHER_SUBTYPE = "{answer} is of the same family as {reference}, but another subtype."
    OTHER_BEHAVIOR = (
        "{answer} and {reference} differ in being benign, borderline, in situ or malignant."
    )
    DIFFERENT = "{answer} is a different diagnosis from {reference}."
    DENIED = "The answer rules out {reference}, or a part of it."
    LISTED = "The answer lists possibilities and commits to none."
    MISSING = "The answer commits to no diagnosis."
    UNKNOWN = "The vocabulary does not relate {answer} to {reference}."


COMPATIBLE = frozenset({Relation.SAME, Relation.GENERAL, Relation.SPECIFIC})


def relate(reference: str, answer: str, vocabulary: Vocabulary) -> Relation:
    reference, answer = (
        _unbracketed(reference, answer, vocabulary),
        _unbracketed(answer, reference, vocabulary),
    )
    reference, answer = (
        spelled_out(reference, answer, vocabulary),
        spelled_out(answer, reference, vocabulary),
    )
    (wanted, wanted_grade), (given, given_grade) = without_grade(reference), without_grade(answer)
    graded = bool(wanted_grade and given_grade)
    if not graded and _concepts(reference, vocabulary) & _concepts(answer, vocabulary):
        return Relation.SAME
    relation = _by_name(vocabulary.stems(wanted), vocabulary.stems(given), vocabulary)
    if graded and not grades_agree(wanted_grade, given_grade):
        if relation in COMPATIBLE:
            return Relation.OTHER_GRADE
        return Relation.DIFFERENT if relation is Relation.UNKNOWN else relation
    if relation in COMPATIBLE and wanted_grade and not given_grade:
        return Relation.GENERAL
    if relation is Relation.SAME and given_grade and not wanted_grade:
        return Relation.SPECIFIC
    return relation


def _concepts(text: str, vocabulary: Vocabulary) -> Concepts:
    return vocabulary.named(vocabulary.stems(text))


def _unbracketed(text: str, other: str, vocabulary: Vocabulary) -> str:
    """Of a name and its initials or second name in brackets, the one to compare with ``other``."""
    match = re.search(r"\(([^()]*)\)", text)
    if not match:
        return text
    inside, outside = match[1], text.replace(match[0], " ")
    if abbreviates(outside.strip(), inside):
        return inside
    if abbreviates(inside, outside):
        return outside
    first, second = vocabulary.stems(outside), vocabulary.stems(inside)
    between = _by_name(first, second, vocabulary)
    if _by_name(vocabulary.stems(other), second, vocabulary) is Relation.SAME and (
        between in COMPATIBLE or (between is Relation.UNKNOWN and not vocabulary.named(first))
    ):
        return inside
    renames = between is Relation.SAME or (
        between is Relation.UNKNOWN
        and (vocabulary.mentions(second) or vocabulary.known_words.isdisjoint(second))
    )
    return outside if renames else text


def _by_name(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> Relation:
    if not reference or not answer:
        return Relation.DIFFERENT
    answer = respelled(answer, reference, vocabulary)
    reference = respelled(reference, answer, vocabulary)
    if set(reference) == set(answer) or vocabulary.named(reference) & vocabulary.named(answer):
        return Relation.SAME
    only_wanted, only_given = set(reference) - set(answer), set(answer) - set(reference)
    if any(a == p + b or b == p + a for a in only_given for b in only_wanted for p in _OPPOSING):
        return Relation.DIFFERENT
    behaviors = {behavior(reference, vocabulary), behavior(answer, vocabulary)}
    if len(behaviors - {None}) > 1:
        return Relation.OTHER_BEHAVIOR
    # One is malignant, or on its way there, and nothing says that the other is.
    doubt = len(behaviors) > 1 and "benign" not in behaviors

    by_class = _by_class(reference, answer, vocabulary)
    broader = vocabulary.named(answer if by_class is Relation.GENERAL else reference)
    # Mondo files some cancers under their benign twins.
    if doubt and by_class in COMPATIBLE and not vocabulary.is_family(broader):
        by_class = Relation.OTHER_BEHAVIOR
    if only_wanted & vocabulary.sites and only_given & vocabulary.sites:
        return by_class or Relation.DIFFERENT
    by_words = _by_words(reference, answer, vocabulary, doubt=doubt, tumor=behaviors != {None})
    return (
        by_words
        or by_class
        or (Relation.DIFFERENT if doubt else _apart(reference, answer, vocabulary))
    )


def _by_words(
    reference: list[str], answer: list[str], vocabulary: Vocabulary, *, doubt: bool, tumor: bool
) -> Relation | None:
    """Where, sites aside, one has all the words of the other."""
    sites = vocabulary.sites
    wanted, given = set(renamed(reference, answer, vocabulary)) - sites, set(answer) - sites
    if not (wanted <= given or given <= wanted):
        wanted, given = set(reference) - sites, set(renamed(answer, reference, vocabulary)) - sites
    if not (wanted <= given or given <= wanted):
        return None
    shared, extra = wanted & given, wanted ^ given
    if {"situ", "borderline"} & extra or (
        doubt and shared - _EMPTY and any(map(MALIGNANT.fullmatch, extra))
    ):
        return Relation.OTHER_BEHAVIOR
    if not shared - _EMPTY and not (shared and sites & set(reference) & set(answer)):
        return None
    if not extra or (extra <= _IDLE and not tumor):
        return Relation.SPECIFIC if sites & (set(answer) - set(reference)) else Relation.SAME
    return Relation.GENERAL if given < wanted else Relation.SPECIFIC


def _by_class(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> Relation | None:
    for wanted in vocabulary.readings(reference):
        for given in vocabulary.readings(answer):
            if vocabulary.within(given, wanted) and wanted == vocabulary.named(reference):
                return Relation.SPECIFIC
            if vocabulary.within(wanted, given) and given == vocabulary.named(answer):
                return Relation.DIFFERENT if vocabulary.too_broad(given) else Relation.GENERAL
    return None


def _apart(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> Relation:
    """Neither includes the other. Of two tumors, similar names are no sign of being the same."""
    if not all(
        any(map(vocabulary.neoplastic, vocabulary.readings(s))) for s in (reference, answer)
    ):
        return Relation.UNKNOWN
    return (
        Relation.OTHER_SUBTYPE
        if _same_family(reference, answer, vocabulary)
        else Relation.DIFFERENT
    )


def _same_family(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> bool:
    shared = [stem for stem in answer if stem in reference]
    family = [s for s in shared if s not in _NO_FAMILY]
    if "carcinoma" in shared:
        return bool(family)
    return any(
        vocabulary.neoplastic(vocabulary.named(span)) for span in vocabulary.mentions(family)
    )
