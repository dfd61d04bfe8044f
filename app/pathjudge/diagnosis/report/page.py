"""The sections' figures and tables, and the report.html that shows them."""

from collections.abc import Callable

from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.section import Chapter, FigurePart, TablePart
from pathjudge.diagnosis.report.sections import SECTIONS
from pathjudge.diagnosis.report.sections.outcomes import incomplete_notice
from pathjudge.render.drawing import Drawing
from pathjudge.render.page import render_page
from pathjudge.render.table import ResultTable

_PARTS = [part for section in SECTIONS for part in section.parts]
FIGURES = {part.name: part.draw for part in _PARTS if isinstance(part, FigurePart)}
TABLES = {part.name: part.make for part in _PARTS if isinstance(part, TablePart)}
# A script may take the sheets of tables.xlsx by number, so these keep their places.
_FIRST_SHEETS = (
    "leaderboard replies comparisons groups image-controls giveaway outcomes cases subgroups "
    "crossed cohorts cohorts-by-model difficulty changes missed agreement agreement-by-attribute "
    "agreement-table agreement-scales disagreements planning"
)


def draw_figures(report: Report, spell: Callable[[str], str] = str) -> dict[str, Drawing]:
    """By name. A figure that would have nothing to show is left out."""
    drawings = {}
    for name, draw in FIGURES.items() if report.cases else ():
        draw(drawing := Drawing(name, spell), report)
        if drawing.shapes:
            drawings[name] = drawing
    return drawings


def report_tables(report: Report) -> dict[str, ResultTable]:
    """By name. A table that would have no rows is left out."""
    names = dict.fromkeys([*_FIRST_SHEETS.split(), *TABLES])
    return {name: table for name in names if (table := TABLES[name](report)) and table.rows}


def render_report(report: Report) -> str:
    chapters = list(Chapter) if report.cases else [Chapter.METHODS]
    return render_page(
        __package__,
        "report.html",
        report=report,
        incomplete=incomplete_notice(report),
        chapters={each: [part for part in _PARTS if part.chapter is each] for each in chapters},
        drawings=draw_figures(report),
        tables=report_tables(report),
    )
