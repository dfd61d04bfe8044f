"""Compute a run's report."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from sqlalchemy.orm import Session

from pathjudge.cases.groups import Groups, breakdowns
from pathjudge.reports.agreement import agreement
from pathjudge.reports.caveats import caveats, unresolved_causes
from pathjudge.reports.outcomes import Outcomes
from pathjudge.reports.record import run_record
from pathjudge.reports.schema import Bounds, Cell, Comparison, Counts, ModelReport, Report
from pathjudge.reports.scores import has_sample, model_scores
from pathjudge.scale import Outcome
from pathjudge.stats.comparisons import holm, mcnemar, tie_letters
from pathjudge.stats.estimate import ALPHA
from pathjudge.stats.proportions import wilson

TOO_FEW = 30


def build_report(session: Session, outcomes: Outcomes) -> Report:
    scored = {name: [r.outcome for r in results] for name, results in outcomes.results.items()}
    groups, withheld = breakdowns(outcomes.cases)
    comparisons = _compare(scored)
    ties = tie_letters(
        sorted(scored, key=lambda name: -scored[name].count(Outcome.CORRECT)),
        [(c.a, c.b) for c in comparisons if c.p_adjusted is not None and c.p_adjusted < ALPHA],
    )
    record = run_record(session, outcomes)
    scores = model_scores(outcomes)
    models = [_model(name, each, groups, ties[name]) for name, each in scored.items()]
    for model in models if has_sample(scores) else ():
        model.corrected = scores[model.name].correction().accuracy
    return Report(
        cases=len(outcomes.cases),
        unresolved=unresolved_causes(outcomes),
        warnings=caveats(outcomes, record.usage),
        models=models,
        agreement=agreement(session, outcomes, scores, groups),
        comparisons=comparisons,
        withheld_attributes=withheld,
        run=record,
    )


def _model(
    name: str, scored: Sequence[Outcome], groups: dict[str, Groups], ties: str
) -> ModelReport:
    counts, n = Counts(**Counter(map(str, scored))), len(scored)
    return ModelReport(
        name=name,
        counts=counts,
        accuracy=wilson(counts.correct, n),
        lenient=wilson(counts.correct + counts.partial, n),
        incomplete=counts.unresolved > 0,
        bounds=Bounds(low=counts.correct / n, high=(counts.correct + counts.unresolved) / n),
        ties=ties,
        by={
            attribute: {
                value: _cell([scored[at] for at in members]) for value, members in by.items()
            }
            for attribute, by in groups.items()
        },
    )


def _cell(scored: list[Outcome]) -> Cell:
    n, correct = len(scored), scored.count(Outcome.CORRECT)
    return Cell(
        n=n,
        correct=correct,
        unresolved=scored.count(Outcome.UNRESOLVED),
        accuracy=wilson(correct, n),
        too_few=n < TOO_FEW,
    )


def _compare(scored: dict[str, list[Outcome]]) -> list[Comparison]:
    comparisons = []
    for a, b in combinations(scored, 2):
        pairs = Counter(
            (first is Outcome.CORRECT, second is Outcome.CORRECT)
            for first, second in zip(scored[a], scored[b], strict=True)
            if Outcome.UNRESOLVED not in (first, second)
        )
        n = pairs.total()
        tested = mcnemar(first_only=pairs[True, False], second_only=pairs[False, True], n=n)
        left_out = len(scored[a]) - n
        comparisons.append(
            Comparison(
                a=a,
                b=b,
                difference=tested.estimate,
                p=tested.p,
                p_adjusted=None,
                n=n,
                left_out=left_out,
                provisional=left_out > 0,
            )
        )
    # A pair that cannot be tested yet still belongs to the family.
    adjusted = holm([1.0 if each.p is None else each.p for each in comparisons])
    for comparison, p in zip(comparisons, adjusted, strict=True):
        comparison.p_adjusted = None if comparison.p is None else p
    return comparisons
