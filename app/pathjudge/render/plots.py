"""The kinds of plot that a report uses. They know shapes and numbers, and nothing of reports."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import ceil, floor

from pathjudge.render.drawing import (
    BLUE,
    INK,
    LINE,
    PALE,
    RULE,
    SKY,
    SMALL,
    SOFT,
    WHITE,
    Box,
    Dot,
    Drawing,
    Line,
    text_width,
)
from pathjudge.stats.calibration import Bin
from pathjudge.stats.estimate import Estimate

_LABEL_ROOM = 190
_TICK_STEPS = (1, 2, 5, 10, 20, 25, 50)
_PALEST, _DARKEST = (247, 251, 255), (8, 69, 148)


@dataclass(frozen=True)
class ForestRow:
    label: str
    main: Estimate | None
    other: Estimate | None
    texts: Sequence[str]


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


def ticks(shares: Sequence[float]) -> list[int]:
    """Round numbers of points that enclose the shares."""
    low, high = (round(100 * end(shares or [0, 1]), 6) for end in (min, max))
    step = next(step for step in _TICK_STEPS if high - low <= 5 * step or step == 50)
    first = floor(low / step) * step
    return list(range(first, max(ceil(high / step) * step, first + step) + 1, step))


def scale(marks: Sequence[int], start: float, end: float) -> Callable[[float], float]:
    return lambda share: start + (100 * share - marks[0]) / (marks[-1] - marks[0]) * (end - start)


def row_labels(drawing: Drawing, labels: Sequence[str]) -> tuple[list[list[str]], float]:
    """The lines of each label, and where the room that they take ends."""
    wrapped = [drawing.wrap(label, _LABEL_ROOM) for label in labels]
    return wrapped, 14 + max(text_width(line) for lines in wrapped for line in lines)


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
    labels, left = row_labels(drawing, [row.label for row in rows])
    columns = [
        16 + max(1.1 * text_width(header, SMALL), *(text_width(row.texts[at]) for row in rows))
        for at, header in enumerate(headers)
    ]
    drawing.width = max(drawing.width, left + 230 + sum(columns))
    right = drawing.width - sum(columns)
    ends = [
        end
        for row in rows
        for each in filter(None, (row.main, row.other))
        for end in (each.low, each.value, each.high)
        if end is not None
    ]
    marks = ticks([*ends, -(margin or 0), margin or 0] if around_zero else ends)
    x = scale(marks, left + 8, right - 8)
    heights = [max(32, LINE * len(lines) + 10) for lines in labels]
    top = y = 24.0
    bottom = top + sum(heights)
    if margin:
        drawing.add(Box(x(-margin), top, x(margin) - x(-margin), bottom - top, "#e3f0f8"))
    for mark in marks:
        at, is_zero = x(mark / 100), around_zero and mark == 0
        drawing.add(Line([(at, top), (at, bottom + 4)], SOFT if is_zero else "#dfe5ea"))
        drawing.write(at, bottom + 14, str(mark).replace("-", "−"), "middle", size=SMALL)
    drawing.add(*(Line([(0, edge), (drawing.width, edge)], INK) for edge in (top, bottom)))
    starts = [right + 14 + sum(columns[:at]) for at in range(len(columns))]
    for start, header in zip(starts, headers, strict=True):
        drawing.write(start, 12, header, size=SMALL, bold=True)
    for row, lines, height in zip(rows, labels, heights, strict=True):
        middle = y + height / 2
        drawing.write(2, middle, lines)
        paired = bool(row.main and row.other)
        _mark(drawing, row.other, x, middle + 6 * paired, is_main=False)
        _mark(drawing, row.main, x, middle - 4 * paired, is_main=True)
        for start, text in zip(starts, row.texts, strict=True):
            drawing.write(start, middle, text)
        y += height
    drawing.write((left + right) / 2, bottom + 31, axis, "middle", size=SMALL)
    start = 8.0
    for is_main, name in zip((True, False), legend, strict=True):
        if any(row.main if is_main else row.other for row in rows):
            _mark(drawing, Estimate(start + 8, start - 4, start + 20), float, bottom + 50, is_main)
            drawing.write(start + 27, bottom + 50, name, size=SMALL)
            start += 52 + text_width(name, SMALL)
    drawing.height = bottom + 58


def grid(
    drawing: Drawing, rows: Sequence[str], columns: Sequence[str], tiles: Sequence[Sequence[Tile]]
) -> None:
    labels, left = row_labels(drawing, rows)
    words = [word for column in columns for word in re.split(r"(?<=[ \-_/])", column)]
    least = max(56, min(84, 5 + max(text_width(word.rstrip(), SMALL) for word in words)))
    drawing.width = max(drawing.width, left + least * len(columns))
    width = min(110.0, (drawing.width - left) / len(columns))
    headers = [drawing.wrap(column, width - 4, SMALL) for column in columns]
    y = 6.0 + LINE * max(map(len, headers))
    for at, lines in enumerate(headers):
        middle = y - 3 - LINE * len(lines) / 2
        drawing.write(left + (at + 0.5) * width, middle, lines, "middle", size=SMALL)
    lowest = 36 if any(tile.detail for row in tiles for tile in row) else 24
    for lines, row in zip(labels, tiles, strict=True):
        height = max(lowest, LINE * len(lines) + 8)
        drawing.write(2, y + height / 2, lines)
        for at, tile in enumerate(row):
            x, middle = left + (at + 0.5) * width, y + height / 2
            drawing.add(Box(left + at * width + 1, y + 1, width - 2, height - 2, tile.fill))
            first = middle - 7 * bool(tile.detail)
            drawing.write(x, first, tile.text, "middle", colour=tile.colour, bold=tile.bold)
            if tile.detail:
                drawing.write(x, middle + 8, tile.detail, "middle", size=SMALL, colour=tile.colour)
        y += height
    drawing.height = y + 2


def stacked_bars(
    drawing: Drawing,
    rows: Sequence[tuple[str, Sequence[int]]],
    parts: Sequence[tuple[str, str, str]],
) -> None:
    """Each part has a name, a fill and a colour for its count."""
    labels, left = row_labels(drawing, [label for label, _ in rows])
    x = 2.0
    for name, fill, _ in parts:
        drawing.add(Box(x, 5, 12, 12, fill))
        drawing.write(x + 17, 11, name, size=SMALL)
        x += 36 + text_width(name, SMALL)
    y = 26.0
    for lines, (_, counts) in zip(labels, rows, strict=True):
        height = max(26, LINE * len(lines) + 8)
        x, middle = left, y + height / 2
        drawing.write(2, middle, lines)
        for count, (_, fill, colour) in zip(counts, parts, strict=True):
            if width := (drawing.width - left) * count / sum(counts):
                drawing.add(Box(x, middle - 10, width, 20, fill))
            if width > text_width(f"{count:,}", SMALL) + 4:
                drawing.write(
                    x + width / 2, middle, f"{count:,}", "middle", size=SMALL, colour=colour
                )
            x += width
        y += height
    drawing.height = y + 2


def profile(
    drawing: Drawing,
    levels: Sequence[tuple[str, str]],
    main: Sequence[Estimate],
    others: Sequence[Sequence[float | None]],
) -> None:
    """Estimates across ordered levels, each with a name and a remark, over faint other lines."""
    ends = [end for each in main for end in (each.low, each.high)]
    marks = ticks([v for v in [*ends, *(v for line in others for v in line)] if v is not None])
    drawing.width = max(drawing.width, 40 + 100 * len(levels))
    left, top, bottom, step = 40, 28, 220, (drawing.width - 40) / len(levels)
    y, xs = scale(marks, bottom, top), [left + (at + 0.5) * step for at in range(len(levels))]
    drawing.write(2, 9, "Accuracy, %", size=SMALL)
    for mark in marks:
        drawing.add(Line([(left, y(mark / 100)), (drawing.width, y(mark / 100))], "#dfe5ea"))
        drawing.write(left - 8, y(mark / 100), str(mark), "end", size=SMALL)
    lines = [*((line, RULE, 1.0) for line in others), ([each.value for each in main], BLUE, 2.0)]
    for values, colour, width in lines:
        points = [(x, y(value)) for x, value in zip(xs, values, strict=True) if value is not None]
        drawing.add(*[Line(points, colour, width)] * (len(points) > 1))
    for x, each, (name, remark) in zip(xs, main, levels, strict=True):
        if each.value is not None and each.low is not None and each.high is not None:
            drawing.add(Line([(x, y(each.low)), (x, y(each.high))], BLUE, 2))
            drawing.add(Dot(x, y(each.value), 4, BLUE, BLUE))
        label = [*drawing.wrap(name, step - 8), *drawing.wrap(remark, step - 8)]
        drawing.write(x, bottom + 8 + LINE * len(label) / 2, label, "middle")
        drawing.height = max(drawing.height, bottom + 12 + LINE * len(label))


def reliability(drawing: Drawing, bins: Sequence[Bin]) -> None:
    """Accuracy against confidence, and beside it how many items each bin holds."""
    marks, top, side = range(0, 101, 20), 26, 240
    y = scale(marks, top + side, top)
    x, beside = scale(marks, 40, 40 + side), scale(marks, 400, 400 + side)
    for across, title in (x, "Accuracy, %"), (beside, "Items in each bin"):
        drawing.write(across(0), 9, title, size=SMALL)
        drawing.write(across(0.5), y(0) + 31, "Confidence, %", "middle", size=SMALL)
        for mark in marks:
            drawing.write(across(mark / 100), y(0) + 14, str(mark), "middle", size=SMALL)
    for mark in marks:
        at = mark / 100
        drawing.add(Line([(x(0), y(at)), (x(1), y(at))], "#dfe5ea"))
        drawing.add(Line([(x(at), y(0)), (x(at), y(1))], "#dfe5ea"))
        drawing.write(x(0) - 8, y(at), str(mark), "end", size=SMALL)
    drawing.add(Line([(x(0), y(0)), (x(1), y(1))], SOFT))
    most = max(each.n for each in bins)
    for count in 0, most:
        drawing.add(Line([(beside(0), y(count / most)), (beside(1), y(count / most))], "#dfe5ea"))
        drawing.write(beside(0) - 8, y(count / most), f"{count:,}", "end", size=SMALL)
    for each in bins:
        right = each.accuracy
        if each.confidence is None or right.value is None:
            continue
        at, width = x(each.confidence), beside(each.up_to) - beside(each.above) - 1
        if right.low is not None and right.high is not None:
            drawing.add(Line([(at, y(right.low)), (at, y(right.high))], BLUE, 1.2))
        drawing.add(Dot(at, y(right.value), 3.5, BLUE, BLUE))
        drawing.add(Box(beside(each.above), y(each.n / most), width, side * each.n / most, SKY))
    drawing.height = y(0) + 40


def _mark(
    drawing: Drawing,
    estimate: Estimate | None,
    x: Callable[[float], float],
    y: float,
    is_main: bool,
) -> None:
    if estimate is None or estimate.value is None:
        return
    colour = BLUE if is_main else SOFT
    if estimate.low is not None and estimate.high is not None:
        drawing.add(
            Line([(x(estimate.low), y), (x(estimate.high), y)], colour, 2 if is_main else 1)
        )
    drawing.add(
        Dot(x(estimate.value), y, 4 if is_main else 3, colour if is_main else WHITE, colour)
    )
