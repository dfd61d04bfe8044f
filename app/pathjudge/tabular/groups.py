"""The rows that have each value of a column, however people spelt it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from pathjudge.text import group_key

NOT_STATED = "(not stated)"
Groups = dict[str, list[int]]
"""The positions of the cases that have each value."""


def group_values(values: Sequence[str]) -> Groups:
    """Spellings that differ in case or spaces are one group, under the most common of them."""
    members: Groups = defaultdict(list)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for position, written in enumerate(values):
        value = " ".join(written.split())
        members[key := group_key(value)].append(position)
        spellings[key][value] += 1
    groups = {_usual(spellings[key]): positions for key, positions in members.items()}
    return {value: groups[value] for value in sorted(groups, key=_natural_order)}


def one_spelling(texts: Iterable[str]) -> dict[str, str]:
    """For each text, the most common of those that differ from it only in case or spaces."""
    every = list(texts)
    return {every[at]: usual for usual, found in group_values(every).items() for at in found}


def _usual(spellings: Counter[str]) -> str:
    """Among equally common spellings, the choice must not depend on the order of the rows."""
    return min(
        spellings, key=lambda s: (-spellings[s], not s.isascii(), s.endswith("."), s.isupper(), s)
    )


def _natural_order(value: str) -> tuple[bool, list[str]]:
    parts = re.split(r"([0-9]+)", value.casefold())
    return value == NOT_STATED, [part.zfill(20) if part.isdigit() else part for part in parts]
