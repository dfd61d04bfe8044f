"""Freeze a run, and read back what was frozen."""

import platform
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.cases.case import Case
from pathjudge.cases.datasets import load_cases, load_current
from pathjudge.db.database import insert
from pathjudge.db.tables import CaseVersion, Dataset, Lane, Run, RunCase
from pathjudge.errors import InputError, NotFoundError, Problem
from pathjudge.inference.model import Model
from pathjudge.runs.prompt import check_prompt, default_prompt
from pathjudge.runs.series import series_for
from pathjudge.runs.states import LaneRole, LaneState, RunStatus
from pathjudge.runs.submissions import FINGERPRINT, Submission, store_submission
from pathjudge.text import plural


@dataclass(frozen=True)
class Plan:
    """Who answers and who judges. A judge's ``prompt`` is its rubric."""

    models: Sequence[Model]
    judges: Sequence[Model]
    submissions: Sequence[Submission] = ()
    fresh: bool = False
    analysis: Mapping[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        if not self.judges or not (self.models or self.submissions):
            raise InputError("A run needs a judge, and a model or a table of answers.")
        for model in self.models:
            check_prompt(model.prompt or "")
        for names in (
            [model.reported_name for model in self.models] + [s.name for s in self.submissions],
            [judge.reported_name for judge in self.judges],
        ):
            if twice := [name for name, times in Counter(names).items() if times > 1]:
                raise InputError(f"Two are called {twice[0]!r}. Give each its own label.")
        for models in self.models, self.judges:
            seen: dict[object, Model] = {}
            for model in models:
                asked = (
                    model.fingerprint,
                    model.prompt or default_prompt(),
                    model.images,
                    model.context,
                )
                if (twin := seen.setdefault(asked, model)) is not model:
                    raise InputError(
                        f"{twin.reported_name!r} and {model.reported_name!r} are asked alike and "
                        "would share their replies. Give each its own seed."
                    )


def create_run(
    session: Session, dataset: Dataset, plan: Plan, *, command: str | None = None
) -> Run:
    """Freeze a locked dataset's cases with the plan. The caller queues the lanes."""
    plan.check()
    cases = load_current(session, dataset.id)
    _check_cases(dataset, list(cases.values()), plan)
    run = Run(
        dataset_id=dataset.id,
        status=RunStatus.QUEUED,
        command=command,
        source=dataset.source,
        analysis=dict(plan.analysis),
        versions={"python": platform.python_version()}
        | {package: version(package) for package in ("pathjudge", "pillow")},
    )
    session.add(run)
    session.flush()
    frozen = [{"run_id": run.id, "version_id": id_, "position": at} for at, id_ in enumerate(cases)]
    session.connection().execute(insert(session, RunCase), frozen)
    fingerprints = sorted({model.fingerprint for model in [*plan.models, *plan.judges]})
    series = {each: series_for(session, each, fresh=plan.fresh) for each in fingerprints}

    def add_lane(role: LaneRole, name: str, series_id: int, model: Model | None) -> Lane:
        lane = Lane(run_id=run.id, role=role, name=name, series_id=series_id)
        lane.settings = model.model_dump(mode="json") if model else None
        lane.state = LaneState.QUEUED if model else LaneState.DONE
        session.add(lane)
        session.flush()
        return lane

    for role, models in (LaneRole.MODEL, plan.models), (LaneRole.JUDGE, plan.judges):
        for model in models:
            # Defaults are written out, since a later release may have others.
            stated = {"prompt": model.prompt or default_prompt(), "max_tokens": model.token_limit}
            add_lane(
                role,
                model.reported_name,
                series[model.fingerprint],
                model.model_copy(update=stated),
            )
    for submission in plan.submissions:
        series_id = series_for(session, FINGERPRINT, fresh=False)
        lane = add_lane(LaneRole.MODEL, submission.name, series_id, None)
        store_submission(session, lane, submission, cases)
    return run


def get_run(session: Session, run_id: int, *, lock: bool = False) -> Run:
    """Whoever changes a run or its lanes locks the run first."""
    run = session.get(Run, run_id, with_for_update={"key_share": True} if lock else None)
    if run is None:
        raise NotFoundError(f"There is no run {run_id}.")
    return run


def run_lanes(session: Session, run_id: int) -> Sequence[Lane]:
    return session.scalars(select(Lane).filter_by(run_id=run_id).order_by(Lane.id)).all()


def frozen_cases(session: Session, run_id: int) -> dict[int, Case]:
    """By version id, in the dataset's order."""
    frozen = select(CaseVersion).join(RunCase).where(RunCase.run_id == run_id)
    return load_cases(session, frozen.order_by(RunCase.position))


def lane_model(lane: Lane) -> Model:
    return Model.model_validate(lane.settings)


def _check_cases(dataset: Dataset, cases: Sequence[Case], plan: Plan) -> None:
    if not cases:
        raise InputError(f"The dataset {dataset.name!r} has no cases.")
    bare = [case.id for case in cases if not case.images]
    if bare and (seeing := [model for model in plan.models if model.images != "none"]):
        raise InputError(
            Problem(
                f"{model.reported_name} is to see images, but {plural(len(bare), 'case')} "
                f"(first {bare[0]!r}) of {dataset.name!r} came without any."
            )
            for model in seeing
        )


def model_names(lanes: Sequence[Lane]) -> set[str]:
    """Every name by which a contestant is known: its label, and what its server calls it."""
    contestants = [lane for lane in lanes if lane.role == LaneRole.MODEL]
    served = {lane_model(lane).source for lane in contestants if lane.settings}
    return served | {lane.name for lane in contestants}


def run_rubric(session: Session, run_id: int) -> str:
    judge = next(lane for lane in run_lanes(session, run_id) if lane.role == LaneRole.JUDGE)
    return str(lane_model(judge).prompt)
