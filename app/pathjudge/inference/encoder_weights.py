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
from pathjudge.inference.checkpoints import load_network, load_processor, load_timm_network
from pathjudge.inference.encoder import TIMM, Encoder, TokenPooling
from pathjudge.inference.weights import best_device
from pathjudge.text import shorten

Inputs = Mapping[str, Any]
# Their cards join the class token and the mean token, which no file of theirs states.
_PUBLISHED_JOINED = "virchow", "midnight"
_LEADING_TOKENS = "cls_token", "register_tokens", "distillation_token"


class _Parts(NamedTuple):
    network: Any
    size: int
    prepare: Callable[[Sequence[Image.Image]], Inputs]
    forward: Callable[[Inputs], Any]
    tokens: Callable[[Inputs], Any]
    leading: int
    """The class token and the others that come before the patches'. 0 without a class token."""
    name: str
    """In lower case, with the one in its files, since a folder may be called anything."""


class EncoderWeights:
    """Tiles go in whole: an encoder's usual resizing and cropping would change their scale."""

    def __init__(self, encoder: Encoder) -> None:
        self._device = torch.device(best_device())
        self.is_on_cpu = self._device.type == "cpu"
        # The libraries raise errors of every kind for a model that is not what it should be.
        try:
            parts = (_from_timm if encoder.library == TIMM else _from_transformers)(encoder)
            self.size, self.prepare, self._parts = parts.size, parts.prepare, parts
            self._half = encoder.half
            plain = self.prepare([Image.new("RGB", (self.size, self.size), (64, 128, 192))])
            self.digest = _digest(parts.network, plain)
            parts.network.to(self._device).eval()
            pooling = self._settled(encoder.pooling, plain)
        except Exception as error:
            raise InputError(
                f"The encoder {encoder.reported_name} cannot be used: {shorten(str(error), 400)}"
            ) from None
        self.encoder = encoder.model_copy(update={"pooling": pooling})

    def encode(self, inputs: Inputs) -> NDArray[np.float32]:
        return self._encode(inputs, self.encoder.pooling)

    def _settled(self, pooling: TokenPooling, inputs: Inputs) -> TokenPooling:
        """One name for one result, so that features which are alike are not refused together."""
        parts, own = self._parts, self._encode(inputs, TokenPooling.OWN)
        if pooling is TokenPooling.PUBLISHED:
            joins = parts.leading and any(name in parts.name for name in _PUBLISHED_JOINED)
            pooling = TokenPooling.CLASS_AND_MEAN if joins else TokenPooling.OWN
        if pooling is TokenPooling.OWN:
            return pooling
        if not parts.leading:
            raise ValueError(f"--pooling {pooling} is for vision transformers with a class token")
        return TokenPooling.OWN if np.array_equal(self._encode(inputs, pooling), own) else pooling

    def _encode(self, inputs: Inputs, pooling: TokenPooling) -> NDArray[np.float32]:
        inputs = {name: tensor.to(self._device) for name, tensor in inputs.items()}
        half = torch.autocast(self._device.type, torch.float16, enabled=self._half)
        with torch.inference_mode(), half:
            if pooling is TokenPooling.OWN:
                features = self._parts.forward(inputs)
            else:
                tokens = self._parts.tokens(inputs)
                vectors = {"class": tokens[:, 0], "mean": tokens[:, self._parts.leading :].mean(1)}
                features = torch.cat([vectors[name] for name in pooling.split("+")], 1)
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
    network = load_network(
        transformers.AutoModel, _drop_pooler, **source, config=config, dtype=torch.float32
    )
    processor = load_processor(transformers.AutoImageProcessor, **source)
    sizes = processor.crop_size if getattr(processor, "do_center_crop", False) else processor.size
    size = sizes and (sizes.get("height") or sizes.get("shortest_edge"))
    if not size:
        raise ValueError("its processor states no image size")
    has_class_token = any(name.endswith("cls_token") for name in network.state_dict())
    leading = sum(t.shape[1] for n, t in network.named_parameters() if n.endswith(_LEADING_TOKENS))
    see = getattr(network, "get_image_features", network)

    def prepare(tiles: Sequence[Image.Image]) -> Inputs:
        return dict(processor(tiles, do_resize=False, do_center_crop=False, return_tensors="pt"))

    def forward(inputs: Inputs) -> Any:
        output = see(**inputs)
        if (pooled := output.get("pooler_output")) is not None:
            return pooled.flatten(1)
        return _pooled(output.last_hidden_state, has_class_token=has_class_token)

    def tokens(inputs: Inputs) -> Any:
        return see(**inputs).last_hidden_state

    name = encoder.reported_name.lower()
    return _Parts(network, size, prepare, forward, tokens, leading if has_class_token else 0, name)


def _drop_pooler(network: Any) -> None:
    """ViT's pooler is a dense layer that most checkpoints leave at random values."""
    if isinstance(getattr(getattr(network, "pooler", None), "dense", None), torch.nn.Linear):
        network.pooler = None


def _from_timm(encoder: Encoder) -> _Parts:
    import timm

    place = "local-dir:" if encoder.is_folder else "hf-hub:" if "/" in encoder.source else ""
    options = {
        key: _layer(value) if key.endswith("_layer") and isinstance(value, str) else value
        for key, value in encoder.options.items()
    }
    network = load_timm_network(place + encoder.source, options)
    name = f"{encoder.reported_name} {network.pretrained_cfg.get('tag')}".lower()
    # An activation has no weights, so nothing else would show that it is the wrong one.
    if "virchow" in name and "mlp_layer" in options and "act_layer" not in options:
        raise ValueError("its card also gives --encoder-option act_layer=torch.nn.SiLU")
    data = timm.data.resolve_model_data_config(network)
    mean, deviation = (torch.tensor(data[key])[:, None, None] for key in ("mean", "std"))
    has_class_token = getattr(network, "cls_token", None) is not None

    def prepare(tiles: Sequence[Image.Image]) -> Inputs:
        pixels = torch.from_numpy(np.array(tiles)).permute(0, 3, 1, 2)
        return {"x": (pixels / 255 - mean) / deviation}

    def forward(inputs: Inputs) -> Any:
        return _pooled(network(inputs["x"]), has_class_token=has_class_token)

    def tokens(inputs: Inputs) -> Any:
        return network.forward_features(inputs["x"])

    size = timm.layers.to_2tuple(options.get("img_size") or data["input_size"][-1])[-1]
    leading = getattr(network, "num_prefix_tokens", 1) if has_class_token else 0
    return _Parts(network, size, prepare, forward, tokens, leading, name)


def _layer(written: str) -> Any:
    """As a model's card names it. timm itself knows plain words, such as silu."""
    import timm

    module, _, name = written.rpartition(".")
    if not module:
        return getattr(timm.layers, name, None) or getattr(torch.nn, name, name)
    modules = {"timm.layers": timm.layers, "torch.nn": torch.nn, "nn": torch.nn}
    if module not in modules or not hasattr(modules[module], name):
        raise ValueError(f"{written} is no layer of torch.nn or timm.layers")
    return getattr(modules[module], name)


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
