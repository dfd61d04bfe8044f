"""What an OpenAI-compatible server's error means, and what the user can do about it."""

import json
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from pathjudge.inference.calls import CallError, EndpointError, KeyRefusedError
from pathjudge.inference.gate import BusyError, FaultError
from pathjudge.inference.model import Model
from pathjudge.text import printable, shorten

_TOKEN_LIMIT = "--max-tokens (for a judge, --judge-max-tokens)"
_CHARACTERS_READ = 4000
_DEEPEST = 8
_BUSY = {429, 502, 503, 529}
# Where servers and gateways put an error's words, and where its code.
_WORDS = ("error", "detail", "message", "msg", "metadata", "raw", "innererror", "inner_error")
_CODES = ("code", "status", "status_code", "type", "error_type", "param")
_FILTER = re.compile(
    r"(?i)content.?(filter(?!_error)|policy|management policy|moderation|exists risk)"
    r"|(input|prompt|content|request|image|output) was flagged|ResponsibleAIPolicyViolation"
    r"|prohibited_content|data.?inspection.?failed|moderation_blocked|for safety reasons"
    r"|violate[sd] (usage guidelines|guardrail)|敏感内容"
)
# These words make it a matter of more than one case.
_OF_THE_ACCOUNT = re.compile(
    r"(?i)\b(account|organi[sz]ation|subscription|api.?key(?! id)|suspended|terminated|banned)\b"
)
_OUT_OF_ORDER = re.compile(r"(?i)unavailable|is down|timed out")
# The usual status of an error that comes without one, inside a 200.
_USUAL_STATUS = {
    403: _FILTER,
    429: re.compile(r"(?i)rate.?limit|too.many.requests|resource.exhausted|insufficient_quota"),
    503: re.compile(r"(?i)overloaded|unavailable"),
    401: re.compile(r"(?i)authentication|unauthori[sz]ed|invalid.api.key"),
    404: re.compile(r"(?i)model_not_found|unexpected endpoint"),
    400: re.compile(r"(?i)invalid.(request|argument)|context.length"),
}
_NO_CREDIT = re.compile(
    r"(?i)insufficient.(quota|credit|balance|funds)|credit balance is too low|billing.hard.limit"
)
_BAD_KEY = re.compile(r"(?i)api[ _-]?key")
_BAD_MODEL = re.compile(
    r"(?i)pinned to|model\b.{0,200}(not exist|not found)|invalid model|not a valid model"
)
_BAD_TOKEN_LIMIT = re.compile(
    r"(?i)max_(completion_)?tokens\W.{0,300}(max_model_len|at most|too large|maximum allowed)"
)
_TOO_MANY_IMAGES = re.compile(r"(?i)at most \d{1,9} image")
_LARGE_IMAGE = re.compile(r"(?i)image.{0,80}(exceed|too (large|big))|(payload|entity) too large")
_LONG_PROMPT = re.compile(r"(?i)context (length|window|size)|too long|maximum model length")


@dataclass(frozen=True)
class Complaint:
    """An error as a server stated it."""

    status: int
    message: str
    """Fit to show: short, and without the key."""
    signs: str
    """The message with its codes."""
    is_json: bool
    wait: float | None

    def __str__(self) -> str:
        return f"HTTP {self.status}: {self.message}" if self.message else f"HTTP {self.status}"

    @property
    def is_filter(self) -> bool:
        """A web filter's page blocks every call, and says nothing of the model."""
        refuses = self.status in (400, 403, 422, 451)
        is_wider = _OF_THE_ACCOUNT.search(self.message) or _OUT_OF_ORDER.search(self.message)
        return self.is_json and refuses and not is_wider and bool(_FILTER.search(self.signs))


def read_complaint(
    status: int, headers: Mapping[str, str], text: str, body: object, key: str
) -> Complaint:
    """``body`` is the part of ``text`` that holds the error, or None if that is not JSON."""
    said, codes = list[str](), list[str]()
    _gather(body, said, codes, _DEEPEST)
    if not said:
        said = [re.sub(r"<[^<>]*>", " ", text[: 4 * _CHARACTERS_READ])]
    message = ": ".join(dict.fromkeys(said))
    message = (message.replace(key, "[key]") if key else message)[:_CHARACTERS_READ]
    # Providers echo a wrong key with its middle masked.
    message = " ".join("[key]" if "****" in word else word for word in message.split())
    signs = " ".join([message, *codes])[: 2 * _CHARACTERS_READ]
    if status < 300:
        stated = (int(code) for code in codes if re.fullmatch("[45][0-9]{2}", code))
        usual = (each for each, pattern in _USUAL_STATUS.items() if pattern.search(signs))
        status = next(stated, None) or next(usual, 500)
    shown = printable(shorten(message, 400))
    return Complaint(status, shown, signs, body is not None, _retry_after(headers, text))


def _gather(value: object, said: list[str], codes: list[str], depth: int) -> None:
    if not depth:
        return
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        # A gateway quotes the provider's JSON.
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    if isinstance(value, str) and value.strip():
        said.append(value)
    elif isinstance(value, list):
        for each in value[:3]:
            _gather(each, said, codes, depth - 1)
    elif isinstance(value, dict):
        codes += [str(value[name]) for name in _CODES if isinstance(value.get(name), str | int)]
        if isinstance(place := value.get("loc"), list):
            said.append(".".join(str(each) for each in place if isinstance(each, str | int)))
        for name in _WORDS:
            _gather(value.get(name), said, codes, depth - 1)


def failure(said: Complaint, model: Model) -> Exception:
    status, message = said.status, said.message
    if status == 402 or _NO_CREDIT.search(said.signs):
        return KeyRefusedError(f"the account has no quota left ({said})")
    if status in _BUSY:
        return BusyError(f"the server is busy or unavailable ({said})", said.wait)
    # A gateway's timeout may be this one slow case's, so it is not waited out like an outage.
    if status >= 500 or status == 408:
        return FaultError(f"the server failed ({said})", signs=said.signs)
    if status == 407 or (status == 403 and not said.is_json):
        return EndpointError(f"a proxy or the server forbids the call ({said})")
    if status in (401, 403) or _BAD_KEY.search(message):
        variable, has_key = model.key_variable, bool(model.key)
        cause = f"refused the key in {variable}" if has_key else f"wants a key: set {variable}"
        if has_key and re.search("(?i)header|subscription key", message):
            cause += "; if it wants another header, use --key-header"
        refused = KeyRefusedError(f"the server {cause} ({said})")
        if status == 403 and not _OF_THE_ACCOUNT.search(message):
            cause = f"the server forbids this call ({said})"
            return FaultError(cause, repeatable=False, at_first=refused)
        return refused
    if status in (404, 405) or _BAD_MODEL.search(message):
        return EndpointError(
            f"no model {model.name!r} at {model.base_url}; check the name and URL ({said})"
        )
    if status < 400:
        return EndpointError(
            f"the server redirects, and images are not sent on; fix the URL ({said})"
        )
    if _BAD_TOKEN_LIMIT.search(message) and "input tokens" not in message:
        return EndpointError(f"the token limit is too high; lower {_TOKEN_LIMIT} ({said})")
    if "output limit was reached" in message:
        return CallError(f"the reply was cut off before any answer; raise {_TOKEN_LIMIT} ({said})")
    if _TOO_MANY_IMAGES.search(message):
        advice = "use --images first, or raise the server's --limit-mm-per-prompt"
        return CallError(f"too many images; {advice} ({said})")
    if status == 413 or _LARGE_IMAGE.search(message):
        return CallError(f"the request is too large; lower --max-image-size ({said})")
    if _LONG_PROMPT.search(message):
        advice = f"lower --max-image-size or {_TOKEN_LIMIT}, or raise the server's --max-model-len"
        return CallError(f"the prompt is too long; {advice} ({said})")
    cause = f"the server rejected the request ({said})"
    return FaultError(cause, repeatable=False, signs=said.signs)


def _retry_after(headers: Mapping[str, str], text: str) -> float | None:
    # Gemini states the wait in the body.
    in_body = re.search(r'"retryDelay": ?"([0-9.]{1,20})s"', text)
    stated = headers.get("retry-after") or (in_body[1] if in_body else "")
    try:
        seconds = float(stated)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
