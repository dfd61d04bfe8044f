"""What goes to a model and what comes back, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from pathjudge.errors import PathjudgeError

Message = Sequence[str | bytes]
"""One user turn: texts and JPEG images, in order."""

Schema = dict[str, Any]


class Question(NamedTuple):
    """A text whose reply starts with ``opening``, and goes on with one of ``endings``."""

    text: str
    opening: str
    endings: Sequence[str]


@dataclass(frozen=True)
class Reply:
    content: str
    reasoning: str = ""
    refusal: str = ""
    finish_reason: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seconds: float = 0.0
    served_by: str | None = None
    """The model and build that the server named."""
    ignored: str | None = None
    """Settings that did not hold: the server refused them, or went past the token limit."""

    def outruns(self, token_limit: int) -> bool:
        # Servers may count a few tokens of the chat template too.
        return (self.completion_tokens or 0) > token_limit + 4


class ModelClient(Protocol):
    """What a model is: a message in, and a reply out."""

    async def complete(self, message: Message, schema: Schema | None = None) -> Reply:
        """The reply is held to ``schema`` where possible. Raises CallError or EndpointError."""


class CallError(PathjudgeError):
    """This call failed for good. Others may succeed."""


class EndpointError(PathjudgeError):
    """No call to this model can succeed now."""


class KeyRefusedError(EndpointError):
    """The key is missing or wrong, or its account is spent."""
