import re

import pytest

from tests.support.checked import able
from tests.support.postgres import free_port
from tests.support.standin import completion, error


def troubles(done):
    found = re.findall(r"(?m)^  (warning|failed) +(.{12})", done.stdout)
    return {topic.strip(): status for status, topic in found}


def test_a_sound_model_passes_in_a_few_calls(lab, server, tmp_path):
    server.models["vlm"] = able
    done = lab.run("check", server.spec("vlm"))
    assert (done.status, troubles(done), done.stdout.count("  ok  ")) == (0, {}, 7)
    assert "It works as a model and as a judge." in done.stdout
    assert len(server.calls) == 6
    assert not (tmp_path / "home").exists()


def unless(condition, odd):
    return lambda call: odd() if condition(call) else able(call)


def first(call):
    return "organ" in call.text and "response_format" not in call.body


def pictures(call):
    return call.images


@pytest.mark.parametrize(
    ("model", "expected", "words"),
    [
        (lambda _: error(401, "Unauthorized"), {"key": "failed"}, "set PATHJUDGE_API_KEY"),
        (lambda _: error(404), {"reachable": "failed"}, "check the name and URL"),
        (
            unless(first, lambda: completion("Heart", served="another")),
            {"served as": "warning"},
            "another answered",
        ),
        (
            unless(pictures, lambda: completion("Grey", prompt_tokens=21)),
            {"picture": "failed"},
            "seems not to reach",
        ),
        (unless(pictures, lambda: "I don't see any image."), {"picture": "failed"}, "any image"),
        (unless(pictures, lambda: "Lipoma"), {"picture": "warning"}, "counted 680 tokens"),
        (
            unless(lambda call: "200" in call.text, lambda: ", ".join(map(str, range(200)))),
            {"token limit": "failed"},
            "went past a limit of 16",
        ),
        (unless(first, lambda: "<think>Liver?</think>Heart"), {}, "cut off, leaving “Heart”"),
        (unless(first, lambda: "<|muse|>Liver?<|say|>Heart"), {"thinking": "warning"}, "not known"),
        (
            unless(first, lambda: completion("", served="vlm", reasoning_content="Heart")),
            {"thinking": "failed"},
            "reasoning parser",
        ),
    ],
)
def test_each_fault_is_named(lab, server, model, expected, words):
    server.models["vlm"] = model
    done = lab.run("check", "--model", server.spec("vlm"))
    assert (troubles(done), done.status) == (expected, "failed" in expected.values())
    assert words in done.stdout


def test_a_role_that_is_asked_for_must_work(lab, server):
    server.models["text"] = unless(pictures, lambda: error(400, "Not a multimodal model"))
    server.models["chatty"] = unless(lambda call: "response_format" in call.body, lambda: "Fine!")
    either = lab.run("check", server.spec("text"))
    assert (either.status, troubles(either)) == (0, {"picture": "failed"})
    assert "It works as a judge, but not as a model." in either.stdout
    judges = lab.run("check", "--judge", server.spec("text"), "--judge", server.spec("chatty"))
    assert (judges.status, troubles(judges)) == (1, {"verdict": "failed"})


def test_a_server_that_drops_pictures_fails_even_if_it_could_judge(lab, server):
    server.models["vlm"] = unless(pictures, lambda: completion("Grey", prompt_tokens=21))
    assert lab.run("check", server.spec("vlm")).status == 1


def test_two_names_for_one_loaded_model_fail(lab, server):
    server.models["one"] = able
    server.models["two"] = unless(first, lambda: completion("Heart", served="one"))
    done = lab.run("check", server.spec("one"), server.spec("two"))
    assert done.status == 1
    assert "One model, one, answered under several names: one, two" in done.stdout


def test_a_server_that_is_not_there(lab, monkeypatch):
    monkeypatch.setattr("pathjudge.inference.gate._PATIENCE_WITH_STRANGER", 0)
    done = lab.run("check", f"vlm@http://127.0.0.1:{free_port()}/v1")
    assert (done.status, troubles(done)) == (1, {"reachable": "failed"})


@pytest.mark.parametrize("each_database", ["sqlite"], indirect=True)
def test_a_registered_model_is_checked_over_rest(idle_api, server):
    server.models["vlm"] = able
    idle_api.post("/v1/models", json={"name": "vlm", "base_url": server.url})
    idle_api.post("/v1/models", json={"name": "hf:some/model"})
    checked = idle_api.post("/v1/models/1/check").json()
    assert (checked["served_as"], checked["works_as"]) == (["vlm"], ["model", "judge"])
    assert idle_api.post("/v1/models/2/check").status_code == 409
