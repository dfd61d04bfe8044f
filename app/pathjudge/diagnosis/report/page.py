"""A run's report.html."""

from collections import defaultdict

from pathjudge.diagnosis.report import notices
from pathjudge.diagnosis.report.figures import draw_figures
from pathjudge.diagnosis.report.findings_schema import Crossed, PooledCell
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.summary_of_cases import whose
from pathjudge.diagnosis.report.tables import report_tables
from pathjudge.render.page import render_page


def render_report(report: Report) -> str:
    drawings, tables = draw_figures(report), report_tables(report)
    helpers = {
        "notices": notices,
        "whose": whose,
        "prompts": _prompts,
        "crossed_rows": _crossed_rows,
    }
    return render_page(
        __package__, "report.html", report=report, drawings=drawings, tables=tables, **helpers
    )


def _prompts(report: Report) -> dict[str, list[str]]:
    """The models that got each prompt."""
    prompts = defaultdict(list)
    for run in report.all_runs():
        for name, settings in run.settings("model").items():
            prompts[settings["prompt"]].append(name)
    return prompts


def _crossed_rows(crossed: Crossed) -> dict[str, dict[str, PooledCell]]:
    rows: dict[str, dict[str, PooledCell]] = defaultdict(dict)
    for cell in crossed.cells:
        rows[cell.values[0]][cell.values[1]] = cell.pooled
    return rows
