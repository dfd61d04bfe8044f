"""The tables about kinds of cases."""

from collections.abc import Iterator, Mapping
from typing import TypeVar

from pathjudge.diagnosis.report.findings_schema import Cell, CohortComparison, PooledCell
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.summary_of_cases import margin_notice, pooled_scores, whose
from pathjudge.render.table import Heading, ResultTable, Value
from pathjudge.render.wording import listed, percent, spaced, verdict

T = TypeVar("T")

_MOST_COHORTS = 6
_CELL = (
    Heading("model", "Model"),
    Heading("n", "Cases", "count"),
    Heading("correct", "Correct", "count"),
    Heading("unresolved", "Unresolved", "count"),
    Heading("judge_scored", "Judge-scored, %", "share"),
    Heading("corrected", "Corrected, %", "share"),
    Heading("too_few", "Too few", "flag"),
)
_PAIR = (
    Heading("a", "Cohort"),
    Heading("b", "Against"),
    Heading("n_a", "", "count"),
    Heading("n_b", "", "count"),
    Heading("crude", "Crude, points", "points"),
    Heading("adjusted", "Adjusted, points", "points"),
    Heading("p", "", "p"),
    Heading("p_adjusted", "Holm p", "p"),
    Heading("smallest_margin", "Smallest margin", "margin"),
    Heading("verdict", "Verdict"),
    Heading("excluded_cases", "Cases left out", "count"),
    Heading("excluded_strata", "In one cohort only", "prose"),
)
_EXPLORATORY = "Exploratory, with 95% intervals. Too few: under 30 cases."


def in_rank_order(report: Report, by_model: Mapping[str, T]) -> list[tuple[str, T]]:
    return [(m.name, by_model[m.name]) for m in report.ranked() if m.name in by_model]


def composition(report: Report) -> ResultTable:
    attribute = report.analysis.used.get("cohorts", "region")
    sizes = {name: cell.n for name, cell in report.pooled.by.get(attribute, {}).items()}
    cohorts = list(sizes) if 1 < len(sizes) <= _MOST_COHORTS else []
    columns = [
        *(Heading("attribute", "Attribute"), Heading("value", "Value")),
        *(Heading("n", "All", "count"), Heading("", "%", "count")),
        *(Heading(f"n {name}", name, "count") for name in cohorts),
    ]
    rows: list[list[Value]] = [
        [
            *(spaced(name), value, cell.n, percent(cell.n / report.cases).rstrip("%")),
            *(cell.cohorts[cohort] for cohort in cohorts),
        ]
        for name, cells in report.pooled.by.items()
        for value, cell in cells.items()
    ]
    by = f", and their number by {spaced(attribute)}" if cohorts else ""
    return ResultTable("The cases", columns, rows, f"All {report.cases:,}{by}.")


def _cells(report: Report, cells: Mapping[str, Cell], pooled: PooledCell) -> Iterator[list[Value]]:
    for name in (model.name for model in report.ranked()):
        each = cells[name]
        yield [name, each.n, each.correct, each.unresolved, *_figures(each)]
    if len(report.pooled.models) > 1:
        yield [f"({whose(report)})", pooled.n, None, pooled.left_out, *_figures(pooled)]


def _figures(cell: Cell | PooledCell) -> list[Value]:
    return [cell.accuracy, cell.corrected, cell.too_few]


def subgroups(report: Report) -> ResultTable:
    rows = [
        [attribute, value, *row]
        for attribute, cells in report.pooled.by.items()
        for value, pooled in cells.items()
        for row in _cells(report, {m.name: m.by[attribute][value] for m in report.models}, pooled)
    ]
    columns = [Heading("attribute", "Attribute"), Heading("value", "Value"), *_CELL]
    return ResultTable("Accuracy by attribute", columns, rows, _EXPLORATORY)


def crossed(report: Report) -> ResultTable:
    rows = [
        [each.attributes[0], cell.values[0], each.attributes[1], cell.values[1], *row]
        for each in report.crossed
        for cell in each.cells
        for row in _cells(report, cell.models, cell.pooled)
    ]
    columns = [
        *(Heading("attribute", "Attribute"), Heading("value", "Value")),
        *(Heading("second_attribute", "Attribute"), Heading("second_value", "Value")),
    ]
    return ResultTable("Accuracy by pairs of attributes", [*columns, *_CELL], rows, _EXPLORATORY)


def _pair(pair: CohortComparison) -> list[Value]:
    return [
        *(pair.a, pair.b, pair.n_a, pair.n_b, pair.crude, pair.adjusted, pair.p, pair.p_adjusted),
        *(pair.smallest_margin, verdict(pair.verdict), pair.excluded_cases or None),
        listed(pair.excluded_strata, len(pair.excluded_strata)) or None,
    ]


def cohorts(report: Report) -> ResultTable | None:
    if (found := report.cohorts) is None:
        return None
    return ResultTable(
        f"Differences by {spaced(found.attribute)}",
        _PAIR,
        [_pair(pair) for pair in found.comparisons],
        f"With 95% intervals ({pooled_scores(report)}). Cohorts are comparable within any margin "
        f"from the smallest, in points. {margin_notice(report)}",
    )


def cohorts_by_model(report: Report) -> ResultTable | None:
    if (found := report.cohorts) is None or len(found.by_model) < 2:
        return None
    return ResultTable(
        f"Differences by {spaced(found.attribute)}, for each model",
        [Heading("model", "Model"), *_PAIR],
        [
            [name, *_pair(pair)]
            for name, pairs in in_rank_order(report, found.by_model)
            for pair in pairs
        ],
        f"Exploratory ({report.pooled.basis}); Holm's adjustment is within each model.",
    )


def difficulty(report: Report) -> ResultTable | None:
    if (found := report.difficulty) is None or not found.levels:
        return None
    trends = [(f"({whose(report)})", found)] if len(found.by_model) > 1 else []
    return ResultTable(
        "Accuracy across difficulty",
        [
            Heading("model", "Model"),
            *(Heading(f"level {each.name}", f"{each.name}, %", "share") for each in found.levels),
            Heading("p", "p, rise and fall", "p"),
        ],
        [
            [name, *(level.accuracy for level in trend.levels), trend.p]
            for name, trend in [*trends, *in_rank_order(report, found.by_model)]
        ],
        f"Means of the {report.pooled.basis} scores of the whole study, with 95% intervals. Levels "
        "of fewer than 30 cases stay out of the test."
        + " Tests of single models are exploratory."
        * bool(trends),
    )


def missed(report: Report) -> ResultTable:
    cases = report.errors.missed_by_all
    attributes = list(dict.fromkeys(name for case in cases for name in case.attributes))
    return ResultTable(
        "Cases that every model misses",
        [
            *(Heading("case_id", "Case"), Heading("reference", "Reference", "prose")),
            *(Heading(f"attribute_{name}", spaced(name).capitalize()) for name in attributes),
        ],
        [[c.case_id, c.reference, *map(c.attributes.get, attributes)] for c in cases],
        "No answer is correct by its grade or, where it has none, by its verdict. Check these "
        "references first.",
    )
