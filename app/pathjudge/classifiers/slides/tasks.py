"""Tasks: the labels as they are, and grouped more coarsely."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pathjudge.classifiers.slides.labels import LABEL, LabelledSlide, cells_are_names, read_plain
from pathjudge.errors import InputError
from pathjudge.tabular.groups import one_spelling
from pathjudge.tabular.reader import Row, Table, TableOptions
from pathjudge.text import group_key, is_missing, shorten, words

FINEST = "Labels"
SHIPPED = "paediatric-brain"
_LONGEST_SLUG = 40


@dataclass(frozen=True)
class Grouping:
    name: str
    classes: Sequence[str]
    """Those that have slides. A patient whose labels tie gets the one that comes first."""
    class_of: Mapping[str, int]
    """By the label's group key. Slides with any other label stay out of the task."""

    @property
    def slug(self) -> str:
        """For file names."""
        return "-".join(words(self.name))[:_LONGEST_SLUG] or "task"

    def has(self, label: str) -> bool:
        return group_key(label) in self.class_of

    def number(self, label: str) -> int:
        return self.class_of[group_key(label)]


def only_task(entries: Sequence[LabelledSlide]) -> Grouping:
    labels = sorted({entry.label for entry in entries}, key=group_key)
    return _task(FINEST, {group_key(label): label for label in labels})


def read_tasks(
    source: Path, options: TableOptions, labels: Table, entries: Sequence[LabelledSlide]
) -> tuple[Table, list[Grouping]]:
    """A column of labels, and one for each coarser task. The first task is the labels'."""
    if str(source) == SHIPPED:
        source = Path(__file__).with_name(f"{SHIPPED}.csv")
    table = read_plain(source, [LABEL], options, "tasks")
    rows: dict[str, Row] = {}
    for row in table.rows:
        row.extras.update({name: "" for name, cell in row.extras.items() if is_missing(cell)})
        cells = row.cells | row.extras
        if cells_are_names(table, row.number, cells, ["label", *filter(cells.get, row.extras)]):
            first = rows.setdefault(group_key(cells["label"]), row)
            if first.extras != row.extras:
                table.refuse(row.number, f"the label is in row {first.number} too")
    table.check()
    for label, number in {e.label: e.row for e in sorted(entries, key=lambda e: -e.row)}.items():
        if group_key(label) not in rows:
            labels.refuse(number, f"the label {shorten(label)!r} is not in {table.place}")
    labels.check()
    present = {group_key(entry.label) for entry in entries}
    for key, row in rows.items():
        if key not in present:
            table.warn(row.number, f"no slide has the label {shorten(row.cells['label'])!r}")
    rows = {key: row for key, row in rows.items() if key in present}
    tasks = [_task(FINEST, {key: row.cells["label"] for key, row in rows.items()})]
    for column, header in table.extra_headers.items():
        classes = {key: row.extras[column] for key, row in rows.items() if row.extras[column]}
        task = _task(" ".join(header.split()), classes)
        if any(task.slug == other.slug for other in tasks):
            table.refuse(None, f"the task {shorten(header)!r} needs a more distinct name")
        elif len(task.classes) < 2:
            table.warn(None, f"the task {shorten(header)!r} lacks two classes with slides; not run")
        else:
            tasks.append(task)
    table.check()
    return table, tasks


def _task(name: str, classes: Mapping[str, str]) -> Grouping:
    usual = one_spelling(classes.values())
    names = list(dict.fromkeys(usual[each] for each in classes.values()))
    if name == FINEST and len(names) < 2:
        raise InputError("All slides have the same label, so there is nothing to tell apart.")
    return Grouping(name, names, {key: names.index(usual[each]) for key, each in classes.items()})
