"""The leaderboard: each model's accuracy, every pair compared, and groups of models."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import TypeVar

from pathjudge.diagnosis.report.findings_schema import Comparison, GroupComparison
from pathjudge.diagnosis.report.schema import Bounds, Counts, ModelReport, ranked
from pathjudge.diagnosis.report.study import Study
from pathjudge.diagnosis.results.scores import Scores, pool
from pathjudge.stats.comparisons import (
    holm_with_gaps,
    mcnemar,
    paired_difference,
    rank_ranges,
    tie_letters,
)
from pathjudge.stats.correction import compare_corrected
from pathjudge.stats.estimate import ALPHA, Ranks
from pathjudge.stats.proportions import mean_score, wilson

C = TypeVar("C", bound=Comparison)


def compare_models(scores: Mapping[str, Scores], awaited: Mapping[str, int]) -> list[Comparison]:
    """A pair is compared on corrected scores if both have them on the cases resolved for both."""
    comparisons = []
    for (a, first), (b, second) in combinations(scores.items(), 2):
        cases = first.resolved & second.resolved
        n, left_out = int(cases.sum()), int((~cases).sum())
        tested = compare_corrected(first.correction(cases), second.correction(cases))
        if not (corrected := tested.estimate.value is not None):
            tested = mcnemar(
                first_only=int((first.correct & ~second.correct)[cases].sum()),
                second_only=int((second.correct & ~first.correct)[cases].sum()),
                n=n,
            )
        comparisons.append(
            Comparison(
                a=a,
                b=b,
                difference=tested.estimate,
                p=tested.p,
                p_adjusted=None,
                basis="corrected" if corrected else "judge-scored",
                n=n,
                left_out=left_out,
                provisional=bool(left_out or (corrected and (awaited[a] or awaited[b]))),
            )
        )
    return _adjusted(comparisons)


def wins(comparisons: Sequence[Comparison]) -> list[tuple[str, str]]:
    """The (better, worse) pairs that differ."""
    return [
        (each.a, each.b) if (each.difference.value or 0) > 0 else (each.b, each.a)
        for each in comparisons
        if each.p_adjusted is not None and each.p_adjusted < ALPHA
    ]


def model_reports(
    study: Study, comparisons: Sequence[Comparison], awaited: Mapping[str, int]
) -> list[ModelReport]:
    won = wins(comparisons)
    ranges = rank_ranges(list(study.scores), won)
    models = [_model(study, name, ranges[name], awaited[name]) for name in study.scores]
    order = [model.name for model in ranked(models)]
    letters = tie_letters(order, won)
    for model in models:
        model.ties, model.top_group = letters[model.name], (order[0], model.name) not in won
    return models


def compare_groups(study: Study, awaited: Mapping[str, int]) -> list[GroupComparison]:
    """The models are fixed, so the interval says nothing of other models of their kind."""
    members = defaultdict(list)
    for name, group in (study.analysis.groups or {}).items():
        if name not in study.sidelined:
            members[group].append(name)
    comparisons = []
    for (a, ours), (b, theirs) in combinations(members.items(), 2):
        both = pool({name: study.scores[name] for name in [*ours, *theirs]})
        first, second = both.mean(ours)[both.cases], both.mean(theirs)[both.cases]
        tested = paired_difference(first, second, guard=both.guard(ours) + both.guard(theirs))
        waiting = both.basis == "corrected" and any(awaited[name] for name in both.scores)
        comparisons.append(
            GroupComparison(
                a=a,
                b=b,
                difference=tested.estimate,
                p=tested.p,
                p_adjusted=None,
                basis=both.basis,
                n=len(first),
                left_out=len(both.cases) - len(first),
                provisional=waiting or not both.cases.all(),
                models_a=ours,
                models_b=theirs,
                accuracy_a=mean_score(first, guard=both.guard(ours)),
                accuracy_b=mean_score(second, guard=both.guard(theirs)),
            )
        )
    return _adjusted(comparisons)


def _adjusted(comparisons: list[C]) -> list[C]:
    for each, p in zip(comparisons, holm_with_gaps([c.p for c in comparisons]), strict=True):
        each.p_adjusted = p
    return comparisons


def _model(study: Study, name: str, ranks: tuple[int, int], awaited: int) -> ModelReport:
    results, correction = study.outcomes.results[name], study.corrections[name]
    counts, n = Counts(**Counter(str(result.outcome) for result in results)), len(results)
    possible = counts.correct + counts.unresolved
    return ModelReport(
        name=name,
        group=(study.analysis.groups or {}).get(name),
        counts=counts,
        accuracy=wilson(counts.correct, n),
        lenient=wilson(counts.correct + counts.partial, n),
        incomplete=counts.unresolved > 0,
        bounds=Bounds(low=counts.correct / n, high=possible / n) if n else Bounds(low=0, high=1),
        corrected=correction.accuracy if study.is_sampled else None,
        judge_bias=correction.judge_bias if study.is_sampled else None,
        graded=correction.graded,
        resolved_by_grade=sum(result.resolved_by_grade for result in results),
        provisional=bool(counts.unresolved or awaited),
        ties="",
        ranks=Ranks(best=ranks[0], worst=ranks[1]),
        top_group=False,
        by={
            attribute: {value: study.cell(name, study.flags(at)) for value, at in values.items()}
            for attribute, values in study.groups.items()
        },
    )
