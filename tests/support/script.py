"""Calls to a scripted server, on a clock that jumps over every wait."""

import asyncio
import json
import selectors

import httpx2

from pathjudge.inference.model import Model
from pathjudge.inference.remote import RemoteModel


class Clock(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(0)


def ok(content="Lipoma", finish_reason="stop"):
    choice = {"message": {"content": content}, "finish_reason": finish_reason}
    return httpx2.Response(200, json={"choices": [choice]})


def failed(status, message="failed", **headers):
    return httpx2.Response(status, json={"error": {"message": message}}, headers=headers)


class Script:
    """Asks ``cases`` questions at once of a server that replies as ``reply(script, body)`` says."""

    def __init__(self, reply, *, cases=1, **settings):
        self.times, self.bodies, self.active, self.peaks = [], [], 0, []
        self._clock, self._reply = Clock(), reply
        model = Model(name="vlm", base_url="http://127.0.0.1:1/v1", **settings)
        loop = asyncio.SelectorEventLoop(self._clock)
        loop.time = lambda: self.now
        self.results = loop.run_until_complete(self._ask(model, cases))
        self.result = self.results[0]
        loop.close()

    @property
    def now(self):
        return self._clock.now

    async def _ask(self, model, cases):
        client = RemoteModel(model, transport=httpx2.MockTransport(self._handle))
        calls = [client.complete([f"case {n}"], {"type": "object"}) for n in range(cases)]
        return await asyncio.gather(*calls, return_exceptions=True)

    async def _handle(self, request):
        self.times.append(self.now)
        self.bodies.append(body := json.loads(request.content))
        self.active += 1
        self.peaks.append(self.active)
        await asyncio.sleep(0.1)
        try:
            return self._reply(self, body)
        finally:
            self.active -= 1
