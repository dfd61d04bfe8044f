"""All that differs between the kinds of judge. A new kind is one more row here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from pathjudge.diagnosis.judging.by_function import function_judge
from pathjudge.diagnosis.judging.by_model import asking_judge, weighing_judge
from pathjudge.diagnosis.judging.judge import Judge
from pathjudge.diagnosis.judging.offline.client import AGREEMENT, VERSION, offline_judge
from pathjudge.diagnosis.judging.rubric import default_rubric, parse_rubric
from pathjudge.inference.local import Site
from pathjudge.inference.model import Model, ModelKind


@dataclass(frozen=True)
class JudgeKind:
    open: Callable[[Model, Site], AbstractAsyncContextManager[Judge]]
    in_methods: str
    """With places for its ``name``, its ``revision``, and its ``sampling`` in words."""
    caveat: str | None = None
    without_rules: str | None = None
    """If it is no language model that reads the rubric: what to tell those who wrote their own."""
    pinned: Mapping[str, object] = field(default_factory=dict)
    """Settings that are not the user's to choose."""
    is_tuned_on_probes: bool = False


_KINDS = {
    ModelKind.SERVED: JudgeKind(asking_judge, "{name} ({sampling})"),
    ModelKind.WEIGHTS: JudgeKind(weighing_judge, "{name} (by the likelihood of each verdict)"),
    ModelKind.FUNCTION: JudgeKind(
        function_judge,
        "{name} (a Python function, revision {revision}, which is not given the rubric)",
        without_rules="A judge that is a Python function is not given this rubric.",
    ),
    ModelKind.OFFLINE: JudgeKind(
        offline_judge,
        "pathjudge's offline judge (version {revision})",
        caveat=AGREEMENT,
        without_rules=(
            "The offline judge follows this rubric's two settings, and cannot read its rules."
        ),
        pinned={"revision": VERSION, "concurrency": 1},
        is_tuned_on_probes=True,
    ),
}


def judge_kind(judge: Model) -> JudgeKind:
    return _KINDS[judge.kind]


def caveats_of(judge: Model) -> Iterator[str]:
    kind = judge_kind(judge)
    has_own_rules = parse_rubric(str(judge.prompt)).rules != parse_rubric(default_rubric()).rules
    yield from filter(None, [kind.caveat, kind.without_rules if has_own_rules else None])
