"""Reword a diagnosis in the terms of another: its initials, spellings and synonyms."""

import re
from difflib import SequenceMatcher

from pathjudge.diagnosis.judging.offline.vocabulary import Vocabulary
from pathjudge.text import words


def abbreviates(short: str, name: str) -> bool:
    initials, letters = {word[0] for word in words(name)}, iter(name)
    return bool(
        re.fullmatch(r"[a-z]{2,6}\d?", short)
        and short[0] in initials
        and all(letter in letters for letter in short)
    )


def spelled_out(text: str, other: str, vocabulary: Vocabulary) -> str:
    """With initials that the vocabulary lacks replaced by the other text's words."""
    theirs = [word for word in words(other) if word not in ("of", "the", "and", "with")]
    initials = "".join(word[0] for word in theirs)

    def spelled(match: re.Match[str]) -> str:
        at = initials.find(match[0])
        known = vocabulary.named([match[0]])
        return match[0] if at < 0 or known else " ".join(theirs[at : at + len(match[0])])

    return re.sub(r"\b[a-z]{3,6}\b", spelled, text)


def respelled(stems: list[str], other: list[str], vocabulary: Vocabulary) -> list[str]:
    """A word that the vocabulary knows is never taken for a misprint of another."""

    def corrected(stem: str) -> str:
        if stem in vocabulary.known_words or stem in other:
            return stem
        near = (
            o for o in other if o[:2] == stem[:2] and SequenceMatcher(None, stem, o).ratio() >= 0.86
        )
        return next(near, stem)

    return [corrected(stem) for stem in stems]


def renamed(stems: list[str], other: list[str], vocabulary: Vocabulary) -> list[str]:
    """With each disease called what the other diagnosis calls it."""
    theirs = set(other)
    for span in [*vocabulary.mentions(stems), *([stem] for stem in stems if len(stem) == 3)]:
        concepts = sorted(vocabulary.named(span))
        names = [vocabulary.stems(name) for c in concepts for name in vocabulary.names(c)]
        used = [name for name in names if name and set(name) <= theirs]
        if used and not set(span) <= theirs:
            stems = [stem for stem in stems if stem not in span] + max(used, key=len)
    return stems
