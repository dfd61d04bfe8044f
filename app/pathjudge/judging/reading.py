"""Read a judge's reply as one JSON object, or not at all."""

import json
import re
from dataclasses import dataclass
from typing import Any

from pathjudge.inference.replies import final_text
from pathjudge.scale import Level
from pathjudge.text import storable

_FENCE = re.compile(r"```[A-Za-z]*\s*(.*?)\s*```", re.DOTALL)


@dataclass(frozen=True)
class Ruling:
    verdict: Level
    reason: str


def read_ruling(content: str, *, answer: str) -> Ruling | None:
    """None unless the reply is, beyond doubt, the judge's own verdict on ``answer``."""
    for text in _candidates(content.strip(), answer):
        try:
            found = json.loads(text, object_pairs_hook=_without_repeats, strict=False)
        except (ValueError, RecursionError):
            continue
        if not isinstance(found, dict) or "".join(text.split()) in "".join(answer.split()):
            return None
        verdict, reason = found.get("verdict"), found.get("reason")
        try:
            level = Level(verdict.strip().lower() if isinstance(verdict, str) else "")
        except ValueError:
            return None
        return Ruling(level, storable(reason) if isinstance(reason, str) else "")
    return None


def _candidates(content: str, answer: str) -> list[str]:
    # The whole reply first: a reason may quote a thinking tag or a fence.
    said = final_text(content) or ""
    candidates = [content, said]
    candidates += [fence[1] for text in (content, said) if (fence := _FENCE.fullmatch(text))]
    # Prose may stand around a fence, unless the fence could be a quotation of the answer.
    fences = _FENCE.findall(said)
    if len(fences) == 1 and said.count('"verdict"') == 1 and "verdict" not in answer.casefold():
        candidates += fences
    return candidates


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = {key.lower(): value for key, value in pairs}
    if len(found) < len(pairs):
        raise ValueError("a key is repeated")
    return found
