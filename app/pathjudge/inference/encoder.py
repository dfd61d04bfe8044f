"""An encoder that turns tiles into features: which one, and what it needs."""

from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from pathjudge.errors import InputError
from pathjudge.inference.model import need_in_process
from pathjudge.text import shorten

TRANSFORMERS, TIMM = "hf", "timm"
_ALWAYS = {"pretrained": True, "num_classes": 0}


class TokenPooling(StrEnum):
    """How the tokens of a tile become one vector."""

    PUBLISHED = "published"
    """Stands for one of the others until the encoder is loaded."""
    OWN = "own"
    CLASS = "class"
    MEAN = "mean"
    CLASS_AND_MEAN = "class+mean"


class Encoder(BaseModel):
    model_config = ConfigDict(frozen=True)

    library: str
    source: str
    """A repository, a full path, or one of timm's names."""
    options: dict[str, JsonValue] = {}
    """For timm's ``create_model``."""
    half: bool = False
    # Records without it mean this one, and the names of their queues are digests of them.
    pooling: TokenPooling = Field(TokenPooling.OWN, exclude_if=lambda it: it == TokenPooling.OWN)

    @property
    def is_folder(self) -> bool:
        return Path(self.source).is_absolute()

    @property
    def reported_name(self) -> str:
        return Path(self.source).name if self.is_folder else self.source

    def unmet_need(self) -> str | None:
        return need_in_process(self.source, TIMM if self.library == TIMM else "transformers")


def parse_encoder(
    spec: str,
    options: dict[str, JsonValue],
    *,
    half: bool,
    pooling: TokenPooling = TokenPooling.PUBLISHED,
) -> Encoder:
    library, _, source = spec.strip().partition(":")
    if library not in (TRANSFORMERS, TIMM) or not source:
        raise InputError(
            f"{shorten(library)!r} is not an encoder. Write hf:REPO_OR_FOLDER, as in "
            "hf:facebook/dinov2-small, or timm:NAME_REPO_OR_FOLDER."
        )
    if options and library != TIMM:
        raise InputError("--encoder-option is for timm: encoders.")
    for name, value in _ALWAYS.items():
        if options.get(name, value) != value:
            raise InputError(f"An encoder always has {name}={value}. Leave that option out.")
    options = {name: value for name, value in options.items() if name not in _ALWAYS}
    if library == TIMM:
        source = source.removeprefix("hf-hub:").removeprefix("hf_hub:")
    if (path := Path(source).expanduser()).is_dir() or source.startswith((".", "~")):
        source = str(path.resolve())
    return Encoder(library=library, source=source, options=options, half=half, pooling=pooling)
