"""Images with more than eight bits a channel.

Pillow keeps only the high byte of 16-bit colour, which turns a 12-bit camera's picture black.
"""

from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

_CAMERA_DEPTHS = (8, 10, 12, 14, 16, 24, 32)


def read_deep_png(data: bytes) -> Image.Image:
    return in_eight_bits(imagecodecs.png_decode(data), inverted=False, has_alpha=True)


def in_eight_bits(pixels: NDArray[Any], *, inverted: bool, has_alpha: bool) -> Image.Image:
    """Scaled by the smallest camera depth that holds its values."""
    pixels = np.atleast_3d(pixels)
    colours = 3 if pixels.shape[2] >= 3 else 1
    channels = _to_eight_bits(pixels[:, :, :colours])
    if inverted:
        channels = 255 - channels
    if pixels.shape[2] > colours and has_alpha:
        channels = np.dstack([channels, _to_eight_bits(pixels[:, :, colours : colours + 1])])
    return Image.fromarray(channels[:, :, 0] if channels.shape[2] == 1 else channels)


def _brightest(values: NDArray[np.float32]) -> float:
    """Apart from hot pixels, and from a scale bar that was burnt in at full white."""
    unmarked = values[values != 2**16 - 1]
    if unmarked.size < 0.95 * values.size:
        unmarked = values.ravel()
    rank = unmarked.size - 1 - unmarked.size // 10_000
    return float(np.partition(unmarked, rank)[rank])


def _to_eight_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    if pixels.dtype == np.uint8:
        return pixels
    values = np.nan_to_num(pixels.astype(np.float32), copy=False, posinf=0, neginf=0)
    brightest = _brightest(values)
    white = next((2**bits - 1 for bits in _CAMERA_DEPTHS if brightest < 2**bits), brightest)
    if pixels.dtype.kind == "f" and brightest < 2:
        white = 1
    values *= 255 / white
    scaled: NDArray[np.uint8] = values.round(out=values).clip(0, 255, out=values).astype(np.uint8)
    return scaled
