"""pathjudge score, and any benchmark's results in the terminal."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from pathjudge.cli import options
from pathjudge.cli.options import REPORTING
from pathjudge.text import printable

if TYPE_CHECKING:
    from pathjudge.classifiers.report.schema import BenchmarkReport

_METRICS_SHOWN = 3


def score(
    predictions: Annotated[
        list[Path],
        typer.Argument(
            help="Tables of id, label, and prediction or p_CLASS; also patient, model and task."
        ),
    ],
    out: options.Out,
    metric: Annotated[
        Literal["balanced_accuracy", "accuracy", "macro_f1", "weighted_f1"],
        typer.Option(help="Ranks and compares the models.", rich_help_panel=REPORTING),
    ] = "balanced_accuracy",
    by: options.By = None,
    *,
    reporting: options.Reporting,
    tables: options.Tables,
) -> None:
    """Metrics, intervals and a report for the predictions of any classifier."""
    from pathjudge.classifiers import score as benchmarks
    from pathjudge.classifiers.predictions_table import read_predictions
    from pathjudge.classifiers.report.files import claim_for_benchmark
    from pathjudge.cli.display import Terminal
    from pathjudge.db.database import Database

    scored = read_predictions(predictions, tables.parse(), by=by or ())
    for table in scored.tables:
        Terminal().read(table)
    claim_for_benchmark(out, *predictions, exports=reporting.exports)
    with Database() as db:
        result = benchmarks.score(
            scored, name=reporting.name, leading=metric, bins=reporting.bins, seed=reporting.seed
        )
        benchmarks.publish(db, result, out, exports=reporting.exports)
    show_benchmark(result.report, out)


def show_benchmark(report: "BenchmarkReport", out: Path) -> None:
    """Ends the command with its own status if any item is unresolved."""
    from pathjudge.classifiers.report import sentences, tables
    from pathjudge.cli.display import finish, show_table

    if len(report.tasks) > 1:
        show_table(tables.overview(report))
    else:
        show_table(tables.leaderboard(report, report.tasks[0], most=_METRICS_SHOWN))
    for line in [*sentences.incomplete_notices(report), *report.summary, *report.warnings]:
        print(printable(line))
    nothing = all(m.unresolved == task.n for task in report.tasks for m in task.models)
    finish(out, unresolved=bool(report.unresolved()), nothing_ran=nothing)
