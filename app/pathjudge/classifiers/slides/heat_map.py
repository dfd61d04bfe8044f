"""Draw where a network looked on a slide."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from PIL import Image, ImageDraw, ImageFont

from pathjudge.classifiers.slides.features import FeatureFile, read_places
from pathjudge.classifiers.slides.files import fingerprint
from pathjudge.classifiers.slides.slide import open_slide
from pathjudge.errors import InputError
from pathjudge.stats.arrays import Floats, Integers

_LONGEST, _GAP, _LEGEND, _LEGEND_WIDTH = 1000, 16, 64, 440
_OPACITY = 0.65
# One tile that stands out must not turn all the others dark.
_TOP_PERCENTILE = 99
_LEAST_TOP = 2


@dataclass(frozen=True)
class Backdrop:
    picture: Image.Image
    boxes: Integers
    """Each tile's left, top, right and bottom in the picture."""


def backdrop(path: Path, file: FeatureFile) -> Backdrop:
    """The part of the slide that has tiles."""
    if file.origin and fingerprint(path) != file.origin.fingerprint:
        raise InputError(f"{path} is not the file that was embedded")
    coords, side = read_places(file.path, file.tiles)
    with open_slide(path) as slide:
        size = np.array([slide.width, slide.height])
        if (coords + side <= 0).any() or (coords >= size).any():
            raise InputError(f"its tiles lie outside {path}")
        start = np.maximum(0, coords.min(axis=0) - side // 2)
        end = np.minimum(size, coords.max(axis=0) + side + side // 2)
        box = int(start[0]), int(start[1]), int(end[0]), int(end[1])
        picture = slide.overview(box, max(1, (end - start).max() / _LONGEST))
    corners = np.hstack([coords - start, coords + side - start])
    return Backdrop(
        picture, (corners * np.tile(picture.size / (end - start), 2)).round().astype(int)
    )


def heat_map(back: Backdrop, attention: Floats) -> Image.Image:
    """The slide beside its attention. Ranks would make even attention look focused."""
    shares = attention * len(attention)
    top = max(_LEAST_TOP, float(np.percentile(shares, _TOP_PERCENTILE)))
    grey = back.picture.convert("L").convert("RGB")
    painted, colours = np.array(grey), _colours(shares / top)
    for at in np.argsort(shares):
        left, upper, right, lower = back.boxes[at].clip(0)
        painted[upper : max(lower, upper + 1), left : max(right, left + 1)] = colours[at]
    width, height = back.picture.size
    sheet = Image.new("RGB", (max(2 * width + _GAP, _LEGEND_WIDTH), height + _LEGEND), "white")
    sheet.paste(back.picture)
    sheet.paste(Image.blend(grey, Image.fromarray(painted), _OPACITY), (width + _GAP, 0))
    left, length = sheet.width - _LEGEND_WIDTH + _GAP, _LEGEND_WIDTH - 2 * _GAP
    bar = Image.fromarray(_colours(np.tile(np.linspace(0, 1, length), (14, 1))))
    sheet.paste(Image.blend(Image.new("RGB", bar.size, "gray"), bar, _OPACITY), (left, height + 12))
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(20)
    for x, anchor, text in (
        (left, "la", "0"),
        (left + length // 2, "ma", "attention, times an even share"),
        (left + length, "ra", f"{top:.1f}"),
    ):
        draw.text((x, height + 30), text, "black", font, anchor)
    return sheet


def _colours(values: Floats) -> Integers:
    return np.asarray(colormaps["viridis"](values.clip(0, 1), bytes=True)[..., :3])
