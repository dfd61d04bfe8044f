"""What the first release stored. The files in released/ are its own, and are never made anew."""

import json
import shutil
from pathlib import Path

import pytest
import torch
import transformers

from pathjudge.classifiers.slides.features import read_features
from pathjudge.classifiers.slides.orders import Order
from tests.support.slides import read_rows, write_encoder

RELEASED = Path(__file__).with_name("released")


def write_fixed_encoder(folder):
    """With weights that no library's random numbers decide."""
    network = transformers.ViTForImageClassification.from_pretrained(write_encoder(folder))
    for weights in network.parameters():
        weights.data = ((torch.arange(weights.numel()) * 37 % 101 - 50) / 256).view_as(weights)
    network.save_pretrained(folder)
    return folder


def test_its_model_predicts_the_same_from_its_features(lab):
    where = "--features", RELEASED / "features", "--out", lab.out, "--no-heat-maps"
    done = lab.run("slides", "predict", RELEASED / "model.safetensors", *where)
    assert done.status == 0, done.text
    [found], [expected] = (read_rows(each / "predictions.csv") for each in (lab.out, RELEASED))
    for name in "p_a", "p_b":
        assert float(found.pop(name)) == pytest.approx(float(expected.pop(name)), abs=1e-5)
    assert found == expected


def test_its_queued_orders_keep_their_queue():
    job = json.loads((RELEASED / "job.json").read_text())
    order = Order.model_validate(job["order"])
    assert (order.model_dump(mode="json"), order.queue("folder")) == (job["order"], job["queue"])


def test_its_features_are_reused_but_not_for_another_pooling_and_can_be_replaced(lab):
    out = shutil.copytree(RELEASED / "features", lab.out)
    encoder = f"--encoder=hf:{write_fixed_encoder(lab.folder / 'encoder')}"

    def embed(*more):
        return lab.run("slides", "embed", RELEASED / "a.tif", encoder, "--out", out, *more)

    assert "1 done before" in embed("--pooling=class").stdout
    assert "was made with --pooling own, not class+mean" in embed("--pooling=class+mean").stderr
    assert embed("--pooling=class+mean", "--fresh").status == 0
    before = read_features(RELEASED / "features/a.h5")
    assert read_features(out / "a.h5")[:, :16] == pytest.approx(before, abs=1e-4)
    assert read_features(out / "a.h5").shape == (len(before), 32)

    # A slide without tissue left a thumbnail alone, and the database remembers that slide.
    (out / "a.h5").unlink()
    shutil.copy(RELEASED / "features/thumbnails/a.jpg", out / "thumbnails")
    assert embed().status == 0
