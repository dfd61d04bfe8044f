"""What a slide benchmark adds to the classifiers' report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np
from pydantic import JsonValue

from pathjudge.classifiers.report.schema import Section
from pathjudge.classifiers.slides.cohort import made_by
from pathjudge.classifiers.slides.patients import majority_labels, majority_prediction, slides_of
from pathjudge.classifiers.slides.recipe import INNER_PARTS, Pooling, Recipe
from pathjudge.classifiers.slides.results import Fitted
from pathjudge.classifiers.slides.study import SlideStudy
from pathjudge.inference.encoder import TokenPooling
from pathjudge.render import wording
from pathjudge.stats.classification import metric_value
from pathjudge.text import plural, shorten

_POOLINGS = {
    Pooling.MEAN: "mean averages the tiles",
    Pooling.ATTENTION: "attention weights them by gated attention (Ilse et al. 2018)",
    Pooling.MULTI_BRANCH: "multi-branch has a branch of gated attention for each class, and a "
    "loss on its highest and lowest tiles, after Lu et al. 2021",
}
_TOKENS = {
    TokenPooling.CLASS: " A tile's features are its class token.",
    TokenPooling.MEAN: " A tile's features are the mean of its patch tokens.",
    TokenPooling.CLASS_AND_MEAN: " A tile's features join its class token and the mean of its "
    "patch tokens.",
}


def cautions(study: SlideStudy) -> Iterator[str]:
    """All that is known before training."""
    whole = study.arms[0]
    if study.missing:
        names = shorten(", ".join(entry.slide for entry in study.missing), 300)
        yield f"{plural(len(study.missing), 'slide')} left out for lack of features: {names}."
    if patients := list(dict.fromkeys(entry.patient for entry in study.unplaced)):
        names = shorten(", ".join(patients), 300)
        count = plural(len(patients), "patient")
        yield f"{count} left out, having no place in the splits: {names}."
    origins = {m.entry.slide: m.file.origin for m in whole.members if m.file.origin}
    if doubted := [(slide, each.doubt) for slide, each in origins.items() if each.doubt]:
        names = shorten(", ".join(slide for slide, _ in doubted), 300)
        yield (
            f"{plural(len(doubted), 'slide')} may have been cut at a wrong scale: {names}. "
            f"{' '.join(doubted[0])}."
        )
    for arm in study.arms:
        if left_out := len(whole.members) - len(arm.members):
            yield f"{arm.task.name}: {plural(left_out, 'slide')} left out, having no class in it."
        for number, name in enumerate(arm.task.classes):
            its = {p for p, label in zip(arm.patients, arm.labels, strict=True) if label == number}
            if folds := [f.name for f in arm.folds if f.test & its and not f.train & its]:
                yield (
                    f"{arm.task.name}: {name} is tested in fold {', '.join(folds)}, which has no "
                    "patient to learn it from."
                )
    if origins and (foreign := len(whole.members) - len(origins)):
        yield (
            f"{plural(foreign, 'feature file')} came from another program, and cannot be checked "
            "to have been made like the rest."
        )


def methods(study: SlideStudy, poolings: Sequence[Pooling], recipe: Recipe) -> list[str]:
    whole = study.arms[0]
    width, encoder, embedding, cut = made_by(whole.members)
    made = f"Features ({width:,} a tile) were made by another program"
    made += f", with {encoder}." if encoder else "."
    if cut:
        made += f" Tiles have {cut[1]:g} pixels at {cut[0]:g}×."
    if embedding:
        tiling = embedding.tiling
        made = (
            f"Slides were cut into tiles of {tiling.tile_size} pixels at {tiling.tile_mpp:g} µm a "
            f"pixel. Tiles with at least {tiling.min_tissue:.0%} tissue were embedded with "
            f"{encoder}, which was not trained further."
        ) + _TOKENS.get(embedding.encoder.pooling, "")
    folds = f"Patients were dealt into {len(whole.folds)} folds, stratified by their finest label"
    if study.sources.splits:
        folds = f"The {plural(len(whole.folds), 'fold')} came from {study.sources.splits.name}"
    held_out = f"its own one of {INNER_PARTS} parts of the training patients"
    if any(fold.validation for fold in whole.folds):
        held_out = "the validation patients"
    losses = "class-weighted cross-entropy" if recipe.class_weights else "cross-entropy"
    if recipe.contrastive:
        losses += (
            f", plus {recipe.contrastive:g} times a supervised contrastive loss between slides"
        )
        losses += f" that stresses {plural(len(study.pairs), 'listed pair')}" if study.pairs else ""
    return [
        f"{made} Of the models, {'; '.join(_POOLINGS[pooling] for pooling in poolings)}.",
        f"{folds}, the same for every task and model. No patient is on two sides of a fold. Each "
        f"fold averages {plural(recipe.networks, 'network')}, trained with {losses}. A network "
        f"stops early on {held_out}, and scales features by the slides that it learns from.",
        "A patient's label is the majority of their slides' labels, and a tie goes to the class "
        "that is listed first. A patient's prediction is the majority of their slides' "
        "predictions, and a tie goes to the higher mean probability.",
        "Metrics pool the test predictions of all folds. Their intervals treat the networks "
        "as fixed, and so leave out how much another training set or seed would change them.",
    ]


def settings(study: SlideStudy, recipe: Recipe) -> dict[str, JsonValue]:
    _, encoder, embedding, _ = made_by(study.arms[0].members)
    found: dict[str, JsonValue] = {"files": [table.place for table in study.tables]}
    found |= {"encoder": encoder, "folds": len(study.arms[0].folds)}
    if embedding:
        found |= {"weights": embedding.weights, **embedding.tiling.model_dump()}
        found["token_pooling"] = embedding.encoder.pooling.value
    if study.pairs:
        found["confusable"] = [f"{pair.a} | {pair.b} | {pair.weight:g}" for pair in study.pairs]
    return found | recipe.model_dump()


def sections(study: SlideStudy, models: Sequence[Fitted]) -> list[Section]:
    every = [
        _groupings(study),
        _left_out(study),
        _folds(models),
        _mixed_labels(study),
        _mixed_predictions(models),
    ]
    return [section for section in every if section.rows]


def _groupings(study: SlideStudy) -> Section:
    whole, *coarser = study.arms
    counts = Counter(whole.labels)
    patients = Counter(majority_labels(whole.patients, whole.labels).values())
    rows = [
        [label, f"{counts[number]:,}", f"{patients[number]:,}"]
        + [a.task.classes[a.task.number(label)] if a.task.has(label) else "–" for a in coarser]
        for number, label in enumerate(whole.task.classes)
    ]
    columns = ["Label", "Slides", "Patients", *(arm.task.name for arm in coarser)]
    return Section(title="Labels and tasks", columns=columns, rows=rows)


def _left_out(study: SlideStudy) -> Section:
    causes = ("No place in the splits", study.unplaced), ("No features", study.missing)
    rows = [
        [entry.patient, entry.slide, entry.label, why] for why, some in causes for entry in some
    ]
    return Section(title="Slides left out", columns=["Patient", "Slide", "Label", "Why"], rows=rows)


def _folds(models: Sequence[Fitted]) -> Section:
    rows = []
    for model in models:
        arm, scores = model.arm, []
        for fold in arm.folds:
            tested = [at for at, patient in enumerate(arm.patients) if patient in fold.test]
            labels = np.array([arm.labels[at] for at in tested])
            predicted = np.array([model.probabilities[at].argmax() for at in tested])
            scores.append(
                metric_value("macro_f1", labels, predicted, classes=len(arm.task.classes))
            )
        each, epochs = ", ".join(map(wording.percent, scores)), model.epochs
        kept = f"{median(epochs):g} ({min(epochs)} to {max(epochs)})"
        rows.append([arm.task.name, model.pooling.value, each, kept])
    return Section(
        title="Folds",
        text="A small fold may lack a class, so quote the pooled figures above.",
        columns=["Task", "Model", "Macro F1 by slide, fold by fold", "Median epoch kept (range)"],
        rows=rows,
    )


def _mixed_labels(study: SlideStudy) -> Section:
    rows = []
    for arm in study.arms:
        majority = majority_labels(arm.patients, arm.labels)
        for patient, slides in slides_of(arm.patients).items():
            counts = Counter(arm.labels[at] for at in slides)
            if len(counts) > 1:
                votes = _votes(counts, arm.task.classes, majority[patient])
                rows.append([arm.task.name, patient, *votes])
    return Section(
        title="Patients whose slides have different labels",
        columns=["Task", "Patient", "Slides' labels", "Patient's label"],
        rows=rows,
    )


def _mixed_predictions(models: Sequence[Fitted]) -> Section:
    rows = []
    for model in models:
        task = model.arm.task
        for patient, slides in slides_of(model.arm.patients).items():
            found = [model.probabilities[at] for at in slides if at in model.probabilities]
            if len(counts := Counter(int(each.argmax()) for each in found)) > 1:
                votes = _votes(counts, task.classes, majority_prediction(np.stack(found)))
                rows.append([task.name, model.pooling.value, patient, *votes])
    return Section(
        title="Patients whose slides have different predictions",
        columns=["Task", "Model", "Patient", "Slides' predictions", "Patient's prediction"],
        rows=rows,
    )


def _votes(counts: Counter[int], classes: Sequence[str], winner: int) -> tuple[str, str]:
    (_, most), (_, second) = counts.most_common(2)
    votes = "; ".join(f"{count} × {classes[number]}" for number, count in sorted(counts.items()))
    return votes, classes[winner] + " (a tie)" * (most == second)
