"""Read a whole-slide image, a little at a time."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import openslide
import tifffile
from PIL import Image, JpegImagePlugin

from pathjudge.classifiers.slides.tiling import MPP_RANGE
from pathjudge.errors import InputError

Box = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels of the finest level."""

_BLOCK = 2048
# Levels are a little off their round factors, such as 4.0003.
_LEVEL_TOLERANCE = 1.02
_MOST_UNSQUARE = 1.05


class Slide:
    """Safe to read from several threads."""

    def __init__(self, source: openslide.OpenSlide) -> None:
        self._source = source
        self._downsamples = source.level_downsamples
        self.width, self.height = source.dimensions

    def stated_mpp(self) -> float | None:
        """The micrometres that a pixel of the finest level spans, if the file says."""
        stated = [float(self._source.properties.get(f"openslide.mpp-{a}", 0)) for a in "xy"]
        stated = [each for each in stated if MPP_RANGE[0] <= each <= MPP_RANGE[1]]
        if not stated:
            return None
        if max(stated) > _MOST_UNSQUARE * min(stated):
            raise InputError(f"its pixels are not square: {stated[0]:g} × {stated[1]:g} µm")
        return sum(stated) / len(stated)

    def objective(self) -> float | None:
        """The magnification that it was scanned at, if the file says."""
        return float(self._source.properties.get("openslide.objective-power", 0)) or None

    def tile(self, x: int, y: int, side: int, size: int) -> Image.Image:
        """The square of ``side`` pixels of the finest level, as ``size`` pixels."""
        level = self._level(side / size)
        read = round(side / self._downsamples[level])
        return self._read(x, y, level, read, read).resize((size, size), Image.Resampling.BICUBIC)

    def overview(self, box: Box, downsample: float) -> Image.Image:
        """Read in blocks, since a slide may have no small level."""
        left, top, right, bottom = box
        size = [max(1, round(length / downsample)) for length in (right - left, bottom - top)]
        across, down = (right - left) / size[0], (bottom - top) / size[1]
        level = self._level(downsample)
        scale = self._downsamples[level]
        step = max(1, int(_BLOCK * scale / downsample))
        whole = Image.new("RGB", (size[0], size[1]))
        for y in range(0, size[1], step):
            for x in range(0, size[0], step):
                width, height = min(step, size[0] - x), min(step, size[1] - y)
                area = (0, 0, width * across / scale, height * down / scale)
                corner = round(left + x * across), round(top + y * down)
                block = self._read(*corner, level, math.ceil(area[2]), math.ceil(area[3]))
                whole.paste(block.resize((width, height), Image.Resampling.BOX, area), (x, y))
        return whole

    def _level(self, downsample: float) -> int:
        return self._source.get_best_level_for_downsample(downsample * _LEVEL_TOLERANCE)

    def _read(self, x: int, y: int, level: int, width: int, height: int) -> Image.Image:
        region = self._source.read_region((x, y), level, (width, height))
        # What was not scanned is transparent, and would turn black.
        glass = Image.new("RGB", region.size, "white")
        glass.paste(region, mask=region)
        return glass


@contextmanager
def open_slide(path: Path) -> Iterator[Slide]:
    """Also translates the errors of reading, since damage shows only where it is met."""
    try:
        with openslide.OpenSlide(path) as source:
            check_colours(path)
            yield Slide(source)
    except openslide.OpenSlideUnsupportedFormatError:
        message = "OpenSlide does not know its format, or it is cut short. A TIFF must be tiled"
        raise InputError(message) from None
    except openslide.OpenSlideError as error:
        raise InputError(f"it is damaged: {error}") from None


def check_colours(path: Path) -> None:
    """OpenSlide believes a TIFF's tag over its JPEG tiles, and gives no sign of false colours."""
    # What is no TIFF, or is damaged, is for OpenSlide to judge.
    with suppress(tifffile.TiffFileError, OSError), tifffile.TiffFile(path) as file:
        if _hides_ycbcr(file.pages.first):
            raise InputError(
                "its JPEG tiles are YCbCr under a tag that says RGB, as QuPath writes them, and "
                "OpenSlide reads those in false colours. Export it with ZLIB or LZW compression"
            )


def _hides_ycbcr(page: tifffile.TiffPage) -> bool:
    if (page.compression, page.photometric) != (
        tifffile.COMPRESSION.JPEG,
        tifffile.PHOTOMETRIC.RGB,
    ):
        return False
    # Tiles that were not scanned may be left out.
    tiles = zip(page.dataoffsets, page.databytecounts, strict=False)
    start, length = next((tile for tile in tiles if all(tile)), (0, 0))
    page.parent.filehandle.seek(start)
    with Image.open(io.BytesIO(page.parent.filehandle.read(length)), formats=["JPEG"]) as tile:
        assert isinstance(tile, JpegImagePlugin.JpegImageFile)
        is_subsampled = JpegImagePlugin.get_sampling(tile) > 0
        return bool(tile.info.get("adobe_transform", "jfif" in tile.info or is_subsampled))
