"""Models that run in this process, seen from the event loop."""

import asyncio
import gc
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from pathjudge.inference.batches import Batches
from pathjudge.inference.calls import CallError, EndpointError, Message, Question, Reply, Schema
from pathjudge.inference.model import Model
from pathjudge.text import shorten

if TYPE_CHECKING:
    from pathjudge.inference.weights import Weights

T = TypeVar("T")

# Where main memory runs out, the process is killed, and cannot try a smaller batch.
_LARGEST_BATCH_ON_CPU = 8


class LocalHost:
    """Keeps one model loaded, so that seven models need the memory of one.

    Hosts ``beside`` each other share one thread, since a model uses every core or the whole GPU.
    """

    def __init__(self, beside: "LocalHost | None" = None) -> None:
        self._thread: ThreadPoolExecutor = (
            beside._thread if beside else ThreadPoolExecutor(1, "pathjudge-model")
        )
        self._loaded: dict[tuple[str, str | None], Any] = {}
        self.turn = asyncio.Lock()
        """To be held from loading a model until its last call."""

    async def load(self, model: Model, load: Callable[[Model], T]) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._load, model, load)

    async def run(self, work: Callable[[], T]) -> T:
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, work)
        except CallError:
            raise
        except Exception as error:
            raise CallError(f"the model failed in process ({_describe(error)})") from None

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self._loaded.clear()

    def _load(self, model: Model, load: Callable[[Model], T]) -> T:
        if (wanted := (model.name, model.revision)) not in self._loaded:
            self._loaded.clear()
            gc.collect()
            try:
                self._loaded[wanted] = load(model)
            except EndpointError:
                raise
            except Exception as error:
                raise EndpointError(f"cannot load {model.source} ({_describe(error)})") from None
        loaded: T = self._loaded[wanted]
        return loaded


@dataclass(frozen=True)
class Site:
    """Where a model or judge is called from. Each kind takes what it needs of it."""

    host: LocalHost = field(default_factory=LocalHost)
    guard: Callable[[], AbstractAsyncContextManager[None]] = nullcontext
    """Surrounds work that may kill this process."""
    has_answered: bool = False
    """A server that has answered before is worth waiting for."""

    @asynccontextmanager
    async def hold(self, model: Model, load: Callable[[Model], T]) -> AsyncIterator[T]:
        async with self.host.turn, self.guard():
            yield await self.host.load(model, load)


@asynccontextmanager
async def local_model(model: Model, site: Site) -> AsyncIterator["LocalModel"]:
    async with site.hold(model, _load_weights) as weights:
        yield LocalModel(site.host, model, weights)


def _load_weights(model: Model) -> "Weights":
    from pathjudge.inference.weights import Weights

    return Weights(model)


class LocalModel:
    """Calls that are under way together make one batch."""

    def __init__(self, host: LocalHost, model: Model, weights: "Weights") -> None:
        size = min(
            model.concurrency, _LARGEST_BATCH_ON_CPU if weights.on_cpu else model.concurrency
        )
        self._replies = Batches[Message, Reply](
            lambda messages, stop: host.run(lambda: weights.generate(messages, model, stop)),
            # A batch draws from one stream of random numbers, so a seed would not fix a reply.
            size if model.seed is None else 1,
        )
        self._weighings = Batches[Question, tuple[list[float], Reply]](
            lambda questions, _: host.run(lambda: weights.weigh(questions)), size
        )

    async def complete(self, message: Message, schema: Schema | None = None) -> Reply:
        return await self._replies.call(message)

    async def weigh(self, question: Question) -> tuple[list[float], Reply]:
        return await self._weighings.call(question)


def _describe(error: Exception) -> str:
    return shorten(f"{type(error).__name__}: {error}", 400)
