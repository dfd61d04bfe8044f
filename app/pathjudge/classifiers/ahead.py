"""Read patches or tiles in other threads while the model works."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
Made = TypeVar("Made")

READERS = min(8, os.cpu_count() or 1)


def ahead(
    work: Callable[[T], Made], items: Iterable[T], *, by: int, readers: int = READERS
) -> Generator[Made]:
    """In order, from threads that are never more than ``by`` items ahead."""
    pool, waiting = ThreadPoolExecutor(readers), deque[Future[Made]]()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > by:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
