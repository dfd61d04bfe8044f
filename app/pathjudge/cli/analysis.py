"""The options that shape a report, shared by eval and report."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from pathjudge.diagnosis.results.analysis import Analysis


def _option(metavar: str, text: str, **more: Any) -> Any:
    panel = "Analysis"
    return typer.Option(
        metavar=metavar, help=text, rich_help_panel=panel, show_default=False, **more
    )


Margin = Annotated[
    float | None, _option("POINTS", "Cohorts this close are comparable, as in 10.", min=1, max=50)
]
Cohorts = Annotated[str | None, _option("ATTRIBUTE", "Whose values to compare. Default region.")]
AdjustFor = Annotated[str | None, _option("ATTRIBUTE", "Whose mix to adjust for. Default organ.")]
DifficultyOrder = Annotated[str | None, _option("A,B,…", "The levels, easiest first.")]
Cross = Annotated[list[str] | None, _option("A,B", "Two attributes to cross. Repeat for more.")]
Group = Annotated[list[str] | None, _option("MODEL=GROUP", "To compare groups of models.")]
ImageControl = Annotated[
    list[str] | None, _option("WITH=WITHOUT", "One model's answers with and without images.")
]
Width = Annotated[
    float | None, _option("POINTS", "The interval's width to plan grading for.", min=1, max=50)
]
By = Annotated[
    list[str] | None, _option("COLUMN", "Break down by it, though it may identify people.")
]


def parse(
    margin: float | None,
    cohorts: str | None,
    adjust_for: str | None,
    difficulty_order: str | None,
    cross: list[str] | None,
    group: list[str] | None,
    image_control: list[str] | None,
    width: float | None,
    by: list[str] | None,
) -> "Analysis":
    from pathjudge.diagnosis.results.analysis import read_analysis

    return read_analysis(
        {
            "margin_points": margin,
            "cohorts": cohorts,
            "adjust_for": adjust_for,
            "difficulty_order": difficulty_order and difficulty_order.split(","),
            "crossed": _pairs(cross, ",", "--cross reads A,B") or None,
            "groups": dict(_pairs(group, "=", "--group reads MODEL=GROUP")) or None,
            "image_controls": dict(_pairs(image_control, "=", _CONTROL_USAGE)) or None,
            "width_points": width,
            "by": by or None,
        }
    )


_CONTROL_USAGE = "--image-control reads WITH=WITHOUT"


def _pairs(texts: list[str] | None, between: str, usage: str) -> list[tuple[str, str]]:
    pairs = [text.rpartition(between)[::2] for text in texts or ()]
    if not all(first and second for first, second in pairs):
        raise typer.BadParameter(f"{usage}.")
    return pairs
