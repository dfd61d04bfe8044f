import json

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from pathjudge.errors import InputError
from pathjudge.inference.encoder import parse_encoder
from pathjudge.inference.encoder_weights import EncoderWeights
from tests.support.slides import PURPLE, painted, write_encoder

TILE = Image.fromarray(painted({(0, 0): PURPLE}, side=16, shape=(4, 4)))
SMALL = {
    "hidden_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 8,
}
SEEING = SMALL | {"image_size": 64, "patch_size": 16}


def load(spec, **options):
    return EncoderWeights(parse_encoder(spec, options, half=False))


def features(weights):
    return weights.encode(weights.prepare([TILE]))[0]


def class_token(network, pixels):
    return network(pixels).last_hidden_state[0, 0]


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("vit", SEEING, class_token),
        ("dinov2", SEEING, class_token),
        ("vit_mae", SEEING | {"mask_ratio": 0.0}, class_token),
        (
            "resnet",
            {"embedding_size": 4, "hidden_sizes": [8], "depths": [1]},
            lambda network, pixels: network(pixels).last_hidden_state[0].mean((1, 2)),
        ),
        (
            "clip",
            {"vision_config": SEEING, "text_config": SMALL, "projection_dim": 6},
            lambda net, pixels: net.visual_projection(net.vision_model(pixels).pooler_output)[0],
        ),
    ],
)
def test_the_whole_tile_goes_in_and_the_usual_vector_comes_out(tmp_path, kind, settings, expected):
    config = transformers.AutoConfig.for_model(kind, **settings)
    network = transformers.AutoModel.from_config(config).eval()
    network.save_pretrained(tmp_path)
    if kind == "vit_mae":
        saved = json.loads((tmp_path / "config.json").read_text())
        (tmp_path / "config.json").write_text(json.dumps(saved | {"mask_ratio": 0.75}))
    processor = {"image_processor_type": "BitImageProcessor", "size": {"shortest_edge": 96}}
    processor |= {"crop_size": 64, "image_mean": [0.1, 0.2, 0.3], "image_std": [0.5, 0.5, 0.25]}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    scaled = (np.asarray(TILE) / 255 - processor["image_mean"]) / processor["image_std"]
    with torch.no_grad():
        wanted = expected(network, torch.tensor(scaled).float().permute(2, 0, 1)[None])
    assert features(load(f"hf:{tmp_path}")) == pytest.approx(wanted.numpy(), abs=1e-4)


def test_the_digest_follows_the_weights_and_not_the_folder(tmp_path):
    first, again, other = (
        load(f"hf:{write_encoder(tmp_path / name, seed)}").digest
        for name, seed in [("a", 0), ("b", 0), ("c", 1)]
    )
    assert first == again != other


def test_weights_that_would_be_random_are_refused(tmp_path):
    config = write_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    with pytest.raises(InputError, match="lack weights"):
        load(f"hf:{tmp_path}")


def test_timm(tmp_path):
    timm = pytest.importorskip("timm")
    network = timm.create_model("test_vit", img_size=64, init_values=0.1, num_classes=0).eval()
    timm.models.save_for_hf(network, tmp_path, safe_serialization=True)
    with pytest.raises(InputError, match="Write timm:"):
        load(f"hf:{tmp_path}")
    mean, deviation = (network.pretrained_cfg[key] for key in ("mean", "std"))
    pixels = torch.tensor((np.asarray(TILE) / 255 - mean) / deviation).float().permute(2, 0, 1)
    found = features(load(f"timm:{tmp_path}", img_size=64, init_values=0.1, act_layer="GELU"))
    assert found == pytest.approx(network(pixels[None])[0].detach().numpy(), abs=1e-4)
