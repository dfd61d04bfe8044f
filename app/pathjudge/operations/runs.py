"""Start, follow, cancel and retry the service's runs."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from pathjudge.cases.datasets import get_dataset
from pathjudge.db.database import Database
from pathjudge.db.tables import Run
from pathjudge.errors import ConflictError, InputError, NotFoundError
from pathjudge.inference.model import Model
from pathjudge.judging.prompt import default_rubric
from pathjudge.reports.progress import RunProgress, run_progress
from pathjudge.runs.registry import find_model
from pathjudge.runs.runs import Plan, create_run, get_run, lane_model, run_lanes
from pathjudge.runs.states import ACTIVE_RUN, LaneState, RunStatus
from pathjudge.worker import lanes
from pathjudge.worker.presence import served_queues
from pathjudge.worker.queues import Queues, queue_name


def start_run(
    db: Database,
    queues: Queues,
    dataset_id: int,
    models: Sequence[str],
    judges: Sequence[str],
    *,
    settings: dict[str, object] | None = None,
    rubric: str | None = None,
    fresh: bool = False,
) -> int:
    """Queue a run of registered models. ``settings`` apply to all of them, but to no judge."""
    with db.write() as session:
        try:
            dataset = get_dataset(session, dataset_id, lock=True)
        except NotFoundError as error:
            raise InputError(str(error)) from None
        contestants = [_registered(session, name, settings or {}) for name in models]
        plan = Plan(contestants, registered_judges(session, judges, rubric), fresh=fresh)
        run = create_run(session, dataset, plan)
        lanes.start_run(session, queues, run)
    return run.id


def registered_judges(session: Session, names: Sequence[str], rubric: str | None) -> list[Model]:
    return [_registered(session, name, {"prompt": rubric or default_rubric()}) for name in names]


def _registered(session: Session, name: str, changes: dict[str, object]) -> Model:
    try:
        return Model.model_validate(find_model(session, name).settings | changes)
    except NotFoundError as error:
        raise InputError(str(error)) from None


def follow_run(session: Session, run: Run) -> RunProgress:
    """The run's progress, with a note on each lane that no worker can take."""
    progress = run_progress(session, run)
    served = served_queues(session) if run.status in ACTIVE_RUN else set()
    for lane, shown in zip(run_lanes(session, run.id), progress.progress, strict=True):
        if lane.state == LaneState.QUEUED and queue_name(lane.role, lane_model(lane)) not in served:
            need = lane_model(lane).unmet_need()
            shown.note = f"waiting for a worker that has {need}" if need else "waiting for a worker"
    return progress


def cancel_run(db: Database, run_id: int) -> None:
    """Calls in flight are dropped, and what is stored stays."""
    with db.write() as session:
        run = get_run(session, run_id, lock=True)
        if run.status in (RunStatus.DONE, RunStatus.INCOMPLETE):
            raise ConflictError(f"Run {run_id} has already finished.")
        lanes.stop_run(session, run_id, RunStatus.CANCELLED, "the run was cancelled")


def retry_run(db: Database, queues: Queues, run_id: int) -> None:
    """Ask again for what is unresolved, and for nothing else."""
    with db.write() as session:
        run = get_run(session, run_id, lock=True)
        if run.status in ACTIVE_RUN:
            raise ConflictError(f"Run {run_id} is still going.")
        if run.status != RunStatus.DONE:
            lanes.restart_run(session, queues, run)
