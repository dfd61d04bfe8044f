"""A user's own folds."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pathjudge.classifiers.slides.files import slide_key
from pathjudge.classifiers.slides.folds import Fold
from pathjudge.classifiers.slides.labels import PATIENT, SLIDE, LabelledSlide, file_name, read_plain
from pathjudge.tabular.columns import Column
from pathjudge.tabular.reader import Row, Table, TableOptions
from pathjudge.text import group_key, shorten

_TRAIN, _VALIDATION, _TEST = _SIDES = "train", "validation", "test"
_SPELLINGS = {
    **dict.fromkeys(["train", "training"], _TRAIN),
    **dict.fromkeys(["val", "valid", "validation", "dev"], _VALIDATION),
    **dict.fromkeys(["test", "testing"], _TEST),
}
_FOLD = re.compile(r"(?:fold)?_?0*([0-9]{1,9})")
# CLAM's shorter columns are filled up with NaN, so pandas writes their slide 9 as 9.0.
_WHOLE_AS_DECIMAL = re.compile(r"([0-9]+)\.0")
COLUMNS = (
    replace(PATIENT, required=False),
    replace(SLIDE, required=False),
    Column("fold"),
    Column("split", "set, subset"),
    Column(_TRAIN),
    Column(_VALIDATION, "val"),
    Column(_TEST),
)


class _Place(NamedTuple):
    row: int
    patient: str
    fold: str
    side: str


def read_splits(
    path: Path, options: TableOptions, entries: Sequence[LabelledSlide], *, skip_missing: bool
) -> tuple[Table, list[Fold]]:
    """Each patient's or slide's test ``fold``, or its ``split`` in each, or CLAM's columns.

    CLAM leaves patients out on purpose, to train on a part. Elsewhere that is likelier a slip.
    """
    table = read_plain(path, COLUMNS, options, "splits")
    table.check()
    has = table.headers.keys()
    is_clams = not has & {"case_id", "slide_id"}
    if not has >= {_TRAIN, _TEST} and (is_clams or not has & {"fold", "split"}):
        table.refuse(None, "splits need case_id or slide_id, and fold, split or both")
    elif is_clams and all(row.cells[_TRAIN].casefold() in ("true", "false") for row in table.rows):
        message = "this has only True and False. Give CLAM's file without _bool in its name"
        table.refuse(None, message)
    table.check()
    places = list(_places(table, entries))
    by_fold: dict[str, dict[str, _Place]] = defaultdict(dict)
    tested: dict[str, _Place] = {}
    for place in places:
        first = by_fold[place.fold].setdefault(place.patient, place)
        who = f"the patient {shorten(place.patient)!r}"
        if first.side != place.side:
            sides = f"{place.side} here, {first.side} in row {first.row}"
            table.refuse(place.row, f"{who} is on both sides: {sides}")
        elif place.side == _TEST and tested.setdefault(place.patient, place).fold != place.fold:
            first = tested[place.patient]
            folds = f"fold {place.fold} here, fold {first.fold} in row {first.row}"
            table.refuse(place.row, f"{who} is tested in two folds: {folds}")
    patients = {place.patient for place in places}
    if not table.problems and not patients:
        table.refuse(None, "none of its slides or patients has a label")
    if not (table.problems or is_clams or skip_missing):
        for patient in sorted({entry.patient for entry in entries} - patients):
            message = "has a label but no place here. Give one, or use --skip-missing"
            table.refuse(None, f"the patient {shorten(patient)!r} {message}")
    table.check()
    only_tests = not has & {"split", _TRAIN}
    result = []
    for name in sorted(by_fold, key=lambda name: (len(name), name)):
        train, validation, test = (
            frozenset(p.patient for p in by_fold[name].values() if p.side == side)
            for side in _SIDES
        )
        train = frozenset(patients - test) if only_tests else train
        if not train or not test:
            table.refuse(None, f"fold {name} has nobody to {_TEST if train else 'train on'}")
        result.append(Fold(name, train, test, validation))
    table.check()
    return table, result


def _places(table: Table, entries: Sequence[LabelledSlide]) -> Iterator[_Place]:
    by_slide = {slide_key(entry.slide): entry.patient for entry in entries}
    by_patient = {group_key(entry.patient): entry.patient for entry in entries}
    for row in table.rows:
        written = row.cells.get("fold", "1")
        if not (fold := _FOLD.fullmatch(group_key(written))):
            table.refuse(row.number, f"the fold {shorten(written)!r} is not a whole number")
            continue
        for slide, patient, side in _stated(table, row):
            if slide_key(slide) not in by_slide and (whole := _WHOLE_AS_DECIMAL.fullmatch(slide)):
                slide = whole[1]
            # A slide without a label still tells where its patient is.
            found = {by_slide.get(slide_key(slide)), by_patient.get(group_key(patient))} - {None}
            if len(found) > 1:
                table.refuse(row.number, "the labels give this slide to another patient")
            elif not found:
                table.warn(row.number, f"{shorten(slide or patient)!r} has no label; passed over")
            else:
                yield _Place(row.number, str(found.pop()), fold[1], side)


def _stated(table: Table, row: Row) -> list[tuple[str, str, str]]:
    """The slides and patients that a row names, with their sides."""
    cells = row.cells
    if _TRAIN in cells and not cells.keys() & {"case_id", "slide_id"}:
        return [(file_name(cells[side]), "", side) for side in _SIDES if cells.get(side)]
    if _TRAIN in cells and "split" not in cells:
        table.refuse(row.number, "give the side in one column, called split")
        return []
    side = _SPELLINGS.get(cells.get("split", _TEST).casefold())
    if side is None:
        table.refuse(row.number, f"the split {shorten(cells['split'])!r} is not train, val or test")
        return []
    return [(file_name(cells.get("slide_id", "")), cells.get("case_id", ""), side)]
