"""The opening sentences about kinds of cases: cohorts, difficulty, controls and errors."""

from collections.abc import Iterator, Sequence

from pathjudge.diagnosis.report.findings_schema import CohortComparison, Cohorts, PooledCell, Step
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.subgroups import BEHAVIOURS
from pathjudge.render.wording import gap, listed, margin, p_phrase, percent, points, spaced
from pathjudge.stats.estimate import ALPHA, FEWEST, Estimate
from pathjudge.text import group_key, plural

_MOST_PAIRS = 3


def topics(report: Report) -> list[Iterator[str]]:
    return [_cohorts(report), _difficulty(report), _errors(report), _giveaway(report)]


def pooled_scores(report: Report) -> str:
    """Which scores the comparisons of cohorts and of difficulty rest on."""
    pooled = report.pooled
    waiting = any(m.provisional for m in report.models if m.name in pooled.models)
    is_open = pooled.left_out or (waiting and pooled.basis == "corrected")
    return f"{pooled.basis}, {whose(report)}{', provisional' if is_open else ''}"


def whose(report: Report) -> str:
    models = report.pooled.models
    return f"for {models[0]}" if len(models) == 1 else f"mean of {len(models)} models"


def margin_notice(report: Report) -> str:
    if report.cohorts is None or report.cohorts.margin is None:
        return "No margin of equivalence was declared, so none can be called comparable."
    when = "was" if report.analysis.margin_declared_beforehand else "was not"
    return f"The margin of ±{100 * report.cohorts.margin:g} points {when} declared beforehand."


def _cohorts(report: Report) -> Iterator[str]:
    if (cohorts := report.cohorts) is None:
        return
    attribute, pairs = spaced(cohorts.attribute), cohorts.comparisons
    if not pairs:
        yield f"Too few cases to compare by {attribute}: it takes two cohorts of {FEWEST}."
        return
    shown = pairs
    if len(pairs) <= _MOST_PAIRS:
        yield f"By {attribute} ({pooled_scores(report)}):"
    else:
        mix = (
            f", after adjusting for {spaced(cohorts.adjusted_for)}" if cohorts.adjusted_for else ""
        )
        verdicts = [pair.verdict for pair in pairs]
        tally = [f"{verdicts.count(each)} {spaced(each)}" for each in sorted(set(verdicts))]
        yield (
            f"Of the {len(pairs)} pairs by {attribute} ({pooled_scores(report)}){mix}: "
            f"{', '.join(tally)}."
        )
        notable = [p for p in pairs if p.verdict.startswith("different") or _sign(p.crude)]
        shown = sorted(notable, key=lambda p: (not _reverses(p), p.p or 0))[:_MOST_PAIRS]
    for pair in shown:
        yield from _pair(cohorts, pair)
    if cohorts.adjusted_for is None:
        yield "The mix of cases is not adjusted for."
    if cohorts.too_few:
        yield f"Too few cases to test: {listed(cohorts.too_few)}."
    yield margin_notice(report)


def _sign(difference: Estimate | None) -> int:
    """0 unless the interval excludes 0."""
    if difference is None or difference.low is None or difference.high is None:
        return 0
    return (difference.low > 0) - (difference.high < 0)


def _reverses(pair: CohortComparison) -> bool:
    return bool(pair.adjusted and _sign(pair.crude) * (pair.adjusted.value or 0) < 0)


def _pair(cohorts: Cohorts, pair: CohortComparison) -> Iterator[str]:
    decisive, both = pair.adjusted or pair.crude, f"{pair.a} and {pair.b}"
    mix = spaced(cohorts.adjusted_for or "")
    if decisive.low is None:
        within = f" within each {mix}" if mix else ""
        crude = f"the crude difference is {points(pair.crude.value)} points"
        yield f"{both} cannot be compared{within} ({decisive.reason}); {crude}."
        return
    higher = f"{pair.a} scores {'higher' if _sign(decisive) > 0 else 'lower'} than {pair.b}"
    limit = f"±{100 * (cohorts.margin or 0):g} points"
    finding = {
        "comparable": f"{both} are comparable within {limit}",
        "different": higher,
        "different_within_margin": f"{higher}, but they are comparable within {limit}",
        "inconclusive": f"the comparison of {both} is inconclusive",
    }[pair.verdict]
    evidence = f"{gap(decisive)}; smallest supported margin {margin(pair.smallest_margin)}"
    if mix and _sign(pair.crude) not in (0, _sign(decisive)):
        seems = "higher" if _sign(pair.crude) > 0 else "lower"
        fate = "reverses" if _sign(decisive) else "is not confirmed"
        yield (
            f"{pair.a} seems to score {seems} than {pair.b} (crude {gap(pair.crude)}), but that "
            f"{fate} once the mix by {mix} is adjusted for: {finding} ({evidence})."
        )
    elif mix:
        yield f"Adjusted for {mix}, {finding} ({evidence}; crude {points(pair.crude.value)})."
    else:
        yield f"Unadjusted, {finding} ({evidence})."
    if _sign(decisive) and (pair.p_adjusted or 0) >= ALPHA:
        yield f"That difference does not survive Holm's adjustment ({p_phrase(pair.p_adjusted)})."
    if pair.excluded_cases:
        yield f"The adjustment leaves out {plural(pair.excluded_cases, 'case')}."


def _difficulty(report: Report) -> Iterator[str]:
    if (found := report.difficulty) is None:
        return
    if found.reason:
        yield f"The shape across difficulty is not tested: {found.reason}."
        return
    tested = [level for level in found.levels if not level.too_few]
    figures = ", ".join(f"{level.name} {percent(level.accuracy.value)}" for level in tested)
    figures = f"{figures}; {pooled_scores(report)}"
    rise, fall = max(found.steps, key=lambda s: s.z), min(found.steps, key=lambda s: s.z)
    if found.non_monotonic:
        order = [level.name for level in tested]
        steps = sorted([rise, fall], key=lambda step: order.index(step.later))
        yield (
            f"Accuracy is not monotonic in difficulty ({p_phrase(found.p)}): it {_moves(steps)} "
            f"({figures})."
        )
    elif (step := max(rise, fall, key=lambda step: abs(step.z))).p_adjusted < ALPHA:
        yield f"Across difficulty, accuracy {_moves([step])} ({figures})."
        if len(tested) > 2:
            yield f"There is no evidence that it both rises and falls ({p_phrase(found.p)})."
    else:
        yield f"No difference between levels of difficulty was shown ({figures})."
    if small := [level.name for level in found.levels if level.too_few]:
        yield f"Too few cases to test: {listed(small)}."


def _moves(steps: Sequence[Step]) -> str:
    return " and ".join(
        f"{'rises' if step.z > 0 else 'falls'} from {step.earlier} to {step.later}"
        for step in steps
    )


def _errors(report: Report) -> Iterator[str]:
    attribute = report.errors.behaviour
    by = report.pooled.by[attribute] if attribute else {}
    cells = {key: cell for value, cell in by.items() if (key := group_key(value)) in BEHAVIOURS}
    if cells and not any(cell.too_few for cell in cells.values()):
        corrected = all(c.corrected and c.corrected.value is not None for c in cells.values())

        def figure(cell: PooledCell) -> str:
            return percent(
                (cell.corrected if corrected and cell.corrected else cell.accuracy).value
            )

        yield (
            f"Accuracy is {figure(cells['benign'])} on benign and {figure(cells['malignant'])} on "
            f"malignant cases ({'corrected' if corrected else 'judge-scored'}, {whose(report)}; "
            "exploratory)."
        )
    if len(report.models) > 1 and (missed := len(report.errors.missed_by_all)):
        yield f"Every model misses the same {plural(missed, 'case')}, of {report.cases:,}."


def _giveaway(report: Report) -> Iterator[str]:
    if (found := report.controls.giveaway) is None:
        return
    if len(found.cases) == report.cases:
        yield "The context gives the diagnosis away in every case."
        return
    first = report.ranked()[0]
    yield (
        f"Without the {plural(len(found.cases), 'case')} whose context gives the diagnosis away, "
        f"the judge-scored accuracy of {first.name} is "
        f"{percent(found.without[first.name].accuracy.value)}, against "
        f"{percent(first.accuracy.value)} on all cases{', both incomplete' * first.incomplete}."
    )
