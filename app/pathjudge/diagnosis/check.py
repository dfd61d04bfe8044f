"""Try a model or judge on made-up material, before a study is paid for."""

import asyncio
import re
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, closing
from typing import Literal

from PIL import Image
from pydantic import BaseModel, Field

from pathjudge.db.states import LaneRole
from pathjudge.diagnosis.judging.judge import Judge, Material, judged_by
from pathjudge.diagnosis.judging.kinds import judge_kind
from pathjudge.diagnosis.judging.rubric import default_rubric
from pathjudge.images.prepare import as_jpeg
from pathjudge.inference.calls import CallError, EndpointError, KeyRefusedError, Reply
from pathjudge.inference.clients import connect
from pathjudge.inference.identity import Served, mistaken_models, served_names
from pathjudge.inference.local import LocalHost, Site
from pathjudge.inference.markers import separate
from pathjudge.inference.model import Model
from pathjudge.inference.replies import Ending, ending, misses_image, read_reply, why_no_answer
from pathjudge.scale import Level
from pathjudge.text import printable, shorten, words

Topic = Literal["reachable", "key", "served as", "thinking", "token limit", "picture", "verdict"]
Status = Literal["ok", "warning", "failed"]

_SECONDS, _PATIENCE_SECONDS = 60, 3
_QUESTION = "Which organ pumps the blood? Reply with one word."
_OF_PICTURE = "Which colour fills this picture? Reply with one word."
_COLOURS = {"red": (220, 20, 20), "blue": (20, 40, 220)}
_COUNTING = "Write out every number from 1 to 200, separated by commas."
# OpenAI takes no lower limit.
_SMALL_LIMIT = 16
_FEWEST_IMAGE_TOKENS, _MOST_WORDS = 24, 25
_TRIALS = (
    (Material("Lipoma", "Lipoma"), Level.CORRECT),
    (Material("Lipoma", "Small cell carcinoma"), Level.INCORRECT),
)
_ONLY_FOR = {"picture": LaneRole.MODEL, "verdict": LaneRole.JUDGE}


class Finding(BaseModel):
    topic: Topic
    status: Status
    detail: str


class Checked(BaseModel):
    name: str
    served_as: list[str]
    findings: list[Finding]
    works_as: list[LaneRole] = Field(description="Of the roles that were tried.")
    passes: bool = Field(description="It works in some role, and drops no picture in silence.")
    conclusion: str


def check_model(model: Model, roles: Collection[LaneRole]) -> Checked:
    """A judge's ``prompt`` is its rubric. No case is sent, and nothing is stored."""
    roles = [LaneRole.JUDGE] if model.only_judges else roles
    with closing(LocalHost()) as host:
        trial = _Trial(model, Site(host))
        asyncio.run(trial.run(roles))
    failed = [_ONLY_FOR.get(each.topic) for each in trial.findings if each.status == "failed"]
    works_as = [role for role in roles if None not in failed and role not in failed]
    said = f"works as a {' and as a '.join(works_as)}" if works_as else "does not work"
    said += "".join(f", but not as a {role}" for role in roles if works_as and role not in works_as)
    has_warnings = works_as and any(each.status == "warning" for each in trial.findings)
    return Checked(
        name=model.reported_name,
        served_as=served_names(reply.served_by for reply in trial.replies),
        findings=trial.findings,
        works_as=works_as,
        passes=bool(works_as) and not trial.drops_pictures,
        conclusion=f"It {said}{', with warnings' if has_warnings else ''}.",
    )


class _Trial:
    def __init__(self, model: Model, site: Site) -> None:
        self._model, self._site = model.model_copy(update={"patience": _PATIENCE_SECONDS}), site
        is_default = model.timeout == Model.model_fields["timeout"].default
        self._seconds = None if model.in_process else _SECONDS if is_default else model.timeout
        self.findings: list[Finding] = []
        self.replies: list[Reply] = []
        self.drops_pictures = False

    async def run(self, roles: Collection[LaneRole]) -> None:
        model = self._model
        try:
            if need := model.unmet_need():
                raise (EndpointError if model.in_process else KeyRefusedError)(f"it needs {need}")
            kind = judge_kind(model)
            if LaneRole.MODEL in roles or kind.chats:
                self._introduce(first := await self._ask([_QUESTION]))
                if ending(first.finish_reason) is Ending.FILTERED:
                    return
                if "max_tokens" not in model.settings_not_taken:
                    await self._token_limit()
                if LaneRole.MODEL in roles and model.images != "none":
                    await self._picture(first)
            if LaneRole.JUDGE in roles:
                rubric = model.prompt if LaneRole.MODEL not in roles else None
                told = {"prompt": rubric or default_rubric(), **kind.pinned}
                async with kind.open(model.model_copy(update=told), self._site) as judge:
                    await self._verdict(judge)
        except (CallError, EndpointError) as error:
            self._note(
                "key" if isinstance(error, KeyRefusedError) else "reachable", "failed", error
            )

    def _introduce(self, reply: Reply) -> None:
        model = self._model
        took = f"answered in {reply.seconds:.1f} s"
        if reply.ignored:
            self._note("reachable", "warning", f"{took}, but does not take {reply.ignored}")
        else:
            self._note("reachable", "ok", took)
        if not model.in_process:
            sent = f"the one in {model.key_variable} was accepted"
            self._note("key", "ok", sent if model.key else "none was asked for")
        served = Served(model.reported_name, model, served_names([reply.served_by]))
        if (doubt := next(mistaken_models([served]), None)) or not reply.served_by:
            self._note("served as", "warning", doubt or "the server names no model")
        else:
            self._note("served as", "ok", reply.served_by)
        self._note("thinking", *_of_thinking(reply))

    async def _token_limit(self) -> None:
        try:
            reply = await self._ask([_COUNTING], max_tokens=_SMALL_LIMIT)
        except CallError as error:
            self._note("token limit", "warning", f"could not be tried: {error}")
            return
        written = len(f"{reply.reasoning} {reply.content}".split())
        if reply.outruns(_SMALL_LIMIT) or written > 2 * _SMALL_LIMIT:
            self._note("token limit", "failed", f"the server went past a limit of {_SMALL_LIMIT}")
        elif ending(reply.finish_reason) is Ending.CUT_OFF:
            self._note("token limit", "ok", f"it stopped at a limit of {_SMALL_LIMIT}")
        else:
            self._note("token limit", "warning", "could not be tried: the reply ended before it")

    async def _picture(self, without: Reply) -> None:
        replies = {}
        try:
            for colour, value in _COLOURS.items():
                picture = as_jpeg(Image.new("RGB", (448, 448), value))
                replies[colour] = await self._ask([picture, _OF_PICTURE])
        except (CallError, EndpointError) as error:
            # A text-only judge's server refuses pictures in many ways.
            self._note("picture", "failed", error)
            return
        texts = {colour: read_reply(reply).text or "" for colour, reply in replies.items()}
        wrong = [c for c, text in texts.items() if _COLOURS.keys() & words(text) != {c}]
        if not wrong:
            self._note("picture", "ok", "it named the colours of two generated pictures")
            return
        said = f"of a {wrong[0]} picture it said “{shorten(texts[wrong[0]], 100)}”"
        more = (replies[wrong[0]].prompt_tokens or 0) - (without.prompt_tokens or 0)
        if more >= _FEWEST_IMAGE_TOKENS and not misses_image(texts[wrong[0]]):
            self._note("picture", "warning", f"the server counted {more} tokens for it, but {said}")
        else:
            self.drops_pictures = True
            self._note("picture", "failed", f"it seems not to reach the model: {said}")

    async def _verdict(self, judge: Judge) -> None:
        for material, right in _TRIALS:
            async with self._in_time():
                judged = await judged_by(judge, material)
            if judged.ruling is None:
                self._note("verdict", "failed", judged.error)
                return
            if (verdict := judged.ruling.verdict) is not right:
                pair = f"“{material.answer}” for “{material.reference}”"
                self._note("verdict", "warning", f"readable, but it calls {pair} {verdict}")
                return
        self._note("verdict", "ok", "readable, and right on two plain pairs")

    async def _ask(self, message: Sequence[str | bytes], **changes: object) -> Reply:
        model = self._model.model_copy(update=changes)
        async with connect(model, self._site) as client, self._in_time():
            self.replies.append(reply := await client.complete(message))
        return reply

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self._seconds):
                yield
        except TimeoutError:
            raise CallError(
                f"no reply within {self._seconds:g} s; set the model's timeout"
            ) from None

    def _note(self, topic: Topic, status: Status, detail: object) -> None:
        self.findings.append(Finding(topic=topic, status=status, detail=printable(str(detail))))


def _of_thinking(reply: Reply) -> tuple[Status, str]:
    reading = read_reply(reply)
    if reading.failure:
        return "failed", reading.failure
    if not reading.text:
        return (
            "failed",
            f"no answer to a plain question: {why_no_answer(reply.finish_reason, reply.content)}",
        )
    quoted = f"“{shorten(reading.text, 100)}”"
    if re.search(r"<[^<>\s]{1,40}>", reading.text):
        return "warning", f"markers that are not known would reach the judge: {quoted}"
    is_long = len(words(reading.text)) > _MOST_WORDS or reading.text.count("\n") > 2
    if is_long or ending(reply.finish_reason) is Ending.CUT_OFF:
        return "warning", f"asked for one word, it wrote on, perhaps in thought: {quoted}"
    if reply.reasoning.strip() or separate(reply.content).marked:
        return "ok", f"recognised and cut off, leaving {quoted}"
    return "ok", f"none; it said {quoted}"
