"""The pairs of classes that an expert lists as easily confused."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pathjudge.classifiers.slides.labels import cells_are_names, read_plain
from pathjudge.classifiers.slides.tasks import Grouping
from pathjudge.stats.arrays import Floats
from pathjudge.tabular.columns import Column
from pathjudge.tabular.reader import Table, TableOptions
from pathjudge.text import group_key, shorten

COLUMNS = (
    Column("a", "class a, label a, class 1, label 1, first", required=True),
    Column("b", "class b, label b, class 2, label 2, second", required=True),
    Column("weight"),
)
_USUAL_WEIGHT, _MOST_WEIGHT = 2, 100


class Pair(NamedTuple):
    a: str
    b: str
    weight: float


def read_pairs(
    path: Path, options: TableOptions, tasks: Sequence[Grouping]
) -> tuple[Table, list[Pair]]:
    table = read_plain(path, COLUMNS, options, "pairs")
    pairs = []
    for row in table.rows:
        if not cells_are_names(table, row.number, row.cells, ["a", "b"]):
            continue
        a, b, written = row.cells["a"], row.cells["b"], row.cells.get("weight", "")
        for name in a, b:
            if all(_class(task, name) is None for task in tasks):
                table.refuse(row.number, f"no slide has the label or class {shorten(name)!r}")
        if group_key(a) == group_key(b):
            table.refuse(row.number, "a pair needs two different classes")
        try:
            weight = float(written.replace(",", ".") or _USUAL_WEIGHT)
        except ValueError:
            weight = math.nan
        if not 1 <= weight <= _MOST_WEIGHT:
            message = f"is not a number from 1 to {_MOST_WEIGHT}"
            table.refuse(row.number, f"the weight {shorten(written)!r} {message}")
        pairs.append(Pair(a, b, weight))
    table.check()
    return table, pairs


def pair_weights(task: Grouping, pairs: Sequence[Pair]) -> Floats:
    """A pair of labels weights the classes that they fall in, unless those are one."""
    weights = np.ones((len(task.classes), len(task.classes)))
    for pair in pairs:
        a, b = _class(task, pair.a), _class(task, pair.b)
        if a is not None and b is not None and a != b:
            weights[a, b] = weights[b, a] = max(weights[a, b], pair.weight)
    return weights


def _class(task: Grouping, name: str) -> int | None:
    by_name = {group_key(each): number for number, each in enumerate(task.classes)}
    return task.class_of.get(group_key(name), by_name.get(group_key(name)))
