"""pathjudge eval, and pathjudge demo."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pathjudge.cli import analysis, options
from pathjudge.cli.console import say
from pathjudge.cli.options import ASKING, TABLES, WHO, option
from pathjudge.text import printable

if TYPE_CHECKING:
    from pathjudge.diagnosis.evaluate import Evaluation


class Images(StrEnum):
    FIRST = "first"
    ALL = "all"
    NONE = "none"


Texts = list[str] | None


def evaluate(
    cases: Annotated[
        Path, typer.Argument(help="A CSV, TSV, XLSX, JSON or JSON Lines table, or a zip.")
    ],
    out: options.Out,
    model: Annotated[
        Texts,
        option(
            WHO, "M", "NAME@BASE_URL, hf:REPO_OR_FOLDER or py:MODULE:FUNCTION. Repeat for more."
        ),
    ] = None,
    answers: Annotated[
        list[Path] | None, option(WHO, "FILE", "Answers made elsewhere: case_id, answer, model.")
    ] = None,
    judge: Annotated[
        Texts, option(WHO, "J", "Written like a model, or offline. Several vote.")
    ] = None,
    config: options.Config = None,
    key_env: options.KeyEnv = None,
    key_header: options.KeyHeader = None,
    grades: Annotated[
        Path | None, option(WHO, "FILE", "Pathologists' grades: case_id, model, grader, grade.")
    ] = None,
    random_sample: Annotated[
        bool, option(WHO, None, "The graded cases were drawn at random.", "--random-sample")
    ] = False,
    column: options.Columns = None,
    sheet: options.Sheet = None,
    encoding: options.Encoding = None,
    dataset: Annotated[
        str | None,
        option(TABLES, "NAME", "Store the cases as this dataset, in place of its cases."),
    ] = None,
    max_image_size: Annotated[
        int | None,
        option(TABLES, "PIXELS", "Cap on the longer side. Default 2048.", min=32, max=16_384),
    ] = None,
    images: Annotated[
        Images | None, option(ASKING, None, "Which images a model sees. Default first.")
    ] = None,
    no_context: Annotated[
        bool, option(ASKING, None, "Send no clinical context.", "--no-context")
    ] = False,
    prompt: Annotated[Path | None, option(ASKING, "FILE", "Your own prompt.")] = None,
    rubric: options.Rubric = None,
    more_general: options.MoreGeneral = None,
    more_specific: options.MoreSpecific = None,
    max_tokens: Annotated[
        int | None,
        option(ASKING, "N", "Longest reply of a model. Default 1024, or 128 in process.", min=1),
    ] = None,
    judge_max_tokens: options.JudgeMaxTokens = None,
    concurrency: options.Concurrency = None,
    fresh: options.Fresh = False,
    margin: analysis.Margin = None,
    cohorts: analysis.Cohorts = None,
    adjust_for: analysis.AdjustFor = None,
    difficulty_order: analysis.DifficultyOrder = None,
    cross: analysis.Cross = None,
    group: analysis.Group = None,
    image_control: analysis.ImageControl = None,
    width: analysis.Width = None,
    by: analysis.By = None,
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
    from pathjudge.config import Choices, read_text
    from pathjudge.diagnosis.config import load_config
    from pathjudge.diagnosis.evaluate import Evaluation
    from pathjudge.tabular.columns import parse_overrides
    from pathjudge.tabular.reader import TableOptions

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
        judge_settings={"max_tokens": judge_max_tokens, "concurrency": concurrency},
        key_variables=options.by_name(key_env),
        key_headers=options.by_name(key_header),
        more_general=more_general,
        more_specific=more_specific,
        rubric=read_text(rubric) if rubric else None,
        max_image_size=max_image_size,
        columns=parse_overrides(column or ()),
        analysis=analysis.parse(
            margin, cohorts, adjust_for, difficulty_order, cross, group, image_control, width, by
        ).stated,
    )
    table = TableOptions(sheet=sheet, encoding=encoding)
    who = load_config(config, choices)
    _run(
        Evaluation(
            cases, who, out, answers or (), table, dataset, fresh, grades, random_sample, exports
        )
    )


def demo(out: options.Out = Path("pathjudge-demo")) -> None:
    """Run a few bundled cases with small models on this computer: no server, no key."""
    from pathjudge.diagnosis.demo.evaluation import CAVEAT, OPENING, demo_evaluation

    say(OPENING)
    _run(demo_evaluation(out), closing=CAVEAT)


def _run(evaluation: "Evaluation", *, closing: str | None = None) -> None:
    from pathjudge.cli.display import show_report, working
    from pathjudge.diagnosis.evaluate import evaluate

    with working(fresh=evaluation.fresh) as (db, terminal):
        report = evaluate(db, evaluation, terminal)
    show_report(report)
    if report.unresolved:
        say("The same command retries what is unresolved.")
    if closing:
        print(closing)
    print(printable(f"Report: {Path(evaluation.out or '').resolve() / 'report.html'}"))
    if report.unresolved:
        raise typer.Exit(options.NOTHING_RAN if report.nothing_ran() else options.UNRESOLVED)
