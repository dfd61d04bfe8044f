"""A model behind vLLM or any other OpenAI-compatible server."""

import json
import os
import time
import urllib.request
from contextlib import aclosing
from typing import Any
from urllib.parse import urlsplit

import httpx
import pybase64
from httpx_aiohttp import AiohttpTransport

from pathjudge.inference.calls import EndpointError, Message, Reply, Schema
from pathjudge.inference.failures import error_message, failure, unsupported_setting
from pathjudge.inference.gate import BusyError, FaultError, Gate
from pathjudge.inference.model import Model
from pathjudge.text import storable

# vLLM closes a connection that has been idle for 5 s; ours must go first.
_KEEP_ALIVE_SECONDS = 4
_HEADERS = {
    "Content-Type": "application/json",
    "Accept": "application/json",
    "User-Agent": "pathjudge",
}
# In the order in which they are given up when an error names several.
_OPTIONAL = ["top_p", "seed", "temperature", "response_format", "max_completion_tokens"]
# A shorter key could be an ordinary word in an answer.
_SHORTEST_KEY_TO_HIDE = 12


class RemoteModel:
    def __init__(
        self,
        model: Model,
        *,
        has_answered: bool = False,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._model = model
        self._gate = Gate(model, has_answered=has_answered)
        self._refused: set[str] = set()
        self._key = os.environ.get(model.key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise EndpointError(f"the key in {model.key_variable} holds characters that no key has")
        self._headers = httpx.Headers(_HEADERS)
        if self._key:
            self._headers["Authorization"] = f"Bearer {self._key}"
        self._url = httpx.URL(f"{model.base_url}/chat/completions")
        self._extensions = {"timeout": httpx.Timeout(model.timeout, connect=10).as_dict()}
        # No httpx client around it: cookies and redirects are unwanted, and cost a fifth of a call.
        self._transport = transport or _transport(model)

    async def close(self) -> None:
        await self._transport.aclose()

    async def complete(self, message: Message, schema: Schema | None = None) -> Reply:
        """Raises CallError or EndpointError once the retries are spent."""
        return await self._gate.call(lambda: self._attempt(message, schema))

    async def _attempt(self, message: Message, schema: Schema | None) -> Reply:
        while True:
            wanted = self._settings(schema)
            settings = {name: value for name, value in wanted.items() if name not in self._refused}
            if "max_completion_tokens" not in settings:
                settings["max_tokens"] = self._model.token_limit
            started = time.perf_counter()
            response = await self._post(_body(settings, message))
            if response.is_success:
                sampling = ["temperature", "seed", *(["top_p"] if self._model.top_p != 1 else [])]
                ignored = [name for name in sampling if name in wanted.keys() - settings]
                return self._read(response, time.perf_counter() - started, ignored)
            said = error_message(response, self._key)
            sent = [name for name in _OPTIONAL if name in settings]
            refused = unsupported_setting(response.status_code, said, sent)
            if refused is None:
                raise failure(response, said, self._model, has_key=bool(self._key))
            self._refused.add(refused)

    def _settings(self, schema: Schema | None) -> dict[str, Any]:
        model = self._model
        # Always sent, because vLLM otherwise takes its sampling from the model's own config.
        settings: dict[str, Any] = {
            "model": model.name,
            "temperature": model.temperature,
            "top_p": model.top_p,
            "max_completion_tokens": model.token_limit,
            **model.extra,
        }
        if model.seed is not None:
            settings["seed"] = model.seed
        if schema is not None:
            described = {"name": "reply", "strict": True, "schema": schema}
            settings["response_format"] = {"type": "json_schema", "json_schema": described}
        return settings

    async def _post(self, body: bytes) -> httpx.Response:
        request = httpx.Request(
            "POST", self._url, content=body, headers=self._headers, extensions=self._extensions
        )
        try:
            async with aclosing(await self._transport.handle_async_request(request)) as response:
                await response.aread()
            return response
        except httpx.ReadTimeout:
            seconds = self._model.timeout
            raise FaultError(f"no reply within {seconds:g} s; raise the model's timeout") from None
        except Exception as error:
            # The transport passes on aiohttp's own errors where httpx has no name for them.
            cause = str(error) or type(error).__name__
            cause = cause.replace(self._key, "[key]") if self._key else cause
            raise BusyError(
                f"cannot reach {self._model.base_url}; is the server running? ({cause})"
            ) from None

    def _read(self, response: httpx.Response, seconds: float, ignored: list[str]) -> Reply:
        try:
            body = json.loads(response.content.decode(errors="replace"), strict=False)
            choice = body["choices"][0]
            finish_reason = self._text(choice.get("finish_reason")) or None
            said = {} if finish_reason == "content_filter" else choice["message"]
            said = choice.get("message") or said
            usage = body.get("usage") or {}
            names = self._text(body.get("model")), self._text(body.get("system_fingerprint"))
            reply = Reply(
                content=self._text(said.get("content")),
                reasoning=self._text(said.get("reasoning") or said.get("reasoning_content")),
                refusal=self._text(said.get("refusal")),
                finish_reason=finish_reason,
                prompt_tokens=_count(usage.get("prompt_tokens")),
                completion_tokens=_count(usage.get("completion_tokens")),
                seconds=seconds,
                served_by=", ".join(filter(None, names)) or None,
                ignored=", ".join(ignored) or None,
            )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            quoted = error_message(response, self._key)
            raise FaultError(f"the reply is not a chat completion ({quoted})") from None
        if finish_reason in ("abort", "error"):
            raise FaultError(f"the server broke off its reply (finish reason {finish_reason})")
        return reply

    def _text(self, value: Any) -> str:
        if isinstance(value, list):
            value = "".join(part["text"] for part in value if part.get("type") == "text")
        text = storable("" if value is None else value)
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY_TO_HIDE else text


def _count(value: object) -> int | None:
    return value if isinstance(value, int) and 0 <= value < 2**31 else None


def _transport(model: Model) -> AiohttpTransport:
    url = urlsplit(str(model.base_url))
    direct = url.hostname in ("localhost", "127.0.0.1", "::1")
    direct = direct or bool(urllib.request.proxy_bypass(url.netloc))
    proxy = None if direct else urllib.request.getproxies().get(url.scheme)
    return AiohttpTransport(
        # Loading the certificates is slow, and plain HTTP has no use for them.
        verify=url.scheme == "https" or proxy is not None,
        limits=httpx.Limits(max_connections=None, keepalive_expiry=_KEEP_ALIVE_SECONDS),
        proxy=httpx.Proxy(proxy) if proxy else None,
    )


def _body(settings: dict[str, Any], message: Message) -> bytes:
    """The request as JSON. Base64 needs no escaping, so images skip the encoder's slow scan."""
    chunks = [json.dumps(settings)[:-1].encode(), b', "messages": [{"role": "user", "content": ']
    if all(isinstance(part, str) for part in message):
        chunks.append(json.dumps("\n\n".join(map(str, message))).encode())
    else:
        for number, part in enumerate(message):
            chunks.append(b", " if number else b"[")
            if isinstance(part, str):
                chunks.append(json.dumps({"type": "text", "text": part}).encode())
            else:
                opening = b'{"type": "image_url", "image_url": {"url": "data:image/jpeg;base64,'
                chunks += [opening, pybase64.b64encode(part), b'"}}']
        chunks.append(b"]")
    return b"".join([*chunks, b"}]}"])
