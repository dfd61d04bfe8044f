"""pathjudge eval, and pathjudge demo."""

import logging
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pathjudge.cli import analysis
from pathjudge.cli.console import INTERRUPTED, log_to_terminal, say, stop_on_terminate
from pathjudge.text import printable

if TYPE_CHECKING:
    from pathjudge.operations.evaluate import Job

_NOTHING_RAN, _UNRESOLVED = 1, 3


class Images(StrEnum):
    FIRST = "first"
    ALL = "all"
    NONE = "none"


def _option(panel: str, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, **more
    )


WHO, TABLES, ASKING = "Models and judges", "Reading tables", "Asking"
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")]
Texts = list[str] | None


def evaluate(
    cases: Annotated[
        Path, typer.Argument(help="A CSV, TSV, XLSX, JSON or JSON Lines table, or a zip.")
    ],
    out: Out,
    model: Annotated[
        Texts, _option(WHO, "M", "NAME@BASE_URL or hf:REPO_OR_FOLDER. Repeat for more.")
    ] = None,
    answers: Annotated[
        list[Path] | None, _option(WHO, "FILE", "Answers made elsewhere: case_id, answer, model.")
    ] = None,
    judge: Annotated[Texts, _option(WHO, "J", "Written like a model. Several vote.")] = None,
    config: Annotated[
        Path | None, _option(WHO, "FILE", "Settings in TOML, or an earlier report.json.")
    ] = None,
    key_env: Annotated[
        Texts, _option(WHO, "NAME=VARIABLE", "Where a model's key is, if not in PATHJUDGE_API_KEY.")
    ] = None,
    grades: Annotated[
        Path | None, _option(WHO, "FILE", "Pathologists' grades: case_id, model, grader, grade.")
    ] = None,
    random_sample: Annotated[
        bool, _option(WHO, None, "The graded cases were drawn at random.", "--random-sample")
    ] = False,
    column: Annotated[Texts, _option(TABLES, "COLUMN=HEADER", "As in diagnosis=Befund.")] = None,
    sheet: Annotated[str | None, _option(TABLES, "NAME", "The sheet with the cases.")] = None,
    encoding: Annotated[
        str | None, _option(TABLES, "NAME", "Of a table that is not Unicode, as in cp1250.")
    ] = None,
    dataset: Annotated[
        str | None,
        _option(TABLES, "NAME", "Store the cases as this dataset, in place of its cases."),
    ] = None,
    max_image_size: Annotated[
        int | None,
        _option(TABLES, "PIXELS", "Cap on the longer side. Default 2048.", min=32, max=16_384),
    ] = None,
    images: Annotated[
        Images | None, _option(ASKING, None, "Which images a model sees. Default first.")
    ] = None,
    no_context: Annotated[
        bool, _option(ASKING, None, "Send no clinical context.", "--no-context")
    ] = False,
    prompt: Annotated[Path | None, _option(ASKING, "FILE", "Your own prompt.")] = None,
    rubric: Annotated[Path | None, _option(ASKING, "FILE", "Your own rubric.")] = None,
    max_tokens: Annotated[
        int | None, _option(ASKING, "N", "Longest reply. Default 1024, or 128 in process.", min=1)
    ] = None,
    concurrency: Annotated[
        int | None,
        _option(
            ASKING, "N", "Requests at once per model and per judge. Default 16.", min=1, max=1024
        ),
    ] = None,
    fresh: Annotated[
        bool, _option(ASKING, None, "Ask again, and reuse nothing from before.", "--fresh")
    ] = False,
    margin: analysis.Margin = None,
    cohorts: analysis.Cohorts = None,
    adjust_for: analysis.AdjustFor = None,
    difficulty_order: analysis.DifficultyOrder = None,
    cross: analysis.Cross = None,
    group: analysis.Group = None,
    image_control: analysis.ImageControl = None,
    width: analysis.Width = None,
    exports: Annotated[
        bool, typer.Option("--exports", help="Also write figures and tables as files.")
    ] = False,
) -> None:
    """Ask models for a diagnosis on each case, judge the answers, and write a report.

    The same command again resumes, retries what is unresolved, and reuses what is stored.
    """
    if not (judge or config):
        raise typer.BadParameter("give a judge with --judge.")
    if not (model or answers or config):
        raise typer.BadParameter("give a model with --model, or its answers with --answers.")
    if random_sample and not grades:
        raise typer.BadParameter("--random-sample needs --grades.")
    from pathjudge.operations.config import Choices, load_config, read_text
    from pathjudge.operations.evaluate import Job
    from pathjudge.tables.columns import parse_overrides
    from pathjudge.tables.reader import TableOptions

    choices = Choices(
        models=model or (),
        judges=judge or (),
        settings={
            "images": images and images.value,
            "context": False if no_context else None,
            "prompt": prompt and read_text(prompt),
            "max_tokens": max_tokens,
            "concurrency": concurrency,
        },
        key_variables={pair.rpartition("=")[0]: pair.rpartition("=")[2] for pair in key_env or ()},
        rubric=read_text(rubric) if rubric else None,
        max_image_size=max_image_size,
        columns=parse_overrides(column or ()),
        analysis=analysis.parse(
            margin, cohorts, adjust_for, difficulty_order, cross, group, image_control, width
        ),
    )
    table = TableOptions(sheet=sheet, encoding=encoding)
    who = load_config(config, choices)
    _run(Job(cases, who, out, answers or (), table, dataset, fresh, grades, random_sample, exports))


def demo(out: Out = Path("pathjudge-demo")) -> None:
    """Run a few bundled cases with small models on this computer: no server, no key."""
    from pathjudge.operations.demo import CAVEAT, OPENING, demo_job

    say(OPENING)
    _run(demo_job(out), closing=CAVEAT)


def _run(job: "Job", *, closing: str | None = None) -> None:
    from pathjudge.cli.display import Terminal, show_report
    from pathjudge.db.database import Database
    from pathjudge.operations.evaluate import evaluate
    from pathjudge.settings import load_settings

    log_to_terminal(logging.WARNING)
    stop_on_terminate()
    try:
        with Database(load_settings()) as db, Terminal() as terminal:
            report = evaluate(db, job, terminal)
    except KeyboardInterrupt:
        again = "The same command without --fresh" if job.fresh else "The same command"
        say(f"Interrupted. What had arrived is stored. {again} resumes.")
        raise typer.Exit(INTERRUPTED) from None
    show_report(report)
    if report.unresolved:
        say("The same command retries what is unresolved.")
    if closing:
        print(closing)
    print(printable(f"Report: {Path(job.out or '').resolve() / 'report.html'}"))
    if report.unresolved:
        raise typer.Exit(_NOTHING_RAN if report.nothing_ran() else _UNRESOLVED)
