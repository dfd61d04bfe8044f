"""Compute the report of a run, or of several."""

from collections.abc import Sequence
from typing import Any

from pathjudge.db.database import Database
from pathjudge.diagnosis.report.declared import settle_analysis
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.sections import SECTIONS
from pathjudge.diagnosis.report.sections.changes import rubric_shown
from pathjudge.diagnosis.report.sections.difficulty import level_order
from pathjudge.diagnosis.report.sections.record import run_record
from pathjudge.diagnosis.report.study import Study
from pathjudge.diagnosis.results.analysis import Analysis, check_analysis
from pathjudge.diagnosis.results.outcomes import Outcomes, load_outcomes

_OF_ALL_TESTS = (
    "Subgroups of fewer than 30 cases were not tested, and all other breakdowns are "
    "exploratory. Intervals treat cases as independent, and are not adjusted for multiplicity."
)


def build_report(
    db: Database, run_ids: Sequence[int], analysis: Analysis | None = None
) -> tuple[Outcomes, Report]:
    """What ``analysis`` states takes the place of what was declared with the run."""
    changes = analysis or Analysis()
    # All that can change is read at one moment. Texts, which cannot, are fetched when needed.
    with db.read() as session:
        outcomes = load_outcomes(session, *run_ids)
        used, declared = settle_analysis(session, outcomes, changes)
        run, *other_runs = (run_record(session, outcomes, run) for run in outcomes.runs)
        shown = rubric_shown(session, outcomes)
    if changes.stated:
        stated = changes.model_copy(update={"by": used.by})
        check_analysis(stated, outcomes.cases, list(outcomes.results))
    groups, withheld = used.breakdowns(outcomes.cases)
    if levels := groups.get("difficulty"):
        groups["difficulty"] = {
            name: levels[name] for name in [*level_order(levels, used), *levels]
        }
    study = Study(db, outcomes, used, groups, withheld, shown)
    fields: dict[str, Any] = {"summary": [], "warnings": [], "methods": []}
    fields |= {key: study.once(each) for s in SECTIONS for key, each in s.numbers.items()}
    report = Report(**fields, analysis=declared, run=run, other_runs=other_runs)
    report.warnings = list(dict.fromkeys(w for s in SECTIONS for w in s.warnings(study, report)))
    # The words come from the figures alone, so the two cannot disagree.
    report.summary, report.methods = _summary(report), _methods(report)
    return outcomes, report


def _summary(report: Report) -> list[str]:
    if not report.cases:
        return ["No case is left, so there is nothing to report."]
    if all(model.counts.unresolved == report.cases for model in report.models):
        return ["No outcome is resolved, so there is no accuracy to report yet."]
    return [text for section in SECTIONS if (text := " ".join(section.summary(report)))]


def _methods(report: Report) -> list[str]:
    paragraphs = [text for section in SECTIONS for text in section.methods(report)]
    tests = [text for section in SECTIONS for text in section.tests(report)]
    return [*paragraphs, " ".join([*tests, _OF_ALL_TESTS])]
