"""The built-in judge, as a judge's lane calls it."""

import time
from typing import TYPE_CHECKING

from pathjudge.diagnosis.judging.offline.evidence import VERSION
from pathjudge.diagnosis.judging.reading import Ruling
from pathjudge.diagnosis.judging.rubric import Rubric
from pathjudge.inference.calls import EndpointError, Reply
from pathjudge.inference.local import LocalHost
from pathjudge.inference.model import Model
from pathjudge.scale import Level

if TYPE_CHECKING:
    from pathjudge.diagnosis.judging.offline.judge import OfflineJudge


def load_offline(model: Model) -> "OfflineJudge":
    if model.revision != VERSION:
        # Its verdicts would be stored as those of the earlier version.
        raise EndpointError("the offline judge has changed since this run began; start a new run")
    from pathjudge.diagnosis.judging.offline.judge import OfflineJudge

    return OfflineJudge()


class OfflineClient:
    def __init__(self, host: LocalHost, judge: "OfflineJudge") -> None:
        self._host, self._judge = host, judge

    async def rule(self, rubric: Rubric, *, reference: str, answer: str) -> tuple[Ruling, Reply]:
        """It follows the rubric's two settings, and cannot read its rules."""

        def work() -> tuple[Ruling, Reply]:
            started = time.perf_counter()
            [(verdict, reason)] = self._judge.judge(
                [(reference, answer)],
                more_general=rubric.more_general or Level.PARTIAL,
                more_specific=rubric.more_specific or Level.CORRECT,
            )
            seconds = time.perf_counter() - started
            return Ruling(verdict, reason), Reply(
                "", seconds=seconds, served_by=f"offline judge {VERSION}"
            )

        return await self._host.run(work)
