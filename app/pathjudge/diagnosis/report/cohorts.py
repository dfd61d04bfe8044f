"""Regions, or other cohorts, compared crude and within organs."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from pathjudge.diagnosis.report.findings_schema import CohortComparison, Cohorts
from pathjudge.diagnosis.report.study import Study
from pathjudge.stats.arrays import Flags, Floats
from pathjudge.stats.comparisons import holm_with_gaps
from pathjudge.stats.estimate import FEWEST
from pathjudge.stats.subgroups import cohort_difference
from pathjudge.tabular.groups import NOT_STATED

_UNKNOWN = -1


def compare_cohorts(study: Study) -> Cohorts | None:
    cohorts = {name: each & study.pool.cases for name, each in study.cohorts.items()}
    cohorts.pop(NOT_STATED, None)
    if len(cohorts) < 2:
        return None
    tested = {name: each for name, each in cohorts.items() if each.sum() >= FEWEST}
    mix = study.analysis.adjust_for or "organ"
    values = study.groups.get(mix, {}) if mix != study.cohort_attribute else {}
    strata = np.full(len(study.outcomes.cases), _UNKNOWN)
    for number, (value, members) in enumerate(values.items()):
        if value != NOT_STATED:
            strata[members] = number
    margin = study.analysis.margin_points and study.analysis.margin_points / 100

    def compare(scores: Floats) -> list[CohortComparison]:
        pairs = [
            _pair(scores, {a: tested[a], b: tested[b]}, strata, list(values), margin)
            for a, b in combinations(tested, 2)
        ]
        for pair, p in zip(pairs, holm_with_gaps([pair.p for pair in pairs]), strict=True):
            pair.p_adjusted = p
        return pairs

    return Cohorts(
        attribute=study.cohort_attribute,
        adjusted_for=mix if values else None,
        margin=margin,
        too_few=[name for name in cohorts if name not in tested],
        comparisons=compare(study.pool.mean()),
        by_model={name: compare(scores) for name, scores in study.pool.scores.items()},
    )


def _pair(
    scores: Floats,
    cohorts: Mapping[str, Flags],
    strata: NDArray[np.int_],
    names: list[str],
    margin: float | None,
) -> CohortComparison:
    (a, first), (b, second) = cohorts.items()
    both = first | second
    crude = decisive = cohort_difference(scores[both], first[both])
    if names:
        # Cases of unknown organ are no stratum: their mix may differ between cohorts too.
        known = both & (strata != _UNKNOWN)
        decisive = cohort_difference(scores[known], first[known], strata=strata[known])
    lonely = set(np.unique(strata[first]).tolist()) ^ set(np.unique(strata[second]).tolist())
    return CohortComparison(
        a=a,
        b=b,
        n_a=crude.sizes[0],
        n_b=crude.sizes[1],
        crude=crude.estimate,
        adjusted=decisive.estimate if names else None,
        excluded_strata=[names[number] for number in sorted(lonely - {_UNKNOWN})],
        excluded_cases=sum(crude.sizes) - sum(decisive.sizes),
        interval_90=decisive.interval_90,
        smallest_margin=decisive.smallest_margin,
        verdict=decisive.verdict(margin=margin),
        p=decisive.p,
        p_adjusted=None,
    )
