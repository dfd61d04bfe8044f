"""The shape of accuracy across ordered levels of difficulty."""

import re
from collections.abc import Collection, Mapping, Sequence

from pathjudge.diagnosis.report.findings_schema import Difficulty, DifficultyLevel, Step, Trend
from pathjudge.diagnosis.report.study import Study
from pathjudge.diagnosis.results.analysis import Analysis
from pathjudge.stats.arrays import Flags, Floats
from pathjudge.stats.comparisons import holm
from pathjudge.stats.distributions import normal_tail
from pathjudge.stats.estimate import FEWEST
from pathjudge.stats.proportions import mean_score
from pathjudge.stats.subgroups import shape_across_levels
from pathjudge.tabular.groups import NOT_STATED
from pathjudge.text import group_key

_RUNGS = (
    ("veryeasy", "verylow"),
    ("easy", "low"),
    ("medium", "moderate", "intermediate"),
    ("hard", "difficult", "high"),
    ("veryhard", "verydifficult", "veryhigh"),
)
_NO_ORDER = "the order of the levels is not obvious; state it with --difficulty-order"


def across_difficulty(study: Study) -> Difficulty | None:
    groups = dict(study.groups.get("difficulty", {}))
    groups.pop(NOT_STATED, None)
    if len(groups) < 2:
        return None
    if not (order := level_order(groups, study.analysis)):
        return Difficulty(
            levels=[], steps=[], p=None, non_monotonic=False, reason=_NO_ORDER, by_model={}
        )
    levels = {name: study.flags(groups[name]) & study.pool.cases for name in order}
    by_model = {name: _trend(scores, levels) for name, scores in study.pool.scores.items()}
    return Difficulty(**dict(_trend(study.pool.mean(), levels)), by_model=by_model)


def level_order(levels: Collection[str], analysis: Analysis) -> list[str]:
    """Levels that a stated order does not name, such as "unknown", are left out."""
    spelled = {group_key(name): name for name in levels if name != NOT_STATED}
    if stated := analysis.difficulty_order:
        return [spelled[key] for key in map(group_key, stated) if key in spelled]
    return _obvious_order(list(spelled.values()))


def _obvious_order(levels: Sequence[str]) -> list[str]:
    """Plain numbers, or words from easy to hard. Empty for anything else."""
    keys = {level: group_key(level) for level in levels}
    rungs = {word: float(at) for at, words in enumerate(_RUNGS) for word in words}
    if all(re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", key) for key in keys.values()):
        rungs = {key: float(key) for key in keys.values()}
    places = {rungs[key]: level for level, key in keys.items() if key in rungs}
    return [places[place] for place in sorted(places)] if len(places) == len(levels) else []


def _trend(scores: Floats, levels: Mapping[str, Flags]) -> Trend:
    shown = [
        DifficultyLevel(
            name=name,
            n=int(cases.sum()),
            too_few=bool(cases.sum() < FEWEST),
            accuracy=mean_score(scores[cases]),
        )
        for name, cases in levels.items()
    ]
    tested = [level.name for level in shown if not level.too_few]
    if len(tested) < 2:
        reason = f"fewer than two levels have {FEWEST} cases"
        return Trend(levels=shown, steps=[], p=None, non_monotonic=False, reason=reason)
    shape = shape_across_levels([scores[levels[name]] for name in tested])
    adjusted = holm([2 * normal_tail(abs(z)) for z in shape.z.values()])
    steps = [
        Step(earlier=tested[i], later=tested[j], z=z, p_adjusted=p)
        for ((i, j), z), p in zip(shape.z.items(), adjusted, strict=True)
    ]
    return Trend(
        levels=shown, steps=steps, p=shape.p, non_monotonic=shape.non_monotonic, reason=None
    )
