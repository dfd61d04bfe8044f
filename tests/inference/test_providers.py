"""Replies in the shapes that providers document or that their users have reported."""

import json

import httpx2
import pytest

from pathjudge.inference.calls import CallError, EndpointError
from pathjudge.inference.replies import Ending, ending, read_reply
from tests.support.script import Script, failed, ok


def choice(content="", finish_reason="stop", **more):
    return {"choices": [{"message": {"content": content}, "finish_reason": finish_reason} | more]}


def relayed(code, raw):
    metadata = {"raw": raw, "provider_name": "Some provider"}
    return {"error": {"code": code, "message": "Provider returned error", "metadata": metadata}}


def replying(status, body, **settings):
    return Script(lambda *_: httpx2.Response(status, json=body), **settings)


FILTERED = {
    "OpenRouter": (
        403,
        {
            "error": {
                "code": 403,
                "message": 'm requires moderation. Your input was flagged for "violence/graphic".',
                "metadata": {"reasons": ["violence/graphic"], "flagged_input": "A patient's text"},
            }
        },
    ),
    "OpenRouter, inside a 200": (200, relayed(400, '{"error": {"code": "content_filter"}}')),
    "OpenRouter, for Gemini": (200, choice("Lip", native_finish_reason="PROHIBITED_CONTENT")),
    "Azure, the prompt": (
        400,
        {
            "error": {
                "message": "The response was filtered.",
                "code": "content_filter",
                "innererror": {"code": "ResponsibleAIPolicyViolation"},
            }
        },
    ),
    "Azure, the reply": (200, choice("Lipoma, or", "content_filter")),
    "OpenAI": (400, {"error": {"message": "Not allowed.", "code": "content_policy_violation"}}),
    "Gemini": (200, {"choices": [{"finish_reason": "content_filter: SAFETY", "index": 0}]}),
    "Anthropic": (400, {"error": {"message": "Output blocked by content filtering policy"}}),
    "xAI": (
        403,
        {"error": "Content violates usage guidelines. API key ID: 1, Failed check: BIO"},
    ),
    "Gemini, the prompt": (200, {"choices": [], "promptFeedback": {"blockReason": "OTHER"}}),
    "Alibaba": (400, {"error": {"message": "Inappropriate.", "code": "data_inspection_failed"}}),
}


@pytest.mark.parametrize("provider", FILTERED)
def test_a_filter_refuses_one_case_and_the_model_goes_on(provider):
    script = replying(*FILTERED[provider], cases=40)
    assert len(script.times) == 40
    for reply in script.results:
        assert ending(reply.finish_reason) is Ending.FILTERED
        assert (read_reply(reply).text, read_reply(reply).failure) == (None, None)
        assert "patient" not in reply.refusal


@pytest.mark.parametrize(
    "response",
    [
        httpx2.Response(403, text="<html>Blocked by the hospital's content filter</html>"),
        failed(503, "The content filter is unavailable"),
        failed(400, "The content filtering system is temporarily unavailable"),
        failed(403, "Your account was terminated for violating our content policy"),
    ],
)
def test_what_only_speaks_of_a_filter_is_no_refusal(response):
    assert isinstance(Script(lambda *_: response, cases=40).results[-1], EndpointError)


def test_an_unknown_403_fails_one_case_once_the_key_has_worked():
    def reply(_, body):
        return failed(403, "Nope") if "case 1" in str(body) else ok()

    first, second, third = Script(reply, cases=3, concurrency=1).results
    assert (first.content, type(second), third.content) == ("Lipoma", CallError, "Lipoma")
    assert "wants a key" in str(Script(lambda *_: failed(403, "Nope")).result)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (choice("", "network_error"), "network_error"),
        (choice("", native_finish_reason="network_error"), "network_error"),
        (choice("Lipo", native_finish_reason="OTHER"), "OTHER"),
        (choice("Lipo", "insufficient_system_resource"), "insufficient_system_resource"),
        (choice(None, "tool_calls"), "tool_calls"),
        (choice("", None), "neither a text nor a finish reason"),
        (choice("Lipo", error={"code": 500, "message": "Connection lost"}), "Connection lost"),
        (relayed(500, "CUDA error"), "Provider returned error: CUDA error"),
        (choice([{"type": "of tomorrow", "words": "Lipoma"}]), "not a chat completion"),
        ({"choices": [{"message": {"tool_calls": [{}]}, "finish_reason": "stop"}]}, "tool_calls"),
        ({"choices": []}, "not a chat completion"),
        (choice({"text": "Lipoma"}), "not a chat completion"),
    ],
)
def test_a_failure_inside_a_200_is_asked_again_and_never_an_answer(body, cause):
    assert cause in str(always := replying(200, body).result)
    assert isinstance(always, CallError)
    once = Script(lambda s, _: httpx2.Response(200, json=body) if len(s.times) == 1 else ok())
    assert once.result.content == "Lipoma"


def test_thinking_among_the_parts_of_a_reply():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Melanoma?"}]}
    reply = replying(200, choice([thinking, {"type": "text", "text": "Lipoma"}])).result
    assert (reply.content, "Melanoma?" in reply.reasoning) == ("Lipoma", True)
    assert read_reply(replying(200, choice([thinking])).result).failure


@pytest.mark.parametrize("reason", ["stop", "eos_token", "end_turn", "STOP", "completed", None])
def test_each_way_to_say_finished(reason):
    assert replying(200, choice("Lipoma", native_finish_reason=reason)).result.content == "Lipoma"


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"code": 429, "message": "Slow down"}},
        {"object": "error", "code": 429, "message": "Slow down"},
        [{"error": {"status": "RESOURCE_EXHAUSTED", "message": "Slow down"}}],
        {"error": {"type": "overloaded_error", "message": "Overloaded"}},
    ],
)
def test_a_429_inside_a_200_is_waited_out(body):
    script = Script(
        lambda s, _: httpx2.Response(200, json=body) if 1 < s.now < 60 else ok(), cases=300
    )
    assert [result.content for result in script.results] == ["Lipoma"] * 300


@pytest.mark.parametrize(
    ("status", "body", "kind", "cause"),
    [
        (400, {"error": {"message": "Your credit balance is too low"}}, EndpointError, "no quota"),
        (400, relayed(400, "Your credit balance is too low"), EndpointError, "no quota"),
        (200, {"error": {"code": 402, "message": "Top up"}}, EndpointError, "no quota"),
        (200, {"error": "Unexpected endpoint or method."}, EndpointError, "check the name and URL"),
        (
            400,
            relayed(400, json.dumps({"error": {"message": "image exceeds 5 MB maximum"}})),
            CallError,
            "lower --max-image-size (HTTP 400: Provider returned error: image exceeds 5 MB",
        ),
    ],
)
def test_an_error_counts_as_it_would_with_its_usual_status(status, body, kind, cause):
    script = replying(status, body, cases=100)
    assert all(isinstance(each, kind) and cause in str(each) for each in script.results)
    assert len(script.times) == 100 if kind is CallError else len(script.times) <= 16


def refusing(name, status, body):
    return lambda _, sent: httpx2.Response(status, json=body) if name in sent else ok()


@pytest.mark.parametrize(
    ("name", "status", "body", "ignored"),
    [
        ("top_p", 422, {"error": "Input validation error: `top_p` must be > 0.0 and < 1.0"}, None),
        ("top_p", 400, {"error": "`temperature` and `top_p` cannot both be specified"}, None),
        ("temperature", 400, {"error": "invalid temperature: only 1 is allowed"}, "temperature"),
        ("seed", 400, [{"error": {"message": 'Unknown name "seed": Cannot find field.'}}], "seed"),
        (
            "seed",
            422,
            {"detail": [{"loc": ["body", "seed"], "msg": "Forbidden", "input": {"top_p": 1}}]},
            "seed",
        ),
        ("response_format", 500, {"error": "('body', 'response_format', 'type') is wrong"}, None),
    ],
)
def test_a_refused_setting_is_left_out_and_no_other(name, status, body, ignored):
    script = Script(refusing(name, status, body), seed=1, cases=20, concurrency=1)
    assert {(reply.content, reply.ignored) for reply in script.results} == {("Lipoma", ignored)}
    assert script.bodies[0].keys() - script.bodies[-1].keys() == {name}
    assert len(script.times) == 21


def test_an_error_that_only_quotes_a_setting_costs_no_other_case_its_sampling():
    def reply(_, body):
        return failed(400, "Cannot read: raised temperature") if "case 0" in str(body) else ok()

    script = Script(reply, cases=2, concurrency=1)
    assert (script.bodies[-1]["temperature"], script.results[1].ignored) == (0, None)


@pytest.mark.parametrize(
    ("reads", "refuses", "error"),
    [
        ("max_tokens", (), None),
        ("max_completion_tokens", (), None),
        ("max_completion_tokens", ["max_tokens"], "'max_tokens' is not supported with this model"),
        ("max_tokens", ["max_completion_tokens"], "Unrecognized argument: max_completion_tokens"),
        (
            "max_completion_tokens",
            ["max_tokens", "max_completion_tokens"],
            "max_tokens and max_completion_tokens cannot both be set",
        ),
    ],
)
def test_the_token_limit_holds_under_either_name(reads, refuses, error):
    def reply(_, body):
        return failed(400, error) if refuses and body.keys() >= {*refuses} else ok(str(body[reads]))

    assert Script(reply, max_tokens=77).result.content == "77"


@pytest.mark.parametrize(
    ("spent", "expected"),
    [(9, ("stop", None)), (50, ("length", None)), (900, ("stop", "max_tokens"))],
)
def test_the_count_of_tokens_tells_what_the_finish_reason_does_not(spent, expected):
    body = choice("Lipoma") | {"usage": {"completion_tokens": spent}}
    reply = replying(200, body, max_tokens=50).result
    assert (reply.finish_reason, reply.ignored) == expected
