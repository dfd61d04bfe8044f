"""What the tests of robustness do to an image."""

import hashlib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from pathjudge.errors import InputError
from pathjudge.patches.robustness import Change
from pathjudge.text import digest

REFERENCE = Path(__file__).with_name("stain-reference.jpg")
"""H&E-stained skin, cut from CMU-1-Small-Region.svs of the OpenSlide test data (CC0)."""
# Macenko's method ignores pixels with an optical density under 0.15 in any channel.
_PALEST_STAIN = 240 * np.exp(-0.15) - 1
_LEAST_STAINED = 0.01


class Alteration(NamedTuple):
    key: str
    """Equal where the same image comes out."""
    apply: Callable[[Image.Image], Image.Image | None]
    """None where it cannot be done, and the image is used as it is."""


UNALTERED = Alteration("", lambda image: image)


def alteration(change: Change, reference: Image.Image) -> Alteration:
    """Stains are made like those of ``reference``."""
    if change.target == "stain":
        key = digest(change.kind, hashlib.sha256(reference.tobytes()).hexdigest())
        return Alteration(key, _normaliser(change.kind, np.asarray(reference)))
    key = digest(change.kind, change.strength)
    return Alteration(key, lambda image: _altered(image, change.kind, change.strength))


def unchanged_note(count: int) -> str:
    return (
        f"{count:,} could not be normalised, as when blank, and are used as they are"
        if count
        else ""
    )


def _altered(image: Image.Image, kind: str, strength: float) -> Image.Image:
    match kind:
        case "blur":
            return image.filter(ImageFilter.GaussianBlur(strength))
        case "jpeg":
            image.save(packed := io.BytesIO(), "JPEG", quality=int(strength))
            return Image.open(packed).convert("RGB")
        case "brightness":
            return ImageEnhance.Brightness(image).enhance(strength)
        case "contrast":
            return ImageEnhance.Contrast(image).enhance(strength)
        case "flip-horizontal":
            return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
        case "flip-vertical":
            return image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        case "rotate":
            is_square_turn = strength % 90 == 0
            return image.rotate(
                strength, Image.Resampling.BICUBIC, is_square_turn, fillcolor="white"
            )
    raise ValueError(f"{kind} does not alter an image")


def _normaliser(kind: str, reference: Any) -> Callable[[Image.Image], Image.Image | None]:
    try:
        from torchstain import normalizers
    except ImportError:
        raise InputError(
            f"{kind} needs torchstain: install pathjudge with the extra `local`."
        ) from None
    is_macenko = kind == "macenko"
    method = (normalizers.MacenkoNormalizer if is_macenko else normalizers.ReinhardNormalizer)(
        "numpy"
    )
    if _if_stained(lambda pixels: method.fit(pixels) or pixels, reference) is None:
        raise InputError("The stain reference shows too little stained tissue.")

    def normalise(pixels: Any) -> Any:
        return method.normalize(pixels, stains=False)[0] if is_macenko else method.normalize(pixels)

    return lambda image: _if_stained(normalise, np.asarray(image))


def _if_stained(work: Callable[[Any], Any], pixels: Any) -> Image.Image | None:
    """On a blank or flat tile the methods divide by zero, and throw or return noise."""
    stained = pixels[(pixels <= _PALEST_STAIN).all(axis=2)]
    if (
        len(stained) < max(3, _LEAST_STAINED * pixels[..., 0].size)
        or not np.ptp(stained, axis=0).all()
    ):
        return None
    try:
        with np.errstate(divide="raise", invalid="raise", over="raise"):
            return Image.fromarray(work(pixels))
    except (np.linalg.LinAlgError, FloatingPointError):
        return None
