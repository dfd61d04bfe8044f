"""Accuracy by pairs of attributes."""

from collections import defaultdict

from pydantic import BaseModel

from pathjudge.diagnosis.report.section import BREAKDOWN, Section, WholeReport
from pathjudge.diagnosis.report.sections.errors import behaviour_attribute
from pathjudge.diagnosis.report.sections.subgroups import (
    CELL_COLUMNS,
    EXPLORATORY,
    cell_rows,
)
from pathjudge.diagnosis.report.study import Cell, PooledCell, Study
from pathjudge.render.table import ResultTable, headings


class CrossedCell(BaseModel):
    values: tuple[str, str]
    pooled: PooledCell
    models: dict[str, Cell]


class Crossed(BaseModel):
    attributes: tuple[str, str]
    cells: list[CrossedCell]


section = Section[list[Crossed]]("crossed")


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
    seconds = {at: value for value, members in study.groups[second].items() for at in members}
    cells = []
    for value, members in study.groups[first].items():
        split = defaultdict(list)
        for at in members:
            split[seconds[at]].append(at)
        for other in filter(split.__contains__, study.groups[second]):
            among = study.flags(split[other])
            models = {name: study.cell(name, among) for name in study.scores}
            cells.append(
                CrossedCell(values=(value, other), pooled=study.pooled_cell(among), models=models)
            )
    return Crossed(attributes=(first, second), cells=cells)


@section.table("crossed", None)
def _table(report: WholeReport, found: list[Crossed]) -> ResultTable:
    rows = [
        [each.attributes[0], cell.values[0], each.attributes[1], cell.values[1], *row]
        for each in found
        for cell in each.cells
        for row in cell_rows(report, cell.models, cell.pooled)
    ]
    columns = [
        *BREAKDOWN,
        *headings(second_attribute="Attribute", second_value="Value"),
        *CELL_COLUMNS,
    ]
    return ResultTable("Accuracy by pairs of attributes", columns, rows, EXPLORATORY)


def _grid(crossed: Crossed) -> dict[str, dict[str, PooledCell]]:
    rows: dict[str, dict[str, PooledCell]] = defaultdict(dict)
    for cell in crossed.cells:
        rows[cell.values[0]][cell.values[1]] = cell.pooled
    return rows


section.template("crossed.html", "supplement", grid=_grid)
