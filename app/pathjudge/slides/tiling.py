"""How slides are cut into tiles and embedded, and the record of it that a feature file keeps."""

from pydantic import BaseModel, ConfigDict, Field

from pathjudge.inference.encoder import Encoder

MPP_RANGE = (0.05, 20)
"""Outside it, a TIFF's resolution is a printer's default, such as 72 dots an inch."""


class Tiling(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    tile_mpp: float = Field(0.5, ge=MPP_RANGE[0], le=MPP_RANGE[1])
    tile_size: int | None = Field(None, ge=16, le=4096)
    """In pixels at ``tile_mpp``. None for the encoder's own."""
    min_tissue: float = Field(0.25, gt=0, le=1)
    saturation: float = Field(0.06, ge=0, lt=1)


class Embedding(BaseModel):
    """What decides the features, besides the slide."""

    model_config = ConfigDict(frozen=True)

    encoder: Encoder
    weights: str
    """Their digest."""
    tiling: Tiling

    def differences(self, other: "Embedding") -> list[str]:
        """The encoder's name is none: the same weights may lie in another folder."""
        ours, theirs = self._settings(), other._settings()
        found = [f"{k} {ours[k]}, not {theirs[k]}" for k in ours if ours[k] != theirs[k]]
        if self.weights != other.weights:
            found.insert(0, f"other weights ({self.encoder.reported_name})")
        return found

    def _settings(self) -> dict[str, object]:
        settings = self.tiling.model_dump() | {"encoder_option": self.encoder.options}
        return {f"--{name.replace('_', '-')}": value for name, value in settings.items()}


class Origin(BaseModel):
    """Where a feature file came from."""

    embedding: Embedding
    path: str
    fingerprint: str
    mpp: float
    mpp_is_stated: bool
    """By the slide, and not by the user."""
