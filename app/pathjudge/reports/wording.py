"""Figures and notices in words, the same in the terminal and on the page."""

from datetime import datetime

from pathjudge.reports.schema import Report
from pathjudge.stats.estimate import Estimate
from pathjudge.text import plural

UNCHECKED = (
    "Accuracy is judge-scored, and the judge is unchecked: no pathologist has graded a random "
    "sample, so the intervals ignore its errors."
)


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.1f}%"


def interval(estimate: Estimate) -> str:
    if estimate.low is None or estimate.high is None:
        return "–"
    return f"{100 * estimate.low:.1f} to {100 * estimate.high:.1f}"


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def incomplete_notice(report: Report) -> str | None:
    unresolved = sum(model.counts.unresolved for model in report.models)
    if not unresolved:
        return None
    return (
        f"Incomplete: {unresolved:,} of {plural(report.cases * len(report.models), 'outcome')} "
        "unresolved. They are not counted as wrong, so accuracy may yet rise."
    )


def reuse_notice(report: Report) -> str | None:
    usage = report.run.usage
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
