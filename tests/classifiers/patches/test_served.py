"""Generative models, which choose among the captions."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from pathjudge.classifiers.patches.choosing import read_choice
from pathjudge.inference.calls import CallError, Reply
from tests.support.patches import COLOURS
from tests.support.standin import completion, error


def seen(call):
    colour = np.asarray(Image.open(io.BytesIO(call.images[0]))).mean(axis=(0, 1))
    return min(COLOURS, key=lambda name: abs(colour - COLOURS[name]).sum())


def by_colour(call):
    options = call.body["response_format"]["json_schema"]["schema"]["properties"]["choice"]["enum"]
    return json.dumps({"choice": next((o for o in options if seen(call) in o), options[0])})


def test_choices_are_scored_paired_and_reused(patches, server):
    server.models |= {"vlm": by_colour, "stubborn": "fat"}
    asked = [f"--model={server.spec(name)}" for name in ("vlm", "stubborn")]
    asked.append("--robustness=brightness:0.1,flip-vertical,typo-swap,fgsm")
    done = patches(*asked)
    assert done.status == 0, done.text
    good, stubborn = done.report["tasks"][0]["models"]
    assert good["metrics"]["balanced_accuracy"]["value"] == 1
    assert stubborn["metrics"]["balanced_accuracy"]["value"] == pytest.approx(1 / 3)
    assert (good["ties"], stubborn["ties"], good["metrics"]["ece"]["value"]) == ("a", "b", None)
    changes = [each["difference"]["value"] for each in good["variants"]]
    assert changes == pytest.approx([-2 / 3, 0, -2 / 3])
    assert "gradient attacks need a model in process" in done.stdout
    assert len({call.text for call in server.calls[:12]}) > 1, "The order of the captions varies."
    assert server.counts["vlm"] == 4 * 12
    server.forget()
    assert "Reused 48 stored replies of vlm" in patches(*asked).stdout
    assert not server.calls
    assert len(patches(asked[0], "--all-wordings").variants) == 8
    assert server.counts["vlm"] == 7 * 12


def test_a_failure_is_unresolved_and_a_refusal_is_wrong(patches, server):
    odd = {"stroma": "I cannot help with that."}
    server.models["vlm"] = lambda c: (
        error(400, "x") if seen(c) == "fat" else odd.get(seen(c), "tumor")
    )
    done = patches("--model", server.spec("vlm"))
    assert (done.status, done.model["unresolved"], done.model["no_class"]) == (3, 4, 4)
    assert done.report["metrics"]["accuracy"]["value"] == pytest.approx(1 / 3)
    assert "33.3% so far and 66.7% if all of them are right" in done.stdout
    server.forget()
    server.models["vlm"] = lambda call: completion(by_colour(call))
    done = patches("--model", server.spec("vlm"))
    assert (done.status, server.counts["vlm"]) == (0, 4)


def test_a_wrong_name_stops_soon_and_stores_nothing(patches, server, lab):
    done = patches("--model", server.spec("typo"), "--concurrency=1", "--robustness=all")
    assert (done.status, server.counts["typo"]) == (1, 1)
    assert "no model 'typo'" in done.stderr
    assert not list(lab.out.iterdir())


OPTIONS, NAMES = ["Is benign.", "Is benign, atypical."], [["benign"], ["benign, atypical"]]


@pytest.mark.parametrize(
    ("content", "finish", "expected"),
    [
        ('<think>Is benign.</think>```json\n{"choice": "is benign, atypical"}\n```', "stop", 1),
        ('"Benign"', "stop", 0),
        ("", "stop", -1),
        ("Is benign", "length", None),
        ("<think>benign", "stop", None),
        ("Not benign", "stop", None),
        ('{"choice": null}', "stop", None),
    ],
)
def test_odd_replies(content, finish, expected):
    reply = Reply(content, finish_reason=finish)
    if expected is None:
        with pytest.raises(CallError):
            read_choice(reply, OPTIONS, NAMES)
    else:
        assert read_choice(reply, OPTIONS, NAMES) == expected
