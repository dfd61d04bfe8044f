"""report.html: one file with no script and nothing to fetch."""

from functools import cache

import jinja2

from pathjudge.reports import wording
from pathjudge.reports.schema import Report
from pathjudge.scale import Outcome
from pathjudge.text import plural, printable


def render_report(report: Report) -> str:
    return printable(_environment().get_template("report.html").render(report=report))


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pathjudge.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=wording.percent, interval=wording.interval, moment=wording.moment, plural=plural
    )
    environment.globals.update(wording=wording, outcomes=list(map(str, Outcome)))
    return environment
