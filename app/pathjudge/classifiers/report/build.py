"""One report for every kind of benchmark."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from pydantic import JsonValue

from pathjudge.classifiers.predictions_table import predictions_table
from pathjudge.classifiers.report import sentences
from pathjudge.classifiers.report.measure import Measuring
from pathjudge.classifiers.report.schema import BenchmarkReport, Section
from pathjudge.classifiers.task import Kind, Task
from pathjudge.db.types import now
from pathjudge.stats.calibration import BINS
from pathjudge.stats.classification import Metric
from pathjudge.tabular.writer import csv_bytes
from pathjudge.text import storable

PREDICTIONS = "predictions.csv"


@dataclass(frozen=True)
class BuiltBenchmark:
    report: BenchmarkReport
    files: Mapping[str, bytes]
    """The predictions and the sections' pictures, by their names in the report's folder."""


def build_benchmark(
    *,
    kind: Kind,
    name: str,
    tasks: Sequence[Task],
    leading: Metric = "balanced_accuracy",
    seed: int = 0,
    bins: int = BINS,
    warnings: Sequence[str] = (),
    methods: Sequence[str] = (),
    settings: Mapping[str, JsonValue] = {},
    sections: Sequence[Section] = (),
    files: Mapping[str, bytes] = {},
) -> BuiltBenchmark:
    """``methods`` are paragraphs on how the predictions were made."""
    results = [Measuring(task, leading, bins, seed).result() for task in tasks]
    report = BenchmarkReport(
        kind=kind,
        name=storable(name),
        created_at=now(),
        leading_metric=leading,
        metrics=results[0].models[0].metrics,
        summary=[],
        warnings=[],
        tasks=results,
        sections=list(sections),
        methods=[],
        settings={**settings, "seed": seed, "bins": bins, "pathjudge": version("pathjudge")},
    )
    report.summary = list(sentences.summary(report))
    report.warnings = list(dict.fromkeys(map(storable, [*warnings, *sentences.cautions(report)])))
    report.methods = [*methods, *sentences.statistical_methods(report, bins)]
    return BuiltBenchmark(report, {PREDICTIONS: csv_bytes(*predictions_table(tasks)), **files})
