"""The kinds of plot that a report uses. They know numbers and names, and nothing of reports.

Margins come from the measured labels: matplotlib's layout engines would draw everything twice.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import TYPE_CHECKING, Any

import numpy as np

from pathjudge.render.figures import (
    BLUE,
    FONT,
    INK,
    PALE,
    RULE,
    SKY,
    SMALL,
    SOFT,
    WHITE,
    WORD_ENDS,
    Drawing,
    styled,
    text_height,
    text_width,
)
from pathjudge.stats.arrays import Floats, Numbers
from pathjudge.stats.calibration import Bin
from pathjudge.stats.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PALEST, _DARKEST = (247, 251, 255), (8, 69, 148)
# The font of placeholders has no bold, which matplotlib would warn of.
_BOLD: dict[str, Any] = {"weight": "bold", "family": FONT}


@dataclass(frozen=True)
class ForestRow:
    label: str
    main: Estimate | None
    texts: Sequence[str]
    other: Estimate | None = None


@dataclass(frozen=True)
class Tile:
    text: str
    detail: str = ""
    fill: str = PALE
    colour: str = INK
    bold: bool = False


def shaded(text: str, share: float) -> Tile:
    mixed = (round(a + share * (b - a)) for a, b in zip(_PALEST, _DARKEST, strict=True))
    return Tile(text, fill=f"#{bytes(mixed).hex()}", colour=WHITE if share > 0.66 else "#000000")


@styled()
def forest(
    drawing: Drawing,
    rows: Sequence[ForestRow],
    *,
    headers: Sequence[str],
    axis: str,
    legend: tuple[str, str],
    around_zero: bool = False,
    margin: float | None = None,
) -> None:
    """A filled mark for each row's main estimate, and a hollow one for its other."""
    columns = [
        12 + max(text_width(header, SMALL, **_BOLD), *(text_width(row.texts[at]) for row in rows))
        for at, header in enumerate(headers)
    ]
    labels = [row.label for row in rows]
    axes, ys = _rows(drawing, labels, top=18, lowest=24, least=170, right=sum(columns) + 4)
    for at, header in enumerate(headers):
        x = drawing.width - sum(columns[at:]) + 10
        drawing.write(x, 9, header, size=SMALL, **_BOLD)
        for y, row in zip(ys, rows, strict=True):
            drawing.write(x, y, row.texts[at])
    across: dict[str, Any] = {"transform": drawing.figure.transFigure, "clip_on": False}
    axes.hlines([-18, -drawing.height], 0, drawing.width, INK, linewidth=0.75, **across)
    mains, others = _percent([row.main for row in rows]), _percent([row.other for row in rows])
    paired = ~np.isnan(mains[0] + others[0])
    marks = [
        (_marks(axes, ys + shift * paired, each, hollow=shift > 0), name)
        for each, shift, name in zip((mains, others), (-3, 4.5), legend, strict=True)
        if not np.isnan(each[0]).all()
    ]
    band = 100 * (margin or 0)
    ticks = _round_ticks([*mains.flat, *others.flat, *[-band, band] * around_zero])
    axes.set(xticks=ticks, xlim=ticks[[0, -1]], xlabel=axis)
    axes.grid(axis="x")
    if margin:
        axes.axvspan(-band, band, color="#e3f0f8", linewidth=0, zorder=0)
    if around_zero:
        axes.axvline(0, color=SOFT, linewidth=0.75, zorder=1, clip_on=False)
    drawing.height += 30
    if marks:
        _legend(drawing, *zip(*marks, strict=True), top=drawing.height)
        drawing.height += 12


@styled()
def grid(
    drawing: Drawing, rows: Sequence[str], columns: Sequence[str], tiles: Sequence[Sequence[Tile]]
) -> None:
    from matplotlib.colors import to_rgb

    least = max(42, min(63, 5 + widest_word(columns))) * len(columns)
    left = _labels(drawing, rows)[1]
    width = min(82, max(least, drawing.width - left) / len(columns))
    headers = [drawing.wrap(column, width - 4, SMALL) for column in columns]
    axes, ys = _rows(
        drawing,
        rows,
        top=5 + max(map(text_height, headers)),
        lowest=27 if any(tile.detail for row in tiles for tile in row) else 18,
        least=least,
        right=max(0, drawing.width - left - width * len(columns)),
    )
    edges, xs = [axes.get_ylim()[1]], left + width * np.arange(len(columns) + 1)
    for x, header in zip(xs[1:] - width / 2, headers, strict=True):
        drawing.write(x, edges[0] - 2 - text_height(header) / 2, header, size=SMALL, ha="center")
    for y, row in zip(ys, tiles, strict=True):
        edges.append(2 * y - edges[-1])
        for x, tile in zip(xs[1:] - width / 2, row, strict=True):
            look, weight = {"ha": "center", "color": tile.colour}, _BOLD if tile.bold else {}
            drawing.write(x, y - 5 * bool(tile.detail), tile.text, **look, **weight)
            if tile.detail:
                drawing.write(x, y + 6, tile.detail, size=SMALL, **look)
    fills = [[to_rgb(tile.fill) for tile in row] for row in tiles]
    axes.pcolormesh(xs, edges, fills, edgecolor=WHITE, linewidth=1.5)
    axes.set_xticks([])


@styled()
def widest_word(names: Sequence[str]) -> float:
    """The room that a column needs for these as headers."""
    return max(text_width(word, SMALL) for name in names for word in re.split(WORD_ENDS, name))


@styled()
def stacked_bars(
    drawing: Drawing,
    rows: Sequence[tuple[str, Sequence[int]]],
    parts: Sequence[tuple[str, str, str]],
) -> None:
    """Each part has a name, a fill and a colour for its count."""
    from matplotlib.patches import Patch

    names, fills, colours = zip(*parts, strict=True)
    axes, ys = _rows(drawing, [label for label, _ in rows], top=20, lowest=20)
    left, room = axes.get_position().x0, axes.get_position().width
    axes.set(xlim=(left, left + room), xticks=[])
    for y, (_, counts) in zip(ys, rows, strict=True):
        widths = room * np.array(counts) / sum(counts)
        bars = list(zip(left + widths.cumsum() - widths, widths, strict=True))
        axes.broken_barh(bars, (y - 7.5, 15), facecolors=fills)
        for (start, width), count, colour in zip(bars, counts, colours, strict=True):
            if width > text_width(f"{count:,}", SMALL) + 3:
                drawing.write(start + width / 2, y, f"{count:,}", size=SMALL, c=colour, ha="center")
    _legend(drawing, [Patch(facecolor=fill) for fill in fills], names, top=4, handlelength=1)


@styled()
def profile(
    drawing: Drawing,
    levels: Sequence[tuple[str, str]],
    main: Sequence[Estimate],
    others: Sequence[Sequence[float | None]],
) -> None:
    """Estimates across ordered levels, each with a name and a remark, over faint other lines."""
    drawing.width = max(drawing.width, 30 + 75 * len(levels))
    axes, xs = drawing.axes(30, 21, drawing.width - 30, 144), np.arange(len(levels))
    step = (drawing.width - 30) / len(levels)
    labels = ["\n".join(drawing.wrap(text, step - 6) for text in level) for level in levels]
    mains, lines = _percent(main), 100 * np.array(others, dtype=float).reshape(-1, len(xs))
    for values, colour, width in *((line, RULE, 0.75) for line in lines), (mains[0], BLUE, 1.5):
        known = ~np.isnan(values)
        axes.plot(xs[known], values[known], color=colour, linewidth=width, clip_on=False)
    _marks(axes, xs, mains, upright=True)
    ticks = _round_ticks([*mains.flat, *lines.flat])
    axes.set(yticks=ticks, ylim=ticks[[0, -1]], xticks=[], xlim=(-0.5, len(xs) - 0.5))
    drawing.write(2, 7, "Accuracy, %", size=SMALL)
    for x, label in zip(30 + step * (xs + 0.5), labels, strict=True):
        drawing.write(x, drawing.height + 6 + text_height(label) / 2, label, ha="center")
    axes.grid(axis="y")
    drawing.height += 8 + max(map(text_height, labels))


@styled()
def reliability(drawing: Drawing, bins: Sequence[Bin]) -> None:
    """Accuracy against confidence, and beside it how many items each bin holds."""
    width, bins = 90 / len(bins), [each for each in bins if each.n]
    axes, beside = drawing.axes(30, 20, 180, 180), drawing.axes(300, 20, 180, 180)
    for each, title in (axes, "Accuracy, %"), (beside, "Items in each bin"):
        each.set(title=title, xlabel="Confidence, %", xlim=(0, 100), xticks=range(0, 101, 20))
        each.grid(axis="both" if each is axes else "y", clip_on=False)
    confidences = 100 * np.array([each.confidence for each in bins], dtype=float)
    _marks(axes, confidences, _percent([each.accuracy for each in bins]), upright=True)
    axes.plot([0, 100], [0, 100], color=SOFT, linewidth=0.75, zorder=1)
    axes.set(ylim=(0, 100), yticks=range(0, 101, 20))
    counts, middles = [each.n for each in bins], [50 * (each.above + each.up_to) for each in bins]
    beside.bar(middles, counts, width, color=SKY)
    beside.set(ylim=(0, max(counts)), yticks=[0, max(counts)])
    beside.yaxis.set_major_formatter("{x:,.0f}")
    drawing.height += 28


def _labels(drawing: Drawing, names: Sequence[str]) -> tuple[list[str], float]:
    """The names of rows, wrapped, and where the room that they take ends."""
    labels = [drawing.wrap(name, 143) for name in names]
    return labels, 16 + max(map(text_width, labels))


def _rows(
    drawing: Drawing,
    names: Sequence[str],
    *,
    top: float,
    lowest: float,
    least: float = 0,
    right: float = 0,
) -> tuple["Axes", Floats]:
    """Axes at least ``least`` wide, whose y is the drawing's, and the middle of each named row."""
    labels, left = _labels(drawing, names)
    heights = np.array([max(lowest, text_height(label) + 7) for label in labels])
    drawing.width = max(drawing.width, left + least + right)
    axes = drawing.axes(left, top, drawing.width - left - right, heights.sum())
    ys = top + heights.cumsum() - heights / 2
    axes.set(ylim=(drawing.height, top), yticks=[])
    for y, label in zip(ys, labels, strict=True):
        drawing.write(2, y, label)
    return axes, ys


def _percent(estimates: Sequence[Estimate | None]) -> Floats:
    """The values, the lower ends and the upper ends, with NaN for what is undefined."""
    found = [(each.value, each.low, each.high) if each else (None,) * 3 for each in estimates]
    return 100 * np.array(found, dtype=np.float64).T


def _round_ticks(percents: Numbers) -> Floats:
    """Whole numbers that enclose these."""
    from matplotlib.ticker import MaxNLocator

    known = [round(each, 6) for each in percents if not np.isnan(each)] or [0, 100]
    low = min(99, floor(min(known)))
    locator = MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True)
    return np.array(locator.tick_values(low, max(low + 1, ceil(max(known)))))


def _marks(
    axes: "Axes", places: Any, percents: Floats, *, hollow: bool = False, upright: bool = False
) -> tuple[object, object]:
    values, low, high = percents
    look: dict[str, Any] = {"color": SOFT if hollow else BLUE, "clip_on": False, "zorder": 3}
    lines, at = (axes.vlines, (places, values)) if upright else (axes.hlines, (values, places))
    width, fill, size = (0.75, WHITE, 4.5) if hollow else (1.5, BLUE, 6)
    bars = lines(places, low, high, linewidth=width, **look)
    [dots] = axes.plot(*at, "o", mfc=fill, ms=size, **look)
    return bars, dots


def _legend(
    drawing: Drawing, handles: Sequence[Any], names: Sequence[str], *, top: float, **look: Any
) -> None:
    drawing.figure.legend(
        handles, names, loc="upper left", bbox_to_anchor=(2, -top), ncols=len(names), **look
    )
