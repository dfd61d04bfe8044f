"""The files of a report."""

import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from sqlalchemy.orm import Session

from pathjudge.cases.groups import breakdowns
from pathjudge.errors import InputError, Problem
from pathjudge.reports.answers import JudgedAnswer, find_answers, judges_reason, read_answers
from pathjudge.reports.drawing import Draw, svg
from pathjudge.reports.figures import FIGURE_NAMES, draw_figures
from pathjudge.reports.outcomes import Outcomes
from pathjudge.reports.page import render_report
from pathjudge.reports.schema import Report
from pathjudge.reports.table import Table
from pathjudge.reports.tables import TABLE_NAMES, report_tables
from pathjudge.tables.writer import Cell, Sheets, write_csv, write_xlsx

FILES = ("report.html", "report.json", "answers.csv", "answers.jsonl")
EXPORTS = (
    *("tables.xlsx", "answers.xlsx"),
    *(f"figures/{name}.{kind}" for name in FIGURE_NAMES for kind in ("svg", "pdf")),
    *(f"tables/{name}.{kind}" for name in TABLE_NAMES for kind in ("csv", "tex")),
)
_COLUMNS = ("case_id", "model", "answer", "outcome", "reference", "reason", "error")
_COLUMNS_OF_CALL = ("finish_reason", "prompt_tokens", "completion_tokens", "seconds")


def prepare_folder(folder: Path) -> None:
    """Find out now, and not after the run, whether the report can be written."""
    with _translated(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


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
    files["answers.xlsx"] = _workbook(
        "answers.xlsx", {"answers": _answers_table(outcomes, answers)}
    )
    replace_files(folder, files, EXPORTS)


def exported(draw: Draw, tables: Mapping[str, Table]) -> dict[str, bytes]:
    """Figures as SVG and PDF, and tables as CSV, LaTeX and XLSX, by the names of their files."""
    from pathjudge.reports.pdf import figures_as_pdf

    sheets = {name: table.numbers() for name, table in tables.items()}
    files = {f"figures/{name}.svg": svg(each).encode() for name, each in draw(str).items()}
    files |= {f"figures/{name}.pdf": data for name, data in figures_as_pdf(draw).items()}
    for name, table in tables.items():
        write_csv(text := io.StringIO(newline=""), *sheets[name])
        files[f"tables/{name}.csv"] = text.getvalue().encode()
        files[f"tables/{name}.tex"] = table.latex(name).encode()
    return files | {"tables.xlsx": _workbook("tables.xlsx", sheets)}


def replace_files(folder: Path, files: Mapping[str, bytes], earlier: Iterable[str]) -> None:
    for name, content in files.items():
        prepare_folder((folder / name).parent)
        with replacing(folder / name) as out:
            out.buffer.write(content)
    # A figure or table of an earlier report must not pass for one of this.
    for name in set(earlier) - files.keys():
        with _translated(folder / name):
            (folder / name).unlink(missing_ok=True)


def _workbook(name: str, sheets: Sheets) -> bytes:
    with _translated(Path(name)):
        write_xlsx(data := io.BytesIO(), sheets)
    return data.getvalue()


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


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write beside the file and swap at the end, so that no reader finds half of it."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with _translated(path):
        try:
            with draft.open("w", encoding="utf-8", newline="") as out:
                yield out
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextmanager
def _translated(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(Problem(f"cannot be written: {error.strerror}", str(path))) from None
