"""A route that takes a ``session`` is one transaction, which ends before any reply is sent.

A route with slow work, or with work for after the commit, opens its own instead.
"""

import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Annotated

from fastapi import Depends
from sqlalchemy.orm import Session

from pathjudge.web.context import Serving

Begin = Callable[[], AbstractContextManager[Session]]


async def _read(service: Serving) -> Begin:
    return service.db.read


async def _write(service: Serving) -> Begin:
    return service.db.write


Reading = Annotated[Session, Depends(_read)]
Writing = Annotated[Session, Depends(_write)]


def in_transaction(endpoint: Callable[..., object]) -> Callable[..., object]:
    # A dependency that yields would keep the lock while it waits for a thread to check the reply,
    # and every thread may be waiting for that lock.
    @wraps(endpoint)
    def call(session: Begin, **arguments: object) -> object:
        with session() as begun:
            return endpoint(session=begun, **arguments)

    return call if "session" in inspect.signature(endpoint).parameters else endpoint
