"""What a monitor may know. It is read from the database, and so covers every worker."""

from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from pathjudge.db.states import ACTIVE_LANE, RunStatus
from pathjudge.db.tables import Answer, Grade, Lane, Run, Verdict
from pathjudge.worker.presence import beating


class _Stored(Collector):
    def __init__(self, session: Session) -> None:
        self._session = session

    def collect(self) -> Iterator[Metric]:
        session = self._session
        yield GaugeMetricFamily(
            "pathjudge_workers", "Workers with a heartbeat.", len(beating(session))
        )
        runs = GaugeMetricFamily("pathjudge_runs", "Runs.", labels=["status"])
        by_status = select(Run.status, func.count()).group_by(Run.status)
        counted = dict(session.execute(by_status).all())
        for status in RunStatus:
            runs.add_metric([status], counted.get(status, 0))
        yield runs
        lanes = GaugeMetricFamily(
            "pathjudge_lanes", "Models and judges with work left.", labels=["role", "state"]
        )
        active = select(Lane.role, Lane.state, func.count()).where(Lane.state.in_(ACTIVE_LANE))
        for role, state, count in session.execute(active.group_by(Lane.role, Lane.state)):
            lanes.add_metric([role, state], count)
        yield lanes
        # Gauges, since a retry or an erasure deletes rows.
        for name, table in ("answers", Answer), ("verdicts", Verdict):
            calls = GaugeMetricFamily(f"pathjudge_{name}", f"Stored {name}.", labels=["result"])
            every, failed = session.execute(select(func.count(), func.count(table.error))).one()
            calls.add_metric(["ok"], every - failed)
            calls.add_metric(["failed"], failed)
            yield calls
        grades = session.scalars(select(func.count()).where(Grade.replaced_at.is_(None))).one()
        yield GaugeMetricFamily("pathjudge_grades", "Current grades.", grades)


def metrics(session: Session) -> bytes:
    """In Prometheus's text format."""
    return generate_latest(_Stored(session))
