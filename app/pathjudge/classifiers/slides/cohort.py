"""Slides joined with their features, and checked to belong together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mode
from typing import NamedTuple

from pathjudge.classifiers.slides.bags import Bag
from pathjudge.classifiers.slides.features import (
    Cut,
    FeatureFile,
    describe,
    has_no_tiles,
    read_features,
)
from pathjudge.classifiers.slides.files import slide_key
from pathjudge.classifiers.slides.labels import LabelledSlide
from pathjudge.classifiers.slides.tiling import Embedding
from pathjudge.errors import InputError, Problem
from pathjudge.tabular.reader import Table
from pathjudge.text import shorten


@dataclass(frozen=True)
class Member:
    entry: LabelledSlide
    file: FeatureFile
    bag: Bag


def with_features(
    table: Table,
    entries: Sequence[LabelledSlide],
    found: Mapping[str, list[Path]],
    *,
    skip_missing: bool,
) -> dict[LabelledSlide, Path]:
    paths = {}
    for entry in entries:
        candidates = found.get(slide_key(entry.slide), [])
        name = f"the slide {shorten(entry.slide, 120)!r}"
        if len(candidates) > 1:
            both = " and ".join(map(str, candidates[:2]))
            table.refuse(entry.row, f"{name} has several feature files: {both}")
        elif candidates and not has_no_tiles(candidates[0]):
            paths[entry] = candidates[0]
        elif not skip_missing:
            lack = f"no tiles in {candidates[0]}" if candidates else "no feature file"
            table.refuse(entry.row, f"{name} has {lack}. Embed it, or use --skip-missing")
    if not paths and not table.problems:
        table.refuse(None, "none of its slides has a feature file with tiles")
    table.check()
    return paths


def load_members(paths: Mapping[LabelledSlide, Path], memory: float) -> list[Member]:
    """Features are kept up to ``memory`` bytes. The rest are read whenever they are needed."""
    members, problems = [], []
    for entry, path in paths.items():
        try:
            features = read_features(path)
            memory -= features.nbytes
            bag = Bag.of(features, None if memory >= 0 else partial(read_features, path))
            members.append(Member(entry, describe(path, features), bag))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(problems)
    return members


class Making(NamedTuple):
    """How features were made, as far as their files state it."""

    width: int
    encoder: str | None
    embedding: Embedding | None
    cut: Cut | None


def made_by(members: Sequence[Member]) -> Making:
    files = [member.file for member in members]
    return Making(
        mode(file.width for file in files),
        next((file.encoder for file in files if file.encoder), None),
        next((file.origin.embedding for file in files if file.origin), None),
        mode([file.cut for file in files if file.cut] or [None]),
    )


def check_alike(members: Sequence[Member], wanted: Making, to: str) -> None:
    """A network would tell slides apart by how they were embedded, and not by their tissue."""
    width, name, embedding, cut = wanted
    problems, usual = [], cut or made_by(members).cut
    for file in (member.file for member in members):
        differences, others = [], to
        if file.width != width:
            differences = [f"{file.width} features a tile, not {width}"]
        elif file.origin and embedding:
            differences = file.origin.embedding.differences(embedding)
        elif file.encoder and name and file.encoder != name:
            differences = [f"the encoder {file.encoder}, not {name}"]
        elif file.cut and usual and file.cut != usual:
            differences = ["{:g}× and {:g} pixels, not {:g}× and {:g}".format(*file.cut, *usual)]
            others = to if cut else "the others"
        if differences:
            message = f"was not embedded like {others}: {'; '.join(differences)}"
            problems.append(Problem(message, str(file.path)))
    if problems:
        raise InputError(problems)


def check_distinct(table: Table, members: Sequence[Member]) -> None:
    """One slide under two patients could be learnt from and then tested on."""
    first_with: dict[str, LabelledSlide] = {}
    for member in members:
        entry = member.entry
        first = first_with.setdefault(member.file.identity, entry)
        if first.patient != entry.patient:
            table.refuse(
                entry.row,
                f"the slide {shorten(entry.slide, 120)!r} is a copy of "
                f"{shorten(first.slide, 120)!r} (row {first.row}), which is another patient's",
            )
    table.check()
