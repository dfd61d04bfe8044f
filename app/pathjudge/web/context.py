"""What a route is handed: the service, ids from the path, and the page that was asked for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Generic, TypeVar

from fastapi import Depends, Path, Query, Request, UploadFile
from pydantic import AfterValidator, BaseModel, Field
from sqlalchemy import Select, desc, func, select
from sqlalchemy.orm import Session

from pathjudge import limits
from pathjudge.db.database import Database
from pathjudge.db.types import LARGEST_ID
from pathjudge.settings import Settings
from pathjudge.tabular.sources import Upload
from pathjudge.text import tidy
from pathjudge.worker.queues import Queues

T = TypeVar("T")
Shown = TypeVar("Shown")


@dataclass(frozen=True)
class Service:
    settings: Settings
    db: Database
    queues: Queues
    nudge: Callable[[], None]
    """Tells this process's worker that there is new work."""


async def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    offset: int
    limit: int


@dataclass
class Window:
    offset: Annotated[int, Query(ge=0, le=2**31)] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100

    def of(self, session: Session, query: Select[T], show: Callable[[T], Shown]) -> Page[Shown]:
        total = session.scalars(
            select(func.count()).select_from(query.order_by(None).subquery())
        ).one()
        rows = session.scalars(query.offset(self.offset).limit(self.limit)).all()
        return self.page([show(row) for row in rows], total)

    def newest(
        self, session: Session, table: type[T], show: Callable[[Session, T], Shown]
    ) -> Page[Shown]:
        return self.of(session, select(table).order_by(desc("id")), partial(show, session))

    def among(self, items: Sequence[T]) -> Page[T]:
        return self.page(list(items[self.offset : self.offset + self.limit]), len(items))

    def page(self, items: list[Shown], total: int) -> Page[Shown]:
        return Page(items=items, total=total, offset=self.offset, limit=self.limit)


def as_upload(file: UploadFile) -> Upload:
    return Upload((file.filename or "upload").replace("\\", "/").rpartition("/")[2], file.file)


Text = Annotated[str, Field(min_length=1, max_length=limits.TEXT_CHARACTERS), AfterValidator(tidy)]
Serving = Annotated[Service, Depends(service_of)]
Paging = Annotated[Window, Depends()]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]
