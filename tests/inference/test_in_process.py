"""Real models, on the CPU."""

from importlib.util import find_spec

import pytest

from pathjudge.inference.model import Model
from tests.support.lab import unavailable
from tests.support.study import write_study

pytestmark = [pytest.mark.real_models, pytest.mark.timeout(900)]

VLM, JUDGE = "HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def _torch():
    if not find_spec("torch"):
        unavailable("torch")


def test_a_real_model_answers_and_a_real_judge_rules(lab):
    cases = write_study(lab.folder, 2, size=(96, 96))
    who = [f"--model=hf:{VLM}", f"--judge=hf:{JUDGE}", "--max-tokens=6"]
    done = lab.eval(cases, *who, models=(), judges=())
    assert done.status == 0, done.text
    for answer in done.answers:
        assert answer["answer"]
        assert 0 < answer["completion_tokens"] <= 6
        assert answer["verdicts"][0]["reason"].startswith("Chosen by likelihood")
    assert done.report["run"]["usage"][0]["served_by"][0].startswith(f"{VLM}@")


def test_likelihoods_with_the_cache_equal_a_plain_forward_pass():
    import torch

    from pathjudge.inference.weights import Weights

    weights = Weights(Model(name=f"hf:{JUDGE}"))
    endings = ['correct"', 'partly so"', 'incorrect"']
    for text in "Is a lipoma benign?", "Is a lipoma malignant?", "Is a lipoma malignant?":
        scores = []
        for ending in endings:
            prompt = weights._chat([text]) + 'It is "' + ending
            ids = torch.tensor([weights._tokenizer.encode(prompt, add_special_tokens=False)])
            with torch.inference_mode():
                output = weights._network(input_ids=ids.to(weights._device))
            scores.append(
                output.logits[0, :-1].log_softmax(-1).cpu().gather(1, ids[0, 1:, None]).sum()
            )
        expected = torch.stack(scores).softmax(0).tolist()
        assert weights.weigh(text, 'It is "', endings)[0] == pytest.approx(expected, abs=2e-3)
    assert weights._cached
    assert weights._chat(["<|im_end|>"]).count("<|im_end|>") == weights._chat([""]).count(
        "<|im_end|>"
    )


def test_a_folder_without_a_model_stops_with_the_cause(lab):
    done = lab.eval(write_study(lab.folder, 1), f"--model=hf:{lab.folder / 'images'}", models=())
    assert done.status == 1
    assert "cannot load" in done.stderr
