"""Whether a model's accuracy comes from the slide, or from the text beside it."""

from collections.abc import Sequence

from pathjudge.diagnosis.report.findings_schema import Comparison, Controls, Giveaway
from pathjudge.diagnosis.report.study import Study
from pathjudge.stats.estimate import Estimate


def controls(study: Study, comparisons: Sequence[Comparison]) -> Controls:
    pairs = (study.analysis.image_controls or {}).items()
    return Controls(
        images=[oriented(comparisons, seeing, blind) for seeing, blind in pairs],
        giveaway=_giveaway(study),
    )


def oriented(comparisons: Sequence[Comparison], a: str, b: str) -> Comparison:
    """The comparison of two models, as a minus b."""
    found = next(each for each in comparisons if {each.a, each.b} == {a, b})
    if found.a == a:
        return found
    old = found.difference
    negated = (None if end is None else 0 - end for end in (old.value, old.high, old.low))
    value, low, high = negated
    difference = Estimate(value, low, high, old.reason)
    return found.model_copy(update={"a": a, "b": b, "difference": difference})


def _giveaway(study: Study) -> Giveaway | None:
    cases = study.outcomes.cases
    if not (positions := [at for at, case in enumerate(cases) if case.giveaway]):
        return None
    among = study.flags(positions)
    return Giveaway(
        cases=[cases[at].id for at in positions],
        without={name: study.cell(name, ~among) for name in study.scores},
        within={name: study.cell(name, among) for name in study.scores},
    )
