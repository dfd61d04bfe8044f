"""Runs, their answers and their reports."""

import io
from typing import Annotated

from fastapi import Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from pathjudge import limits
from pathjudge.db.tables import Run
from pathjudge.db.types import LARGEST_ID
from pathjudge.inference.model import Images, Name
from pathjudge.operations import runs
from pathjudge.reports.answers import JudgedAnswer, find_answers, read_answers
from pathjudge.reports.build import build_report
from pathjudge.reports.files import write_answers_csv
from pathjudge.reports.outcomes import load_outcomes
from pathjudge.reports.page import render_report
from pathjudge.reports.progress import RunProgress
from pathjudge.reports.schema import Report
from pathjudge.runs.runs import get_run
from pathjudge.scale import Outcome
from pathjudge.web.access import RESEARCHER, router
from pathjudge.web.context import Id, Page, Paging, Serving

routes = router("/v1/runs", "runs")

Text = Annotated[str, Field(min_length=1, max_length=limits.TEXT_CHARACTERS)]


class NewRun(BaseModel):
    """What is left out here is as the admin registered it."""

    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"dataset": 1, "models": ["medgemma"], "judges": ["qwen"]}]
        },
    )

    dataset: int = Field(ge=1, le=LARGEST_ID)
    models: list[Name] = Field(min_length=1, max_length=100)
    judges: list[Name] = Field(min_length=1, max_length=15, description="Several vote.")
    images: Images | None = None
    context: bool | None = None
    prompt: Text | None = None
    rubric: Text | None = None
    fresh: bool = Field(False, description="Ask again, and reuse nothing from before.")


@routes.post("", dependencies=RESEARCHER, status_code=202)
def create_run(service: Serving, new: NewRun) -> RunProgress:
    """Freeze the dataset's cases and queue the work. Stored answers and verdicts are reused."""
    run_id = runs.start_run(
        service.db,
        service.queues,
        new.dataset,
        new.models,
        new.judges,
        settings=new.model_dump(include={"images", "context", "prompt"}, exclude_none=True),
        rubric=new.rubric,
        fresh=new.fresh,
    )
    service.nudge()
    return follow_run(service, run_id)


@routes.get("", dependencies=RESEARCHER)
def list_runs(service: Serving, window: Paging) -> Page[RunProgress]:
    """Newest first."""
    with service.db.read() as session:
        query = select(Run).order_by(Run.id.desc())
        return window.of(session, query, lambda run: runs.follow_run(session, run))


@routes.get("/{id}", dependencies=RESEARCHER)
def follow_run(service: Serving, id: Id) -> RunProgress:
    """A run ends `done`, `incomplete` (some outcomes are unresolved) or `cancelled`."""
    with service.db.read() as session:
        return runs.follow_run(session, get_run(session, id))


@routes.post("/{id}/cancel", dependencies=RESEARCHER)
def cancel_run(service: Serving, id: Id) -> RunProgress:
    """Stop asking. What is stored stays, and a retry goes on from there."""
    runs.cancel_run(service.db, id)
    return follow_run(service, id)


@routes.post("/{id}/retry", dependencies=RESEARCHER, status_code=202)
def retry_run(service: Serving, id: Id) -> RunProgress:
    """Ask again for what is unresolved, and for nothing else."""
    runs.retry_run(service.db, service.queues, id)
    service.nudge()
    return follow_run(service, id)


@routes.get("/{id}/report", dependencies=RESEARCHER)
def get_report(service: Serving, id: Id) -> Report:
    """The same as `report.json`. While the run is going, what is still to come is `unresolved`."""
    with service.db.read() as session:
        return build_report(session, load_outcomes(session, id))


@routes.get("/{id}/report.html", dependencies=RESEARCHER, response_class=HTMLResponse)
def get_report_page(service: Serving, id: Id) -> str:
    return render_report(get_report(service, id))


@routes.get("/{id}/answers", dependencies=RESEARCHER)
def list_answers(
    service: Serving,
    id: Id,
    window: Paging,
    model: str | None = None,
    outcome: Outcome | None = None,
    case_id: str | None = None,
) -> Page[JudgedAnswer]:
    """One for every case and model, with its text exactly as stored."""
    with service.db.read() as session:
        outcomes = load_outcomes(session, id)
        places = find_answers(outcomes, model=model, outcome=outcome, case_id=case_id)
        shown = places[window.offset : window.offset + window.limit]
        return window.page(list(read_answers(session, outcomes, shown)), len(places))


@routes.get(
    "/{id}/answers.csv",
    dependencies=RESEARCHER,
    response_class=Response,
    responses={200: {"content": {"text/csv": {}}}},
)
def export_answers(service: Serving, id: Id) -> Response:
    with service.db.read() as session:
        outcomes = load_outcomes(session, id)
        out = io.StringIO(newline="")
        write_answers_csv(out, outcomes, read_answers(session, outcomes, find_answers(outcomes)))
    saved_as = {"Content-Disposition": f'attachment; filename="run-{id}-answers.csv"'}
    return Response(out.getvalue(), headers=saved_as, media_type="text/csv")
