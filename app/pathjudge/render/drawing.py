"""A figure as plain shapes, laid out once for the page, for SVG and for PDF.

Every evaluation draws its figures, so this imports no plotting library. In the page, a browser
sets the text, and so finds a font for any script.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple

from pathjudge.text import printable

Anchor = Literal["start", "middle", "end"]

INK, SOFT, RULE, PALE, WHITE = "#17232e", "#55636f", "#c5ced6", "#f1f4f6", "#ffffff"
# Okabe and Ito's colours, which readers with a colour deficiency can tell apart.
BLUE, SKY, ORANGE, VERMILION = "#0072b2", "#56b4e9", "#e69f00", "#d55e00"
SIZE, SMALL, LINE = 12, 10.5, 14

_FONTS = "Inter, 'Helvetica Neue', Arial, sans-serif"
_EMS = (("ijlI.,:;'| ", 0.33), ("ftr()[]-/!", 0.42), ("mwMW%@&#+=<>−±^~", 1.0))


class Text(NamedTuple):
    x: float
    y: float
    """Of the baseline."""
    text: str
    size: float
    anchor: Anchor
    colour: str
    bold: bool


class Line(NamedTuple):
    points: Sequence[tuple[float, float]]
    colour: str
    width: float = 1


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    fill: str


class Dot(NamedTuple):
    x: float
    y: float
    radius: float
    fill: str
    edge: str


Shape = Text | Line | Box | Dot


@dataclass
class Drawing:
    """In CSS pixels, from the top left."""

    title: str
    spell: Callable[[str], str] = str
    """Rewrites what the format has no letters for, before any room is measured."""
    width: float = 700
    height: float = 0
    shapes: list[Shape] = field(default_factory=list)

    def add(self, *shapes: Shape) -> None:
        self.shapes += shapes

    def write(
        self,
        x: float,
        y: float,
        text: str | Sequence[str],
        anchor: Anchor = "start",
        *,
        size: float = SIZE,
        colour: str = INK,
        bold: bool = False,
    ) -> None:
        """One line, or several, centred on ``y``."""
        lines = [text] if isinstance(text, str) else text
        for number, line in enumerate(lines):
            baseline = y + (number - (len(lines) - 1) / 2) * LINE + 0.35 * size
            self.add(Text(x, baseline, line, size, anchor, colour, bold))

    def wrap(self, text: str, room: float, size: float = SIZE) -> list[str]:
        """A user's text as lines that fit. Nothing is cut: names often differ at their ends."""
        lines = [""]
        for piece in _pieces(self.spell(printable(" ".join(text.split()))), room, size):
            if lines[-1] and text_width((lines[-1] + piece).rstrip(), size) > room:
                lines.append("")
            lines[-1] += piece
        return [line.strip() for line in lines]

    def note(self, text: str) -> None:
        """Small print under all that is drawn so far, so that the figure stands alone."""
        lines = self.wrap(text, self.width - 4, SMALL)
        self.write(2, self.height + 4 + LINE * len(lines) / 2, lines, size=SMALL, colour=SOFT)
        self.height += LINE * len(lines) + 8


Draw = Callable[[Callable[[str], str]], dict[str, Drawing]]
"""Lays figures out by name, with the given way to spell."""


def text_width(text: str, size: float = SIZE) -> float:
    """Enough for the widest of the fonts that a reader is likely to get."""
    return size * sum(map(_ems, text))


def svg(drawing: Drawing) -> str:
    size = f'width="{drawing.width:.0f}" height="{drawing.height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" font-family="{_FONTS}" '
        f'viewBox="0 0 {drawing.width:.0f} {drawing.height:.0f}">\n'
        f"<title>{escape(printable(drawing.title))}</title>\n"
        f'<rect {size} fill="{WHITE}"/>\n' + "\n".join(map(_element, drawing.shapes)) + "\n</svg>\n"
    )


def _element(shape: Shape) -> str:
    match shape:
        case Text(x, y, text, size, anchor, colour, bold):
            weight = ' font-weight="600"' if bold else ""
            return (
                f'<text x="{x:.1f}" y="{y:.1f}" font-size="{size}" text-anchor="{anchor}" '
                f'fill="{colour}"{weight}>{escape(text)}</text>'
            )
        case Line(points, colour, width):
            path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
            return (
                f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'
            )
        case Box(x, y, width, height, fill):
            size_ = f'width="{width:.1f}" height="{height:.1f}"'
            return f'<rect x="{x:.1f}" y="{y:.1f}" {size_} fill="{fill}"/>'
        case Dot(x, y, radius, fill, edge):
            paint = f'fill="{fill}" stroke="{edge}" stroke-width="1.3"'
            return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" {paint}/>'


def _ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.3 if unicodedata.category(character) == "So" else 1.05
    for characters, ems in _EMS:
        if character in characters:
            return ems
    if not character.isascii():
        return 1.05 if character.isupper() else 0.8
    return 0.78 if character.isupper() else 0.64


def _pieces(text: str, room: float, size: float) -> Iterator[str]:
    for word in re.split(r"(?<=[ \-_/])", text):
        yield from [word] if text_width(word.rstrip(), size) <= room else word
