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
from pathjudge.diagnosis.report import notices
from pathjudge.diagnosis.report.findings_schema import Cell
from pathjudge.diagnosis.report.schema import Report
from pathjudge.diagnosis.report.tables import replies_table
from pathjudge.observer import Tallies, in_words
from pathjudge.render import wording
from pathjudge.render.table import ResultTable
from pathjudge.scale import Outcome
from pathjudge.settings import load_settings
from pathjudge.tabular.reader import Table
from pathjudge.text import plural, printable

_MOST_WARNINGS = 30
_LOG_LINE_SECONDS = 30
_BREAKDOWNS = ("region", "organ")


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
            self.warn(warning)
        if len(table.warnings) > _MOST_WARNINGS:
            say(f"… and {len(table.warnings) - _MOST_WARNINGS:,} more warnings.", style="yellow")

    def note(self, message: str) -> None:
        say(message)

    def warn(self, message: object) -> None:
        say(f"Warning: {message}", style="yellow")

    def count(self, counts: Tallies, *, is_last: bool = False) -> None:
        if not self._tasks:
            self._bars.start()
        for label, (done, total) in counts.items():
            if label not in self._tasks:
                self._tasks[label] = self._bars.add_task(printable(label))
            self._bars.update(self._tasks[label], completed=done, total=total)
        self._bars.refresh()
        due = is_last or time.monotonic() - self._logged > _LOG_LINE_SECONDS
        if due and not messages().is_terminal:
            self._logged = time.monotonic()
            say(in_words(counts))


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
    grid = _grid(*(column.title for column in columns))
    for row in rows:
        grid.add_row(*map(printable, row))
    print(f"\n{table.title}")
    _show(grid)


def _results() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def _show(grid: Grid) -> None:
    out = _results()
    # A figure that is cut to fit is a wrong figure; let the terminal wrap instead.
    needed = out.measure(grid, options=out.options.update(max_width=10_000)).maximum
    out.width = max(out.width, needed)
    out.print(grid, "")


def show_report(report: Report) -> None:
    out = _results()
    for alarm in report.plausibility.alarms:
        out.print(f"Warning: {printable(alarm)}", style="bold red", soft_wrap=True)
    if notice := notices.incomplete_notice(report):
        out.print(notice, style="bold red", soft_wrap=True)
        for each in report.unresolved:
            line = f"  {each.model}, {plural(each.count, 'case')}: {each.cause}"
            out.print(printable(line), soft_wrap=True)
    show_table(replies_table(report))
    _show(_leaderboard(report))
    for attribute in _BREAKDOWNS:
        if attribute in report.models[0].by:
            _show(_breakdown(report, attribute))
    closing = notices.withheld_notice(report), notices.reuse_notice(report)
    for line in filter(None, [*report.summary, *report.lesser_warnings(), *closing]):
        out.print(printable(line), soft_wrap=True)


def _grid(first: str, *others: str) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    grid.add_column(first, no_wrap=True)
    for header in others:
        grid.add_column(header, justify="right", no_wrap=True)
    return grid


def _leaderboard(report: Report) -> Grid:
    first = ["corrected", "95% interval"] if report.ranked()[0].is_corrected else []
    grid = _grid("model", *first, "judge-scored", "95% interval", "ties", *Outcome)
    for model in report.ranked():
        counts = [str(getattr(model.counts, outcome)) for outcome in Outcome]
        figures = [notices.judge_scored(model), wording.interval(model.accuracy)]
        if first and model.corrected:
            figures[:0] = wording.percent(model.corrected.value), wording.interval(model.corrected)
        grid.add_row(model.name, *figures, model.ties, *counts)
    return grid


def _breakdown(report: Report, attribute: str) -> Grid:
    models = report.ranked()
    grid = _grid(f"{attribute} (judge-scored)", "cases", *(model.name for model in models))

    def shown(cell: Cell) -> str:
        open_ = f" ({cell.unresolved} unresolved)" if cell.unresolved else ""
        return wording.percent(cell.accuracy.value) + open_

    for value, first in models[0].by[attribute].items():
        grid.add_row(
            printable(value), str(first.n), *(shown(m.by[attribute][value]) for m in models)
        )
    return grid
