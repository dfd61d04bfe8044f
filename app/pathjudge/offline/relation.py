"""How two diagnoses are related, as far as their words and the vocabulary can tell."""

import re
from difflib import SequenceMatcher
from enum import Enum

from pathjudge.offline.grades import grades_agree, without_grade
from pathjudge.offline.vocabulary import Concepts, Vocabulary
from pathjudge.text import words

_MALIGNANT = re.compile(
    r"(?!non|pseudo|pre).*(?:carcinoma|sarcoma|lymphoma|leukemia|melanoma|myeloma|mesothelioma)"
    r"|malignan(?:t|cy)|maligna|cancer|metastatic"
)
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
        _spelled_out(reference, answer, vocabulary),
        _spelled_out(answer, reference, vocabulary),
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
    if _abbreviates(outside.strip(), inside):
        return inside
    if _abbreviates(inside, outside):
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


def _abbreviates(short: str, name: str) -> bool:
    initials, letters = {word[0] for word in words(name)}, iter(name)
    return bool(
        re.fullmatch(r"[a-z]{2,6}\d?", short)
        and short[0] in initials
        and all(letter in letters for letter in short)
    )


def _spelled_out(text: str, other: str, vocabulary: Vocabulary) -> str:
    """With initials that the vocabulary lacks replaced by the other text's words."""
    theirs = [word for word in words(other) if word not in ("of", "the", "and", "with")]
    initials = "".join(word[0] for word in theirs)

    def spelled(match: re.Match[str]) -> str:
        at = initials.find(match[0])
        known = vocabulary.named([match[0]])
        return match[0] if at < 0 or known else " ".join(theirs[at : at + len(match[0])])

    return re.sub(r"\b[a-z]{3,6}\b", spelled, text)


def _by_name(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> Relation:
    if not reference or not answer:
        return Relation.DIFFERENT
    answer = _respelled(answer, reference, vocabulary)
    reference = _respelled(reference, answer, vocabulary)
    if set(reference) == set(answer) or vocabulary.named(reference) & vocabulary.named(answer):
        return Relation.SAME
    if any(
        a == p + b or b == p + a
        for a in set(answer) - set(reference)
        for b in set(reference) - set(answer)
        for p in _OPPOSING
    ):
        return Relation.DIFFERENT
    behaviors = {_behavior(reference, vocabulary), _behavior(answer, vocabulary)}
    if len(behaviors - {None}) > 1:
        return Relation.OTHER_BEHAVIOR
    # One is malignant, and nothing says that the other is.
    doubt = len(behaviors) > 1 and "benign" not in behaviors

    wanted_sites, given_sites = vocabulary.sites & set(reference), vocabulary.sites & set(answer)
    by_class = _by_class(reference, answer, vocabulary)
    broader = vocabulary.named(answer if by_class is Relation.GENERAL else reference)
    # Mondo files some cancers under their benign twins.
    if doubt and by_class in COMPATIBLE and not vocabulary.is_family(broader):
        by_class = Relation.OTHER_BEHAVIOR
    if wanted_sites - given_sites and given_sites - wanted_sites:
        return by_class or Relation.DIFFERENT
    wanted = set(_renamed(reference, answer, vocabulary)) - vocabulary.sites
    given = set(answer) - vocabulary.sites
    if not (wanted <= given or given <= wanted):
        wanted = set(reference) - vocabulary.sites
        given = set(_renamed(answer, reference, vocabulary)) - vocabulary.sites
    if wanted <= given or given <= wanted:
        shorter = min(wanted, given, key=len)
        if doubt and shorter - _EMPTY and any(map(_MALIGNANT.fullmatch, wanted ^ given)):
            return Relation.OTHER_BEHAVIOR
        if {"situ", "borderline"} & (wanted ^ given):
            return Relation.OTHER_BEHAVIOR
        if shorter - _EMPTY or (shorter and wanted_sites & given_sites):
            if wanted == given or (wanted ^ given <= _IDLE and behaviors == {None}):
                return Relation.SPECIFIC if given_sites - wanted_sites else Relation.SAME
            return Relation.GENERAL if given < wanted else Relation.SPECIFIC
    if by_class:
        return by_class
    if doubt:
        return Relation.DIFFERENT
    return _apart(reference, answer, vocabulary)


def _by_class(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> Relation | None:
    for wanted in _readings(reference, vocabulary):
        for given in _readings(answer, vocabulary):
            if vocabulary.within(given, wanted) and wanted == vocabulary.named(reference):
                return Relation.SPECIFIC
            if vocabulary.within(wanted, given) and given == vocabulary.named(answer):
                return Relation.DIFFERENT if vocabulary.too_broad(given) else Relation.GENERAL
    return None


def _readings(stems: list[str], vocabulary: Vocabulary) -> list[Concepts]:
    """The diseases that a diagnosis is, or is a kind of."""
    if whole := vocabulary.named(stems):
        return [whole]
    unsited = [stem for stem in stems if stem not in vocabulary.sites]
    found = (vocabulary.named(span) for span in (unsited, *vocabulary.mentions(stems)[:1]))
    return [concepts for concepts in found if concepts]


def _apart(reference: list[str], answer: list[str], vocabulary: Vocabulary) -> Relation:
    """Neither includes the other. Of two tumors, similar names are no sign of being the same."""
    if not all(
        any(map(vocabulary.neoplastic, _readings(s, vocabulary))) for s in (reference, answer)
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


def _behavior(stems: list[str], vocabulary: Vocabulary) -> str | None:
    if "borderline" in stems or {"malignant", "potential"} <= set(stems):
        return "borderline"
    if "invasive" not in stems and {"situ", "noninvasive"} & set(stems):
        return "in situ"
    if "benign" not in stems and any(map(_MALIGNANT.fullmatch, stems)):
        return "malignant"
    if {"benign", "reactive", "hyperplasia", "nevus"} & set(stems):
        return "benign"
    for concepts in _readings(stems, vocabulary):
        if all("situ" in vocabulary.stems(" ".join(vocabulary.names(c))) for c in concepts):
            return "in situ"
        if (malignant := vocabulary.malignant(concepts)) is not None:
            return "malignant" if malignant else "benign"
    return None


def _respelled(stems: list[str], other: list[str], vocabulary: Vocabulary) -> list[str]:
    """A word that the vocabulary knows is never taken for a misprint of another."""

    def corrected(stem: str) -> str:
        if stem in vocabulary.known_words or stem in other:
            return stem
        near = (
            o for o in other if o[:2] == stem[:2] and SequenceMatcher(None, stem, o).ratio() >= 0.86
        )
        return next(near, stem)

    return [corrected(stem) for stem in stems]


def _renamed(stems: list[str], other: list[str], vocabulary: Vocabulary) -> list[str]:
    """With each disease called what the other diagnosis calls it, or else by its label."""
    theirs = set(other)
    for span in [*vocabulary.mentions(stems), *([stem] for stem in stems if len(stem) == 3)]:
        concepts = sorted(vocabulary.named(span))
        names = [vocabulary.stems(name) for c in concepts for name in vocabulary.names(c)]
        used = [name for name in names if name and set(name) <= theirs]
        if used and not set(span) <= theirs:
            stems = [stem for stem in stems if stem not in span] + max(used, key=len)
    return stems
