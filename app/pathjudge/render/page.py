"""report.html: one file with no script and nothing to fetch."""

import re
from collections import defaultdict
from functools import cache

import jinja2
from markupsafe import Markup, escape

from pathjudge.diagnosis.report.figures import draw_figures
from pathjudge.diagnosis.report.findings_schema import Crossed, PooledCell
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.summary_of_cases import whose
from pathjudge.diagnosis.report.tables import report_tables
from pathjudge.render import wording
from pathjudge.render.drawing import svg
from pathjudge.text import plural, printable


def render_report(report: Report) -> str:
    drawings, tables = draw_figures(report), report_tables(report)
    return render_page("report.html", report=report, drawings=drawings, tables=tables)


def render_page(template: str, **values: object) -> str:
    return printable(_environment().get_template(template).render(**values))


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


def _breaking(text: str) -> str:
    """A class for a cell with a word so long that it must be broken to keep the table narrow."""
    return " long" if re.search(r"[^\s-]{17}", text) else ""


def _stacked(text: str) -> Markup:
    """An interval goes under its value, which keeps a wide table on the paper."""
    value, bracket, ends = text.partition(" (")
    return Markup("{}<small>{}</small>").format(value, ends[:-1]) if bracket else escape(value)


def _setting(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name}: {_setting(each)}" for name, each in value.items())
    if isinstance(value, list):
        return " · ".join(map(_setting, value))
    return "–" if value is None else ("no", "yes")[value] if isinstance(value, bool) else str(value)


def page_environment(*packages: str) -> jinja2.Environment:
    """For a package's templates: all text is escaped, and figures are worded alike."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(each) for each in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent,
        interval=wording.interval,
        moment=wording.moment,
        spaced=wording.spaced,
        plural=plural,
    )
    return environment


@cache
def _environment() -> jinja2.Environment:
    environment = page_environment(
        "pathjudge.render",
        "pathjudge.diagnosis.report",
        "pathjudge.diagnosis.audits",
        "pathjudge.classifiers.report",
    )
    environment.filters.update(stacked=_stacked, breaking=_breaking, svg=lambda d: Markup(svg(d)))
    environment.filters.update(setting=_setting)
    environment.globals.update(
        wording=wording, whose=whose, prompts=_prompts, crossed_rows=_crossed_rows
    )
    return environment
