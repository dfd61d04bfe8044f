"""The files of a run's report."""

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from sqlalchemy.orm import Session

from pathjudge.cases.groups import breakdowns
from pathjudge.reports.answers import JudgedAnswer, find_answers, judges_reason, read_answers
from pathjudge.reports.exports import exported, workbook
from pathjudge.reports.figures import FIGURE_NAMES, draw_figures
from pathjudge.reports.folder import prepare_folder, replace_files, replacing
from pathjudge.reports.outcomes import Outcomes
from pathjudge.reports.page import render_report
from pathjudge.reports.schema import Report
from pathjudge.reports.tables import TABLE_NAMES, report_tables
from pathjudge.tables.writer import Cell, write_csv

FILES = ("report.html", "report.json", "answers.csv", "answers.jsonl")
EXPORTS = (
    *("tables.xlsx", "answers.xlsx"),
    *(f"figures/{name}.{kind}" for name in FIGURE_NAMES for kind in ("svg", "pdf")),
    *(f"tables/{name}.{kind}" for name in TABLE_NAMES for kind in ("csv", "tex")),
)
_COLUMNS = ("case_id", "model", "answer", "outcome", "reference", "reason", "error")
_COLUMNS_OF_CALL = ("finish_reason", "prompt_tokens", "completion_tokens", "seconds")


def stale_exports(folder: Path) -> list[str]:
    """The figures and tables there, which a report written without them would leave behind."""
    return [name for name in EXPORTS if (folder / name).is_file()]


def write_report(session: Session, outcomes: Outcomes, report: Report, folder: Path) -> None:
    with (
        replacing(folder / "report.html") as page,
        replacing(folder / "report.json") as figures,
        replacing(folder / "answers.jsonl") as lines,
        # A spreadsheet may hold this one open. Its failure comes first, and leaves all as it was.
        replacing(folder / "answers.csv") as table,
    ):
        page.write(render_report(report))
        figures.write(report.model_dump_json(indent=2) + "\n")

        def answers() -> Iterator[JudgedAnswer]:
            for answer in read_answers(session, outcomes, find_answers(outcomes)):
                lines.write(json_line(answer))
                yield answer

        write_answers_csv(table, outcomes, answers())


def write_everything(session: Session, outcomes: Outcomes, report: Report, folder: Path) -> None:
    """The report, with its figures as SVG and PDF and its tables as CSV, XLSX and LaTeX."""
    prepare_folder(folder)
    write_report(session, outcomes, report, folder)
    files = exported(lambda spell: draw_figures(report, spell), report_tables(report))
    answers = read_answers(session, outcomes, find_answers(outcomes))
    files["answers.xlsx"] = workbook("answers.xlsx", {"answers": _answers_table(outcomes, answers)})
    replace_files(folder, files, EXPORTS)


def json_line(answer: JudgedAnswer) -> str:
    # Some readers split lines at these characters too.
    line = answer.model_dump_json()
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    return line + "\n"


def write_answers_csv(out: TextIO, outcomes: Outcomes, answers: Iterator[JudgedAnswer]) -> None:
    write_csv(out, *_answers_table(outcomes, answers))


def _answers_table(
    outcomes: Outcomes, answers: Iterator[JudgedAnswer]
) -> tuple[list[str], Iterator[list[Cell]]]:
    attributes = list(breakdowns(outcomes.cases)[0])
    own = [*_COLUMNS, *_COLUMNS_OF_CALL, "pathologists_grade"]

    def row(answer: JudgedAnswer) -> list[Cell]:
        return [
            *(answer.case_id, answer.model, answer.answer, answer.outcome.value),
            *(answer.reference, judges_reason(answer), answer.error, answer.finish_reason),
            *(answer.prompt_tokens, answer.completion_tokens),
            answer.seconds and round(answer.seconds, 3),
            answer.grade and answer.grade.value,
            *(answer.attributes.get(name) for name in attributes),
        ]

    header = own + [f"attribute_{name}" if name in own else name for name in attributes]
    return header, map(row, answers)
