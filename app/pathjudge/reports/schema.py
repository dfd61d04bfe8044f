"""The shape of report.json. Keys are added, never removed or changed."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from pathjudge.reports.agreement_schema import Agreement
from pathjudge.runs.states import RunStatus
from pathjudge.stats.estimate import Estimate


class Counts(BaseModel):
    correct: int = 0
    partial: int = 0
    incorrect: int = 0
    no_answer: int = 0
    unresolved: int = 0


class Bounds(BaseModel):
    low: float
    high: float


class Cell(BaseModel):
    n: int
    correct: int
    unresolved: int
    accuracy: Estimate
    too_few: bool = Field(description="Fewer than 30 cases.")


class ModelReport(BaseModel):
    name: str
    counts: Counts
    accuracy: Estimate = Field(description="Judge-scored: `correct` over all cases.")
    lenient: Estimate = Field(description="With `partial` counted as well.")
    incomplete: bool
    bounds: Bounds = Field(description="Accuracy if no, or every, unresolved case were correct.")
    corrected: Estimate | None = None
    ties: str = Field(description="Models that share a letter are not distinguishable.")
    by: dict[str, dict[str, Cell]]


class Comparison(BaseModel):
    a: str
    b: str
    difference: Estimate = Field(description="a minus b. The interval is not adjusted.")
    p: float | None
    p_adjusted: float | None = Field(description="Holm, over all pairs.")
    n: int
    left_out: int = Field(description="Cases unresolved for either model.")
    provisional: bool


class Unresolved(BaseModel):
    model: str
    count: int
    cause: str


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


class Report(BaseModel):
    format: int = 1
    cases: int
    unresolved: list[Unresolved]
    warnings: list[str]
    models: list[ModelReport]
    comparisons: list[Comparison]
    agreement: Agreement | None
    withheld_attributes: list[str] = Field(description="Not broken down: may identify people.")
    run: RunRecord

    def ranked(self) -> list[ModelReport]:
        return sorted(self.models, key=lambda model: -model.counts.correct)

    def nothing_ran(self) -> bool:
        """Whether an endpoint was given up before any outcome was resolved."""
        open_ = all(model.counts.unresolved == self.cases for model in self.models)
        return open_ and any(used.error for used in self.run.usage)
