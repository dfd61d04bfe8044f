"""Fuzz the readers of servers' replies with atheris. Any error but the four planned is a fault.

python -m benchmarks.fuzz_replies -max_total_time=300 -timeout=5
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["pathjudge"]):
    from pathjudge.classifiers.patches.choosing import read_choice
    from pathjudge.diagnosis.answers.signatures import unsigned
    from pathjudge.diagnosis.judging.reading import read_ruling
    from pathjudge.inference import markers
    from pathjudge.inference.calls import CallError, EndpointError, Reply
    from pathjudge.inference.completions import Response, read_response
    from pathjudge.inference.gate import BusyError, FaultError
    from pathjudge.inference.model import Model
    from pathjudge.inference.replies import habits_of, misses_image, read_reply

from tests.inference.test_providers import FILTERED, choice, relayed

MODEL = Model(name="vlm", base_url="http://gpu.invalid/v1")
STATUSES = (200, 200, 200, 302, 400, 401, 403, 422, 429, 500)
VERDICT = '{"reason": "Alike.", "verdict": "correct"}'


def read_text(reply: Reply) -> None:
    reading = read_reply(reply, habits_of([reply]))
    assert not (reading.text and reading.failure)
    assert not markers.unknown_marker(reading.text or "")
    read_ruling(reply.content, answer="Lipoma")
    misses_image(unsigned(reply.content, ["vlm"]))
    with suppress(CallError):
        read_choice(reply, ["tumour", "stroma"], [["a"], ["b"]])


def one(data: bytes) -> None:
    kind, body = data[:1].ljust(1)[0], data[1:]
    if kind >= 128:
        read_text(Reply(body.decode(errors="replace"), finish_reason=("stop", "length")[kind % 2]))
        return
    headers = {"retry-after": body[:40].decode("latin-1")} if kind >= 100 else {}
    try:
        reply = read_response(Response(STATUSES[kind % 10], headers, body), MODEL)
    except (BusyError, FaultError, CallError, EndpointError) as error:
        str(error).encode()
    else:
        # All of it must be fit to store.
        assert b"\0" not in "".join([reply.content, reply.reasoning, reply.refusal]).encode()
        read_text(reply)


def seeds() -> list[bytes]:
    usage = {"model": "vlm", "usage": {"prompt_tokens": 9, "completion_tokens": 3}}
    bodies = [body for _, body in FILTERED.values()] + [choice(VERDICT) | usage]
    bodies += [relayed(429, '[{"error": {"details": [{"retryDelay": "2s"}]}}]')]
    bodies += [choice([{"type": "text", "text": "a"}]), {"detail": [{"loc": ["a"], "msg": "b"}]}]
    texts = [f"{a}So{b}```json\n{VERDICT}```" for a, b in (*markers._THINKING, *markers._ANSWER)]
    texts += [
        f"analysisWe.assistantfinalSure: {VERDICT}",
        '{"choice": "tumour"}',
        "As vlm, I cannot",
    ]
    return [
        *(bytes([kind]) + json.dumps(body).encode() for body in bodies for kind in (0, 4, 8)),
        *(b"\x80" + text.encode() for text in texts),
        b"\x6cWed, 21 Oct 2026 07:28:00 GMT",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], one)
        atheris.Fuzz()
