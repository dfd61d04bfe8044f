"""The shape of a benchmark's report.json. Keys are added, never removed or changed."""

from datetime import datetime

from pydantic import BaseModel, Field, JsonValue

from pathjudge.classifiers.task import Family, Kind, Unit, task_titles
from pathjudge.stats.calibration import Bin
from pathjudge.stats.classification import Metric
from pathjudge.stats.estimate import Estimate, Ranks

MAIN = "it is the main result"
"""Why the change of one variant has no interval."""


class Metrics(BaseModel):
    balanced_accuracy: Estimate
    accuracy: Estimate
    macro_f1: Estimate
    weighted_f1: Estimate
    macro_precision: Estimate
    weighted_precision: Estimate
    macro_recall: Estimate
    mcc: Estimate
    ece: Estimate

    def of(self, metric: str) -> Estimate:
        found: Estimate = getattr(self, metric)
        return found


class ClassResult(BaseModel):
    n: int
    precision: Estimate
    recall: Estimate
    f1: Estimate


class GroupResult(BaseModel):
    n: int
    classes: int = Field(description="How many classes its labels hold.")
    metrics: Metrics


class PairedChange(BaseModel):
    difference: Estimate = Field(description="In the leading metric.")
    p: float | None
    p_adjusted: float | None = None
    left_out: int = Field(description="Items that are unresolved on either side.")


class ClassifierComparison(PairedChange):
    a: str
    b: str


class VariantResult(PairedChange):
    """The difference is the variant's result minus the model's main one."""

    family: Family
    name: str
    note: str
    unresolved: int
    metrics: Metrics


class Spread(BaseModel):
    best: str
    worst: str
    difference: float


class ClassifierResult(BaseModel):
    name: str
    metrics: Metrics
    ties: str = ""
    ranks: Ranks = Ranks(best=1, worst=1)
    no_class: int = Field(description="Items for which it named no class. They count as wrong.")
    unresolved: int = Field(description="Items whose call failed. They stay in the denominator.")
    causes: dict[str, int]
    at_best: float = Field(description="The leading metric if all unresolved items were right.")
    per_class: dict[str, ClassResult]
    confusion: list[list[int]] = Field(
        description="Labels × predictions, with a last column for no class or unresolved."
    )
    reliability: list[Bin]
    by: dict[str, dict[str, GroupResult]]
    variants: list[VariantResult]
    spread: Spread | None = Field(description="From the best wording to the worst.")
    settings: dict[str, JsonValue]


class TaskResult(BaseModel):
    name: str
    unit: Unit
    n: int
    patients: int | None
    classes: list[str]
    models: list[ClassifierResult]
    comparisons: list[ClassifierComparison]

    def ranked(self, metric: Metric) -> list[ClassifierResult]:
        return sorted(self.models, key=lambda model: -(model.metrics.of(metric).value or 0))


class Picture(BaseModel):
    file: str = Field(pattern=r"^pictures/[0-9]+\.jpg$")
    caption: str


class Section(BaseModel):
    """What one kind of benchmark adds: any of a text, a table and pictures."""

    title: str
    text: str = ""
    columns: list[str] = []
    rows: list[list[str]] = []
    pictures: list[Picture] = []


class BenchmarkReport(BaseModel):
    format: int = 1
    id: int | None = None
    kind: Kind
    name: str
    created_at: datetime
    leading_metric: Metric
    metrics: Metrics = Field(description="Of the first model that was named, on the first task.")
    summary: list[str]
    warnings: list[str]
    tasks: list[TaskResult]
    sections: list[Section]
    methods: list[str]
    settings: dict[str, JsonValue]

    def titled(self) -> list[tuple[str, TaskResult]]:
        titles = task_titles([(task.name, task.unit) for task in self.tasks])
        return list(zip(titles, self.tasks, strict=True))

    def unresolved(self) -> int:
        return sum(
            model.unresolved + sum(variant.unresolved for variant in model.variants)
            for task in self.tasks
            for model in task.models
        )
