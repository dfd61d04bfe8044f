"""What the tests of robustness do to an image."""

import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter

from pathjudge.classifiers.patches.robustness import Perturbation
from pathjudge.errors import InputError
from pathjudge.text import digest

# What each method takes from a reference, under torchstain's names for it. These were measured on
# H&E-stained skin, a part of the demo's skin-1.jpg.
_TARGETS: dict[str, dict[str, Any]] = {
    "macenko": {
        "HERef": np.array(
            [
                [0.5878495663765514, 0.22036476281772643],
                [0.7203835867454691, 0.9138753664973538],
                [0.36807658884888883, 0.34098560939959716],
            ]
        ),
        "maxCRef": np.array([3.315464890199801, 2.0807013526490015]),
    },
    "reinhard": {
        "target_means": np.array([51.638733, 26.144335, -12.949565], np.float32),
        "target_stds": np.array([21.486946, 9.996749, 6.719941], np.float32),
    },
}
# Macenko's method ignores pixels with an optical density under 0.15 in any channel.
_PALEST_STAIN = 240 * np.exp(-0.15) - 1
_LEAST_STAINED = 0.01


class Alteration(NamedTuple):
    key: str
    """Equal where the same image comes out."""
    apply: Callable[[Image.Image], Image.Image | None]
    """None where it cannot be done, and the image is used as it is."""


UNALTERED = Alteration("", lambda image: image)


def alteration(change: Perturbation, reference: Image.Image | None = None) -> Alteration:
    """Stains are made like those of ``reference``, or else like the built-in ones."""
    if change.target in ("captions", "gradient"):
        return UNALTERED
    if change.target == "stain":
        return _normalisation(change.kind, reference)
    key = digest(change.kind, change.strength)
    return Alteration(key, lambda image: _altered(image, change.kind, change.strength))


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


def _normalisation(kind: str, reference: Image.Image | None) -> Alteration:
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
    if reference is None:
        vars(method).update(_TARGETS[kind])
    elif _if_stained(lambda pixels: method.fit(pixels) or pixels, np.asarray(reference)) is None:
        raise InputError("The stain reference shows too little stained tissue.")

    def normalise(pixels: Any) -> Any:
        return method.normalize(pixels, stains=False)[0] if is_macenko else method.normalize(pixels)

    key = digest(kind, [getattr(method, name).tolist() for name in _TARGETS[kind]])
    return Alteration(key, lambda image: _if_stained(normalise, np.asarray(image)))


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
