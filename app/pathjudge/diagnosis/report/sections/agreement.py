"""The judge against the pathologists, on right against wrong."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field

from pathjudge.diagnosis.report.section import (
    BREAKDOWN,
    MODEL,
    Chapter,
    ReportSection,
    TablePart,
    WholeReport,
    in_rank_order,
)
from pathjudge.diagnosis.report.sections.disagreements import Disagreement, disagreements
from pathjudge.diagnosis.report.sections.sample import GradedVerdict, graded_verdicts
from pathjudge.diagnosis.report.sections.scales import (
    AmongPathologists,
    ThreeLevels,
    among_pathologists,
    three_levels,
)
from pathjudge.diagnosis.report.study import Study
from pathjudge.render.table import Heading, ResultTable, Value, headings
from pathjudge.render.wording import spaced
from pathjudge.scale import Level
from pathjudge.stats.agreement import judge_agreement
from pathjudge.stats.estimate import Estimate

_COLUMNS = (
    *headings("count", n="Answers", cases="Cases"),
    Heading("observed", "Agreement, %", "share"),
    Heading("kappa", "κ", "coefficient"),
    *headings("share", sensitivity="Sensitivity, %", specificity="Specificity, %"),
    Heading("kappa_remark", ""),
)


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


class Agreement(AgreementFigures):
    provisional: bool = Field(description="The sample is not fully graded.")
    by_model: dict[str, AgreementFigures]
    withheld_models: dict[str, str] = Field(description="Left out, with the reason.")
    by: dict[str, dict[str, AgreementFigures]]
    three_levels: ThreeLevels
    pathologists: AmongPathologists | None
    disagreements: list[Disagreement]


def _agreement(study: Study) -> Agreement | None:
    if not (rows := graded_verdicts(study)):
        return None
    by_model, by_case = defaultdict(list), defaultdict(list)
    for row in rows:
        by_model[row.model].append(row)
        by_case[row.position].append(row)
    by = {
        attribute: {
            value: _figures(found)
            for value, members in values.items()
            if (found := [row for at in members for row in by_case.get(at, ())])
        }
        for attribute, values in study.groups.items()
    }
    withheld = {name: each.withheld for name, each in study.scores.items() if each.withheld}
    return Agreement(
        **dict(_figures(rows)),
        provisional=any(count for name, count in study.awaited.items() if name not in withheld),
        by_model={name: _figures(each) for name, each in by_model.items()},
        withheld_models=withheld,
        by=by,
        three_levels=three_levels(rows),
        pathologists=among_pathologists(study.outcomes),
        disagreements=disagreements(study, rows),
    )


def _figures(rows: Sequence[GradedVerdict]) -> AgreementFigures:
    return agreement_figures(
        [row.verdict is Level.CORRECT for row in rows],
        [row.is_correct for row in rows],
        cases=[row.position for row in rows],
        probabilities=[row.probability for row in rows],
    )


def agreement_figures(
    verdicts: Sequence[bool],
    grades: Sequence[bool],
    *,
    cases: Sequence[int] | Sequence[str],
    probabilities: Sequence[float],
) -> AgreementFigures:
    """Of at least one answer, on right against wrong."""
    accepted, correct, shares = np.array(verdicts), np.array(grades), 1 / np.array(probabilities)
    found = judge_agreement(accepted, correct, cases=cases, probabilities=probabilities)
    assert found.observed.value is not None
    cells = 2 * ~correct + ~accepted

    def table(weights: np.ndarray | None) -> AgreementTable:
        totals = np.bincount(cells, weights, minlength=4).round(9).tolist()
        return AgreementTable(**dict(zip(AgreementTable.model_fields, totals, strict=True)))

    return AgreementFigures(
        n=len(verdicts),
        cases=len(set(cases)),
        table=table(None),
        weighted_table=table(shares / shares.mean()),
        observed=found.observed.value,
        observed_interval=found.observed,
        kappa=found.kappa,
        sensitivity=found.sensitivity,
        specificity=found.specificity,
    )


def _cells(each: AgreementFigures) -> list[Value]:
    estimates = each.observed_interval, each.kappa, each.sensitivity, each.specificity
    return [each.n, each.cases, *estimates, each.kappa.reason]


def _note(found: Agreement) -> str:
    return (
        "Correct against all else, weighted by inverse inclusion probability, with 95% intervals "
        "over cases. Sensitivity is the share of correct answers that the judge accepts. κ has no "
        "interval with under 30 cases or at ±1, and no value where all labels are the same."
        + " Provisional: the sample is not fully graded."
        * found.provisional
    )


def _by_model(report: WholeReport) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    rows = [[name, *_cells(each)] for name, each in in_rank_order(report, found.by_model)]
    withheld = "".join(
        f" {name} is left out: {why}." for name, why in found.withheld_models.items()
    )
    return ResultTable(
        "The judge against pathologists",
        [MODEL, *_COLUMNS],
        [["(all models)", *_cells(found)], *rows] if len(rows) > 1 else rows,
        _note(found) + withheld,
    )


def _by_attribute(report: WholeReport) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    return ResultTable(
        "The judge against pathologists, by attribute",
        [*BREAKDOWN, *_COLUMNS],
        [
            [spaced(attribute), value, *_cells(each)]
            for attribute, values in found.by.items()
            for value, each in values.items()
        ],
        f"Exploratory. {_note(found)}",
    )


def _two_by_two(report: WholeReport) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    tables = {"": found.table}
    if found.weighted_table != found.table:
        tables[", weighted"] = found.weighted_table
    rows: list[list[Value]] = []
    for kind, each in tables.items():
        rows.append([f"Correct{kind}", round(each.both_correct), round(each.pathologist_only)])
        rows.append([f"Not correct{kind}", round(each.judge_only), round(each.neither)])
    columns = [
        Heading("grade", "Pathologists"),
        *headings("count", judge_correct="Judge: correct", judge_not_correct="Judge: not correct"),
    ]
    return ResultTable("Grades and verdicts", columns, rows, "One answer for each case and model.")


SECTION = ReportSection(
    numbers={"agreement": _agreement},
    parts=[
        TablePart("agreement-table", _two_by_two, Chapter.JUDGE),
        TablePart("agreement", _by_model, Chapter.JUDGE),
        TablePart("agreement-by-attribute", _by_attribute, Chapter.SUPPLEMENT),
    ],
)
