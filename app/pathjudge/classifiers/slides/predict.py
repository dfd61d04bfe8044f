"""Predict new slides with a saved model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from pathjudge.classifiers import score as benchmarks
from pathjudge.classifiers.report.build import PREDICTIONS
from pathjudge.classifiers.slides import cohort
from pathjudge.classifiers.slides.features import find_features
from pathjudge.classifiers.slides.files import find_slides
from pathjudge.classifiers.slides.gallery import FOLDER, draw_heat_maps
from pathjudge.classifiers.slides.labels import LabelledSlide, read_labels
from pathjudge.classifiers.slides.network import predict as predict_slide
from pathjudge.classifiers.slides.patients import majority_labels, majority_prediction, slides_of
from pathjudge.classifiers.slides.recipe import Pooling
from pathjudge.classifiers.slides.saved import Card, load_model
from pathjudge.errors import InputError, Problem
from pathjudge.observer import Observer
from pathjudge.render.folder import claim_folder, one_of, replace_files
from pathjudge.stats.arrays import Floats
from pathjudge.tabular.reader import Table, TableOptions
from pathjudge.tabular.writer import Cell, csv_bytes
from pathjudge.text import group_key, plural, shorten, storable

PATIENTS = "patients.csv"
Rows = list[dict[str, Cell]]


@dataclass(frozen=True)
class PredictOptions:
    model: Path
    features: Path
    out: Path
    labels: Path | None
    reading: TableOptions
    slides: Path | None
    heat_maps: bool
    skip_missing: bool = False


def predict(request: PredictOptions, observer: Observer) -> Rows:
    """Returns the rows of the predictions."""
    card, networks = load_model(request.model)
    slides = find_slides([request.slides])[0] if request.slides else None
    paths = _chosen(request, card, observer)
    _check_out(request)
    members = cohort.load_members(paths, memory=0)
    wanted = cohort.Making(card.features, card.encoder, card.embedding, card.cut)
    cohort.check_alike(members, wanted, to="the model's slides")
    seen = [member.entry for member in members if member.file.identity in card.slides]
    if seen and seen[0].label:
        message = "the model was trained on this slide, so it cannot be tested on it"
        raise InputError(Problem(message, str(request.labels), entry.row) for entry in seen)
    if seen:
        names = shorten(", ".join(entry.slide for entry in seen), 200)
        observer.warn(f"the model was trained on {plural(len(seen), 'slide')}: {names}")
    found = []
    for done, member in enumerate(members, 1):
        found.append(predict_slide(networks, member.bag.load()))
        observer.count({"slides": (done, len(members))})
    entries, probabilities = [m.entry for m in members], np.stack([each for each, _ in found])
    tables = {PREDICTIONS: _slide_rows(card, entries, probabilities, set(seen))}
    if request.labels:
        tables[PATIENTS] = _patient_rows(card, entries, probabilities)
    out, model = request.out, request.model.stem
    stale = f"{one_of(PATIENTS)}|{_heat_maps(request)}"
    replace_files(out, {name: _csv(rows) for name, rows in tables.items()}, stale)
    if request.heat_maps and card.pooling is not Pooling.MEAN:
        attention = [(model, m.file, each) for m, (_, each) in zip(members, found, strict=True)]
        _, undrawn = draw_heat_maps(attention, slides, out, observer.count)
        for warning in benchmarks.first_warnings(undrawn):
            observer.warn(warning)
    return tables[PREDICTIONS]


def _chosen(request: PredictOptions, card: Card, observer: Observer) -> dict[LabelledSlide, Path]:
    """The slides of the table, with their labels as the model's classes, or else all."""
    found = find_features(request.features)
    if request.labels is None:
        table = Table(str(request.features))
        entries = [LabelledSlide(0, "", storable(found[key][0].stem), "") for key in sorted(found)]
    else:
        table, entries = read_labels(request.labels, request.reading, labelled=False)
        observer.read(table)
        classes = {group_key(name): name for name in card.classes} | card.class_of | {"": ""}
        for entry in entries:
            if group_key(entry.label) not in classes:
                message = f"the model has no class for the label {shorten(entry.label)!r}"
                table.refuse(entry.row, message)
        table.check()
        entries = [replace(entry, label=classes[group_key(entry.label)]) for entry in entries]
    paths = cohort.with_features(table, entries, found, skip_missing=request.skip_missing)
    if missing := [entry.slide for entry in entries if entry not in paths]:
        count, names = plural(len(missing), "slide"), shorten(", ".join(missing), 300)
        observer.warn(f"{count} left out for lack of features: {names}.")
    return paths


def _check_out(request: PredictOptions) -> None:
    if (request.out / "report.json").exists():
        raise InputError(f"{request.out} holds a report. Choose another --out.")
    more = [one_of(PATIENTS)] * bool(request.labels) + [_heat_maps(request)] * request.heat_maps
    claim_folder(request.out, "|".join([one_of(PREDICTIONS), *more]), request.labels)


def _heat_maps(request: PredictOptions) -> str:
    return rf"{FOLDER}/{one_of(request.model.stem)}/[^/]+\.jpg"


def _slide_rows(
    card: Card, entries: Sequence[LabelledSlide], probabilities: Floats, seen: set[LabelledSlide]
) -> Rows:
    """As ``pathjudge score`` reads them."""
    rows: Rows = []
    for entry, own in zip(entries, probabilities, strict=True):
        known = {"id": entry.slide, "patient": entry.patient, "label": entry.label}
        rows.append(
            {
                **{name: value for name, value in known.items() if value},
                "prediction": card.classes[own.argmax()],
                **{f"p_{name}": float(p) for name, p in zip(card.classes, own, strict=True)},
                "trained_on": "yes" if entry in seen else "no",
            }
        )
    return rows


def _patient_rows(card: Card, entries: Sequence[LabelledSlide], probabilities: Floats) -> Rows:
    patients, labels = [entry.patient for entry in entries], {}
    if entries[0].label:
        labels = majority_labels(patients, [card.classes.index(entry.label) for entry in entries])
    return [
        {
            "id": patient,
            **({"label": card.classes[labels[patient]]} if labels else {}),
            "prediction": card.classes[majority_prediction(probabilities[own])],
            "slides": len(own),
            "slides_agree": "yes" if len(set(probabilities[own].argmax(axis=1))) == 1 else "no",
        }
        for patient, own in slides_of(patients).items()
    ]


def _csv(rows: Rows) -> bytes:
    return csv_bytes(list(rows[0]), [list(row.values()) for row in rows])
