"""The tables that rest on pathologists' grades."""

from pathjudge.diagnosis.report.agreement_schema import Agreement, AgreementFigures
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.tables_of_cases import in_rank_order
from pathjudge.render.table import Heading, ResultTable, Value
from pathjudge.render.wording import percent, spaced
from pathjudge.scale import Level
from pathjudge.stats.estimate import Estimate

_FIGURES = (
    Heading("n", "Answers", "count"),
    Heading("cases", "Cases", "count"),
    Heading("observed", "Agreement, %", "share"),
    Heading("kappa", "κ", "coefficient"),
    Heading("sensitivity", "Sensitivity, %", "share"),
    Heading("specificity", "Specificity, %", "share"),
    Heading("kappa_remark", ""),
)


def _figures(each: AgreementFigures) -> list[Value]:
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


def by_model(report: Report) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    rows = [[name, *_figures(each)] for name, each in in_rank_order(report, found.by_model)]
    withheld = "".join(
        f" {name} is left out: {why}." for name, why in found.withheld_models.items()
    )
    return ResultTable(
        "The judge against pathologists",
        [Heading("model", "Model"), *_FIGURES],
        [["(all models)", *_figures(found)], *rows] if len(rows) > 1 else rows,
        _note(found) + withheld,
    )


def by_attribute(report: Report) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    return ResultTable(
        "The judge against pathologists, by attribute",
        [Heading("attribute", "Attribute"), Heading("value", "Value"), *_FIGURES],
        [
            [spaced(attribute), value, *_figures(each)]
            for attribute, values in found.by.items()
            for value, each in values.items()
        ],
        f"Exploratory. {_note(found)}",
    )


def two_by_two(report: Report) -> ResultTable | None:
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
        Heading("judge_correct", "Judge: correct", "count"),
        Heading("judge_not_correct", "Judge: not correct", "count"),
    ]
    return ResultTable("Grades and verdicts", columns, rows, "One answer for each case and model.")


def scales(report: Report) -> ResultTable | None:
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
        *(
            Heading("raters", "Raters"),
            Heading("scale", "Scale"),
            Heading("statistic", "Statistic"),
        ),
        *(Heading("n", "Answers", "count"), Heading("value", "Value", "coefficient")),
        Heading("remark", "Remark", "prose"),
    ]
    rows: list[list[Value]] = [[*line, line[-1].reason] for line in lines]
    return ResultTable("Agreement on each scale", columns, rows, note)


def disagreements(report: Report) -> ResultTable | None:
    if (found := report.agreement) is None:
        return None
    columns = [
        *(Heading("case_id", "Case"), Heading("models", "Models", "prose")),
        *(Heading("reference", "Reference", "prose"), Heading("answer", "Answer", "prose")),
        *(Heading("verdict", "Verdict"), Heading("grade", "Grade")),
        *(Heading("changes_score", "", "flag"), Heading("reason", "The judge's reason", "prose")),
    ]
    rows: list[list[Value]] = [
        [
            *(each.case_id, "; ".join(each.models), each.reference, each.answer),
            *(str(each.verdict), str(each.grade or "not correct"), each.changes_score, each.reason),
        ]
        for each in found.disagreements
    ]
    note = "Within the sample. Those that change a score come first."
    return ResultTable("Where the judge and pathologists disagree", columns, rows, note)


def planning(report: Report) -> ResultTable | None:
    if (found := report.planning) is None:
        return None
    columns = [
        Heading("width_points", "Width of interval, points", "count"),
        Heading("cases", "Graded cases in all", "count"),
        Heading("more", "Still to grade", "count"),
        Heading("remark", "Remark"),
    ]
    remarks = {None: "the study needs more cases", 0: "reached"}
    rows: list[list[Value]] = [
        [round(100 * t.width, 6), t.cases if t.more else None, t.more, remarks.get(t.more)]
        for t in found.targets
    ]
    note = (
        f"If the judge errs as it has so far. With {found.graded_cases:,} cases graded, the widest "
        f"corrected interval spans {100 * found.width:.1f} points; with all of them it would span "
        f"{100 * found.narrowest:.1f}."
    )
    return ResultTable("How much more to grade", columns, rows, note)


def changes(report: Report) -> ResultTable | None:
    if report.changes is None:
        return None
    keys = "case_id", "model", "reference", "answer", "before", "after", "reason"
    prose = "reference", "answer", "reason"
    return ResultTable(
        f"Verdicts that changed since run {report.changes.since_run}",
        [
            Heading(key, key.removesuffix("_id").title(), "prose" if key in prose else "text")
            for key in keys
        ],
        [[str(getattr(change, key)) for key in keys] for change in report.changes.changed],
        "The same answers, under another judge or rubric. The reason is the new verdict's.",
    )
