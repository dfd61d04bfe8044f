"""Separate what a model says from what it thinks, and tell an answer from a refusal."""

import re

from pathjudge.text import words

# The second pair is MedGemma's.
_OPENING = re.compile(r"<think(?:ing)?>|<unused94>|\[THINK\]|◁think▷", re.IGNORECASE)
_CLOSING = re.compile(r"</think(?:ing)?>|<unused95>|\[/THINK\]|◁/think▷", re.IGNORECASE)
_REFUSING = re.compile(r"\bi\b.*\b(cannot|can t|can not|unable|not able|won t|decline)\b")
_REFUSAL_WORDS = frozenset(
    """a able about accurate advice afraid ai am an analyse analyze and answer any apologies
    apologise apologize as assist assistance assistant at based but can cannot case comply
    conditions consult decline diagnose diagnoses diagnosis diagnostic doctor evaluation for from
    give health healthcare help histopathology i image images interpret interpretation it language
    m make medical model must not offer on or pathologist pathology picture please professional
    proper provide provider qualified question recommend request s should slide slides sorry
    specialist t that the these this to unable unfortunately with won you your""".split()  # noqa: SIM905
)


def final_text(content: str) -> str | None:
    """The text outside all thinking, or None if the reply ends inside it with nothing said.

    Some chat templates put the opening tag in the prompt, so the closing tag alone counts.
    """
    *thoughts, after = _CLOSING.split(content)
    said, *unclosed = _OPENING.split(after)
    if not said.strip() and thoughts:
        before, *opened = _OPENING.split(thoughts[0])
        said = before if opened else ""
    return None if unclosed and not said.strip() else said.strip()


def is_refusal(text: str) -> bool:
    """Whether the text declines and says nothing else.

    Every word must come from a short list that holds no diagnosis, so "I cannot be sure, but it
    looks benign" goes to the judge.
    """
    said = words(text)
    return _REFUSAL_WORDS.issuperset(said) and bool(_REFUSING.search(" ".join(said[:100])))
