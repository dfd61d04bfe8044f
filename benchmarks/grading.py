"""How long 20 pathologists wait for the next case and for a grade, idle and during a run.

    python -m benchmarks.grading FOLDER [--cases 686] [--seconds 60]

One `serve` on Postgres does everything. The pathologists are scripts that take 1 to 3 s for each
answer, and fetch each case's image. The run is 7 models and a judge, with 16 slots each.
"""

import argparse
import asyncio
import multiprocessing
import random
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import httpx
import numpy as np

from benchmarks import workload
from tests.support.grading import user
from tests.support.lab import finished

PATHOLOGISTS = 20


async def waits(url: str, everyone: list[dict[str, str]], seconds: float) -> dict[str, list]:
    taken, end = defaultdict(list), time.monotonic() + seconds

    async def pathologist(number: int, who: dict[str, str]) -> None:
        chance = random.Random(number)

        async def call(kind: str, method: str, path: str, **more: object) -> httpx.Response:
            started = time.perf_counter()
            response = await client.request(method, path, **more)
            taken[kind].append(time.perf_counter() - started)
            if response.status_code != 200:
                raise SystemExit(f"{path} gave {response.status_code}; are there too few cases?")
            return response

        async with httpx.AsyncClient(base_url=url, headers=who, verify=False, timeout=60) as client:
            await asyncio.sleep(chance.uniform(0, 10))
            while time.monotonic() < end:
                screen = (await call("next", "GET", "/v1/grading/next")).json()
                await call("image", "GET", screen["case"]["images"][0])
                for answer in screen["answers"]:
                    await asyncio.sleep(chance.uniform(1, 3))
                    if time.monotonic() > end:
                        return
                    path = f"/v1/grading/answers/{answer['id']}"
                    await call("grade", "PUT", path, json={"grade": "correct"})

    await asyncio.gather(*map(pathologist, range(len(everyone)), everyone))
    return taken


def graded_for(seconds: float, url: str, everyone: list[dict[str, str]]) -> dict[str, list]:
    return asyncio.run(waits(url, everyone, seconds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=workload.CASES)
    parser.add_argument("--seconds", type=float, default=60)
    asked = parser.parse_args()
    table = workload.write_study(asked.folder.resolve(), asked.cases)
    with (
        workload.stand_in() as server,
        workload.service(server, table) as api,
        # In this process, the stand-in server would hold the pathologists up.
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as apart,
    ):
        workload.register(api, server, 16)
        finished(api, first := workload.begin_run(api), 600)
        review = {"cases": asked.cases, "graders_per_case": 2}
        api.post(f"{first}/reviews", json=review).raise_for_status()
        everyone = [user(api, f"Pathologist {number}") for number in range(PATHOLOGISTS)]
        print(f"{PATHOLOGISTS} pathologists; {workload.hardware()}\n")
        print("| 95th percentile | Calls to models a second | Next case | Grade |")
        print("|---|---|---|---|")
        apart.submit(graded_for, 12, str(api.base_url), everyone).result()
        idle = None
        for name, delay in {
            "Idle": None,
            "Replies in 0.1 to 6 s": workload.varied_delay(),
            "Replies at once": lambda _: 0,
        }.items():
            server.forget()
            server.delay = delay
            # One behind the other, so that the work outlasts the measurement.
            runs = [workload.begin_run(api) for _ in range(6 if delay else 0)]
            taken = apart.submit(graded_for, asked.seconds, str(api.base_url), everyone).result()
            rate = server.counts.total() / asked.seconds
            if runs and api.get(runs[-1]).json()["status"] not in ("queued", "running"):
                raise SystemExit("The runs ended too early; lower --seconds.")
            for run in runs:
                api.post(f"{run}/cancel")
            slow = [1000 * np.percentile(taken[kind], 95) for kind in ("next", "grade")]
            idle = idle or slow
            cells = [f"{ms:.0f} ms ({ms / base:.1f}×)" for ms, base in zip(slow, idle, strict=True)]
            print(f"| {name} | {rate:.0f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
