"""The p_CLASS columns of a table of predictions."""

import re

from pathjudge.tabular.reader import Table
from pathjudge.text import is_missing, shorten, words

PREFIX = "p_"
PATTERN = r"(?is)(?:p|prob|proba|probability)_(.+)"
_NUMBER = re.compile(r"(\+?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?)\s*(%?)")
# What single precision can add to a probability of 1.
_ROUNDING = 1e-6


def read_probabilities(table: Table) -> list[dict[str, float]]:
    """For each row, by the class as the header spells it. Empty cells are left out."""
    columns = {
        header: found[1].strip()
        for header in table.extra_headers
        if (found := re.fullmatch(PATTERN, header))
    }
    labels = {"".join(words(row.cells["label"].removesuffix(".0"))) for row in table.rows}
    if "prediction" not in table.headers:
        if not columns:
            table.refuse(None, f"there is no column 'prediction', and none called {PREFIX}CLASS")
    elif columns and labels.isdisjoint("".join(words(name)) for name in columns.values()):
        named = shorten(", ".join(columns))
        table.warn(None, f"no label is named in {named}, so they are not read as probabilities")
        columns = {}
    rows = []
    for row in table.rows:
        chances = {}
        for header, name in columns.items():
            if is_missing(text := row.extras[header]):
                continue
            if (chance := _probability(text)) is None:
                table.refuse(row.number, f"{header} is {shorten(text)!r}, not from 0 to 1")
                break
            if name in chances:
                table.refuse(row.number, f"two columns hold the probability of {shorten(name)!r}")
            else:
                chances[name] = chance
        rows.append(chances)
    return rows


def _probability(text: str) -> float | None:
    if not (found := _NUMBER.fullmatch(text)):
        return None
    value = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
    return min(1.0, value) if value <= 1 + _ROUNDING else None
