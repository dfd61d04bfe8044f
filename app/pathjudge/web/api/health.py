"""Whether the service is up."""

from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select

from pathjudge.web.access import ANYONE, router
from pathjudge.web.context import Serving

routes = router("", "service")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@routes.get("/health", dependencies=ANYONE)
def health(service: Serving) -> Health:
    """200 while the service can reach its database, 503 otherwise."""
    with service.db.read() as session:
        session.execute(select(1))
    return Health()
