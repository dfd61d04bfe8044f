"""Compute the report of a run, or of several."""

from sqlalchemy.orm import Session

from pathjudge.cases.groups import breakdowns
from pathjudge.reports import ranking, subgroups
from pathjudge.reports.agreement import agreement, sample_record
from pathjudge.reports.analysis import Analysis, check_analysis
from pathjudge.reports.caveats import caveats, of_other_rubrics, unresolved_causes
from pathjudge.reports.changes import changed_verdicts
from pathjudge.reports.cohorts import compare_cohorts
from pathjudge.reports.controls import controls
from pathjudge.reports.declared import settle_analysis
from pathjudge.reports.difficulty import across_difficulty, level_order
from pathjudge.reports.methods import methods
from pathjudge.reports.outcomes import Outcomes
from pathjudge.reports.planning import plan_grading
from pathjudge.reports.record import run_record
from pathjudge.reports.schema import Report
from pathjudge.reports.scores import model_scores
from pathjudge.reports.study import Study
from pathjudge.reports.summary import summary


def build_report(session: Session, outcomes: Outcomes, analysis: Analysis | None = None) -> Report:
    """What ``analysis`` states takes the place of what was declared with the run."""
    changes = analysis or Analysis()
    check_analysis(changes, outcomes.cases, list(outcomes.results))
    used, analysis_record = settle_analysis(session, outcomes, changes)
    groups, withheld = breakdowns(outcomes.cases)
    if levels := groups.get("difficulty"):
        groups["difficulty"] = {
            name: levels[name] for name in [*level_order(levels, used), *levels]
        }
    study = Study(outcomes, model_scores(outcomes), groups, used)
    awaited = {name: outcomes.awaited(name) for name in outcomes.results}
    comparisons = ranking.compare_models(study.scores, awaited)
    records = [run_record(session, outcomes, run) for run in outcomes.runs]
    sample = sample_record(outcomes)
    report = Report(
        cases=len(outcomes.cases),
        erased=max(run.erased for run in outcomes.runs),
        summary=[],
        unresolved=unresolved_causes(outcomes),
        warnings=caveats(outcomes, [each for record in records for each in record.usage], sample),
        models=ranking.model_reports(study, comparisons, awaited),
        comparisons=comparisons,
        groups=ranking.compare_groups(study, awaited),
        sample=sample,
        agreement=agreement(session, outcomes, study.scores, groups),
        changes=changed_verdicts(session, outcomes),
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
    report.warnings += of_other_rubrics(session, outcomes, report)
    # The words come from the figures alone, so the two cannot disagree.
    report.summary, report.methods = summary(report), methods(report)
    return report
