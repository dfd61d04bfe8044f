"""What a reader must know before trusting the figures."""

from collections import Counter
from collections.abc import Iterator, Sequence

from pathjudge.cases.groups import NOT_STATED, group_cases
from pathjudge.reports.outcomes import Outcomes
from pathjudge.reports.schema import Unresolved, Usage
from pathjudge.runs.runs import lane_model
from pathjudge.scale import Outcome
from pathjudge.text import plural


def unresolved_causes(outcomes: Outcomes) -> list[Unresolved]:
    causes = []
    for model, results in outcomes.results.items():
        counted: Counter[str] = Counter()
        examples: dict[str, str] = {}
        for result in results:
            if result.cause:
                # The server's own words, in brackets, often differ from call to call.
                counted[kind := result.cause.split(" (HTTP")[0]] += 1
                examples.setdefault(kind, result.cause)
        causes += [
            Unresolved(model=model, count=count, cause=examples[kind])
            for kind, count in counted.most_common()
        ]
    return causes


def caveats(outcomes: Outcomes, usage: Sequence[Usage]) -> list[str]:
    return [*_of_answers(outcomes, usage), *_of_cases(outcomes)]


def _of_answers(outcomes: Outcomes, usage: Sequence[Usage]) -> Iterator[str]:
    for model, results in outcomes.results.items():
        if cut := sum(r.cut_off and r.outcome is not Outcome.UNRESOLVED for r in results):
            yield (
                f"{model}: {plural(cut, 'answer')} reached the token limit and went to the judge "
                "unfinished. Raise --max-tokens."
            )
    for used in usage:
        if used.ignored_settings:
            yield f"{used.name} does not take {', '.join(used.ignored_settings)}; its own was used."
        if len(used.served_by) > 1:
            yield f"{used.name} replied from several builds: {'; '.join(used.served_by[:5])}."
    contestants = {lane_model(lane).name for lane in outcomes.models if lane.settings}
    for judge in outcomes.judges:
        if lane_model(judge).name in contestants or judge.name in outcomes.results:
            yield f"The judge {judge.name} is also a contestant, and may favour its own answers."


def _of_cases(outcomes: Outcomes) -> Iterator[str]:
    cases = outcomes.cases
    if given_away := sum(bool(case.giveaway) for case in cases):
        yield f"The reference diagnosis appears in the context of {plural(given_away, 'case')}."
    owners = Counter(sha256 for case in cases for sha256 in set(case.images))
    if sharing := sum(any(owners[sha256] > 1 for sha256 in case.images) for case in cases):
        yield f"{sharing:,} cases have an image that is a duplicate of another case's."
    patients = group_cases(cases, "patient")
    if repeated := sum(len(at) > 1 for name, at in patients.items() if name != NOT_STATED):
        yield (
            f"There is more than one case from {plural(repeated, 'patient')}. Intervals treat "
            "cases as independent, so they may be too narrow."
        )
