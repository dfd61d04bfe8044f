"""A model's lane: get an answer for every case that has none."""

from collections.abc import AsyncIterator, Sequence
from functools import partial

from sqlalchemy.orm import Session

from pathjudge.cases.datasets import read_images
from pathjudge.inference.calls import CallError, EndpointError, Message
from pathjudge.runs import answers
from pathjudge.runs.answers import Slot
from pathjudge.runs.prompt import build_request
from pathjudge.runs.runs import frozen_cases
from pathjudge.runs.series import CallRow, chunks
from pathjudge.worker.pump import Pump
from pathjudge.worker.shift import Shift

_CASES_READ_AT_ONCE = 16


async def ask_model(shift: Shift) -> None:
    lane = shift.lane
    empty = await shift.read(partial(_empty_slots, shift))
    slots = await shift.write(lambda session: answers.reuse_answers(session, lane, empty))
    if not slots:
        return

    async def messages() -> AsyncIterator[tuple[Slot, Message]]:
        for some in chunks(slots, _CASES_READ_AT_ONCE):
            for message in await shift.read(partial(_messages, shift, some)):
                yield message

    async def store(rows: Sequence[tuple[Slot, CallRow]]) -> None:
        await shift.write(lambda session: answers.store_answers(session, lane, rows))

    has_answered = await shift.read(lambda session: answers.has_answered(session, lane))
    async with shift.connect(has_answered=has_answered) as client:

        async def ask(task: tuple[Slot, Message]) -> tuple[Slot, CallRow]:
            slot, message = task
            try:
                return slot, answers.answer_row(slot.key, await client.complete(message))
            except CallError as error:
                return slot, answers.failed_answer_row(slot.key, str(error))
            except EndpointError as error:
                # This very case may be what the server chokes on; next time it goes last.
                await store([(slot, answers.failed_answer_row(slot.key, str(error)))])
                raise

        await Pump(ask, store, width=shift.width, draining=shift.tools.draining).run(messages())


def _empty_slots(shift: Shift, session: Session) -> list[Slot]:
    filled = answers.filled_slots(session, shift.lane)
    slots = [
        Slot(version_id, case, build_request(shift.model, case).key)
        for version_id, case in frozen_cases(session, shift.lane.run_id).items()
        if version_id not in filled
    ]
    # Cases that failed before go last, or they could make a sound endpoint look dead every time.
    # Their neighbours may be like them, so the rest go in the order of their hashes.
    failed = answers.failed_keys(session, shift.lane)
    return sorted(slots, key=lambda slot: (slot.key in failed, slot.key)) if failed else slots


def _messages(shift: Shift, slots: Sequence[Slot], session: Session) -> list[tuple[Slot, Message]]:
    requests = [build_request(shift.model, slot.case) for slot in slots]
    images = read_images(session, (sha256 for request in requests for sha256 in request.images))
    messages: list[tuple[Slot, Message]] = []
    for slot, request in zip(slots, requests, strict=True):
        parts: Message = [request.before, *(images[each] for each in request.images), request.after]
        messages.append((slot, [part for part in parts if part]))
    return messages
