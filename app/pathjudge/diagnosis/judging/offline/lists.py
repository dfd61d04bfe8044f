"""Tell a list of possibilities from one diagnosis with its details or its other names."""

import re

from pathjudge.diagnosis.judging.offline.commitment import OPEN_LIST, OR, Commitment
from pathjudge.diagnosis.judging.offline.relation import COMPATIBLE, Relation, relate
from pathjudge.diagnosis.judging.offline.vocabulary import Vocabulary

_AND = r"[,;/|&+?()]| [-–—] |\b(?:and|as well as|plus)\b"
_DETAIL = r"\b(?:with|due to|secondary to|caused by|arising|involving|in(?! situ)|ex|from)\b"
_MOST_PARTS = 8


def named_parts(diagnosis: str, vocabulary: Vocabulary) -> list[str]:
    """The diseases that stand side by side, before any detail such as "with necrosis"."""
    head = re.split(_DETAIL, diagnosis)[0]
    return [part for part in re.split(f"{OR}|{_AND}", head) if vocabulary.names_a_disease(part)]


def is_list(answer: Commitment, reference: str, vocabulary: Vocabulary) -> bool:
    """Whether the answer offers diseases that are at odds, and not all part of the reference."""
    text = answer.diagnosis
    if re.search(OPEN_LIST, text):
        return True
    choices = [part for part in re.split(OR, text) if vocabulary.stems(part)]
    undecided = len(choices) > 1 or bool(answer.rivals)
    if not undecided and vocabulary.named(vocabulary.stems(text)):
        return False
    head = re.split(_DETAIL, text)[0]
    parts = named_parts(text, vocabulary)
    if len(choices) > 1:
        parts += choices if re.search(OR, head) else filter(vocabulary.names_a_disease, choices)
    spans = vocabulary.mentions(vocabulary.stems(head))
    # Without punctuation, two names in a row can be one diagnosis: "Hashimoto's goiter".
    if len(spans) > 2 and len(parts) < 2:
        parts = [" ".join(span) for span in spans]
    if answer.rivals:
        parts = [*(parts or [text]), *answer.rivals]
    if len(parts) < 2 or len(parts) > _MOST_PARTS:
        return len(parts) > _MOST_PARTS
    # Of two names, one that the vocabulary lacks is more often a synonym than a second guess.
    harmless = set(COMPATIBLE)
    listed = all(vocabulary.named(vocabulary.stems(part)) for part in parts)
    if len(parts) == 2 and not undecided and (not listed or f"({parts[1]})" in text):
        harmless.add(Relation.UNKNOWN)
    relations = {part: relate(reference, part, vocabulary) for part in parts}
    # To a pathologist, a subtype with a name of its own is a second guess: "lipoma or hibernoma".
    wanted = set(vocabulary.stems(reference))
    narrower = [part for part in parts if relations[part] is Relation.SPECIFIC]
    if undecided and any(wanted.isdisjoint(vocabulary.stems(part)) for part in narrower):
        return True
    strays = [part for part in parts if relations[part] not in COMPATIBLE]
    return any(relate(one, part, vocabulary) not in harmless for one in strays for part in parts)
