import json

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

from pathjudge.cli.slides import _encoder_option
from pathjudge.errors import InputError
from pathjudge.inference.encoder import TokenPooling, parse_encoder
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


def load(spec, pooling="published", **options):
    return EncoderWeights(parse_encoder(spec, options, half=False, pooling=TokenPooling(pooling)))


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


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"num_hidden_layers": 2}, "lack weights"),
        ({"num_hidden_layers": 0}, "more layers"),
        ({"intermediate_size": 4}, "other shapes"),
    ],
)
def test_weights_that_would_be_random_or_left_out_are_refused(tmp_path, settings, told):
    config = write_encoder(tmp_path) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | settings))
    with pytest.raises(InputError, match=told):
        load(f"hf:{tmp_path}")


@pytest.mark.parametrize(
    ("folder", "asked", "recorded", "part"),
    [
        ("other", "published", "own", slice(16)),
        ("midnight", "published", "class+mean", slice(32)),
        ("midnight", "class", "own", slice(16)),
        ("other", "mean", "mean", slice(16, 32)),
    ],
)
def test_pooling_leaves_out_registers_and_is_recorded(tmp_path, folder, asked, recorded, part):
    config = transformers.Dinov2WithRegistersConfig(**SEEING, num_register_tokens=4)
    network = transformers.AutoModel.from_config(config).eval()
    network.save_pretrained(write_encoder(tmp_path / folder))
    weights = load(f"hf:{tmp_path / folder}", asked)
    with torch.no_grad():
        [tokens] = network(**weights.prepare([TILE])).last_hidden_state
    joined = torch.cat([tokens[0], tokens[5:].mean(0)]).numpy()
    assert features(weights) == pytest.approx(joined[part], abs=1e-5)
    assert weights.encoder.pooling == recorded


def test_pooling_needs_a_class_token(tmp_path):
    config = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1])
    transformers.ResNetModel(config).save_pretrained(write_encoder(tmp_path))
    with pytest.raises(InputError, match="--pooling class is for vision transformers"):
        load(f"hf:{tmp_path}", "class")


@pytest.mark.parametrize(
    ("written", "options"),
    [
        ("num_classes=0", {}),
        ("pretrained=True", {}),
        ("init_values=1e-5", {"init_values": 1e-5}),
        ("dynamic_img_size=False", {"dynamic_img_size": False}),
        ("global_pool = 'token'", {"global_pool": "token"}),
        ("global_pool=", {"global_pool": ""}),
        ("img_size=(224, 224)", {"img_size": [224, 224]}),
        ("mlp_ratio=2.66667*2", {"mlp_ratio": 5.33334}),
        ("act_layer=torch.nn.SiLU", {"act_layer": "torch.nn.SiLU"}),
    ],
)
def test_options_are_read_as_a_card_writes_them(written, options):
    encoder = parse_encoder("timm:hf-hub:lab/model", dict([_encoder_option(written)]), half=False)
    assert (encoder.source, encoder.options) == ("lab/model", options)


@pytest.mark.parametrize("options", [{"pretrained": False}, {"num_classes": 2}])
def test_options_that_would_give_random_weights_are_refused(options):
    with pytest.raises(InputError, match="An encoder always has"):
        parse_encoder("timm:resnet18", options, half=False)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"init_values": 0.1, "depth": 3}, r"lack weights, such as blocks\.2\."),
        ({"init_values": 0.1, "depth": 1}, r"unused, such as blocks\.1\."),
        ({"depth": 2}, r"unused, such as blocks\.0\.ls1"),
        ({"act_layer": "torch.nn.Silo"}, "torch.nn.Silo is no layer"),
    ],
)
def test_a_timm_checkpoint_with_a_classifier_is_checked_too(tmp_path, options, told):
    timm = pytest.importorskip("timm")
    whole = {"img_size": 64, "init_values": 0.1, "depth": 2}
    timm.models.save_for_hf(timm.create_model("test_vit", **whole), tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_args": {}}))
    assert features(load(f"timm:{tmp_path}", **whole)).shape == (64,)
    with pytest.raises(InputError, match=told):
        load(f"timm:{tmp_path}", img_size=64, **options)


@pytest.mark.parametrize(("tag", "registers"), [("virchow_v1", 0), ("virchow_v2", 4)])
def test_virchow_gives_the_features_of_its_card(tmp_path, tag, registers):
    timm = pytest.importorskip("timm")
    stated = {"img_size": 64, "depth": 1, "reg_tokens": registers, "global_pool": ""}
    layers = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
    network = timm.create_model("test_vit", num_classes=0, **stated, **layers).eval()
    (folder := tmp_path / "copy").mkdir()
    torch.save(network.state_dict(), folder / "pytorch_model.bin")
    config = {"architecture": "test_vit", "model_args": stated}
    config["pretrained_cfg"] = {"tag": tag, "num_classes": 0}
    (folder / "config.json").write_text(json.dumps(config))
    options = {"img_size": [64, 64], "mlp_layer": "timm.layers.SwiGLUPacked"}
    weights = load(f"timm:{folder}", **options, act_layer="torch.nn.SiLU")
    [tokens] = network(weights.prepare([TILE])["x"]).detach()
    published = torch.cat([tokens[0], tokens[1 + registers :].mean(0)])
    assert features(weights) == pytest.approx(published.numpy(), abs=1e-5)
    with pytest.raises(InputError, match="act_layer"):
        load(f"timm:{folder}", **options)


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
