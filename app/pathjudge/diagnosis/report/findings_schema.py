"""The parts of report.json that compare groups of models or of cases."""

from pydantic import BaseModel, Field

from pathjudge.diagnosis.results.scores import Basis
from pathjudge.stats.estimate import Estimate
from pathjudge.stats.subgroups import Equivalence


class Cell(BaseModel):
    """One model on some of the cases."""

    n: int
    correct: int
    unresolved: int
    accuracy: Estimate
    too_few: bool = Field(description="Fewer than 30 cases.")
    corrected: Estimate | None = Field(description="The correction, made afresh on these cases.")


class PooledCell(BaseModel):
    """The mean of the pooled models on some of the cases."""

    n: int
    left_out: int = Field(description="Cases unresolved for one of the models.")
    too_few: bool
    accuracy: Estimate
    corrected: Estimate | None
    cohorts: dict[str, int] = Field(description="How many of the cases are from each cohort.")


class Pooled(BaseModel):
    """Models are averaged within each case first."""

    models: list[str]
    excluded: dict[str, str] = Field(description="The other models, each with the reason.")
    basis: Basis = Field(description="Of the comparisons of cohorts and of difficulty.")
    left_out: int = Field(description="Cases unresolved for one of the models.")
    by: dict[str, dict[str, PooledCell]]


class CrossedCell(BaseModel):
    values: tuple[str, str]
    pooled: PooledCell
    models: dict[str, Cell]


class Crossed(BaseModel):
    attributes: tuple[str, str]
    cells: list[CrossedCell]


class Comparison(BaseModel):
    a: str
    b: str
    difference: Estimate = Field(description="a minus b. The interval is not adjusted.")
    p: float | None
    p_adjusted: float | None = Field(description="Holm, over all pairs.")
    basis: Basis
    n: int
    left_out: int = Field(description="Cases unresolved for a model that is compared.")
    provisional: bool


class GroupComparison(Comparison):
    """Between the means of two groups of models."""

    models_a: list[str]
    models_b: list[str]
    accuracy_a: Estimate
    accuracy_b: Estimate


class CohortComparison(BaseModel):
    a: str
    b: str
    n_a: int
    n_b: int
    crude: Estimate = Field(description="a minus b.")
    adjusted: Estimate | None = Field(description="Null if there is no attribute to adjust for.")
    excluded_strata: list[str] = Field(description="Those that only one of the cohorts has.")
    excluded_cases: int
    interval_90: tuple[float, float] | None
    smallest_margin: float | None
    verdict: Equivalence = Field(description="From the adjusted difference, where there is one.")
    p: float | None
    p_adjusted: float | None = Field(description="Holm, over the pairs of cohorts.")


class Cohorts(BaseModel):
    attribute: str
    adjusted_for: str | None
    margin: float | None
    too_few: list[str] = Field(description="Cohorts of fewer than 30 cases, which are not tested.")
    comparisons: list[CohortComparison] = Field(description="Of the pooled models.")
    by_model: dict[str, list[CohortComparison]] = Field(description="Exploratory.")


class DifficultyLevel(BaseModel):
    name: str
    n: int
    too_few: bool
    accuracy: Estimate = Field(description="The mean of the scores that the test rests on.")


class Step(BaseModel):
    earlier: str
    later: str
    z: float = Field(description="Above 0, the later level scores higher.")
    p_adjusted: float = Field(description="Two-sided; Holm, over the pairs of levels.")


class Trend(BaseModel):
    levels: list[DifficultyLevel]
    steps: list[Step]
    p: float | None = Field(description="For both a rise and a fall.")
    non_monotonic: bool
    reason: str | None = Field(description="Why there is no test.")


class Difficulty(Trend):
    """Of the pooled models."""

    by_model: dict[str, Trend] = Field(description="Exploratory.")


class Giveaway(BaseModel):
    """Apart from, and within, the cases whose context holds the reference diagnosis."""

    cases: list[str]
    without: dict[str, Cell]
    within: dict[str, Cell]


class Controls(BaseModel):
    images: list[Comparison] = Field(description="a saw the images, and b did not.")
    giveaway: Giveaway | None


class MissedCase(BaseModel):
    case_id: str
    reference: str
    attributes: dict[str, str]


class Errors(BaseModel):
    missed_by_all: list[MissedCase] = Field(
        description="No answer is correct by its grade, or where it has none by its verdict."
    )
    behaviour: str | None = Field(description="The attribute that says benign or malignant.")
