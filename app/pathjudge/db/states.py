"""The states of a run and of its lanes."""

from enum import StrEnum


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    INCOMPLETE = "incomplete"
    CANCELLED = "cancelled"


class LaneRole(StrEnum):
    MODEL = "model"
    JUDGE = "judge"


class LaneState(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    """A judge that has caught up with the models. The next answer queues it again."""
    DONE = "done"
    STOPPED = "stopped"


ACTIVE_RUN = (RunStatus.QUEUED, RunStatus.RUNNING)
ACTIVE_LANE = (LaneState.QUEUED, LaneState.RUNNING, LaneState.WAITING)
