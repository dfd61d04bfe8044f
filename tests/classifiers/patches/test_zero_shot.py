"""CLIP-style models in process, against the libraries' own forward passes."""

import json
import shutil
import sys
from importlib.util import find_spec
from itertools import count

import numpy as np
import pytest
from PIL import Image

from pathjudge.inference.contrastive import Contrastive
from pathjudge.stats.calibration import calibration
from tests.support.lab import unavailable
from tests.support.patches import COLOURS, write_model

CLASSES = sorted(COLOURS)
FIRST = [f"An H&E image of {name}." for name in CLASSES]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    if not find_spec("torch"):
        unavailable("torch")
    root = tmp_path_factory.mktemp("models")
    return {family: write_model(root / family, family) for family in ("clip", "siglip")}


@pytest.fixture
def embedded(models, monkeypatch):
    """The size of each batch of images. The second batch of all is interrupted."""
    from pathjudge.inference.contrastive_weights import ContrastiveWeights

    sizes, calls, embed = [], count(), ContrastiveWeights.embed_images

    def counted(self, images):
        if next(calls) == 1:
            raise KeyboardInterrupt
        sizes.append(len(images))
        return embed(self, images)

    monkeypatch.setattr("os._exit", sys.exit)
    monkeypatch.setattr(ContrastiveWeights, "embed_images", counted)
    return sizes


def forward(model, folder, rows, texts):
    import torch
    import transformers

    network = transformers.AutoModel.from_pretrained(model)
    images = [Image.open(folder / row["id"]) for row in rows]
    inputs = transformers.AutoProcessor.from_pretrained(model)(
        text=texts, images=images, padding="max_length", max_length=96, return_tensors="pt"
    )
    with torch.inference_mode():
        return network(**inputs)


def probabilities(done):
    return np.array([[float(row[f"p_{name}"]) for name in CLASSES] for row in done.rows])


@pytest.mark.parametrize("family", ["clip", "siglip"])
def test_probabilities_equal_the_models_own(patches, models, folder, family):
    done = patches(f"--model=hf:{models[family]}", "--bins=7")
    assert done.status == 0, done.text
    expected = forward(models[family], folder, done.rows, FIRST).logits_per_image.softmax(1).numpy()
    assert probabilities(done) == pytest.approx(expected, abs=1e-4)
    assert [row["prediction"] for row in done.rows] == [CLASSES[at] for at in expected.argmax(1)]
    right = [row["label"] == row["prediction"] for row in done.rows]
    ece = calibration(expected.max(1), right, bins=7).ece.value
    assert done.report["metrics"]["ece"]["value"] == pytest.approx(ece, abs=1e-4)
    scores = [v["metrics"]["balanced_accuracy"]["value"] for v in done.model["variants"][:8]]
    assert done.model["spread"]["difference"] == max(scores) - min(scores)


def test_the_ensemble_normalises_averages_and_normalises(patches, models, folder, lab):
    (file := lab.folder / "c.toml").write_text(
        'templates = ["{}", "a {}"]\nclasses.fat = ["oil", "lipid"]'
    )
    done = patches(f"--model=hf:{models['clip']}", "--captions", file, "--ensemble")
    texts = [f"{a}{name}" for name in ("oil", "lipid", "stroma", "tumor") for a in ("", "a ")]
    output = forward(models["clip"], folder, done.rows, texts)
    means = np.stack([each.mean(0) for each in np.split(output.text_embeds.numpy(), [4, 6])])
    cosines = output.image_embeds.numpy() @ (means.T / np.linalg.norm(means, axis=1))
    odds = np.exp(np.exp(4) * cosines.astype(float))
    assert probabilities(done) == pytest.approx(odds / odds.sum(1, keepdims=True), abs=1e-4)


def test_work_resumes_and_nothing_stale_is_reused(patches, models, folder, lab, embedded):
    model = shutil.copytree(models["clip"], lab.folder / "model")
    (captions := lab.folder / "one.toml").write_text('templates = ["{}"]')
    asked = [f"--model=hf:{model}", "--batch-size=5", f"--captions={captions}"]

    def images_embedded(*more):
        embedded.clear()
        assert patches(*asked, *more).status == 0
        return sum(embedded)

    assert patches(*asked).status == 130
    assert images_embedded() == 7
    assert images_embedded("--robustness=typo", "--ensemble") == 0
    Image.new("RGB", (40, 40), "red").save(folder / "fat/0.png")
    assert images_embedded() == 1
    assert images_embedded("--robustness=blur:1") == 12
    assert images_embedded("--robustness=blur:1,blur:3") == 12
    settings = model / "processor_config.json"
    settings.write_text(
        settings.read_text().replace('"do_normalize": true', '"do_normalize": false')
    )
    assert images_embedded() == 12
    write_model(model, seed=1)
    assert images_embedded() == 12


def test_the_whole_study_is_one_command(patches, models, folder, lab):
    Image.new("RGB", (40, 40), "white").save(folder / "fat/0.png")
    done = patches(f"--model=hf:{models['siglip']}", "--robustness=all", "--robustness=pgd:64")
    assert done.status == 0, done.text
    assert len(done.variants) == 8 + 1 + 16
    assert done.variants["Macenko's normalisation"]["note"].startswith("1 could not")
    clean = done.report["metrics"]["balanced_accuracy"]["value"]
    attacked = done.variants["PGD attack, ε 64/255"]
    assert attacked["metrics"]["balanced_accuracy"]["value"] == 0 < clean
    assert attacked["difference"]["value"] == pytest.approx(-clean)
    page = (lab.out / "report.html").read_text()
    assert all(
        f"figure-{n}-1-1" in page for n in ("confusion", "reliability", "wordings", "robustness")
    )


@pytest.mark.parametrize("steps", [1, 10])
def test_an_attack_stays_within_epsilon_and_raises_the_loss(models, folder, steps):
    from pathjudge.inference.contrastive_weights import ContrastiveWeights

    weights = ContrastiveWeights(Contrastive("transformers", str(models["siglip"]), "tiny"))
    images = [Image.open(folder / "tumor/0.png"), Image.new("RGB", (40, 40), "white")]
    clean, classes = list(map(weights.prepare, images)), weights.embed_texts(FIRST)
    moved = weights.attack(clean, [2, 2], classes, epsilon=2 / 255, steps=steps)
    for before, after in zip(clean, moved, strict=True):
        # This model's black is −1 and its white 1.
        before, after = (127.5 * (each.inputs["pixel_values"] + 1) for each in (before, after))
        assert float((after - before).abs().max()) == pytest.approx(2, abs=1e-3)
        assert float(after.max()) <= 255
    odds = [np.exp(np.exp(4) * weights.embed_images(each) @ classes.T) for each in (clean, moved)]
    assert (odds[1][:, 2] / odds[1].sum(1) < odds[0][:, 2] / odds[0].sum(1)).all()


@pytest.mark.parametrize(
    ("captions", "message"),
    [
        ('classes = {fat = "HER2+", tumor = "HER2-"}', "alike"),
        (f'templates = ["{"long " * 30} {{}}"]', "cannot read all"),
    ],
)
def test_captions_that_the_tokenizer_would_spoil(patches, models, lab, captions, message):
    (file := lab.folder / "captions.toml").write_text(captions)
    done = patches(f"--model=hf:{models['clip']}", "--captions", file)
    assert (done.status, message in done.stderr) == (1, True)


def test_models_that_cannot_be_used(patches, models, lab):
    deeper = shutil.copytree(models["clip"], lab.folder / "deeper")
    config = json.loads((deeper / "config.json").read_text())
    config["vision_config"]["num_hidden_layers"] = 2
    (deeper / "config.json").write_text(json.dumps(config))
    assert "lack weights" in patches(f"--model=hf:{deeper}").stderr
    (deeper / "config.json").write_text('{"model_type": "llava"}')
    assert "NAME@BASE_URL" in patches(f"--model=hf:{deeper}").stderr
    assert "names no weights" in patches("--model=open_clip:ViT-B-32").stderr
    assert "Two models" in patches(*[f"--model=hf:{deeper}"] * 2).stderr
    assert "--model" in patches().stderr


def test_open_clips_probabilities_equal_its_own(patches, folder, lab):
    open_clip = pytest.importorskip("open_clip")
    import torch

    settings = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 32, "layers": 1, "width": 64, "patch_size": 8},
        "text_cfg": {"width": 16, "heads": 2, "layers": 1},
    }
    (model := lab.folder / "tiny").mkdir()
    (model / "open_clip_config.json").write_text(json.dumps({"model_cfg": settings}))
    assert "cannot be loaded" in patches(f"--model=open_clip:{model}").stderr
    network = open_clip.CLIP(**settings).eval()
    torch.save(network.state_dict(), model / "open_clip_pytorch_model.bin")
    done = patches(f"--model=open_clip:{model}", "--robustness=fgsm")
    assert done.status == 0, done.text
    transform = open_clip.image_transform(32, is_train=False)
    images = torch.stack([transform(Image.open(folder / row["id"])) for row in done.rows])
    with torch.inference_mode():
        logits, _ = network.get_logits(images, open_clip.tokenize(FIRST))
    assert probabilities(done) == pytest.approx(logits.softmax(1).numpy(), abs=1e-4)
