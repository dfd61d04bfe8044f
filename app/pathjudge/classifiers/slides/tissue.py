"""Find the tissue on a slide, and the tiles that hold it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageFilter

from pathjudge.classifiers.slides.slide import Slide
from pathjudge.stats.arrays import Integers

_PIXELS_PER_TILE = 16
_LONGEST_MASK = 4096
_LONGEST_THUMBNAIL = 1600
_DARKEST_TISSUE, _DARKEST_GLASS = 30, 190
_MOST_TINT = 0.12
_OUTLINE = (0, 200, 0)


@dataclass(frozen=True)
class Tissue:
    overview: Image.Image
    mask: Image.Image
    coords: Integers
    """The top left corners of the tiles, row by row, in pixels of the finest level."""


def find_tissue(slide: Slide, side: int, *, saturation: float, least: float) -> Tissue:
    """The tiles of a grid, ``side`` pixels wide, of which at ``least`` that share is tissue."""
    downsample = max(1, side / _PIXELS_PER_TILE, max(slide.width, slide.height) / _LONGEST_MASK)
    overview = slide.overview((0, 0, slide.width, slide.height), downsample)
    mask = tissue_mask(overview, saturation)
    columns, rows = slide.width // side, slide.height // side
    if not columns or not rows:
        return Tissue(overview, mask, np.empty((0, 2), np.int64))
    grid = (
        0,
        0,
        mask.width * columns * side / slide.width,
        mask.height * rows * side / slide.height,
    )
    shares = np.asarray(mask.resize((columns, rows), Image.Resampling.BOX, grid)) / 255
    return Tissue(overview, mask, np.argwhere(shares >= least)[:, ::-1] * side)


def tissue_mask(overview: Image.Image, saturation: float) -> Image.Image:
    """Tissue is what has more colour than the glass. Grey shadows and black borders have none.

    The threshold is fixed. Otsu's would halve a slide that is all tissue, and drop pale tissue
    that lies beside dark.
    """
    glass = _glass(np.asarray(overview.reduce(4)).reshape(-1, 3))
    table = np.minimum(255, np.arange(256) * 255 / glass[:, None]).round().astype(int)
    balanced = overview.point(table.ravel().tolist())
    _, colour, brightness = balanced.convert("HSV").split()
    mask = ImageChops.darker(
        colour.point(lambda value: 255 * (value >= 255 * saturation)),
        brightness.point(lambda value: 255 * (value >= _DARKEST_TISSUE)),
    )
    return _shrunk(_grown(mask, 2), 2)


def outlined(slide: Slide, tissue: Tissue) -> Image.Image:
    if max(tissue.overview.size) >= _LONGEST_THUMBNAIL / 2:
        picture = tissue.overview.copy()
        picture.thumbnail((_LONGEST_THUMBNAIL, _LONGEST_THUMBNAIL))
    else:
        downsample = max(1, max(slide.width, slide.height) / _LONGEST_THUMBNAIL)
        picture = slide.overview((0, 0, slide.width, slide.height), downsample)
    mask = tissue.mask.resize(picture.size, Image.Resampling.BILINEAR)
    mask = mask.point(lambda value: 255 * (value > 127))
    picture.paste(_OUTLINE, mask=ImageChops.difference(_grown(mask, 1), _shrunk(mask, 1)))
    return picture


def _glass(pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """The most common colour that is bright and nearly neutral; white if there is none."""
    lowest, highest = pixels.min(axis=1), pixels.max(axis=1)
    pale = pixels[(lowest >= _DARKEST_GLASS) & (highest - lowest <= _MOST_TINT * highest)]
    if not len(pale):
        return np.full(3, 255.0)
    shades = (pale // 4).astype(np.int64) @ [64 * 64, 64, 1]
    return np.asarray(pale[shades == np.bincount(shades).argmax()].mean(axis=0))


def _grown(mask: Image.Image, by: int) -> Image.Image:
    return mask.filter(ImageFilter.BoxBlur(by)).point(lambda value: 255 * (value > 0))


def _shrunk(mask: Image.Image, by: int) -> Image.Image:
    return ImageChops.invert(_grown(ImageChops.invert(mask), by))
