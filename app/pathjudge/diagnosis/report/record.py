"""What a run used, and what is needed to repeat it."""

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from pathjudge.db.states import LaneRole, RunStatus
from pathjudge.db.tables import Answer, Lane, LaneAnswer, LaneVerdict, Run, Verdict
from pathjudge.diagnosis.cases.datasets import get_dataset
from pathjudge.diagnosis.frozen import frozen_cases, lane_model
from pathjudge.diagnosis.judging.prompt import rubric_version
from pathjudge.diagnosis.report.schema import DatasetRecord, RunRecord, Usage
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.text import digest


def run_record(session: Session, outcomes: Outcomes, run: Run) -> RunRecord:
    models = {name: lane for name, lane in outcomes.lanes.items() if lane.run_id == run.id}
    judges = outcomes.judged_by[next(iter(models))]
    rubric = str(lane_model(judges[0]).prompt)
    cases = outcomes.cases if run is outcomes.run else frozen_cases(session, run.id).values()
    judge_only = {"prompt", "images", "context", "split_images"}
    return RunRecord(
        id=run.id,
        status=RunStatus(run.status),
        created_at=run.created_at,
        finished_at=run.finished_at,
        dataset=DatasetRecord(
            id=run.dataset_id,
            name=get_dataset(session, run.dataset_id).name,
            digest=digest(sorted(case.digest for case in cases)),
            source=run.source,
        ),
        config={
            "models": [lane.settings for lane in models.values() if lane.settings],
            "judges": [lane_model(lane).model_dump(exclude=judge_only) for lane in judges],
            "rubric": rubric,
            "max_image_size": run.source.get("max_image_size"),
            "columns": run.source.get("overrides", {}),
            "analysis": run.analysis,
        },
        rubric_version=rubric_version(rubric),
        versions=run.versions,
        usage=[_usage(session, name, lane) for name, lane in models.items()]
        + [_usage(session, lane.name, lane) for lane in judges],
    )


def _usage(session: Session, name: str, lane: Lane) -> Usage:
    is_judge = lane.role == LaneRole.JUDGE
    link: type[LaneAnswer | LaneVerdict] = LaneVerdict if is_judge else LaneAnswer
    call: type[Answer | Verdict] = Verdict if is_judge else Answer
    groups = session.execute(
        select(
            link.reused,
            call.served_by,
            call.ignored,
            func.count().label("calls"),
            func.min(call.created_at).label("first"),
            func.max(call.created_at).label("last"),
            func.sum(call.prompt_tokens).label("prompt_tokens"),
            func.sum(call.completion_tokens).label("completion_tokens"),
            func.sum(call.seconds).label("seconds"),
        )
        .join_from(link, call)
        .where(link.lane_id == lane.id)
        .group_by(link.reused, call.served_by, call.ignored)
    ).all()
    reused = [group for group in groups if group.reused]
    asked = [group for group in groups if not group.reused and lane.settings]
    return Usage(
        name=name,
        role="judge" if is_judge else "model" if lane.settings else "submission",
        asked=sum(group.calls for group in asked),
        reused=sum(group.calls for group in reused),
        reused_from=min((group.first for group in reused), default=None),
        reused_to=max((group.last for group in reused), default=None),
        prompt_tokens=sum(group.prompt_tokens or 0 for group in asked),
        completion_tokens=sum(group.completion_tokens or 0 for group in asked),
        seconds=sum(group.seconds or 0 for group in asked),
        served_by=sorted({group.served_by for group in groups} - {None}),
        ignored_settings=sorted(
            {each for g in groups if g.ignored for each in g.ignored.split(", ")}
        ),
        error=lane.error,
    )
