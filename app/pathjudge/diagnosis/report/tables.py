"""A report's tables. The page and every export take them from here."""

from collections.abc import Callable, Sequence
from itertools import combinations

from pathjudge.diagnosis.report import tables_of_cases, tables_of_grades
from pathjudge.diagnosis.report.controls import oriented
from pathjudge.diagnosis.report.findings_schema import Comparison
from pathjudge.diagnosis.report.notices import ranks
from pathjudge.diagnosis.report.schema import Report
from pathjudge.render.table import Heading, ResultTable, Value
from pathjudge.render.wording import spaced
from pathjudge.scale import Outcome
from pathjudge.stats.estimate import Estimate

_MODEL = Heading("model", "Model")
_TEST = (
    Heading("difference", "Difference, points", "points"),
    Heading("p", "p", "p"),
    Heading("p_adjusted", "Holm p", "p"),
    Heading("basis", "Scores"),
    Heading("n", "Cases", "count"),
    Heading("left_out", "", "count"),
    Heading("provisional", "Provisional", "flag"),
)
_UNADJUSTED = "The 95% intervals are not adjusted for multiplicity."


def report_tables(report: Report) -> dict[str, ResultTable]:
    """By name. A table that would have no rows is left out."""
    tables = {name: make(report) for name, make in _TABLES.items()}
    return {name: table for name, table in tables.items() if table and table.rows}


def replies_table(report: Report) -> ResultTable:
    columns = [
        _MODEL,
        Heading("served_as", "Answered by"),
        Heading("image", "Image"),
        Heading("filtered", "Filtered", "count"),
        Heading("cut_off", "Cut off", "count"),
        Heading("declined", "Empty or refused", "count"),
    ]
    rows: list[list[Value]] = [
        [
            m.model,
            ", ".join(m.served_as) or "not stated",
            m.image,
            m.filtered,
            m.cut_off,
            m.declined,
        ]
        for m in report.plausibility.models
    ]
    return ResultTable("Who answered, and how", columns, rows)


def _leaderboard(report: Report) -> ResultTable:
    columns = [
        _MODEL,
        Heading("group", "Group"),
        Heading("cases", "", "count"),
        Heading("correct", "Correct", "count"),
        Heading("unresolved", "", "count"),
        Heading("corrected", "Corrected, %", "share"),
        Heading("judge_scored", "Judge-scored, %", "share"),
        Heading("if_unresolved_correct", "At most, %", "share"),
        Heading("judge_bias", "Judge's bias, points", "points"),
        Heading("lenient", "With partial, %", "share"),
        Heading("graded", "", "count"),
        Heading("ties", "Ties", "count"),
        Heading("ranks", "Rank", "count"),
        Heading("provisional", "Provisional", "flag"),
    ]
    rows: list[list[Value]] = [
        [
            *(m.name, m.group, report.cases, m.counts.correct, m.counts.unresolved),
            *(m.corrected, m.accuracy, Estimate(m.bounds.high) if m.incomplete else None),
            *(m.judge_bias, m.lenient, m.graded, m.ties, ranks(m), m.provisional),
        ]
        for m in report.ranked()
    ]
    note = (
        f"Of {report.cases:,} cases, with 95% intervals. Judge-scored intervals ignore the judge's "
        "errors. Models that share a letter are not distinguishable."
        + " The bias is judge-scored minus corrected accuracy."
        * bool(report.agreement)
        + " At most: if every unresolved outcome were correct. The correction and the bias are "
        "for the resolved cases." * bool(report.unresolved)
    )
    return ResultTable("Accuracy", columns, rows, note)


def _test(pair: Comparison) -> Sequence[Value]:
    test = pair.difference, pair.p, pair.p_adjusted
    return *test, pair.basis, pair.n, pair.left_out, pair.provisional


def _comparisons(report: Report) -> ResultTable:
    order = [model.name for model in report.ranked()]
    pairs = [oriented(report.comparisons, a, b) for a, b in combinations(order, 2)]
    return ResultTable(
        "Every pair of models",
        [Heading("a", "Model"), Heading("b", "Against"), *_TEST],
        [[pair.a, pair.b, *_test(pair)] for pair in pairs],
        f"On the cases resolved for both. {_UNADJUSTED}",
    )


def _groups(report: Report) -> ResultTable:
    columns = [
        *(Heading("a", "Group"), Heading("accuracy_a", "Accuracy, %", "share")),
        *(Heading("b", "Against"), Heading("accuracy_b", "Accuracy, %", "share")),
    ]
    return ResultTable(
        "Groups of models",
        [*columns, *_TEST],
        [[g.a, g.accuracy_a, g.b, g.accuracy_b, *_test(g)] for g in report.groups],
        "Models are averaged within each case. The result describes these models, and not others "
        f"of their kind. {_UNADJUSTED}",
    )


def _image_controls(report: Report) -> ResultTable:
    return ResultTable(
        "With and without the images",
        [Heading("with_images", "With"), Heading("without_images", "Without"), *_TEST],
        [[pair.a, pair.b, *_test(pair)] for pair in report.controls.images],
        "Paired on the same cases. Holm's adjustment is over all pairs of models.",
    )


def _giveaway(report: Report) -> ResultTable | None:
    if (found := report.controls.giveaway) is None:
        return None
    columns = [
        _MODEL,
        Heading("all_cases", "All cases, %", "share"),
        Heading("without", "Without them, %", "share"),
        Heading("without_corrected", "Without them, corrected, %", "share"),
        Heading("within", "On them alone, %", "share"),
    ]
    rows: list[list[Value]] = []
    for model in report.ranked():
        without, within = found.without[model.name], found.within[model.name]
        rows.append(
            [model.name, model.accuracy, without.accuracy, without.corrected, within.accuracy]
        )
    return ResultTable(
        "Cases whose context gives the diagnosis away",
        columns,
        rows,
        f"There are {len(found.cases):,} of {report.cases:,}. Judge-scored unless stated."
        + " Incomplete: with unresolved outcomes, these are lower bounds."
        * bool(report.unresolved),
    )


def _outcomes(report: Report) -> ResultTable:
    columns = [Heading(name, spaced(name).capitalize(), "count") for name in map(str, Outcome)]
    return ResultTable(
        "Outcomes",
        [
            _MODEL,
            *columns,
            Heading("resolved_by_grade", "Decided by a pathologist", "count"),
            Heading("graded", "Graded in the sample", "count"),
        ],
        [
            [m.name, *(getattr(m.counts, name) for name in Outcome), m.resolved_by_grade, m.graded]
            for m in report.ranked()
        ],
        "Every case has one outcome for every model, and none leaves the denominator.",
    )


_TABLES: dict[str, Callable[[Report], ResultTable | None]] = {
    "leaderboard": _leaderboard,
    "replies": replies_table,
    "comparisons": _comparisons,
    "groups": _groups,
    "image-controls": _image_controls,
    "giveaway": _giveaway,
    "outcomes": _outcomes,
    "cases": tables_of_cases.composition,
    "subgroups": tables_of_cases.subgroups,
    "crossed": tables_of_cases.crossed,
    "cohorts": tables_of_cases.cohorts,
    "cohorts-by-model": tables_of_cases.cohorts_by_model,
    "difficulty": tables_of_cases.difficulty,
    "changes": tables_of_grades.changes,
    "missed": tables_of_cases.missed,
    "agreement": tables_of_grades.by_model,
    "agreement-by-attribute": tables_of_grades.by_attribute,
    "agreement-table": tables_of_grades.two_by_two,
    "agreement-scales": tables_of_grades.scales,
    "disagreements": tables_of_grades.disagreements,
    "planning": tables_of_grades.planning,
}
TABLE_NAMES = tuple(_TABLES)
