"""The opening sentences. Each says what it rests on, and none claims more than its test."""

from collections.abc import Iterator
from math import ceil

from pathjudge.diagnosis.report import summary_of_cases
from pathjudge.diagnosis.report.controls import oriented
from pathjudge.diagnosis.report.findings_schema import Comparison
from pathjudge.diagnosis.report.notices import UNCHECKED, judge_scored
from pathjudge.diagnosis.report.ranking import wins
from pathjudge.diagnosis.report.schema import ModelReport, Report
from pathjudge.render.wording import coefficient, gap, interval, listed, p_phrase, percent, points
from pathjudge.stats.estimate import ALPHA, FEWEST
from pathjudge.text import plural


def summary(report: Report) -> list[str]:
    if not report.cases:
        return ["No case is left, so there is nothing to report."]
    if all(model.counts.unresolved == report.cases for model in report.models):
        return ["No outcome is resolved, so there is no accuracy to report yet."]
    topics = [_leader(report), _ties(report), _judge(report), _groups(report), _images(report)]
    if not _nothing_correct(report):
        topics += summary_of_cases.topics(report)
    return [text for topic in topics if (text := " ".join(topic))]


def _nothing_correct(report: Report) -> bool:
    return not any(model.counts.correct or model.headline.value for model in report.models)


def _figure(model: ModelReport) -> str:
    text = f"{percent(model.headline.value)} (95% interval {interval(model.headline)}"
    return text + (f"; judge-scored {judge_scored(model)})" if model.is_corrected else ")")


def _leader(report: Report) -> Iterator[str]:
    first, cases = report.ranked()[0], plural(report.cases, "case")
    basis = "corrected" if first.is_corrected else "judge-scored"
    alike = [model for model in report.ranked() if model.is_corrected == first.is_corrected]
    is_open = any(model.incomplete for model in alike)
    if _nothing_correct(report):
        so_far = " so far" if report.unresolved else ""
        yield f"No answer was judged correct{so_far} on {cases}: accuracy is {_figure(first)}."
    elif len(alike) == 1:
        yield f"On {cases}, the {basis} accuracy of {first.name} is {_figure(first)}."
    else:
        level = [model.name for model in alike if model.headline.value == first.headline.value]
        if len(level) == 1:
            yield f"On {cases}, {first.name} has the highest {basis} accuracy: {_figure(first)}."
        else:
            value = percent(first.headline.value)
            yield f"On {cases}, {listed(level)} share the highest {basis} accuracy: {value}."
        top, reach = first.headline.value or 0, max(model.headline.high or 0 for model in alike)
        if not is_open and reach <= 0.99:
            yield (
                f"No model's {basis} accuracy exceeds {ceil(round(100 * top, 9))}%, and no "
                f"interval reaches above {ceil(100 * reach)}%."
            )
    if is_open and first.is_corrected:
        yield "This is provisional: the correction leaves out the unresolved outcomes."
    elif is_open:
        most = max(alike, key=lambda model: model.bounds.high)
        yield (
            f"This is incomplete: with its unresolved outcomes, {most.name} could reach "
            f"{percent(most.bounds.high)}."
        )
    elif first.is_corrected and any(model.provisional for model in alike):
        yield "This is provisional until the sample is fully graded."
    if report.cases < FEWEST:
        yield f"With only {cases}, this says little about other cases."


def _ties(report: Report) -> Iterator[str]:
    first, *others = (model.name for model in report.ranked())
    if not others or _nothing_correct(report):
        return
    pairs = {name: oriented(report.comparisons, first, name) for name in others}
    won = wins(list(pairs.values()))
    untested = [name for name in others if pairs[name].p is None]
    behind = [name for name in others if (first, name) in won]
    ahead = [name for name in others if (name, first) in won]
    tied = [name for name in others if name not in {*untested, *behind, *ahead}]
    if tied and len(tied) == len(others) and not wins(report.comparisons):
        yield f"The {len(tied) + 1} models are not distinguishable from one another."
    elif tied:
        yield (
            f"{len(tied) + 1} models form the top group: {listed(tied)} "
            f"{'is' if len(tied) == 1 else 'are'} not distinguishable from {first}."
        )
    if tied:
        yield "That does not show that they are equal."
    if behind:
        yield f"{first} scores higher than {listed(behind)}, after Holm's adjustment."
    if ahead:
        yield f"{first} scores lower than {listed(ahead)} on the cases that both have resolved."
    if untested:
        yield f"{listed(untested)} cannot be compared with {first} yet."
    plain = [
        name for name, pair in pairs.items() if pair.p is not None and pair.basis != "corrected"
    ]
    if plain and report.ranked()[0].is_corrected:
        yield f"Comparisons with {listed(plain)} are judge-scored."
    if any(pair.provisional for pair in pairs.values()):
        yield "The comparisons are provisional."


def _judge(report: Report) -> Iterator[str]:
    if (found := report.agreement) is None:
        yield UNCHECKED
    else:
        kappa = (
            f"κ {coefficient(found.kappa.value)}, 95% interval {interval(found.kappa, coefficient)}"
        )
        if found.kappa.value is None:
            kappa = f"κ is undefined, as {found.kappa.reason}"
        elif found.kappa.low is None:
            kappa = f"κ {coefficient(found.kappa.value)}; {found.kappa.reason}"
        yield (
            f"The judge agrees with pathologists on {percent(found.observed)} of "
            f"{plural(found.n, 'answer')} to {plural(found.cases, 'randomly drawn case')} "
            f"({kappa}){', so far' if found.provisional else ''}."
        )
    biases = [m.judge_bias.value for m in report.models if m.judge_bias]
    if known := sorted(bias for bias in biases if bias is not None):
        span = " to ".join(dict.fromkeys(map(points, [known[0], known[-1]])))
        by_model = ", by model" if " to " in span else ""
        yield f"Its estimated bias is {span} points{by_model}; corrected accuracy allows for it."
    plain = [m for m in report.ranked() if m.corrected and not m.is_corrected]
    if plain and not known:
        yield (
            "No model is corrected yet, so accuracy is judge-scored and the intervals ignore the "
            f"judge's errors ({plain[0].name}: {plain[0].corrected and plain[0].corrected.reason})."
        )
    for model in plain if known else ():
        yield (
            f"{model.name} is not corrected ({model.corrected and model.corrected.reason}); its "
            f"judge-scored accuracy is {judge_scored(model)}."
        )


def _evidence(pair: Comparison) -> str:
    state = f"{pair.basis}, provisional" if pair.provisional else pair.basis
    test = f"; adjusted {p_phrase(pair.p_adjusted)}" if pair.p is not None else ""
    return f"{gap(pair.difference)}{test}; {state}"


def _differs(pair: Comparison) -> bool:
    return pair.p_adjusted is not None and pair.p_adjusted < ALPHA


def _groups(report: Report) -> Iterator[str]:
    tested = [pair for pair in report.groups if pair.p is not None]
    shown = tested if len(tested) <= 3 else [pair for pair in tested if _differs(pair)][:3]
    for pair in shown:
        finding = "are not distinguishable from"
        if _differs(pair):
            finding = (
                "score higher than" if (pair.difference.value or 0) > 0 else "score lower than"
            )
        yield (
            f"On average, the {pair.a} models ({len(pair.models_a)}) {finding} the {pair.b} "
            f"models ({len(pair.models_b)}): {_evidence(pair)}."
        )
    if len(tested) > 3:
        yield f"Of {len(tested)} pairs of groups, {sum(map(_differs, tested))} differ."
    if tested:
        yield "This describes these models, and not others of their kind."


def _images(report: Report) -> Iterator[str]:
    for pair in report.controls.images:
        if pair.p is None:
            continue
        finding = f"There is no evidence that {pair.a} gains from the images"
        if _differs(pair):
            higher = "higher" if (pair.difference.value or 0) > 0 else "lower"
            finding = f"{pair.a} scores {higher} with the images than without"
        yield f"{finding}: {_evidence(pair)}."
