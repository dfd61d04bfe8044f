"""An encoder loaded in this process. Importing this module imports torch."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from pathjudge.errors import InputError
from pathjudge.inference.encoder import TIMM, Encoder
from pathjudge.inference.weights import best_device
from pathjudge.text import shorten

Inputs = Mapping[str, Any]


class _Parts(NamedTuple):
    network: Any
    size: int
    prepare: Callable[[Sequence[Image.Image]], Inputs]
    forward: Callable[[Inputs], Any]


class EncoderWeights:
    """Tiles go in whole: an encoder's usual resizing and cropping would change their scale."""

    def __init__(self, encoder: Encoder) -> None:
        self.encoder = encoder
        self._device = torch.device(best_device())
        self.is_on_cpu = self._device.type == "cpu"
        # The libraries raise errors of every kind for a model that is not what it should be.
        try:
            parts = (_from_timm if encoder.library == TIMM else _from_transformers)(encoder)
            self.size, self.prepare, self._forward = parts.size, parts.prepare, parts.forward
            plain = self.prepare([Image.new("RGB", (self.size, self.size), (64, 128, 192))])
            self.digest = _digest(parts.network, plain)
            parts.network.to(self._device).eval()
            self.encode(plain)
        except Exception as error:
            raise InputError(
                f"The encoder {encoder.reported_name} cannot be used: {shorten(str(error), 400)}"
            ) from None

    def encode(self, inputs: Inputs) -> NDArray[np.float32]:
        half = torch.autocast(self._device.type, torch.float16, enabled=self.encoder.half)
        with torch.inference_mode(), half:
            features = self._forward({k: v.to(self._device) for k, v in inputs.items()})
        if features.ndim != 2:
            raise ValueError("it does not give one vector for an image")
        return np.array(features.float().cpu().numpy())


def _from_transformers(encoder: Encoder) -> _Parts:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {"pretrained_model_name_or_path": encoder.source, "trust_remote_code": False}
    settings, _ = transformers.PreTrainedConfig.get_config_dict(encoder.source)
    if "pretrained_cfg" in settings:
        raise ValueError(f"it is a timm model. Write timm:{encoder.source}")
    config = transformers.AutoConfig.from_pretrained(**source)
    if hasattr(config, "mask_ratio"):
        # A masked autoencoder would hide most of each tile, at random.
        config.mask_ratio = 0.0
    network, loading = transformers.AutoModel.from_pretrained(
        **source, config=config, dtype=torch.float32, output_loading_info=True
    )
    pooler = getattr(network, "pooler", None)
    # ViT's pooler is a dense layer that most checkpoints leave at random values.
    if isinstance(getattr(pooler, "dense", None), torch.nn.Linear):
        network.pooler = None
    if missing := sorted(set(loading["missing_keys"]) & set(network.state_dict())):
        raise ValueError(f"its files lack weights, such as {missing[0]}")
    processor = transformers.AutoImageProcessor.from_pretrained(**source)
    sizes = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
    size = sizes and (sizes.get("height") or sizes.get("shortest_edge"))
    if not size:
        raise ValueError("its processor states no image size")
    has_class_token = any(name.endswith("cls_token") for name in network.state_dict())

    def prepare(tiles: Sequence[Image.Image]) -> Inputs:
        return dict(processor(tiles, do_resize=False, do_center_crop=False, return_tensors="pt"))

    def forward(inputs: Inputs) -> Any:
        output = getattr(network, "get_image_features", network)(**inputs)
        if (pooled := output.get("pooler_output")) is not None:
            return pooled.flatten(1)
        return _pooled(output.last_hidden_state, has_class_token=has_class_token)

    return _Parts(network, size, prepare, forward)


def _from_timm(encoder: Encoder) -> _Parts:
    import timm

    place = "local-dir:" if encoder.is_folder else "hf-hub:" if "/" in encoder.source else ""
    options = {
        key: getattr(timm.layers, value, None) or getattr(torch.nn, value, value)
        if key.endswith("_layer") and isinstance(value, str)
        else value
        for key, value in encoder.options.items()
    }
    network = timm.create_model(place + encoder.source, pretrained=True, num_classes=0, **options)
    data = timm.data.resolve_model_data_config(network)
    mean, deviation = (torch.tensor(data[key])[:, None, None] for key in ("mean", "std"))
    has_class_token = getattr(network, "cls_token", None) is not None

    def prepare(tiles: Sequence[Image.Image]) -> Inputs:
        pixels = torch.from_numpy(np.stack([np.asarray(tile) for tile in tiles])).permute(
            0, 3, 1, 2
        )
        return {"x": (pixels / 255 - mean) / deviation}

    def forward(inputs: Inputs) -> Any:
        return _pooled(network(inputs["x"]), has_class_token=has_class_token)

    size = options.get("img_size")
    return _Parts(
        network, size if isinstance(size, int) else data["input_size"][-1], prepare, forward
    )


def _pooled(output: Any, *, has_class_token: bool) -> Any:
    if output.ndim == 3:
        return output[:, 0] if has_class_token else output.mean(1)
    return output.mean((2, 3)) if output.ndim == 4 else output


def _digest(network: Any, prepared: Inputs) -> str:
    """Of the weights and of how colours are scaled, but not of names, which libraries change."""
    parts = sorted(
        hashlib.sha256(np.ascontiguousarray(tensor.detach().float().numpy()).data).hexdigest()
        for tensor in network.parameters()
    )
    colour = next(iter(prepared.values()))[0, :, 0, 0].tolist()
    return hashlib.sha256(" ".join([*parts, *(f"{c:.3f}" for c in colour)]).encode()).hexdigest()
