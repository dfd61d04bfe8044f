"""Compute the report of a run, or of several."""

from collections.abc import Sequence

from pathjudge.db.database import Database
from pathjudge.diagnosis.report import ranking, subgroups
from pathjudge.diagnosis.report.agreement import agreement, sample_record
from pathjudge.diagnosis.report.caveats import (
    caveats,
    of_other_rubrics,
    rubric_shown,
    unresolved_causes,
)
from pathjudge.diagnosis.report.changes import changed_verdicts
from pathjudge.diagnosis.report.cohorts import compare_cohorts
from pathjudge.diagnosis.report.controls import controls
from pathjudge.diagnosis.report.declared import settle_analysis
from pathjudge.diagnosis.report.difficulty import across_difficulty, level_order
from pathjudge.diagnosis.report.methods import methods
from pathjudge.diagnosis.report.planning import plan_grading
from pathjudge.diagnosis.report.plausibility import plausibility
from pathjudge.diagnosis.report.record import run_record
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.study import Study
from pathjudge.diagnosis.report.summary import summary
from pathjudge.diagnosis.results.analysis import Analysis, check_analysis
from pathjudge.diagnosis.results.outcomes import Outcomes, load_outcomes
from pathjudge.diagnosis.results.scores import model_scores


def build_report(
    db: Database, run_ids: Sequence[int], analysis: Analysis | None = None
) -> tuple[Outcomes, Report]:
    """What ``analysis`` states takes the place of what was declared with the run."""
    changes = analysis or Analysis()
    # All that can change is read at one moment. Texts, which cannot, are fetched when needed.
    with db.read() as session:
        outcomes = load_outcomes(session, *run_ids)
        used, analysis_record = settle_analysis(session, outcomes, changes)
        records = [run_record(session, outcomes, run) for run in outcomes.runs]
        shown = rubric_shown(session, outcomes)
    if changes.stated:
        stated = changes.model_copy(update={"by": used.by})
        check_analysis(stated, outcomes.cases, list(outcomes.results))
    groups, withheld = used.breakdowns(outcomes.cases)
    if levels := groups.get("difficulty"):
        groups["difficulty"] = {
            name: levels[name] for name in [*level_order(levels, used), *levels]
        }
    study = Study(outcomes, model_scores(outcomes), groups, used)
    awaited = {name: outcomes.awaited(name) for name in outcomes.results}
    comparisons = ranking.compare_models(study.scores, awaited)
    sample, plausible = sample_record(outcomes), plausibility(db, outcomes)
    usage = [each for record in records for each in record.usage]
    report = Report(
        cases=len(outcomes.cases),
        erased=max(run.erased for run in outcomes.runs),
        plausibility=plausible,
        summary=[],
        unresolved=unresolved_causes(outcomes),
        warnings=[*plausible.alarms, *caveats(outcomes, usage, sample)],
        models=ranking.model_reports(study, comparisons, awaited),
        comparisons=comparisons,
        groups=ranking.compare_groups(study, awaited),
        sample=sample,
        agreement=agreement(db, outcomes, study.scores, groups),
        changes=changed_verdicts(db, outcomes),
        planning=plan_grading(study),
        pooled=subgroups.pooled(study),
        cohorts=compare_cohorts(study),
        difficulty=across_difficulty(study),
        crossed=subgroups.crossed(study),
        controls=controls(study, comparisons),
        errors=subgroups.errors(study),
        withheld_attributes=withheld,
        analysis=analysis_record,
        methods=[],
        run=records[0],
        other_runs=records[1:],
    )
    report.warnings += of_other_rubrics(report, shown)
    # The words come from the figures alone, so the two cannot disagree.
    report.summary, report.methods = summary(report), methods(report)
    return outcomes, report
