"""The part of report.json that rests on pathologists' grades."""

from typing import Literal

from pydantic import BaseModel, Field

from pathjudge.scale import Level
from pathjudge.stats.estimate import Estimate


class SampleRecord(BaseModel):
    """The random sample, and how far its grading is."""

    review: int
    drawn_elsewhere: bool = Field(description="Its randomness is the user's word.")
    seed: int | None
    stratified_by: str | None
    graders_per_case: int
    cases: int
    graded_cases: int
    awaited: int = Field(description="Distinct answers that lack a grade which they are due.")
    cannot_assess: int = Field(description="Cases with an answer that could not be assessed.")
    undecided: int = Field(description="Distinct answers whose graders have no majority.")


class AgreementTable(BaseModel):
    both_correct: float
    pathologist_only: float
    judge_only: float
    neither: float


class AgreementFigures(BaseModel):
    """On the 0/1 scale, one row for each (case, model), weighted by 1/π."""

    n: int = Field(description="Answers.")
    cases: int
    table: AgreementTable = Field(description="Counts of answers.")
    weighted_table: AgreementTable = Field(description="Scaled to the same total.")
    observed: float
    observed_interval: Estimate
    kappa: Estimate
    sensitivity: Estimate
    specificity: Estimate


class ThreeLevels(BaseModel):
    n: int
    table: list[list[int]] = Field(
        description="Counts. Rows: grade; columns: verdict; both correct, partial, incorrect."
    )
    kappa: Estimate
    quadratic_kappa: Estimate


class AmongPathologists(BaseModel):
    """Before adjudication, on the distinct answers that two or more have graded. Unweighted."""

    graders: int
    n: int
    cases: int
    statistic: Literal["cohen_kappa", "krippendorff_alpha"]
    observed: float = Field(description="The share of pairs of grades that agree, 0/1 scale.")
    coefficient: Estimate
    three_levels: Estimate


class Disagreement(BaseModel):
    case_id: str
    models: list[str]
    reference: str
    answer: str
    verdict: Level
    grade: Level | None = Field(description="Null if graders agree only that it is not correct.")
    changes_score: bool = Field(description="False between `partial` and `incorrect`.")
    reason: str


class Agreement(AgreementFigures):
    provisional: bool = Field(description="The sample is not fully graded.")
    by_model: dict[str, AgreementFigures]
    withheld_models: dict[str, str] = Field(description="Left out, with the reason.")
    by: dict[str, dict[str, AgreementFigures]]
    three_levels: ThreeLevels
    pathologists: AmongPathologists | None
    disagreements: list[Disagreement]


class Target(BaseModel):
    width: float
    cases: int | None = Field(description="To be graded in all. Null if no number would do.")
    more: int | None


class Planning(BaseModel):
    """For the widest of the corrected intervals, if the judge errs as it has so far."""

    graded_cases: int
    width: float
    narrowest: float = Field(description="With every case graded.")
    targets: list[Target]
