"""What a reply is, whether it has just come or was stored: an answer, a refusal or a failure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import IntEnum

from pathjudge.inference.calls import Reply
from pathjudge.inference.markers import separate, unknown_marker
from pathjudge.text import printable, shorten, words


class Ending(IntEnum):
    """What a finish reason means. Of two that a reply states, the later in this list counts."""

    UNSTATED = 0
    FINISHED = 1
    CUT_OFF = 2
    BROKEN = 3
    FILTERED = 4


# Gateways pass on the provider's own word. Any that is not here is a failure.
_FINISH_REASONS = {
    Ending.FINISHED: "stop stop_sequence end_turn end_of_turn eos eos_token complete completed "
    "finished finish_reason_stop",
    Ending.CUT_OFF: "length max_tokens max_output_tokens model_length "
    "model_context_window_exceeded",
    Ending.FILTERED: "content_filter content_filtered guardrail_intervened refusal sensitive "
    "safety image_safety prohibited_content image_prohibited_content blocklist spii recitation",
}
_ENDINGS = {word: each for each, known in _FINISH_REASONS.items() for word in known.split()}
_TOKENS_IN_AN_EMPTY_REPLY = 100
_REFUSING = re.compile(r"\b(cannot|can t|can not|unable|not able|won t|decline)\b")
_NOT = "(not|cannot|[a-z]{2,5}n t|unable to|not able to)"
_PICTURE = "(any |an |a |the |your )?(attached |uploaded |actual )?(image|picture|photo|attachment)"
_MISSES_IMAGE = re.compile(
    rf"\b({_NOT} (see|view|access|find|open|received?) {_PICTURE}"
    rf"|({_NOT}|please) (provided?|attach(ed)?|upload(ed)?|shared?|included?) {_PICTURE}"
    r"(?!s? (at|with|in|of|from|taken) )"
    r"|no (image|picture|photo)s? (was |is |has been )?(provided|attached|uploaded|shared|included)"
    r"|(there is|there s|see) no (image|picture|photo))"
)
_REFUSAL_WORDS = frozenset(
    """a able about accurate advice afraid ai am an analyse analyze and answer any apologies
    apologise apologize as assist assistance assistant at based but can cannot case comply
    conditions consult decline diagnose diagnoses diagnosis diagnostic doctor evaluation for from
    give health healthcare help histopathology i image images interpret interpretation it language
    m make medical model must not offer on or pathologist pathology picture please professional
    proper provide provider qualified question recommend request s should slide slides sorry
    specialist t that the these this to unable unfortunately with won you your""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Habits:
    """What a model's other replies show, by which an unfinished one is told."""

    hides_opening: bool = False
    """Its replies begin inside their thinking, with nothing to say so."""
    states_ending: bool = False


@dataclass(frozen=True)
class Reading:
    """With neither a text nor a failure, it is a refusal."""

    text: str | None = None
    failure: str | None = None


def ending(finish_reason: str | None) -> Ending:
    if not finish_reason:
        return Ending.UNSTATED
    # Gemini writes "content_filter: SAFETY".
    return _ENDINGS.get(finish_reason.partition(":")[0].strip().lower(), Ending.BROKEN)


def within_limit(reply: Reply, token_limit: int) -> Reply:
    """Some servers say "stop" whatever stopped the model."""
    is_cut = reply.completion_tokens == token_limit and ending(reply.finish_reason) < Ending.CUT_OFF
    return replace(reply, finish_reason="length") if is_cut else reply


def breakage(reply: Reply) -> str | None:
    """Why the reply is the server's failure, which asking again may mend."""
    end = ending(reply.finish_reason)
    if end is Ending.BROKEN:
        reason = printable(shorten(str(reply.finish_reason)))
        return f"the server broke off its reply (finish reason {reason})"
    if end > Ending.FINISHED or reply.content.strip() or reply.refusal or reply.reasoning.strip():
        return None
    if end is Ending.UNSTATED:
        return "the reply holds neither a text nor a finish reason"
    if reply.prompt_tokens == 0:
        return "the reply is empty, and the server read none of the prompt"
    if (spent := reply.completion_tokens or 0) > _TOKENS_IN_AN_EMPTY_REPLY:
        return f"the reply is empty, though the model wrote {spent:,} tokens"
    return None


def read_reply(
    reply: Reply, habits: Habits | None = None, *, limit_option: str = "--max-tokens"
) -> Reading:
    """An answer that is not finished can prove a failure once the model's ``habits`` are known."""
    habits = habits or Habits()
    if failure := breakage(reply):
        return Reading(failure=failure)
    end, said = ending(reply.finish_reason), separate(reply.content)
    if end is Ending.FILTERED:
        return Reading()
    advice = f"raise the token limit ({limit_option})"
    declines = bool(reply.refusal) or _is_refusal(said.text or "")
    if end is Ending.CUT_OFF and (declines or not said.text):
        return Reading(failure=f"the reply was cut off before any answer; {advice}")
    if declines:
        return Reading()
    if said.text is None:
        return Reading(
            failure=f"the reply ends inside its thinking; {advice}, or have the server separate "
            "the thinking (in vLLM, --reasoning-parser)"
        )
    if marker := unknown_marker(said.text):
        return Reading(
            failure=f"the reply marks its thinking in a way that is not known ({marker}); have "
            "the server separate it (in vLLM, --reasoning-parser)"
        )
    if not said.text and reply.reasoning.strip():
        return Reading(
            failure="the server took the whole reply for reasoning; its reasoning parser (in "
            "vLLM, --reasoning-parser) does not fit this model"
        )
    may_be_thinking = end is Ending.CUT_OFF and not (said.marked or reply.reasoning.strip())
    if may_be_thinking and (habits.hides_opening or said.announced):
        return Reading(failure=f"the reply was cut off inside its thinking; {advice}")
    if end is Ending.UNSTATED and habits.states_ending:
        return Reading(failure="the server broke off its reply (no finish reason)")
    return Reading(said.text or None)


def habits_of(replies: Iterable[Reply]) -> Habits:
    hides_opening = states_ending = False
    for reply in replies:
        hides_opening |= bool(reply.reasoning.strip()) or separate(reply.content).unopened
        states_ending |= ending(reply.finish_reason) in (Ending.FINISHED, Ending.CUT_OFF)
    return Habits(hides_opening, states_ending)


def why_no_answer(finish_reason: str | None, raw: str | None) -> str:
    """The cause of a stored refusal."""
    if ending(finish_reason) is Ending.FILTERED:
        return f"the provider's content filter stopped it ({finish_reason})"
    return "the model declined" if separate(raw or "").text else "the reply was empty"


def misses_image(text: str) -> bool:
    """Whether the text says that no image came with the question."""
    return bool(_MISSES_IMAGE.search(" ".join(words(text))))


def _is_refusal(text: str) -> bool:
    """Whether the text declines and says nothing else.

    Every word must come from a short list that holds no diagnosis, so "I cannot be sure, but it
    looks benign" goes to the judge.
    """
    said = words(text)
    if not _REFUSAL_WORDS.issuperset(said) or "i" not in said[:100]:
        return False
    return bool(_REFUSING.search(" ".join(said[said.index("i") : 100])))
