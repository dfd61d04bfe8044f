"""An evaluation in the terminal: progress on standard error, results on standard output."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

import typer
from rich import box
from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskID,
    TextColumn,
    TimeRemainingColumn,
)
from rich.table import Table as Grid

from pathjudge.cli.console import INTERRUPTED, messages, say, stop_on_terminate
from pathjudge.db.database import Database
from pathjudge.db.states import ACTIVE_RUN, LaneRole
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.sections import parts, said
from pathjudge.diagnosis.report.sections.outcomes import incomplete_notice
from pathjudge.diagnosis.results.progress import RunProgress
from pathjudge.render.table import ResultTable
from pathjudge.settings import load_settings
from pathjudge.tabular.reader import Table
from pathjudge.text import plural, printable

_MOST_WARNINGS = 30
_LOG_LINE_SECONDS = 30


class Terminal:
    """Bars on a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._bars = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            console=messages(),
            auto_refresh=False,
            disable=not messages().is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}
        self._told: set[str] = set()
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._tasks and messages().is_terminal:
            self._bars.stop()

    def read(self, table: Table) -> None:
        say(f"Read {plural(len(table.rows), 'row')} from {table.place}:")
        for name, header in table.headers.items():
            say(f"  {name:<10} <- {header}")
        if table.extra_headers:
            say(f"  {'other':<10} <- {', '.join(table.extra_headers.values())}")
        for warning in table.warnings[:_MOST_WARNINGS]:
            say(f"Warning: {warning}", style="yellow")
        if len(table.warnings) > _MOST_WARNINGS:
            say(f"… and {len(table.warnings) - _MOST_WARNINGS:,} more warnings.", style="yellow")

    def note(self, message: str) -> None:
        say(message)

    def progress(self, progress: RunProgress) -> None:
        if not self._tasks:
            self._bars.start()
        counts = []
        for lane in progress.progress:
            label = f"judge {lane.name}" if lane.role == LaneRole.JUDGE else lane.name
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(label)
            self._bars.update(self._tasks[label], completed=lane.done, total=lane.total)
            counts.append(f"{label} {lane.done}/{lane.total}")
            if lane.note and label not in self._told:
                self._told.add(label)
                say(f"{label} stopped: {lane.note}", style="red")
        self._bars.refresh()
        due = time.monotonic() - self._logged > _LOG_LINE_SECONDS
        if not messages().is_terminal and (due or progress.status not in ACTIVE_RUN):
            self._logged = time.monotonic()
            say(", ".join(counts))

    def count(self, label: str, done: int, total: int) -> None:
        if not self._tasks:
            self._bars.start()
        if label not in self._tasks:
            self._tasks[label] = self._bars.add_task(printable(label))
        self._bars.update(self._tasks[label], completed=done, total=total, refresh=True)
        if not messages().is_terminal and time.monotonic() - self._logged > _LOG_LINE_SECONDS:
            self._logged = time.monotonic()
            say(f"{label} {done}/{total}")


@contextmanager
def working(*, fresh: bool, resumes: bool = True) -> Iterator[tuple[Database, Terminal]]:
    """For a command that calls models, and so may be interrupted."""
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    stop_on_terminate()
    try:
        with Database(load_settings()) as db, Terminal() as terminal:
            yield db, terminal
    except KeyboardInterrupt:
        again = "The same command without --fresh" if fresh else "The same command"
        stored = f" What had arrived is stored. {again} resumes." if resumes else ""
        say(f"Interrupted.{stored}")
        raise typer.Exit(INTERRUPTED) from None


def show_table(table: ResultTable) -> None:
    columns, rows = table.texts()
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for at, column in enumerate(columns):
        grid.add_column(column.title, justify="right" if at else "left", no_wrap=True)
    for row in rows:
        grid.add_row(*map(printable, row))
    if table.title:
        print(f"\n{table.title}")
    out = _results()
    # A figure that is cut to fit is a wrong figure; let the terminal wrap instead.
    needed = out.measure(grid, options=out.options.update(max_width=10_000)).maximum
    out.width = max(out.width, needed)
    out.print(grid, "")


def _results() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def show_report(report: Report) -> None:
    out = _results()
    for alarm in report.plausibility.alarms:
        out.print(f"Warning: {printable(alarm)}", style="bold red", soft_wrap=True)
    if notice := incomplete_notice(report):
        out.print(notice, style="bold red", soft_wrap=True)
        for each in report.unresolved:
            line = f"  {each.model}, {plural(each.count, 'case')}: {each.cause}"
            out.print(printable(line), soft_wrap=True)
    for part in parts("terminal"):
        for table in part.make(report):
            show_table(table)
    for line in [*report.summary, *report.lesser_warnings(), *said(report, "closing")]:
        out.print(printable(line), soft_wrap=True)
