"""The study that a release's database holds, and the servers that answered it."""

from aiohttp import web

from tests.support.standin import completion
from tests.support.study import case_number, right_answer

CASES = 12
URL = "http://gpu.invalid/v1"
"""Stored keys hold the URL, so it has no port. The stand-in is reached as its proxy."""

FIGURES = (
    *("/v1/datasets", "/v1/datasets/1/cases", "/v1/models", "/v1/users", "/v1/reviews/1"),
    *("/v1/runs/1/report", "/v1/runs/1/answers", "/v1/reviews/1/cases", "/v1/reviews/1/grades"),
    *("/v1/submissions/1", "/v1/datasets/1/leaderboard", "/v1/audits/1/report"),
    *("/v1/benchmarks/1/report", "/v1/runs/4/report", "/v1/runs/4/answers"),
)


def through(server):
    return {"http_proxy": server.url.removesuffix("/v1"), "no_proxy": ""}


def every(step):
    return lambda call: f"Guess {step}" if case_number(call) % step else right_answer(call)


def bending(call):
    """A perfect model, behind a server that bends the protocol in the first six cases."""
    right = right_answer(call)
    broken = {"message": {"content": ""}, "finish_reason": "stop"}
    overlong = {"choices": [{"message": {"content": right}, "finish_reason": "stop"}]}
    replies = [
        f"<|channel>thought\nMelanoma?<channel|>{right}",
        completion("", "network_error"),
        web.json_response({"choices": [broken | {"native_finish_reason": "network_error"}]}),
        completion("Melanoma, or else", "length"),
        completion(None, refusal="Not this one."),
        web.json_response(overlong | {"usage": {"completion_tokens": 5000}}),
    ]
    number = case_number(call)
    return replies[number] if number < len(replies) else f"Let me see.</think>{right}"
