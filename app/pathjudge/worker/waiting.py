"""A command waits for its work to end."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from pathjudge.db.database import patiently

_DATABASE_PATIENCE_SECONDS = 300


def wait_until(is_over: Callable[[], bool], *, every: float) -> None:
    # Ctrl-C reaches the main thread only. Inside the database's driver, it would turn into
    # another error, so the main thread does nothing but wait.
    with ThreadPoolExecutor(1) as thread:
        while not patiently(
            lambda: thread.submit(is_over).result(), seconds=_DATABASE_PATIENCE_SECONDS
        ):
            time.sleep(every)
