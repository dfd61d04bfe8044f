"""The shape of report.json. Keys are added, never removed or changed."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from pathjudge.db.states import RunStatus
from pathjudge.diagnosis.report.agreement_schema import Agreement, Planning, SampleRecord
from pathjudge.diagnosis.report.findings_schema import (
    Cell,
    Cohorts,
    Comparison,
    Controls,
    Crossed,
    Difficulty,
    Errors,
    GroupComparison,
    Pooled,
)
from pathjudge.scale import Level
from pathjudge.stats.estimate import Estimate, Ranks


class Counts(BaseModel):
    correct: int = 0
    partial: int = 0
    incorrect: int = 0
    no_answer: int = 0
    unresolved: int = 0


class Bounds(BaseModel):
    low: float
    high: float


class ModelReport(BaseModel):
    name: str
    group: str | None
    counts: Counts
    accuracy: Estimate = Field(description="Judge-scored: `correct` over all cases.")
    lenient: Estimate = Field(description="With `partial` counted as well.")
    incomplete: bool
    bounds: Bounds = Field(description="Accuracy if no, or every, unresolved case were correct.")
    corrected: Estimate | None = Field(
        description="On its resolved cases. Null without a random sample of grades."
    )
    judge_bias: Estimate | None = Field(description="Judge-scored minus corrected, on those cases.")
    graded: int = Field(description="The grades that the correction rests on.")
    resolved_by_grade: int = Field(description="Outcomes that a pathologist gave, and no judge.")
    provisional: bool = Field(description="Outcomes are unresolved, or grades are awaited.")
    ties: str = Field(description="Models that share a letter are not distinguishable.")
    ranks: Ranks
    top_group: bool = Field(description="The leader has not been shown to be better.")
    by: dict[str, dict[str, Cell]]

    @property
    def is_corrected(self) -> bool:
        return self.corrected is not None and self.corrected.value is not None

    @property
    def headline(self) -> Estimate:
        return self.corrected if self.corrected and self.is_corrected else self.accuracy


class Unresolved(BaseModel):
    model: str
    count: int
    cause: str


ImageEvidence = Literal["seems received", "seems lost", "not sent", "unknown"]


class Replies(BaseModel):
    """What one model's replies show of how it was served."""

    model: str
    served_as: list[str] = Field(description="The models that its server named.")
    image: ImageEvidence = Field(description="By the server's count of tokens, and its own words.")
    filtered: int = Field(description="Stopped by a content filter, and so `no_answer`.")
    cut_off: int = Field(description="Reached the token limit, with or without an answer.")
    declined: int = Field(description="Refusals and empty replies.")
    past_limit: int = Field(description="Longer than the token limit.")


class Plausibility(BaseModel):
    alarms: list[str] = Field(
        description="Reasons to doubt the figures. `warnings` opens with them."
    )
    models: list[Replies]


class Usage(BaseModel):
    """What one model or judge was asked in this run, and what was reused."""

    name: str
    role: Literal["model", "judge", "submission"]
    asked: int
    reused: int
    reused_from: datetime | None
    reused_to: datetime | None
    prompt_tokens: int
    completion_tokens: int
    seconds: float
    served_by: list[str]
    ignored_settings: list[str]
    error: str | None = Field(description="Why it was stopped early.")


class DatasetRecord(BaseModel):
    id: int
    name: str
    digest: str = Field(description="Equal only for the same cases and images.")
    source: dict[str, Any]


class RunRecord(BaseModel):
    """What is needed to repeat the run."""

    id: int
    status: RunStatus
    created_at: datetime
    finished_at: datetime | None
    dataset: DatasetRecord
    config: dict[str, Any] = Field(description="The file is accepted by `eval --config`.")
    rubric_version: str
    versions: dict[str, str]
    usage: list[Usage]

    def settings(self, role: Literal["model", "judge"]) -> dict[str, dict[str, Any]]:
        """By reported name. Submissions have none."""
        names = [used.name for used in self.usage if used.role == role]
        return dict(zip(names, self.config[f"{role}s"], strict=True))


class AnalysisRecord(BaseModel):
    declared: dict[str, Any] = Field(description="When the run was started.")
    used: dict[str, Any]
    margin_declared_beforehand: bool


class Change(BaseModel):
    case_id: str
    model: str
    reference: str
    answer: str
    before: Level
    after: Level
    reason: str


class Changes(BaseModel):
    since_run: int
    compared: int = Field(description="Answers that have a verdict in both runs.")
    changed: list[Change]


class Report(BaseModel):
    """What report.json holds."""

    format: int = 1
    cases: int
    erased: int = Field(description="Cases erased since the run was frozen, and counted nowhere.")
    plausibility: Plausibility = Plausibility(alarms=[], models=[])
    summary: list[str] = Field(description="The findings in plain sentences.")
    unresolved: list[Unresolved]
    warnings: list[str]
    models: list[ModelReport]
    comparisons: list[Comparison]
    groups: list[GroupComparison]
    sample: SampleRecord | None
    agreement: Agreement | None = Field(description="Null without a random sample of grades.")
    changes: Changes | None = Field(description="Since the last run under other judges or rules.")
    planning: Planning | None
    pooled: Pooled
    cohorts: Cohorts | None
    difficulty: Difficulty | None
    crossed: list[Crossed]
    controls: Controls
    errors: Errors
    withheld_attributes: list[str] = Field(description="Not broken down: may identify people.")
    analysis: AnalysisRecord
    methods: list[str] = Field(description="Paragraphs for a paper.")
    run: RunRecord
    other_runs: list[RunRecord] = Field(description="In a report of several runs.")

    def ranked(self) -> list[ModelReport]:
        return ranked(self.models)

    def lesser_warnings(self) -> list[str]:
        return self.warnings[len(self.plausibility.alarms) :]

    def all_runs(self) -> list[RunRecord]:
        return [self.run, *self.other_runs]

    def nothing_ran(self) -> bool:
        """Whether an endpoint was given up before any outcome was resolved."""
        open_ = all(model.counts.unresolved == self.cases for model in self.models)
        return open_ and any(used.error for used in self.run.usage)


def ranked(models: Sequence[ModelReport]) -> list[ModelReport]:
    """A judge-scored figure is never ranked above a corrected one: they are not comparable."""
    return sorted(models, key=lambda m: (not m.is_corrected, -(m.headline.value or 0), m.name))
