"""Read and check everything that a slide benchmark is made from, before any training."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pathjudge import limits
from pathjudge.classifiers.slides import cohort
from pathjudge.classifiers.slides.cohort import Member
from pathjudge.classifiers.slides.features import find_features
from pathjudge.classifiers.slides.folds import Fold, stratified_folds
from pathjudge.classifiers.slides.labels import LabelledSlide, read_labels
from pathjudge.classifiers.slides.pairs import Pair, read_pairs
from pathjudge.classifiers.slides.patients import majority_labels
from pathjudge.classifiers.slides.splits import read_splits
from pathjudge.classifiers.slides.tasks import Grouping, only_task, read_tasks
from pathjudge.errors import InputError
from pathjudge.tabular.reader import Table, TableOptions
from pathjudge.text import plural


@dataclass(frozen=True)
class Sources:
    labels: Path
    features: Path
    reading: TableOptions
    tasks: Path | None = None
    splits: Path | None = None
    confusable: Path | None = None
    skip_missing: bool = False


@dataclass(frozen=True)
class Arm:
    """One task, with the slides and folds that it has."""

    task: Grouping
    members: Sequence[Member]
    labels: Sequence[int]
    folds: Sequence[Fold]

    @property
    def patients(self) -> list[str]:
        return [member.entry.patient for member in self.members]


@dataclass(frozen=True)
class SlideStudy:
    sources: Sources
    tables: Sequence[Table]
    arms: Sequence[Arm]
    """The first is that of the labels as they are, and has every slide and fold."""
    pairs: Sequence[Pair]
    missing: Sequence[LabelledSlide]
    unplaced: Sequence[LabelledSlide]
    """The slides of the patients that the user's splits leave out."""
    seed: int


def read_study(sources: Sources, *, folds: int, seed: int, memory: float) -> SlideStudy:
    labels, listed = read_labels(sources.labels, sources.reading)
    found = find_features(sources.features)
    # Headers that the user names are those of the labels.
    others = replace(sources.reading, columns={})
    splits, dealt, unplaced = None, list[Fold](), []
    if sources.splits:
        same = sources.splits.resolve() == sources.labels.resolve()
        reading = sources.reading if same else others
        splits, dealt = read_splits(
            sources.splits, reading, listed, skip_missing=sources.skip_missing
        )
        placed = frozenset().union(*(fold.train | fold.validation | fold.test for fold in dealt))
        unplaced = [entry for entry in listed if entry.patient not in placed]
        listed = [entry for entry in listed if entry.patient in placed]
    paths = cohort.with_features(labels, listed, found, skip_missing=sources.skip_missing)
    entries, tables = list(paths), [labels]
    tasks = [only_task(entries)]
    if len(tasks[0].classes) > limits.CLASSES:
        raise InputError(f"{labels.place} has more than {limits.CLASSES} different labels.")
    if sources.tasks:
        table, tasks = read_tasks(sources.tasks, others, labels, entries)
        tables.append(table)
    pairs: list[Pair] = []
    if sources.confusable:
        table, pairs = read_pairs(sources.confusable, others, tasks)
        tables.append(table)
    if splits:
        tables.append(splits)
    else:
        dealt = _own_folds(labels, entries, tasks[0], folds, seed)
    members = cohort.load_members(paths, memory)
    cohort.check_alike(members, cohort.made_by(members), to="the others")
    cohort.check_distinct(labels, members)
    arms = [_arm(task, members, dealt) for task in tasks]
    missing = [entry for entry in listed if entry not in paths]
    return SlideStudy(sources, tables, arms, pairs, missing, unplaced, seed)


def _own_folds(
    table: Table, entries: Sequence[LabelledSlide], task: Grouping, count: int, seed: int
) -> list[Fold]:
    """Stratified by the finest labels, so that every task has the same folds."""
    labels = majority_labels([e.patient for e in entries], [task.number(e.label) for e in entries])
    if count > len(labels):
        raise InputError(
            f"{table.place} has {plural(len(labels), 'patient')}, too few for {count} folds. "
            "Lower --folds."
        )
    for column in {"fold", "split"} & table.extra_headers.keys():
        table.warn(None, f"its column {column} is not used. Name this file with --splits to use it")
    return stratified_folds(labels, count, seed)


def _arm(task: Grouping, members: Sequence[Member], folds: Sequence[Fold]) -> Arm:
    members = [member for member in members if task.has(member.entry.label)]
    patients = {member.entry.patient for member in members}
    folds = [
        Fold(fold.name, fold.train & patients, fold.test & patients, fold.validation & patients)
        for fold in folds
        if fold.test & patients
    ]
    if not folds or not all(fold.train for fold in folds):
        raise InputError(f"In the task {task.name!r}, a fold has nobody to train or to test on.")
    return Arm(task, members, [task.number(member.entry.label) for member in members], folds)
