"""The built-in judge, as a run calls it."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from pathjudge.diagnosis.judging.judge import Judge, Judgement, Material
from pathjudge.diagnosis.judging.offline.evidence import VERSION
from pathjudge.diagnosis.judging.reading import Ruling
from pathjudge.diagnosis.judging.rubric import Rubric, parse_rubric
from pathjudge.inference.calls import EndpointError, Reply
from pathjudge.inference.local import Site
from pathjudge.inference.model import Model
from pathjudge.scale import Level

if TYPE_CHECKING:
    from pathjudge.diagnosis.judging.offline.judge import OfflineJudge


@asynccontextmanager
async def offline_judge(model: Model, site: Site) -> AsyncIterator[Judge]:
    rubric = parse_rubric(str(model.prompt))
    async with site.hold(model, _load) as loaded:
        yield lambda material: site.host.run(partial(_rule, loaded, rubric, material))


def _load(model: Model) -> "OfflineJudge":
    if model.revision != VERSION:
        # Its verdicts would be stored as those of the earlier version.
        raise EndpointError("the offline judge has changed since this run began; start a new run")
    from pathjudge.diagnosis.judging.offline.judge import OfflineJudge

    return OfflineJudge()


def _rule(judge: "OfflineJudge", rubric: Rubric, material: Material) -> Judgement:
    """It follows the rubric's two settings, and cannot read its rules."""
    started = time.perf_counter()
    [(verdict, reason)] = judge.judge(
        [(material.reference, material.answer)],
        more_general=rubric.more_general or Level.PARTIAL,
        more_specific=rubric.more_specific or Level.CORRECT,
    )
    reply = Reply("", seconds=time.perf_counter() - started, served_by=f"offline judge {VERSION}")
    return Judgement(Ruling(verdict, reason), reply)
