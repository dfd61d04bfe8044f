"""What a section is made of. It fills in only what it has."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from pathjudge.diagnosis.report.study import Study
from pathjudge.render.drawing import Drawing
from pathjudge.render.table import Heading, ResultTable, headings

if TYPE_CHECKING:
    from pathjudge.diagnosis.report.schema import Report

# `Report` is made of the sections' schemas, so they cannot import it.
WholeReport: TypeAlias = "Report"
Sentences = Callable[[WholeReport], Iterable[str]]
T = TypeVar("T")

MODEL, BREAKDOWN = Heading("model", "Model"), headings(attribute="Attribute", value="Value")
ROWS_OF_A_LISTING = 150


class Chapter(StrEnum):
    """The page's headings, in order. Under each, parts follow the order of their sections."""

    ACCURACY = "Accuracy"
    KINDS = "Kinds of cases"
    JUDGE = "The judge"
    CONTROLS = "Controls"
    CASES = "Cases and outcomes"
    METHODS = "Methods"
    SUPPLEMENT = "Supplement"


@dataclass(frozen=True)
class TablePart:
    """Exported as tables/NAME.*, unless it has no rows. Without a chapter it is only exported."""

    name: str
    make: Callable[[WholeReport], ResultTable | None]
    chapter: Chapter | None = None
    most_rows: int | None = None
    kind = "table"


@dataclass(frozen=True)
class FigurePart:
    """Exported as figures/NAME.*, unless nothing is drawn. It needs a title and its small print."""

    name: str
    draw: Callable[[Drawing, WholeReport], None]
    chapter: Chapter
    kind = "figure"


@dataclass(frozen=True)
class TextPart:
    """Paragraphs that only the page has. A note is in small print."""

    say: Sentences
    chapter: Chapter
    is_note: bool = False
    kind = "text"


@dataclass(frozen=True)
class TemplatePart:
    """For a layout that is no plain table. The template finds ``values`` in ``part.values``."""

    template: str
    chapter: Chapter
    values: Mapping[str, object] = field(default_factory=dict)
    kind = "template"


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class ReportSection:
    numbers: Mapping[str, Callable[[Study], object]] = field(default_factory=dict)
    """How to compute each of its fields of `Report`."""
    warnings: Callable[[Study, WholeReport], Iterable[str]] = _nothing
    summary: Sentences = _nothing
    """One paragraph. Each sentence says what it rests on, and claims no more than its test."""
    methods: Sentences = _nothing
    """Paragraphs for a paper, which state only what this report did."""
    tests: Sentences = _nothing
    """Sentences for the last paragraph of the methods, which is on statistical tests."""
    terminal: Callable[[WholeReport], Iterable[ResultTable]] = _nothing
    parts: Sequence[TablePart | FigurePart | TextPart | TemplatePart] = ()


def in_rank_order(report: WholeReport, by_model: Mapping[str, T]) -> list[tuple[str, T]]:
    return [(m.name, by_model[m.name]) for m in report.ranked() if m.name in by_model]


def nothing_correct(report: WholeReport) -> bool:
    """Then no model or kind of case does better than another, and the summary is short."""
    return not any(model.counts.correct or model.headline.value for model in report.models)
