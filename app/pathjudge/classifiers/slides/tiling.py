"""How slides are cut into tiles and embedded, and the record of it that a feature file keeps."""

from pydantic import BaseModel, ConfigDict, Field

from pathjudge.inference.encoder import Encoder

MPP_RANGE = (0.05, 20)
"""Outside it, a TIFF's resolution is a printer's default, such as 72 dots an inch."""
_FINEST_SCAN = 0.11
# Scanners give about 0.5 µm at 20× and 0.25 at 40×, or half of that with a finer camera.
_MPP_TIMES_OBJECTIVE = (3, 30)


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
        settings = self.tiling.model_dump()
        settings |= {"encoder_option": self.encoder.options, "pooling": self.encoder.pooling}
        return {f"--{name.replace('_', '-')}": value for name, value in settings.items()}


class Origin(BaseModel):
    """Where a feature file came from."""

    embedding: Embedding
    path: str
    fingerprint: str
    mpp: float
    mpp_is_stated: bool
    """By the slide, and not by the user."""
    mpp_is_overridden: bool = False
    objective: float | None = None

    @property
    def doubt(self) -> str | None:
        """Why the scale that the slide states may be wrong."""
        least, most = _MPP_TIMES_OBJECTIVE
        if not self.mpp_is_stated:
            return None
        if self.objective and not least <= self.mpp * self.objective <= most:
            reason = f"does not fit its {self.objective:g}× objective"
        elif self.mpp < _FINEST_SCAN:
            reason = "is finer than slides are usually scanned"
        else:
            return None
        return (
            f"states {self.mpp:g} µm a pixel, which {reason}. If that is wrong, embed this slide "
            "again with --override-mpp"
        )
