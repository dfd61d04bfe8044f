"""How many more cases must be graded."""

from math import ceil

import numpy as np

from pathjudge.diagnosis.report.agreement_schema import Planning, Target
from pathjudge.diagnosis.report.study import Study
from pathjudge.stats.correction import Correction
from pathjudge.stats.planning import expected_width, grades_needed

_USUAL_POINTS = (20.0, 15.0, 10.0)


def plan_grading(study: Study) -> Planning | None:
    corrected = {name: c for name, c in study.corrections.items() if c.accuracy.value is not None}
    if not corrected:
        return None
    total = len(study.outcomes.cases)
    # A refusal in the sample needs no grade, so a model may have fewer grades than cases.
    graded = int(np.logical_or.reduce([study.scores[name].graded for name in corrected]).sum())

    def cases_needed(correction: Correction, width: float) -> int | None:
        grades = grades_needed(correction, width=width)
        return grades and min(total, ceil(graded * grades / correction.graded))

    targets = []
    for points in sorted({*_USUAL_POINTS, study.analysis.width_points or 10.0}, reverse=True):
        needs = [cases_needed(each, points / 100) for each in corrected.values()]
        cases = None if None in needs else max(filter(None, needs))
        targets.append(Target(width=points / 100, cases=cases, more=cases and cases - graded))
    return Planning(
        graded_cases=graded,
        width=max((c.accuracy.high or 0) - (c.accuracy.low or 0) for c in corrected.values()),
        narrowest=max(expected_width(c, sum(g.size for g in c.groups)) for c in corrected.values()),
        targets=targets,
    )
