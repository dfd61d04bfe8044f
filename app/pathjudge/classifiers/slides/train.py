"""Cross-validate models on labelled slides, and publish the benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pathjudge.classifiers.report.build import build_benchmark
from pathjudge.classifiers.report.files import PICTURES, claim_for_benchmark
from pathjudge.classifiers.report.schema import BenchmarkReport
from pathjudge.classifiers.score import benchmark_name, first_warnings, publish
from pathjudge.classifiers.slides import report as told
from pathjudge.classifiers.slides.files import find_slides
from pathjudge.classifiers.slides.gallery import draw_heat_maps, heat_map_section
from pathjudge.classifiers.slides.recipe import Pooling, Recipe
from pathjudge.classifiers.slides.results import Fitted, by_slide_and_patient, fit
from pathjudge.classifiers.slides.study import SlideStudy, Sources, read_study
from pathjudge.classifiers.task import Task
from pathjudge.db.database import Database
from pathjudge.observer import Observer
from pathjudge.render.folder import claim_folder, one_of, replace_files
from pathjudge.tabular.writer import csv_bytes

_SPLITS = "splits.csv"
_MODEL = f"[^/]+-({'|'.join(Pooling)})"
_MODELS = rf"models/{_MODEL}\.safetensors"
_HEAT_MAPS = rf"heatmaps/{_MODEL}/[^/]+\.jpg"


@dataclass(frozen=True)
class TrainOptions:
    sources: Sources
    poolings: Sequence[Pooling]
    recipe: Recipe
    folds: int
    seed: int
    memory: float
    out: Path
    name: str | None
    slides: Path | None
    heat_maps: bool
    bins: int
    exports: bool


def train(db: Database, request: TrainOptions, observer: Observer) -> BenchmarkReport:
    sources, recipe, out = request.sources, request.recipe, request.out
    name = benchmark_name(request.name, sources.labels.name)
    slides = find_slides([request.slides])[0] if request.slides else None
    study = read_study(sources, folds=request.folds, seed=request.seed, memory=request.memory)
    for table in study.tables:
        observer.read(table)
    cautions = list(told.cautions(study))
    for caution in cautions:
        observer.warn(caution)
    inputs = sources.labels, sources.tasks, sources.confusable
    claim_for_benchmark(out, *inputs, sources.splits, exports=request.exports)
    more = [one_of(_SPLITS)] * _writes_splits(study, out)
    more += [_HEAT_MAPS, PICTURES] * request.heat_maps
    claim_folder(out, "|".join([_MODELS, *more]), *inputs)

    models: list[Fitted] = []
    tasks: list[Task] = []
    for arm in study.arms:
        for pooling in request.poolings:
            models.append(fit(study, arm, pooling, recipe, observer.count))
        tasks += by_slide_and_patient(models[-len(request.poolings) :])

    _save(study, models, out)
    sections = told.sections(study, models)
    pictures: dict[str, bytes] = {}
    attention = [
        (model.slug, model.arm.members[at].file, weights)
        for model in (models if request.heat_maps else [])
        for at, weights in model.attention.items()
    ]
    drawn, undrawn = draw_heat_maps(attention, slides, out, observer.count)
    if drawn:
        section, pictures = heat_map_section(next(m for m in models if m.attention), drawn, out)
        sections.insert(0, section)
    warnings = [warning for table in study.tables for warning in table.warnings]
    result = build_benchmark(
        kind="slides",
        name=name,
        tasks=tasks,
        leading="macro_f1",
        seed=request.seed,
        bins=request.bins,
        warnings=[*cautions, *first_warnings(warnings), *first_warnings(undrawn)],
        methods=told.methods(study, request.poolings, recipe),
        settings=told.settings(study, recipe),
        sections=sections,
        files=pictures,
    )
    publish(db, result, out, exports=request.exports)
    return result.report


def _writes_splits(study: SlideStudy, out: Path) -> bool:
    given = study.sources.splits
    return not given or given.resolve() != (out / _SPLITS).resolve()


def _save(study: SlideStudy, models: Sequence[Fitted], out: Path) -> None:
    """An earlier run's models and heat maps go, since they would pass for this one's."""
    files = {f"models/{model.slug}.safetensors": model.saved for model in models}
    if _writes_splits(study, out):
        rows = [
            [patient, fold.name, side]
            for fold in study.arms[0].folds
            for side, some in [("train", fold.train), ("val", fold.validation), ("test", fold.test)]
            for patient in sorted(some)
        ]
        files[_SPLITS] = csv_bytes(["case_id", "fold", "split"], rows)
    replace_files(out, files, f"{_MODELS}|{_HEAT_MAPS}")
