"""A trained model as one safetensors file: the networks of all folds, and what they expect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import safetensors
import safetensors.torch
from pydantic import BaseModel, Field, ValidationError

from pathjudge.classifiers.slides.features import Cut
from pathjudge.classifiers.slides.network import Network
from pathjudge.classifiers.slides.recipe import Pooling
from pathjudge.classifiers.slides.tiling import Embedding
from pathjudge.errors import InputError
from pathjudge.inference.weights import best_device

_KEY = "pathjudge"


class Card(BaseModel):
    format: Literal[1] = 1
    task: str
    classes: list[str]
    class_of: dict[str, str]
    """By the group key of each label that it was trained on."""
    pooling: Pooling
    features: int
    width: int
    networks: int = Field(ge=1)
    encoder: str | None
    embedding: Embedding | None
    """None if another program made the features."""
    cut: Cut | None = None
    slides: list[str]
    """The identities of the slides that it learnt from or stopped on."""


def model_bytes(card: Card, networks: Sequence[Network]) -> bytes:
    tensors = {
        f"{number}.{name}": tensor.cpu()
        for number, network in enumerate(networks)
        for name, tensor in network.state_dict().items()
    }
    return bytes(safetensors.torch.save(tensors, {_KEY: card.model_dump_json()}))


def load_model(path: Path) -> tuple[Card, list[Network]]:
    if not path.is_file():
        message = "there is no such file. `slides train` saves its models under models/"
        raise InputError(message, str(path))
    try:
        with safetensors.safe_open(path, "pt") as file:
            card = Card.model_validate_json((file.metadata() or {}).get(_KEY, ""))
            networks = []
            for number in range(card.networks):
                network = Network(card.pooling, card.features, len(card.classes), width=card.width)
                names = network.state_dict()
                network.load_state_dict({n: file.get_tensor(f"{number}.{n}") for n in names})
                networks.append(network.to(best_device()))
    except (OSError, RuntimeError, ValidationError, safetensors.SafetensorError):
        message = "this is not a whole model that `slides train` saved"
        raise InputError(message, str(path)) from None
    return card, networks
