"""Get one verdict on one answer."""

from dataclasses import dataclass, replace

from pathjudge.diagnosis.judging.offline.client import OfflineClient
from pathjudge.diagnosis.judging.prompt import REMINDER, SCHEMA, judge_prompt
from pathjudge.diagnosis.judging.reading import Ruling, read_ruling
from pathjudge.diagnosis.judging.rubric import parse_rubric
from pathjudge.inference.calls import CallError, Reply
from pathjudge.inference.local import LocalModel
from pathjudge.inference.remote import RemoteModel
from pathjudge.inference.replies import Ending, ending, read_reply, why_no_answer
from pathjudge.scale import Level

Judge = RemoteModel | LocalModel | OfflineClient

_ASKS = 3
_LIMIT_OPTION = "--judge-max-tokens"


@dataclass(frozen=True)
class Material:
    """All that a judge learns."""

    reference: str
    answer: str
    question: str = ""


@dataclass(frozen=True)
class Judgement:
    ruling: Ruling | None
    reply: Reply | None
    error: str | None = None


async def judge(client: Judge, rubric: str, material: Material) -> Judgement:
    """Raises EndpointError only; any other failure is a judgement without a ruling."""
    prompt = judge_prompt(
        rubric, reference=material.reference, answer=material.answer, question=material.question
    )
    try:
        if isinstance(client, OfflineClient):
            said = {"reference": material.reference, "answer": material.answer}
            return Judgement(*await client.rule(parse_rubric(rubric), **said))
        if isinstance(client, LocalModel):
            return await _by_likelihood(client, prompt)
        return await _by_asking(client, prompt, material.answer)
    except CallError as error:
        return Judgement(None, None, str(error))


async def _by_asking(client: RemoteModel, prompt: str, answer: str) -> Judgement:
    for number in range(_ASKS):
        # At temperature 0, only another prompt can bring another reply.
        reply = await client.complete([prompt, *[REMINDER] * number], SCHEMA)
        end = ending(reply.finish_reason)
        if end is Ending.FILTERED:
            return Judgement(None, reply, why_no_answer(reply.finish_reason, reply.content))
        if ruling := read_ruling(reply.content, answer=answer, is_whole=end is not Ending.CUT_OFF):
            return Judgement(ruling, reply)
        if end is Ending.CUT_OFF:
            advice = f"raise the token limit ({_LIMIT_OPTION})"
            return Judgement(None, reply, f"the reply was cut off before any verdict; {advice}")
    if failure := read_reply(reply, limit_option=_LIMIT_OPTION).failure:
        return Judgement(None, reply, failure)
    return Judgement(None, reply, f"no readable verdict in {_ASKS} replies")


async def _by_likelihood(client: LocalModel, prompt: str) -> Judgement:
    """Small models cannot be trusted to write JSON, so they only weigh the three verdicts."""
    levels = list(Level)
    weights, reply = await client.weigh(prompt, '{"verdict": "', [f'{level}"' for level in levels])
    if not all(0 <= weight <= 1 for weight in weights):
        return Judgement(None, reply, "the model's likelihoods are not numbers")
    shares = ", ".join(
        f"{level} {weight:.0%}" for level, weight in zip(levels, weights, strict=True)
    )
    ruling = Ruling(levels[weights.index(max(weights))], f"Chosen by likelihood: {shares}.")
    return Judgement(ruling, replace(reply, finish_reason="stop"))
