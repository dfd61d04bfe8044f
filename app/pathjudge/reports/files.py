"""The files of a report."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from sqlalchemy.orm import Session

from pathjudge.cases.groups import breakdowns
from pathjudge.errors import InputError, Problem
from pathjudge.reports.answers import JudgedAnswer, find_answers, judges_reason, read_answers
from pathjudge.reports.outcomes import Outcomes
from pathjudge.reports.page import render_report
from pathjudge.reports.schema import Report
from pathjudge.tables.writer import Cell, write_csv

FILES = ("report.html", "report.json", "answers.csv", "answers.jsonl")
_COLUMNS = ("case_id", "model", "answer", "outcome", "reference", "reason", "error")
_COLUMNS_OF_CALL = ("finish_reason", "prompt_tokens", "completion_tokens", "seconds")


def prepare_folder(folder: Path) -> None:
    """Find out now, and not after the run, whether the report can be written."""
    with _translated(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def write_report(session: Session, outcomes: Outcomes, report: Report, folder: Path) -> None:
    with (
        _replacing(folder / "report.html") as page,
        _replacing(folder / "report.json") as figures,
        _replacing(folder / "answers.jsonl") as lines,
        # A spreadsheet may hold this one open. Its failure comes first, and leaves all as it was.
        _replacing(folder / "answers.csv") as table,
    ):
        page.write(render_report(report))
        figures.write(report.model_dump_json(indent=2) + "\n")

        def answers() -> Iterator[JudgedAnswer]:
            for answer in read_answers(session, outcomes, find_answers(outcomes)):
                lines.write(json_line(answer))
                yield answer

        write_answers_csv(table, outcomes, answers())


def json_line(answer: JudgedAnswer) -> str:
    # Some readers split lines at these characters too.
    line = answer.model_dump_json()
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    return line + "\n"


def write_answers_csv(out: TextIO, outcomes: Outcomes, answers: Iterator[JudgedAnswer]) -> None:
    attributes = list(breakdowns(outcomes.cases)[0])
    own = [*_COLUMNS, *_COLUMNS_OF_CALL]

    def row(answer: JudgedAnswer) -> list[Cell]:
        return [
            *(answer.case_id, answer.model, answer.answer, answer.outcome.value),
            *(answer.reference, judges_reason(answer), answer.error, answer.finish_reason),
            *(answer.prompt_tokens, answer.completion_tokens),
            answer.seconds and round(answer.seconds, 3),
            *(answer.attributes.get(name) for name in attributes),
        ]

    header = own + [f"attribute_{name}" if name in own else name for name in attributes]
    write_csv(out, header, map(row, answers))


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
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
