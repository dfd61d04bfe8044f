"""A model behind vLLM or any other OpenAI-compatible server."""

import json
import re
import time
from dataclasses import dataclass, replace
from typing import Any

import httpx2
import pybase64

from pathjudge.inference.calls import Message, Reply, Schema
from pathjudge.inference.completions import read_response
from pathjudge.inference.connection import Connection
from pathjudge.inference.gate import FaultError, Gate
from pathjudge.inference.model import Model

# With the words by which servers name them, in the order in which they are given up.
_OPTIONAL = {
    "top_p": r"\btop.?p\b",
    "seed": r"\b(random_)?seed\b",
    "temperature": r"\btemperature\b",
    "response_format": r"response.?format|json.?schema|structured output",
}
# Ollama reads only the old name and says nothing, while OpenAI refuses both at once, and the old
# one for reasoning models. So both are sent until a server objects.
_LIMIT_NAMES = (
    ("max_tokens", "max_completion_tokens"),
    ("max_completion_tokens",),
    ("max_tokens",),
)


@dataclass(frozen=True)
class _Dialect:
    """What a server is known to take."""

    refused: frozenset[str] = frozenset()
    limit_names: int = 0

    def after(self, fault: FaultError, sent: dict[str, Any]) -> "_Dialect | None":
        """Without the setting that the server's error names, if it names one."""
        # An error of the server's own may pass, and must not cost the stated sampling.
        for name in ["response_format"] if fault.repeatable else _OPTIONAL:
            if name in sent and re.search(_OPTIONAL[name], fault.signs, re.IGNORECASE):
                return replace(self, refused=self.refused | {name})
        named = any(name in fault.signs for name in _LIMIT_NAMES[self.limit_names])
        if named and not fault.repeatable and self.limit_names + 1 < len(_LIMIT_NAMES):
            return replace(self, limit_names=self.limit_names + 1)
        return None


class RemoteModel:
    def __init__(
        self,
        model: Model,
        *,
        has_answered: bool = False,
        transport: httpx2.AsyncBaseTransport | None = None,
    ) -> None:
        self._model = model
        self._gate = Gate(model, has_answered=has_answered)
        self._connection = Connection(model, transport)
        self._dialect = _Dialect()

    async def close(self) -> None:
        await self._connection.close()

    async def complete(self, message: Message, schema: Schema | None = None) -> Reply:
        """Raises CallError or EndpointError once the retries are spent."""
        return await self._gate.call(lambda: self._attempt(message, schema))

    async def _attempt(self, message: Message, schema: Schema | None) -> Reply:
        dialect, wanted = self._dialect, self._settings(schema)
        while True:
            sent = {name: value for name, value in wanted.items() if name not in dialect.refused}
            sent |= dict.fromkeys(_LIMIT_NAMES[dialect.limit_names], self._model.token_limit)
            started = time.perf_counter()
            response = await self._connection.post(request_body(sent, message))
            try:
                reply = read_response(response, self._model)
                break
            except FaultError as fault:
                if (plainer := dialect.after(fault, sent)) is None:
                    raise
                dialect = plainer
        # Only now is it sure that the settings were at fault, and not this case.
        self._dialect = dialect
        seconds, ignored = time.perf_counter() - started, self._ignored(dialect, reply)
        return replace(reply, seconds=seconds, ignored=", ".join(ignored) or None)

    def _settings(self, schema: Schema | None) -> dict[str, Any]:
        model = self._model
        # Always sent, because vLLM otherwise takes its sampling from the model's own config.
        settings: dict[str, Any] = {
            "model": model.name,
            "temperature": model.temperature,
            "top_p": model.top_p,
            **model.extra,
        }
        if model.seed is not None:
            settings["seed"] = model.seed
        if schema is not None:
            described = {"name": "reply", "strict": True, "schema": schema}
            settings["response_format"] = {"type": "json_schema", "json_schema": described}
        return settings

    def _ignored(self, dialect: _Dialect, reply: Reply) -> list[str]:
        model, refused = self._model, dialect.refused
        # Without chance in the sampling, the server's own top_p changes nothing.
        matters = model.top_p != 1 or model.temperature > 0 or "temperature" in refused
        ignored = [
            name for name in ["temperature", "seed", *["top_p"] * matters] if name in refused
        ]
        return ignored + ["max_tokens"] * reply.outruns(model.token_limit)


def request_body(settings: dict[str, Any], message: Message) -> bytes:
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
