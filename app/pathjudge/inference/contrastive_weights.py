"""A CLIP-style model loaded in this process. Importing this module imports torch."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image

from pathjudge.errors import InputError, PathjudgeError
from pathjudge.inference.checkpoints import load_network, load_processor
from pathjudge.inference.contrastive import Contrastive
from pathjudge.inference.weights import best_device
from pathjudge.text import shorten

Inputs = dict[str, Any]
Vectors = NDArray[np.float32]
_PIXELS = "pixel_values"


class Prepared(NamedTuple):
    """One image as the network takes it."""

    inputs: Inputs
    size: tuple[int, int]


class _Towers(NamedTuple):
    network: Any
    settings: object
    """Whatever besides the weights decides an embedding."""
    build: str
    prepare: Callable[[Image.Image], Inputs]
    tokenize: Callable[[list[str]], Inputs]
    images: Callable[[Inputs], Any]
    texts: Callable[[Inputs], Any]


class ContrastiveWeights:
    """Embeddings have length 1, and are made in single precision on every device."""

    def __init__(self, model: Contrastive) -> None:
        self._name, self._device = (model.reported_name, best_device())
        with self._translated("cannot be loaded"):
            self._parts = (_open_clip if model.library == "open_clip" else _transformers)(model)
            network = self._parts.network.eval().requires_grad_(False)
            self.logit_scale = float(network.logit_scale.exp())
            self.digest = self._digest()
            network.to(self._device)
        self.build = f"{self._parts.build} on {self._device}"

    def prepare(self, image: Image.Image) -> Prepared:
        """Safe to call from several threads."""
        with self._translated("cannot take an image"):
            return Prepared(self._parts.prepare(image), image.size)

    def tokens(self, text: str) -> tuple[int, ...]:
        """Cut where the model would cut them."""
        return tuple(self._parts.tokenize([text])["input_ids"][0].tolist())

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        with self._translated("failed"), torch.inference_mode():
            return _unit(self._parts.texts(self._joined([self._parts.tokenize(list(texts))])))

    def embed_images(self, images: Sequence[Prepared]) -> Vectors:
        with self._translated("failed"), torch.inference_mode():
            return _unit(self._parts.images(self._joined([each.inputs for each in images])))

    def attack(
        self,
        images: Sequence[Prepared],
        labels: Sequence[int],
        classes: Vectors,
        *,
        epsilon: float,
        steps: int,
    ) -> list[Prepared]:
        """Move each pixel by at most ``epsilon`` of the range from black to white, off its label.

        One step is the fast gradient sign method; more are projected gradient descent.
        """
        with self._translated("failed"):
            inputs = self._joined([each.inputs for each in images])
            black, white = (
                self._joined(
                    [self._parts.prepare(Image.new("RGB", i.size, colour)) for i in images]
                )[_PIXELS]
                for colour in ("black", "white")
            )
            pixels, reach = inputs[_PIXELS], epsilon * (white - black)
            low, high = torch.maximum(pixels - reach, black), torch.minimum(pixels + reach, white)
            targets = self.logit_scale * torch.tensor(classes, device=self._device)
            is_label = torch.eye(len(classes), dtype=torch.bool, device=self._device)[list(labels)]
            for _ in range(steps):
                pixels = pixels.detach().requires_grad_()
                features = self._parts.images(inputs | {_PIXELS: pixels})
                logits = torch.nn.functional.normalize(features, dim=-1) @ targets.T
                # Cross-entropy's direction, without its gradient vanishing where the model is sure.
                loss = logits.masked_fill(is_label, -torch.inf).logsumexp(1) - logits[is_label]
                [slope] = torch.autograd.grad(loss.sum(), pixels)
                pixels = (pixels + min(1, 2.5 / steps) * reach * slope.sign()).clamp(low, high)
        return [
            Prepared(each.inputs | {_PIXELS: moved[None]}, each.size)
            for each, moved in zip(images, pixels.detach(), strict=True)
        ]

    def _joined(self, parts: Sequence[Inputs]) -> Inputs:
        return {key: torch.cat([each[key] for each in parts]).to(self._device) for key in parts[0]}

    def _digest(self) -> str:
        """Of the weights, and of what becomes of an image and a text on their way in."""
        found = hashlib.sha256(
            json.dumps(self._parts.settings, sort_keys=True, default=str).encode()
        )
        ramps = (np.arange(90 * 130 * 3) % 251).astype(np.uint8).reshape(90, 130, 3)
        probes = [
            *self._parts.prepare(Image.fromarray(ramps)).values(),
            *self._parts.tokenize(["An H&E image: Grade 2."]).values(),
        ]
        for tensor in [*probes, *self._parts.network.state_dict().values()]:
            found.update(np.ascontiguousarray(tensor.numpy()).data)
        return found.hexdigest()

    @contextmanager
    def _translated(self, what: str) -> Iterator[None]:
        try:
            yield
        except torch.OutOfMemoryError:
            raise InputError(f"{self._name} ran out of memory. Lower --batch-size.") from None
        except PathjudgeError:
            raise
        except Exception as error:
            # The libraries raise errors of every kind for a model that is not what it should be.
            cause = shorten(str(error) or type(error).__name__, 400)
            raise InputError(f"{self._name} {what}: {cause}") from None


def _unit(features: Any) -> Vectors:
    vectors = features / features.norm(dim=-1, keepdim=True)
    if vectors.ndim != 2 or not vectors.isfinite().all():
        raise ValueError("it does not give one vector of numbers for each input")
    return np.array(vectors.cpu().numpy(), np.float32)


def _transformers(model: Contrastive) -> _Towers:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {
        "pretrained_model_name_or_path": model.source,
        "revision": model.revision or "main",
        "trust_remote_code": False,
    }
    try:
        config = transformers.AutoConfig.from_pretrained(**source)
    except (OSError, ValueError) as error:
        hint = "If it is an open_clip model, write open_clip: in place of hf:."
        raise ValueError(f"{shorten(str(error), 300)} {hint}") from None
    if type(config) not in transformers.MODEL_FOR_ZERO_SHOT_IMAGE_CLASSIFICATION_MAPPING:
        raise ValueError(
            "it does not score images against captions, as CLIP and SigLIP do. "
            "Serve a generative model, and write NAME@BASE_URL."
        )
    network = load_network(transformers.AutoModel, **source, dtype=torch.float32)
    processor = load_processor(transformers.AutoProcessor, **source)
    # SigLIP reads the last position, and was trained with its texts padded to the full length.
    padding = "max_length" if config.model_type.startswith("siglip") else "longest"
    longest = config.text_config.max_position_embeddings
    settings = {
        k: v for k, v in config.to_dict().items() if not k.startswith(("_", "transformers"))
    }
    return _Towers(
        network,
        settings,
        f"transformers {transformers.__version__}",
        lambda image: dict(processor(images=[image], return_tensors="pt")),
        lambda texts: dict(
            processor.tokenizer(
                texts, padding=padding, truncation=True, max_length=longest, return_tensors="pt"
            )
        ),
        lambda inputs: network.get_image_features(**inputs).pooler_output,
        lambda inputs: network.get_text_features(**inputs).pooler_output,
    )


def _open_clip(model: Contrastive) -> _Towers:
    import open_clip

    name, _, weights = model.source.partition(":")
    if Path(model.source).is_absolute():
        name, weights = f"local-dir:{model.source}", ""
    elif not weights:
        name = f"hf-hub:{name}"
    elif open_clip.get_pretrained_cfg(name, weights).get("quick_gelu"):
        # open_clip only warns when weights run with another activation than they were trained with.
        name = name.removesuffix("-quickgelu") + "-quickgelu"
    network, transform = open_clip.create_model_from_pretrained(name, weights or None)
    tokenizer = open_clip.get_tokenizer(name)
    return _Towers(
        network,
        str(network),
        f"open_clip {open_clip.__version__}",
        lambda image: {_PIXELS: transform(image)[None]},
        lambda texts: {"input_ids": tokenizer(texts)},
        lambda inputs: network.encode_image(inputs[_PIXELS]),
        lambda inputs: network.encode_text(inputs["input_ids"]),
    )
