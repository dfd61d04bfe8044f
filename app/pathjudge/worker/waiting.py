"""A command waits for its work to end."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pathjudge.errors import StorageError

log = logging.getLogger(__name__)

_DATABASE_PATIENCE_SECONDS = 300


def wait_until(is_over: Callable[[], bool], *, every: float) -> None:
    away_since = None
    # Ctrl-C reaches the main thread only. Inside the database's driver, it would turn into
    # another error, so the main thread does nothing but wait.
    with ThreadPoolExecutor(1) as thread:
        while True:
            try:
                if thread.submit(is_over).result():
                    return
                away_since = None
            except StorageError as error:
                if away_since is None:
                    log.warning("%s. Trying again.", error)
                    away_since = time.monotonic()
                if time.monotonic() - away_since > _DATABASE_PATIENCE_SECONDS:
                    raise
            time.sleep(every if away_since is None else 1)
