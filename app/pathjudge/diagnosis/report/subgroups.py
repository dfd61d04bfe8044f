"""Accuracy by each attribute and by pairs of them, and the cases that every model misses."""

from collections import defaultdict

from pathjudge.diagnosis.report.findings_schema import (
    Crossed,
    CrossedCell,
    Errors,
    MissedCase,
    Pooled,
)
from pathjudge.diagnosis.report.study import Study
from pathjudge.diagnosis.results.outcomes import Result
from pathjudge.scale import Outcome
from pathjudge.text import group_key

BEHAVIOURS = ("benign", "malignant")


def pooled(study: Study) -> Pooled:
    return Pooled(
        models=list(study.pooled_scores),
        excluded=study.excluded,
        basis=study.pool.basis,
        left_out=int((~study.pool.cases).sum()),
        by={
            attribute: {value: study.pooled_cell(study.flags(at)) for value, at in values.items()}
            for attribute, values in study.groups.items()
        },
    )


def crossed(study: Study) -> list[Crossed]:
    pairs = [
        (study.analysis.adjust_for or "organ", study.cohort_attribute),
        ("difficulty", behaviour_attribute(study) or ""),
        *(study.analysis.crossed or ()),
    ]
    distinct = {frozenset(pair): pair for pair in pairs if pair[0] != pair[1]}
    return [_cross(study, *pair) for pair in distinct.values() if {*pair} <= study.groups.keys()]


def errors(study: Study) -> Errors:
    shown = [
        name
        for name in ("organ", study.cohort_attribute, "difficulty", behaviour_attribute(study))
        if name in study.groups
    ]
    by_case = zip(study.outcomes.cases, *study.outcomes.results.values(), strict=True)
    missed = [
        MissedCase(
            case_id=case.id,
            reference=case.reference,
            attributes={name: case.attributes[name] for name in shown if name in case.attributes},
        )
        for case, *results in by_case
        if all(map(_is_miss, results))
    ]
    return Errors(missed_by_all=missed, behaviour=behaviour_attribute(study))


def behaviour_attribute(study: Study) -> str | None:
    """The attribute, whatever its name, under which cases are benign or malignant."""
    stating = {
        attribute: sum(len(at) for value, at in values.items() if group_key(value) in BEHAVIOURS)
        for attribute, values in study.groups.items()
        if {*BEHAVIOURS} <= {*map(group_key, values)}
    }
    return max(stating, key=stating.__getitem__, default=None)


def _is_miss(result: Result) -> bool:
    if result.grading and result.grading.is_correct is not None:
        return not result.grading.is_correct
    return result.outcome not in (Outcome.CORRECT, Outcome.UNRESOLVED)


def _cross(study: Study, first: str, second: str) -> Crossed:
    seconds = {at: value for value, members in study.groups[second].items() for at in members}
    cells = []
    for value, members in study.groups[first].items():
        split = defaultdict(list)
        for at in members:
            split[seconds[at]].append(at)
        for other in filter(split.__contains__, study.groups[second]):
            among = study.flags(split[other])
            models = {name: study.cell(name, among) for name in study.scores}
            cells.append(
                CrossedCell(values=(value, other), pooled=study.pooled_cell(among), models=models)
            )
    return Crossed(attributes=(first, second), cells=cells)
