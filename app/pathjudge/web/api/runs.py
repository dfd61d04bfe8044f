"""Start, follow, cancel and retry runs."""

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import select

from pathjudge.db.tables import Run
from pathjudge.db.types import LARGEST_ID
from pathjudge.inference.model import Images, Name
from pathjudge.operations import runs
from pathjudge.reports.progress import RunProgress
from pathjudge.runs.runs import get_run
from pathjudge.web.access import RESEARCHER, WATCH, router
from pathjudge.web.context import Id, Page, Paging, Serving, Text

routes = router("/v1/runs", "runs")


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


@routes.get("", dependencies=WATCH)
def list_runs(service: Serving, window: Paging) -> Page[RunProgress]:
    """Newest first."""
    with service.db.read() as session:
        query = select(Run).order_by(Run.id.desc())
        return window.of(session, query, lambda run: runs.follow_run(session, run))


@routes.get("/{id}", dependencies=WATCH)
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
