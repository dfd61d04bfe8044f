"""Keep a model's name from judges and graders."""

import re
from collections.abc import Iterable
from functools import lru_cache


def unsigned(answer: str, names: Iterable[str]) -> str:
    """The answer with a model's introduction of itself ("I am NAME") made anonymous.

    A name anywhere else stays, since it could be a word of the diagnosis.
    """
    pattern = _introduction(frozenset(names))
    return pattern.sub(r"\1a model", answer) if pattern else answer


@lru_cache(maxsize=16)
def _introduction(names: frozenset[str]) -> re.Pattern[str] | None:
    spellings = {part for name in names for part in (name, name.rpartition("/")[2]) if part}
    if not spellings:
        return None
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    introduction = (
        r"\b(?:I am|I['’]m|my name is)\s+|(?:^|(?<=[.!\n]))[^\S\n]*As\s+(?=\S{1,200},\s+I\b)"
    )
    return re.compile(rf"(?i)({introduction})(?:{known})(?!\w)")
