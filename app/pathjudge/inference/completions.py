"""Read what a server sent back as a reply, or raise the failure that it is."""

import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from pathjudge.inference.calls import Reply
from pathjudge.inference.failures import failure, read_complaint
from pathjudge.inference.gate import FaultError
from pathjudge.inference.model import Model
from pathjudge.inference.replies import Ending, breakage, ending, within_limit
from pathjudge.text import printable, shorten, storable

# A shorter key could be an ordinary word in an answer.
_SHORTEST_KEY_TO_HIDE = 12
_MALFORMED = (LookupError, TypeError, AttributeError, RecursionError)
# What each kind of part is, where the content is a list. One of another kind is not passed over.
_PARTS = {"text": "text", "output_text": "text", "refusal": "refusal"}
_PARTS |= dict.fromkeys(["thinking", "redacted_thinking", "reasoning"], "reasoning")


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes


def read_response(response: Response, model: Model) -> Reply:
    """Raises BusyError, FaultError, CallError or EndpointError."""
    key, text = model.key, response.content.decode("utf-8-sig", errors="replace")
    try:
        body = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        body = None
    error = _error_in(body)
    if error or not 200 <= response.status < 300:
        said = read_complaint(response.status, response.headers, text, error or body, key)
        if said.is_filter:
            return Reply("", refusal=str(said), finish_reason="content_filter")
        raise failure(said, model)
    try:
        reply = within_limit(_reply(body, key), model.token_limit)
    except _MALFORMED:
        quoted = read_complaint(response.status, {}, text, body, key).message
        raise FaultError(f"the reply is not a chat completion ({quoted})") from None
    if cause := breakage(reply):
        raise FaultError(cause)
    return reply


def _error_in(body: object) -> object:
    """A gateway that has sent its status already puts the error beside or inside the choice."""
    body = body[0] if isinstance(body, list) and body else body
    if not isinstance(body, dict):
        return None
    choices = body.get("choices")
    if body.get("error") or (not choices and body.keys() & {"code", "detail"}):
        return body
    if not choices and isinstance(feedback := body.get("promptFeedback"), dict):
        reason = feedback.get("blockReason")
        return reason and {"message": f"Blocked by the content filter: {reason}"}
    return next(map(_error_of, choices), None) if isinstance(choices, list) else None


def _error_of(choice: object) -> object:
    return choice.get("error") if isinstance(choice, dict) else None


def _reply(body: Any, key: str) -> Reply:
    def text(value: Any) -> str:
        said = storable("" if value is None else value)
        return said.replace(key, "[key]") if len(key) >= _SHORTEST_KEY_TO_HIDE else said

    def label(value: Any) -> str:
        return printable(shorten(text(value), 200))

    choice, usage = body["choices"][0], body.get("usage") or {}
    stated = [label(choice.get(name)) for name in ("finish_reason", "native_finish_reason")]
    finish_reason = max(stated, key=ending)
    has_message = ending(finish_reason) <= Ending.FINISHED
    said = choice["message"] if has_message else choice.get("message") or {}
    content, refusal = said.get("content"), said.get("refusal")
    reasoning = said.get("reasoning") or said.get("reasoning_content")
    if isinstance(content, list):
        parts = defaultdict(list)
        for part in content:
            parts[_PARTS[part["type"]]].append(part)
        content = "".join(part["text"] for part in parts["text"])
        refusal = refusal or "".join(part["refusal"] for part in parts["refusal"])
        reasoning = reasoning or parts["reasoning"]
    if reasoning and not isinstance(reasoning, str):
        reasoning = json.dumps(reasoning, ensure_ascii=False)
    if said.get("tool_calls") and not content:
        finish_reason = "tool_calls"
    name, build = label(body.get("model")), label(body.get("system_fingerprint"))
    return Reply(
        content=text(content),
        reasoning=text(reasoning or None),
        refusal=text(refusal),
        finish_reason=finish_reason or None,
        prompt_tokens=_count(usage.get("prompt_tokens")),
        completion_tokens=_count(usage.get("completion_tokens")),
        served_by=", ".join(filter(None, [name, build])) if name else None,
    )


def _count(value: object) -> int | None:
    return value if type(value) is int and 0 <= value < 2**31 else None
