"""The judge against the pathologists, and the pathologists against each other."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from pathjudge.db.database import Database
from pathjudge.diagnosis.grading.grades import Grading
from pathjudge.diagnosis.grading.reviews import ReviewKind
from pathjudge.diagnosis.report.agreement_schema import (
    Agreement,
    AgreementFigures,
    AgreementTable,
    AmongPathologists,
    Disagreement,
    SampleRecord,
    ThreeLevels,
)
from pathjudge.diagnosis.results.answers import judges_reason, read_answers
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.diagnosis.results.scores import Scores
from pathjudge.scale import Level
from pathjudge.stats.agreement import case_tables, judge_agreement, kappa, krippendorff_alpha
from pathjudge.stats.estimate import Estimate
from pathjudge.tabular.groups import Groups

_SCALE = tuple(Level)


class _Row(NamedTuple):
    position: int
    model: str
    verdict: Level
    is_correct: bool
    grade: Level | None
    probability: float


def sample_record(outcomes: Outcomes) -> SampleRecord | None:
    if (sample := outcomes.sample) is None:
        return None
    sampled = _sampled_answers(outcomes)
    graded = [(at, grading) for at, grading in sampled if grading]
    return SampleRecord(
        review=sample.review.id,
        drawn_elsewhere=sample.review.kind == ReviewKind.IMPORTED,
        seed=sample.review.seed,
        stratified_by=sample.review.stratify_by,
        graders_per_case=sample.review.graders_per_case,
        cases=len(sample.cases),
        graded_cases=len({at for at, grading in graded if grading.is_correct is not None}),
        awaited=sum(not sample.is_complete(grading) for _, grading in sampled),
        cannot_assess=len({at for at, grading in graded if grading.cannot_assess}),
        undecided=sum(g.is_correct is None and not g.cannot_assess for _, g in graded),
    )


def agreement(
    db: Database, outcomes: Outcomes, scores: Mapping[str, Scores], groups: Mapping[str, Groups]
) -> Agreement | None:
    by_model = {name: _rows(outcomes, name, each) for name, each in scores.items()}
    if not (rows := [row for each in by_model.values() for row in each]):
        return None
    by_case = defaultdict(list)
    for row in rows:
        by_case[row.position].append(row)
    by = {
        attribute: {
            value: _figures(found)
            for value, members in values.items()
            if (found := [row for at in members for row in by_case.get(at, ())])
        }
        for attribute, values in groups.items()
    }
    return Agreement(
        **dict(_figures(rows)),
        provisional=any(
            outcomes.awaited(name) for name, each in scores.items() if not each.withheld
        ),
        by_model={name: _figures(each) for name, each in by_model.items() if each},
        withheld_models={name: each.withheld for name, each in scores.items() if each.withheld},
        by=by,
        three_levels=_three_levels(rows),
        pathologists=_among_pathologists(outcomes),
        disagreements=_disagreements(db, outcomes, rows),
    )


def _rows(outcomes: Outcomes, model: str, scores: Scores) -> list[_Row]:
    rows = []
    for at in np.flatnonzero(scores.graded).tolist():
        result = outcomes.results[model][at]
        assert result.grading is not None
        assert result.probability is not None
        graded = bool(result.grading.is_correct), result.grading.level
        rows.append(_Row(at, model, Level(result.outcome), *graded, result.probability))
    return rows


def _figures(rows: Sequence[_Row]) -> AgreementFigures:
    return agreement_figures(
        [row.verdict is Level.CORRECT for row in rows],
        [row.is_correct for row in rows],
        cases=[row.position for row in rows],
        probabilities=[row.probability for row in rows],
    )


def agreement_figures(
    verdicts: Sequence[bool],
    grades: Sequence[bool],
    *,
    cases: Sequence[int] | Sequence[str],
    probabilities: Sequence[float],
) -> AgreementFigures:
    """Of at least one answer, on right against wrong."""
    accepted, correct, shares = np.array(verdicts), np.array(grades), 1 / np.array(probabilities)
    found = judge_agreement(accepted, correct, cases=cases, probabilities=probabilities)
    assert found.observed.value is not None
    cells = 2 * ~correct + ~accepted

    def table(weights: np.ndarray | None) -> AgreementTable:
        totals = np.bincount(cells, weights, minlength=4).round(9).tolist()
        return AgreementTable(**dict(zip(AgreementTable.model_fields, totals, strict=True)))

    return AgreementFigures(
        n=len(verdicts),
        cases=len(set(cases)),
        table=table(None),
        weighted_table=table(shares / shares.mean()),
        observed=found.observed.value,
        observed_interval=found.observed,
        kappa=found.kappa,
        sensitivity=found.sensitivity,
        specificity=found.specificity,
    )


def _three_levels(rows: Sequence[_Row]) -> ThreeLevels:
    settled = [
        (row.position, _SCALE.index(row.grade), _SCALE.index(row.verdict), 1 / row.probability)
        for row in rows
        if row.grade
    ]
    cases, grades, verdicts, weights = np.array(settled).reshape(-1, 4).T
    tables = case_tables(cases, grades, verdicts, weights, size=3)
    counts = case_tables(cases, grades, verdicts, np.ones(len(cases)), size=3).sum(axis=0)
    return ThreeLevels(
        n=len(settled),
        table=counts.astype(int).tolist(),
        kappa=kappa(tables),
        quadratic_kappa=kappa(tables, weighting="quadratic"),
    )


def _sampled_answers(outcomes: Outcomes) -> list[tuple[int, Grading | None]]:
    """Each distinct answer in the sample once, with its case's position."""
    distinct = {
        (at, result.item): result.grading
        for results in outcomes.results.values()
        for at, result in enumerate(results)
        if result.item and result.probability
    }
    return [(at, grading) for (at, _), grading in distinct.items()]


def _among_pathologists(outcomes: Outcomes) -> AmongPathologists | None:
    shared = [(at, g.levels) for at, g in _sampled_answers(outcomes) if g and len(g.levels) > 1]
    if not shared:
        return None
    graders = {grader for _, levels in shared for grader in levels}
    cases = [at for at, _ in shared]
    three = [[_SCALE.index(levels[who]) for who in sorted(levels)] for _, levels in shared]
    two = [[min(level, 1) for level in each] for each in three]

    def coefficient(ratings: list[list[int]]) -> Estimate:
        if len(graders) > 2:
            return krippendorff_alpha(ratings, cases=cases)
        first, second = np.array(ratings).T
        return kappa(case_tables(np.array(cases), first, second, np.ones(len(cases)), size=3))

    pairs = [a == b for each in two for a, b in combinations(each, 2)]
    return AmongPathologists(
        graders=len(graders),
        n=len(shared),
        cases=len(set(cases)),
        statistic="krippendorff_alpha" if len(graders) > 2 else "cohen_kappa",
        observed=sum(pairs) / len(pairs),
        coefficient=coefficient(two),
        three_levels=coefficient(three),
    )


def _disagreements(db: Database, outcomes: Outcomes, rows: Sequence[_Row]) -> list[Disagreement]:
    """Those that change a score come first. Identical answers are listed once."""

    def changes_score(row: _Row) -> bool:
        return (row.verdict is Level.CORRECT) != row.is_correct

    alike = defaultdict(list)
    for row in sorted(rows, key=lambda row: (not changes_score(row), row.position)):
        if changes_score(row) or row.grade not in (None, row.verdict):
            alike[outcomes.results[row.model][row.position].item, row.verdict].append(row)
    places = [(same[0].position, same[0].model) for same in alike.values()]
    return [
        Disagreement(
            case_id=answer.case_id,
            models=[row.model for row in same],
            reference=answer.reference,
            answer=answer.answer or "",
            verdict=same[0].verdict,
            grade=same[0].grade,
            changes_score=changes_score(same[0]),
            reason=judges_reason(answer) or "",
        )
        for same, answer in zip(alike.values(), read_answers(db, outcomes, places), strict=True)
    ]
