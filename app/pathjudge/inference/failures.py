"""What an OpenAI-compatible server's error means, and what the user can do about it."""

import json
import math
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import httpx

from pathjudge.inference.calls import CallError, EndpointError
from pathjudge.inference.gate import BusyError, FaultError
from pathjudge.inference.model import Model
from pathjudge.text import printable, shorten

_TOKEN_LIMIT = "--max-tokens (for a judge, --judge-max-tokens)"
_BUSY = {429, 502, 503, 529}
_BAD_KEY = re.compile(r"(?i)api[ _-]?key")
_BAD_MODEL = re.compile(r"(?i)pinned to|model\b.{0,200}(not exist|not found)|invalid model")
_BAD_TOKEN_LIMIT = re.compile(r"(?i)max_(completion_)?tokens\W.*(max_model_len|at most|too large)")
_TOO_MANY_IMAGES = re.compile(r"(?i)at most \d+ image")
_LARGE_IMAGE = re.compile(r"(?i)image.{0,80}(exceed|too (large|big))|(payload|entity) too large")
_LONG_PROMPT = re.compile(r"(?i)context (length|window)|too long|maximum model length")
_UNSUPPORTED = re.compile(
    r"(?i)unsupported|not support|unknown (name|field|param)|unrecogni[sz]ed|not permitted"
    r"|cannot both|deprecated|unavailable"
)


def error_message(response: httpx.Response, key: str) -> str:
    """The server's own words, from any of the shapes in use, without the key."""
    body: object = response.text
    try:
        body = json.loads(response.text)
    except (ValueError, RecursionError):
        body = re.sub(r"<[^<>]*>", " ", response.text[:5000])
    if isinstance(body, list) and body:
        body = body[0]
    for field in "error", "detail", "message":
        if isinstance(body, dict) and body.get(field):
            body = body[field]
    # Providers echo a wrong key with its middle masked.
    text = re.sub(r"\S*\*{4,}\S*", "[key]", str(body).replace(key, "[key]") if key else str(body))
    return printable(shorten(text, 400))


def unsupported_setting(status: int, message: str, sent: list[str]) -> str | None:
    """The one of our settings that a server says it does not take."""
    if status not in (400, 422) or not _UNSUPPORTED.search(message):
        return None
    message = message.replace("json_schema", "response_format")
    return next((name for name in sent if re.search(rf"\b{name}\b", message)), None)


def failure(response: httpx.Response, message: str, model: Model, *, has_key: bool) -> Exception:
    status = response.status_code
    said = f"HTTP {status}: {message}" if message else f"HTTP {status}"
    if status == 402 or (status == 429 and "insufficient_quota" in response.text):
        return EndpointError(f"the account has no quota left ({said})")
    if status in _BUSY:
        return BusyError(f"the server is busy or unavailable ({said})", _retry_after(response))
    # A gateway's timeout may be this one slow case's, so it is not waited out like an outage.
    if status >= 500 or status == 408:
        return FaultError(f"the server failed ({said})")
    if status in (401, 403) or _BAD_KEY.search(message):
        variable = model.key_variable
        cause = f"refused the key in {variable}" if has_key else f"wants a key: set {variable}"
        return EndpointError(f"the server {cause} ({said})")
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
    if _TOO_MANY_IMAGES.search(message):
        advice = "use --images first, or raise the server's --limit-mm-per-prompt"
        return CallError(f"too many images; {advice} ({said})")
    if status == 413 or _LARGE_IMAGE.search(message):
        return CallError(f"the request is too large; lower --max-image-size ({said})")
    if _LONG_PROMPT.search(message):
        advice = f"lower --max-image-size or {_TOKEN_LIMIT}, or raise the server's --max-model-len"
        return CallError(f"the prompt is too long; {advice} ({said})")
    return FaultError(f"the server rejected the request ({said})", repeatable=False)


def _retry_after(response: httpx.Response) -> float | None:
    # Gemini states the wait in the body.
    in_body = re.search(r'"retryDelay":\s*"([0-9.]+)s"', response.text)
    stated = response.headers.get("retry-after") or (in_body[1] if in_body else "")
    try:
        seconds = float(stated)
    except ValueError:
        try:
            seconds = (parsedate_to_datetime(stated) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError):
            return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
