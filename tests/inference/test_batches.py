import asyncio

from pathjudge.inference.batches import Batches
from pathjudge.inference.calls import CallError


def doubled(tasks, *, size, fails):
    """Each call's result, and the size of every batch that was tried."""
    sizes = []

    async def work(batch, _):
        sizes.append(len(batch))
        if fails(batch):
            raise CallError("no")
        return [2 * task for task in batch]

    async def run():
        batches = Batches(work, size)
        return await asyncio.gather(*map(batches.call, tasks), return_exceptions=True)

    return [
        str(each) if isinstance(each, CallError) else each for each in asyncio.run(run())
    ], sizes


def test_calls_go_together_and_each_gets_its_own_result():
    assert doubled(range(10), size=4, fails=lambda _: False) == (list(range(0, 20, 2)), [4, 4, 2])


def test_one_bad_call_fails_alone_and_batches_stay_large():
    results, sizes = doubled(range(8), size=4, fails=lambda batch: 1 in batch)
    assert results == [0, "no", 4, 6, 8, 10, 12, 14]
    assert sizes[-1] == 4


def test_batches_shrink_to_what_the_memory_holds():
    results, sizes = doubled(range(14), size=8, fails=lambda batch: len(batch) > 3)
    assert results == list(range(0, 28, 2))
    assert sizes == [8, 4, 2, 2, 4, 2, 2, 2, 2, 2]


def test_the_model_is_told_to_stop_only_when_nobody_waits():
    async def run():
        begun, events = asyncio.Event(), []

        async def work(batch, abandoned):
            events.append(abandoned)
            begun.set()
            await asyncio.Future()

        batches = Batches(work, 2)
        calls = [asyncio.create_task(batches.call(task)) for task in range(2)]
        await begun.wait()
        told = []
        for call in calls:
            call.cancel()
            await asyncio.sleep(0.01)
            told.append(events[0].is_set())
        return told

    assert asyncio.run(run()) == [False, True]
