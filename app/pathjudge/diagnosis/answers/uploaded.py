"""Answers made elsewhere."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from sqlalchemy.orm import Session

from pathjudge.db.database import chunks
from pathjudge.db.tables import Lane
from pathjudge.diagnosis.answers.stored import Slot, failed_answer_row, store_answers, submitted_row
from pathjudge.diagnosis.cases.case import CASE_ID_ALIASES, Case
from pathjudge.errors import InputError
from pathjudge.tabular.columns import Column
from pathjudge.tabular.reader import Table, TableOptions
from pathjudge.tabular.sources import Upload, open_table
from pathjudge.text import checked_name, digest, group_key, plural, shorten

COLUMNS = (
    Column("case_id", CASE_ID_ALIASES, required=True),
    Column(
        "answer",
        "answers, model answer, response, model response, prediction, predicted diagnosis, output",
        required=True,
        decisive=True,
    ),
    Column("model", "model name"),
)
FINGERPRINT = "submission"
_NEVER_ANSWERED = "the answers table marks this case as unresolved"


@dataclass(frozen=True)
class Submission:
    name: str
    answers: dict[str, str | None] = field(default_factory=dict)
    """By case id. None where the table says that the call failed."""


def read_submissions(
    source: Path | Upload, options: TableOptions, case_ids: Collection[str]
) -> tuple[Table, list[Submission]]:
    """One submission for each model that the table names."""
    with open_table(source, COLUMNS, options, usual_name="answers") as (table, _):
        submissions: dict[str, Submission] = {}
        first_rows: dict[tuple[str, str], int] = {}
    alike = {_loose(case_id): case_id for case_id in case_ids}
    is_named = any(row.cells.get("model") for row in table.rows)
    for row in table.rows:
        case_id = row.cells["case_id"]
        try:
            name = row.cells["model"] if is_named else PurePath(source.name).stem
            name = checked_name(name, "model")
        except InputError as error:
            table.refuse(row.number, str(error))
            continue
        submission = submissions.setdefault(group_key(name), Submission(name))
        first = first_rows.setdefault((submission.name, case_id), row.number)
        if case_id not in case_ids:
            meant = alike.get(_loose(case_id))
            hint = f"; is it {meant!r}?" if meant else ""
            table.refuse(row.number, f"there is no case {shorten(case_id)!r}{hint}")
        elif first != row.number:
            table.refuse(row.number, f"{name} has already answered case {case_id!r} in row {first}")
        # In our own answers.csv, an empty answer may be a call that failed.
        failed = not row.cells["answer"] and row.extras.get("outcome") == "unresolved"
        submission.answers[case_id] = None if failed else row.cells["answer"]
    table.check()
    for submission in submissions.values():
        if missing := len(case_ids) - len(submission.answers):
            left_out = plural(missing, "case")
            table.warn(None, f"{submission.name} leaves out {left_out}, counted as no_answer")
    return table, list(submissions.values())


def store_submission(
    session: Session, lane: Lane, submission: Submission, cases: Mapping[int, Case]
) -> None:
    for some in chunks(list(cases.items())):
        answers = []
        for version_id, case in some:
            text = submission.answers.get(case.id, "")
            key = digest(case.id, text)
            row = (
                failed_answer_row(key, _NEVER_ANSWERED)
                if text is None
                else submitted_row(key, text)
            )
            answers.append((Slot(version_id, case, key), row))
        store_answers(session, lane, answers)


def _loose(case_id: str) -> str:
    """Equal for an id and what a spreadsheet makes of it."""
    return group_key(case_id).lstrip("0")
