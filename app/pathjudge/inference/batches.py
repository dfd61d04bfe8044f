"""Gather calls that wait at the same moment, so that a model in process takes them together."""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from pathjudge.inference.calls import CallError

Task = TypeVar("Task")
Result = TypeVar("Result")

_GATHER_SECONDS = 0.05


class Batches(Generic[Task, Result]):
    """``work`` gets up to ``size`` tasks, and an event that is set once nobody waits for them.

    A batch that fails is halved until the fault is one call's. If the halves pass, it was too
    large for the memory, and later ones are smaller.
    """

    def __init__(
        self,
        work: Callable[[Sequence[Task], threading.Event], Awaitable[Sequence[Result]]],
        size: int,
    ) -> None:
        self._work, self._size = work, size
        self._waiting: deque[tuple[Task, asyncio.Future[Result]]] = deque()
        self._runner: asyncio.Task[None] | None = None

    async def call(self, task: Task) -> Result:
        """Raises CallError."""
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((task, future))
        if self._runner is None or self._runner.done():
            self._runner = asyncio.create_task(self._run())
        return await future

    async def _run(self) -> None:
        while self._waiting:
            if len(self._waiting) < self._size:
                await asyncio.sleep(_GATHER_SECONDS)
            count = min(self._size, len(self._waiting))
            await self._settle([self._waiting.popleft() for _ in range(count)])

    async def _settle(self, batch: Sequence[tuple[Task, asyncio.Future[Result]]]) -> bool:
        """Whether no call failed."""
        batch = [(task, future) for task, future in batch if not future.done()]
        if not batch:
            return True
        futures, abandoned = [future for _, future in batch], threading.Event()
        # Cancelling a coroutine does not reach the model's thread.
        everyone = asyncio.gather(*futures, return_exceptions=True)
        everyone.add_done_callback(lambda _: abandoned.set())
        try:
            results = await self._work([task for task, _ in batch], abandoned)
        except CallError as error:
            if half := len(batch) // 2:
                passed = [await self._settle(batch[:half]), await self._settle(batch[half:])]
                self._size = min(self._size, half) if all(passed) else self._size
                return all(passed)
            if not futures[0].done():
                futures[0].set_exception(error)
            return False
        for future, result in zip(futures, results, strict=True):
            if not future.done():
                future.set_result(result)
        return True
