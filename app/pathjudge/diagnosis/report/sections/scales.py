"""Agreement on all three levels, and among pathologists. Its numbers are part of `agreement`."""

from collections.abc import Sequence
from itertools import combinations
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from pathjudge.diagnosis.report.section import Chapter, ReportSection, TablePart, WholeReport
from pathjudge.diagnosis.report.sections.sample import GradedVerdict, sampled_answers
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.render.table import Heading, ResultTable, Value, headings
from pathjudge.render.wording import percent
from pathjudge.scale import Level
from pathjudge.stats.agreement import case_tables, kappa, krippendorff_alpha
from pathjudge.stats.estimate import Estimate

_SCALE = tuple(Level)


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


def three_levels(rows: Sequence[GradedVerdict]) -> ThreeLevels:
    settled = [
        (row.position, _SCALE.index(row.grade), _SCALE.index(row.verdict), 1 / row.probability)
        for row in rows
        if row.grade
    ]
    cases, grades, verdicts, weights = np.array(settled).reshape(-1, 4).T
    tables = case_tables(cases, grades, verdicts, weights, size=3)
    counts = case_tables(cases, grades, verdicts, np.ones(len(cases)), size=3).sum(axis=0)
    return ThreeLevels(
        n=len(settled),
        table=counts.astype(int).tolist(),
        kappa=kappa(tables),
        quadratic_kappa=kappa(tables, weighting="quadratic"),
    )


def among_pathologists(outcomes: Outcomes) -> AmongPathologists | None:
    shared = [(at, g.levels) for at, g in sampled_answers(outcomes) if g and len(g.levels) > 1]
    if not shared:
        return None
    graders = {grader for _, levels in shared for grader in levels}
    cases = [at for at, _ in shared]
    three = [[_SCALE.index(levels[who]) for who in sorted(levels)] for _, levels in shared]
    two = [[min(level, 1) for level in each] for each in three]

    def coefficient(ratings: list[list[int]]) -> Estimate:
        if len(graders) > 2:
            return krippendorff_alpha(ratings, cases=cases)
        first, second = np.array(ratings).T
        return kappa(case_tables(np.array(cases), first, second, np.ones(len(cases)), size=3))

    pairs = [a == b for each in two for a, b in combinations(each, 2)]
    return AmongPathologists(
        graders=len(graders),
        n=len(shared),
        cases=len(set(cases)),
        statistic="krippendorff_alpha" if len(graders) > 2 else "cohen_kappa",
        observed=sum(pairs) / len(pairs),
        coefficient=coefficient(two),
        three_levels=coefficient(three),
    )


def _table(report: WholeReport) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    three, judge = found.three_levels, "Judge and pathologists"
    lines: list[tuple[str, str, str, int, Estimate]] = [
        (judge, "correct or not", "κ", found.n, found.kappa),
        (judge, "three levels", "κ", three.n, three.kappa),
        (judge, "three levels", "quadratic κ", three.n, three.quadratic_kappa),
    ]
    note = f"The three levels are {', '.join(Level)}. No answer has grades from two pathologists."
    if among := found.pathologists:
        who = f"{among.graders} pathologists"
        name = "κ" if among.statistic == "cohen_kappa" else "Krippendorff's α"
        lines.append((who, "correct or not", name, among.n, among.coefficient))
        lines.append((who, "three levels", name, among.n, among.three_levels))
        note = (
            "Pathologists are compared before adjudication, unweighted, on distinct answers. "
            f"They agree on correct or not in {percent(among.observed)} of pairs of grades."
        )
    columns = [
        *headings(raters="Raters", scale="Scale", statistic="Statistic"),
        *(Heading("n", "Answers", "count"), Heading("value", "Value", "coefficient")),
        Heading("remark", "Remark", "prose"),
    ]
    rows: list[list[Value]] = [[*line, line[-1].reason] for line in lines]
    return ResultTable("Agreement on each scale", columns, rows, note)


SECTION = ReportSection(parts=[TablePart("agreement-scales", _table, Chapter.JUDGE)])
