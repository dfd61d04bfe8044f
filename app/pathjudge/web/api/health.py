"""Whether the service is up, and how it is doing."""

from typing import Literal

from fastapi import HTTPException, Response
from pydantic import BaseModel
from sqlalchemy import select

from pathjudge.admin.monitoring import metrics
from pathjudge.web.access import ANYONE, WATCH, router
from pathjudge.web.downloads import returns
from pathjudge.web.transactions import Reading
from pathjudge.worker.presence import beating

routes = router("", "service")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@routes.get("/health", dependencies=ANYONE)
def health(session: Reading) -> Health:
    """200 while the service can reach its database, 503 otherwise."""
    session.execute(select(1))
    return Health()


@routes.get("/ready", dependencies=ANYONE)
def ready(session: Reading) -> Health:
    """200 while the database answers and some worker has a heartbeat, 503 otherwise."""
    if not beating(session):
        raise HTTPException(503, "No worker has a heartbeat.")
    return Health()


@routes.get("/metrics", dependencies=WATCH, **returns("text/plain"))
def get_metrics(session: Reading) -> Response:
    """For Prometheus. They hold counts, and no names or text."""
    return Response(metrics(session), media_type="text/plain; version=0.0.4")
