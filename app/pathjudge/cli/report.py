"""pathjudge report."""

from pathlib import Path
from typing import Annotated

import typer

from pathjudge.cli import analysis
from pathjudge.text import plural, printable

_UNRESOLVED = 3


def report(
    runs: Annotated[
        list[int] | None,
        typer.Argument(metavar="[RUN]...", help="Of one dataset. Default: the newest run.", min=1),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the report.")
    ] = None,
    list_: Annotated[bool, typer.Option("--list", help="List the stored runs instead.")] = False,
    margin: analysis.Margin = None,
    cohorts: analysis.Cohorts = None,
    adjust_for: analysis.AdjustFor = None,
    difficulty_order: analysis.DifficultyOrder = None,
    cross: analysis.Cross = None,
    group: analysis.Group = None,
    image_control: analysis.ImageControl = None,
    width: analysis.Width = None,
    by: analysis.By = None,
) -> None:
    """Rebuild the report of stored runs with the latest grades, and export figures and tables.

    No model is called. Several runs on the same cases make one report.
    """
    if list_ == (out is not None):
        raise typer.BadParameter("give either --out or --list.")
    changes = analysis.parse(
        margin, cohorts, adjust_for, difficulty_order, cross, group, image_control, width, by
    )
    from pathjudge.cli.display import show_report
    from pathjudge.db.database import Database
    from pathjudge.diagnosis.report.rebuild import rebuild_report, stored_runs
    from pathjudge.render.wording import listed, moment
    from pathjudge.settings import load_settings

    with Database(load_settings()) as db:
        if out is None:
            for run in stored_runs(db):
                when, what = moment(run.created_at), f"{run.dataset}, {plural(run.cases, 'case')}"
                print(printable(f"{run.id}\t{when}\t{run.status}\t{what}\t{listed(run.models)}"))
            return
        built = rebuild_report(db, runs or (), analysis=changes, out=out)
    show_report(built)
    print(printable(f"Report: {out.resolve() / 'report.html'}"))
    if built.unresolved:
        raise typer.Exit(_UNRESOLVED)
