"""Figures as PDF, with embedded fonts. Only this module imports matplotlib."""

import io
import threading
from collections.abc import Sequence
from functools import cache
from typing import Literal

import matplotlib
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Rectangle
from matplotlib.text import Text as Label
from matplotlib.transforms import Affine2D

from pathjudge.render.drawing import Anchor, Box, Dot, Draw, Drawing, Line, Shape, Text

_BUNDLED = "DejaVu Sans"
_ALIGNMENTS: dict[Anchor, Literal["left", "center", "right"]] = {
    "start": "left",
    "middle": "center",
    "end": "right",
}
_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
# matplotlib's settings and fonts are shared by all threads.
_LOCK = threading.Lock()


def figures_as_pdf(draw: Draw) -> dict[str, bytes]:
    """A letter that no installed font has is spelt as its code, so that names stay distinct."""
    families = [_BUNDLED]

    def spell(text: str) -> str:
        letters = []
        for letter in text:
            if (family := _family_with(letter)) and family not in families:
                families.append(family)
            letters.append(letter if family else f"[U+{ord(letter):04X}]")
        return "".join(letters)

    # Journals refuse Type 3 fonts, which are the default.
    with _LOCK, matplotlib.rc_context({"pdf.fonttype": 42, "savefig.bbox": "standard"}):
        return {name: _pdf(each, families) for name, each in draw(spell).items()}


def _pdf(drawing: Drawing, families: Sequence[str]) -> bytes:
    figure = Figure((drawing.width / _PIXELS_PER_INCH, drawing.height / _PIXELS_PER_INCH))
    from_top_left = Affine2D().scale(1 / drawing.width, -1 / drawing.height).translate(0, 1)
    for order, shape in enumerate(drawing.shapes):
        artist = _artist(shape, families)
        artist.set(transform=from_top_left + figure.transFigure, zorder=order)
        figure.add_artist(artist)
    out = io.BytesIO()
    figure.savefig(out, format="pdf", metadata={"Title": drawing.title, "CreationDate": None})
    return out.getvalue()


def _artist(shape: Shape, families: Sequence[str]) -> Artist:
    match shape:
        case Text(x, y, text, size, anchor, colour, bold):
            return Label(
                x,
                y,
                text,
                color=colour,
                horizontalalignment=_ALIGNMENTS[anchor],
                fontfamily=[_BUNDLED] if bold else list(families),
                fontsize=size * _POINTS_PER_PIXEL,
                fontweight="bold" if bold else "normal",
                parse_math=False,
                usetex=False,
            )
        case Line(points, colour, width):
            xs, ys = zip(*points, strict=True)
            width *= _POINTS_PER_PIXEL
            return Line2D(xs, ys, color=colour, linewidth=width, solid_capstyle="butt")
        case Box(x, y, width, height, fill):
            return Rectangle((x, y), width, height, facecolor=fill, linewidth=0)
        case Dot(x, y, radius, fill, edge):
            return Circle((x, y), radius, facecolor=fill, edgecolor=edge, linewidth=1)


@cache
def _family_with(letter: str) -> str | None:
    installed = sorted(
        {
            font.name
            for font in font_manager.fontManager.ttflist
            if font.style == "normal" and font.weight in (400, "normal")
        }
    )
    # These show a placeholder for any letter, a picture, or a symbol in a letter's place.
    usable = [n for n in installed if not n.startswith(("Last", "cm", "STIX")) and "Emoji" not in n]
    return next((name for name in [_BUNDLED, *usable] if ord(letter) in _letters(name)), None)


@cache
def _letters(family: str) -> frozenset[int]:
    try:
        path = font_manager.findfont(
            font_manager.FontProperties(family=[family]), fallback_to_default=False
        )
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError, ValueError):
        return frozenset()
