"""When calls to a server are repeated, and when it is given up."""

import asyncio
import json

import httpx2
import pytest

from pathjudge.inference.calls import CallError, EndpointError
from pathjudge.inference.model import Model
from pathjudge.inference.remote import RemoteModel
from tests.support.lab import public_data
from tests.support.postgres import free_port
from tests.support.script import Script, failed, ok


def refuse(*_):
    raise httpx2.ConnectError("refused")


def test_sampling_is_always_sent():
    [body] = Script(lambda *_: ok()).bodies
    assert (body["temperature"], body["top_p"], body["max_completion_tokens"]) == (0, 1, 1024)
    assert body["response_format"]["json_schema"]["schema"] == {"type": "object"}


@pytest.mark.parametrize(
    "busy",
    [
        failed(429, **{"Retry-After": "20"}),
        httpx2.Response(429, json=[{"error": {"details": [{"retryDelay": "20s"}]}}]),
    ],
)
def test_the_wait_asked_for_is_kept(busy):
    script = Script(lambda script, _: busy if len(script.times) <= 2 else ok())
    assert script.result.content == "Lipoma"
    assert script.times == pytest.approx([0, 20.1, 40.2])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (lambda *_: failed(429), "busy"),
        (lambda *_: failed(503), "busy"),
        (lambda *_: failed(429, **{"Retry-After": "86400"}), "asks for a wait of 86400 s"),
        (lambda *_: failed(429, "insufficient_quota"), "no quota left"),
        (lambda *_: httpx2.Response(401, json={"error": "Unauthorized"}), "set PATHJUDGE_API_KEY"),
        (lambda *_: failed(404), "check the name and URL"),
        (lambda *_: failed(500), "the server failed"),
        (lambda *_: failed(400, "Something new"), "Something new"),
        (lambda *_: httpx2.Response(200, text="<html>Log in</html>"), "not a chat completion"),
        (lambda *_: httpx2.Response(307, headers={"Location": "/elsewhere"}), "redirects"),
        (refuse, "is the server running?"),
    ],
)
def test_an_endpoint_that_never_answered_is_given_up_soon(reply, cause):
    script = Script(reply, cases=686)
    assert isinstance(script.results[-1], EndpointError)
    assert cause in str(script.results[-1])
    assert script.now < 30
    assert len({body["messages"][0]["content"] for body in script.bodies}) <= 100


def test_an_endpoint_that_has_answered_is_waited_for():
    script = Script(lambda script, _: refuse() if 1 < script.now < 120 else ok(), cases=500)
    assert [result.content for result in script.results] == ["Lipoma"] * 500
    assert sum(1 < at < 120 for at in script.times) < 50
    assert max(script.peaks[-100:]) == 16


def test_but_not_for_ever():
    script = Script(lambda script, _: failed(503) if script.now > 1 else ok(), cases=500)
    assert isinstance(script.results[-1], EndpointError)
    assert 180 < script.now < 200


def test_an_overloaded_server_gets_fewer_calls_and_every_case_is_answered():
    script = Script(lambda script, _: failed(429) if script.active > 4 else ok(), cases=400)
    assert [result.content for result in script.results] == ["Lipoma"] * 400
    assert len(script.times) < 500


def test_a_request_rate_is_kept():
    script = Script(lambda *_: ok(), cases=4, requests_per_minute=30)
    assert script.times == pytest.approx([0, 2, 4, 6])


@pytest.mark.parametrize("bad", [failed(500, '{"verdict": "correct"}'), ok("Lip", "abort")])
def test_one_failing_case_is_bounded_and_spares_the_rest(bad):
    script = Script(lambda _, body: bad if "case 0" in str(body) else ok(), cases=3)
    assert isinstance(script.result, CallError)
    assert [result.content for result in script.results[1:]] == ["Lipoma"] * 2
    assert len(script.times) == 4 + 2


@pytest.mark.parametrize(
    "reply",
    [
        httpx2.Response(413, text="<html>Request Entity Too Large</html>"),
        failed(400, "image exceeds 5 MB maximum"),
        failed(400, "This model's maximum context length is 2048 tokens."),
    ],
)
def test_a_request_too_large_is_not_repeated_and_names_the_setting(reply):
    script = Script(lambda *_: reply, cases=40)
    assert len(script.times) == 40
    assert all(isinstance(e, CallError) and "--max-image-size" in str(e) for e in script.results)


def test_settings_that_a_hosted_model_refuses_are_dropped_and_recorded():
    def reply(_, body):
        for name in "temperature", "max_completion_tokens":
            if name in body:
                return failed(400, f"Unsupported parameter: '{name}'")
        return ok()

    script = Script(reply)
    assert script.result.ignored == "temperature"
    assert script.bodies[-1]["max_tokens"] == 1024


def test_a_dead_port_through_the_real_transport(monkeypatch):
    monkeypatch.setattr("pathjudge.inference.gate._FIRST_WAIT", 0.01)

    async def ask():
        url = f"http://127.0.0.1:{free_port()}/v1"
        client = RemoteModel(Model(name="vlm", base_url=url, patience=0))
        try:
            await client.complete(["Hello"])
        finally:
            await client.close()

    with pytest.raises(EndpointError, match="is the server running"):
        asyncio.run(ask())


@pytest.mark.parametrize(
    ("recording", "kind", "words"),
    [
        ("replies/no_key", EndpointError, "wants a key"),
        ("replies/unknown_model", EndpointError, "no model 'vlm'"),
        ("replies/max_tokens_too_big", EndpointError, "lower --max-tokens"),
        ("replies/overlong", CallError, "--max-model-len"),
        ("replies/too_many_images", CallError, "--limit-mm-per-prompt"),
        ("replies/corrupt_image", CallError, "cannot identify image"),
        ("replies/bad_temperature", CallError, "non-negative"),
        ("replies/engine_dead", CallError, "EngineCore"),
        ("replies/json_schema", object, '"verdict": "same"'),
        ("replies-transformers-serve/unknown_model", EndpointError, "no model 'vlm'"),
        ("replies-transformers-serve/json_schema", object, "finish_reason='length'"),
    ],
)
def test_replies_recorded_from_real_servers(recording, kind, words):
    recorded = json.loads(public_data(f"vllm/{recording}.json").read_text())
    result = Script(lambda *_: httpx2.Response(recorded["status"], json=recorded["body"])).result
    assert isinstance(result, kind)
    assert words in str(result)
