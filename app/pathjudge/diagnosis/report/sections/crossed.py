"""Accuracy by pairs of attributes."""

from itertools import product

from pydantic import BaseModel

from pathjudge.diagnosis.report.section import BREAKDOWN, ReportSection, WholeReport
from pathjudge.diagnosis.report.sections.errors import behaviour_attribute
from pathjudge.diagnosis.report.sections.subgroups import CELL_COLUMNS, EXPLORATORY, cell_rows
from pathjudge.diagnosis.report.study import Cell, PooledCell, Study
from pathjudge.render.table import ResultTable, headings


class CrossedCell(BaseModel):
    values: tuple[str, str]
    pooled: PooledCell
    models: dict[str, Cell]


class Crossed(BaseModel):
    attributes: tuple[str, str]
    cells: list[CrossedCell]


section = ReportSection[list[Crossed]]("crossed")


@section.numbers
def _crossed(study: Study) -> list[Crossed]:
    pairs = [
        (study.analysis.adjust_for or "organ", study.cohort_attribute),
        ("difficulty", behaviour_attribute(study) or ""),
        *(study.analysis.crossed or ()),
    ]
    distinct = {frozenset(pair): pair for pair in pairs if pair[0] != pair[1]}
    return [_cross(study, *pair) for pair in distinct.values() if {*pair} <= study.groups.keys()]


def _cross(study: Study, first: str, second: str) -> Crossed:
    cells = [
        CrossedCell(values=(a, b), pooled=study.pooled_cell(among), models=study.cells(among))
        for a, b in product(study.groups[first], study.groups[second])
        if (among := study.groups[first][a] & study.groups[second][b]).any()
    ]
    return Crossed(attributes=(first, second), cells=cells)


@section.table("crossed", None)
def _table(report: WholeReport, found: list[Crossed]) -> ResultTable:
    rows = [
        [each.attributes[0], cell.values[0], each.attributes[1], cell.values[1], *row]
        for each in found
        for cell in each.cells
        for row in cell_rows(report, cell.models, cell.pooled)
    ]
    second = headings(second_attribute="Attribute", second_value="Value")
    columns = [*BREAKDOWN, *second, *CELL_COLUMNS]
    return ResultTable("Accuracy by pairs of attributes", columns, rows, EXPLORATORY)


section.template("crossed.html", "supplement")
