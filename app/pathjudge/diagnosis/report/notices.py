"""What is said of a run alike in the terminal and on the page."""

from pathjudge.diagnosis.report.schema import ModelReport, Report
from pathjudge.render.wording import moment, percent
from pathjudge.text import plural

UNCHECKED = (
    "Accuracy is judge-scored, and the judge is unchecked: no pathologist has graded a random "
    "sample, so the intervals ignore its errors."
)


def judge_scored(model: ModelReport) -> str:
    """With unresolved outcomes there is no one figure, only bounds."""
    upper = f" to {percent(model.bounds.high)}" if model.incomplete else ""
    return percent(model.accuracy.value) + upper


def ranks(model: ModelReport) -> str:
    return "–".join(dict.fromkeys(map(str, [model.ranks.best, model.ranks.worst])))


def incomplete_notice(report: Report) -> str | None:
    unresolved = sum(model.counts.unresolved for model in report.models)
    if not unresolved:
        return None
    return (
        f"Incomplete: {unresolved:,} of {plural(report.cases * len(report.models), 'outcome')} "
        "unresolved. They are not counted as wrong, so accuracy may yet rise."
    )


def withheld_notice(report: Report) -> str | None:
    if not report.withheld_attributes:
        return None
    names = ", ".join(report.withheld_attributes)
    return f"Not broken down, since they may identify people: {names}. --by brings one back."


def reuse_notice(report: Report) -> str | None:
    usage = [used for run in report.all_runs() for used in run.usage]
    times = [time for used in usage for time in (used.reused_from, used.reused_to) if time]
    if not times:
        return None
    answers = plural(sum(used.reused for used in usage if used.role == "model"), "answer")
    verdicts = plural(sum(used.reused for used in usage if used.role == "judge"), "verdict")
    stored = " to ".join(dict.fromkeys([moment(min(times)), moment(max(times))]))
    return (
        f"Reused {answers} and {verdicts} from {stored}. "
        "If new weights run under an old name, ask again with --fresh."
    )
