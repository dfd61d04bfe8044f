"""What goes to a model and what comes back, wherever it runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    """Settings that the server refused, and that were therefore left out."""


class CallError(PathjudgeError):
    """This call failed for good. Others may succeed."""


class EndpointError(PathjudgeError):
    """No call to this model can succeed now."""
