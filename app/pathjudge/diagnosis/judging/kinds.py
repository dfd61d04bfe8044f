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
    chats: bool = False
    """Whether it is a language model, which reads the rubric's rules."""
    takes_rubric: bool = False
    """Whether the rubric reaches it at all, if only its settings."""
    pinned: Mapping[str, object] = field(default_factory=dict)
    """Settings that are not the user's to choose."""
    is_tuned_on_probes: bool = False


_KINDS = {
    ModelKind.SERVED: JudgeKind(asking_judge, "{name} ({sampling})", chats=True, takes_rubric=True),
    ModelKind.WEIGHTS: JudgeKind(
        weighing_judge, "{name} (by the likelihood of each verdict)", chats=True, takes_rubric=True
    ),
    ModelKind.FUNCTION: JudgeKind(
        function_judge,
        "{name} (a Python function, revision {revision}, which is not given the rubric)",
    ),
    ModelKind.OFFLINE: JudgeKind(
        offline_judge,
        "pathjudge's offline judge (version {revision})",
        caveat=AGREEMENT,
        takes_rubric=True,
        pinned={"revision": VERSION, "concurrency": 1},
        is_tuned_on_probes=True,
    ),
}


def judge_kind(judge: Model) -> JudgeKind:
    return _KINDS[judge.kind]


def caveats_of(judge: Model) -> Iterator[str]:
    kind, name = judge_kind(judge), judge.reported_name
    rubric, default = parse_rubric(str(judge.prompt)), parse_rubric(default_rubric())
    yield from filter(None, [kind.caveat])
    if not kind.takes_rubric and rubric != default:
        yield f"The judge {name} is not given this rubric or its settings."
    elif not kind.chats and rubric.rules != default.rules:
        yield f"The {name} judge follows this rubric's two settings, and cannot read its rules."
