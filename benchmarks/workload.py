"""What the benchmarks of `eval` share: a made-up study, a stand-in server, and a meter."""

import csv
import io
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
import numpy as np
from PIL import Image

from tests.support.lab import Lab, wait_for
from tests.support.postgres import Postgres, find_programs
from tests.support.standin import Call, StandIn
from tests.support.study import case_number, case_rows, right_answer, write_table

CASES, MODELS = 686, [f"vlm-{number}" for number in range(7)]
PATHJUDGE = [sys.executable, "-m", "pathjudge"]
_SIZE, _IMAGE_BYTES = (1024, 768), 300_000


def write_study(folder: Path, cases: int) -> Path:
    """Each case has a JPEG of its own, of about 300 KB. Those that are already there stay."""
    rows = case_rows(cases)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).integers(0, 256, (400, 400, 3), dtype=np.uint8)
    texture = Image.fromarray(noise).resize((1600, 1600), Image.Resampling.BICUBIC)

    def field(number: int, quality: int) -> bytes:
        left, top = divmod(number, 800)
        crop = texture.crop((left, top, left + _SIZE[0], top + _SIZE[1]))
        crop.save(out := io.BytesIO(), "JPEG", quality=quality)
        return out.getvalue()

    quality = min(range(40, 96), key=lambda each: abs(len(field(0, each)) - _IMAGE_BYTES))
    for number, row in enumerate(rows):
        if not (path := folder / row["image"]).exists():
            path.write_bytes(field(number, quality))
    return write_table(folder / f"cases-{cases}.csv", rows)


def is_right(model: str, case: int) -> bool:
    return (case * 7 + MODELS.index(model)) % 10 < 3


def planted(cases: int) -> dict[str, int]:
    return {model: sum(is_right(model, case) for case in range(cases)) for model in MODELS}


@contextmanager
def stand_in() -> Iterator[StandIn]:
    """No two answers are identical, so every one of them needs the judge."""

    def answer(call: Call) -> str:
        case = case_number(call)
        said = right_answer(call) if is_right(call.model, case) else f"Lesion {case}"
        return f"{said}, in the opinion numbered {call.model[-1]}"

    def judge(call: Call) -> str:
        right = " disease, in the opinion" in call.text
        if "GRADE: " in call.text:
            return f"The two were compared. GRADE: {'C' if right else 'I'}"
        verdict = "correct" if right else "incorrect"
        return json.dumps({"reason": "The two were compared.", "verdict": verdict})

    with StandIn(keep_calls=False) as server:
        server.models = dict.fromkeys(MODELS, answer) | {"judge": judge}
        yield server


def eval_command(server: StandIn, cases: Path, out: Path, *more: str) -> list[str]:
    who = [f"--model={server.spec(name)}" for name in MODELS] + [f"--judge={server.spec('judge')}"]
    return [*PATHJUDGE, "eval", str(cases), *who, f"--out={out}", *more]


@contextmanager
def service(server: StandIn, table: Path, *, more_workers: int = 0) -> Iterator[httpx.Client]:
    """`serve` and further workers on a Postgres of their own. The table is dataset 1."""
    with (
        Postgres(find_programs(), fsync=True) as postgres,
        tempfile.TemporaryDirectory(dir=table.parent) as scratch,
        mock.patch.dict(os.environ, clean(), clear=True),
        closing(Lab(Path(scratch), server)) as lab,
    ):
        os.environ["PATHJUDGE_DATABASE_URL"] = postgres.new_database()
        with lab.serve() as api, tempfile.TemporaryFile(dir=scratch) as archive:
            api.workers = [api.process, *(lab.spawn("worker") for _ in range(more_workers))]
            with table.open(newline="") as rows, zipfile.ZipFile(archive, "w") as files:
                files.write(table, "cases.csv")
                for row in csv.DictReader(rows):
                    files.write(table.parent / row["image"], row["image"])
            upload = {"data": {"name": "study"}, "files": {"file": ("study.zip", archive)}}
            api.post("/v1/datasets", **upload, timeout=600).raise_for_status()
            wait_for(lambda: all("is ready" in each.log.read_text() for each in api.workers[1:]))
            yield api


def register(api: httpx.Client, server: StandIn, concurrency: int) -> None:
    for name in *MODELS, "judge":
        settings = {"name": name, "base_url": server.url, "concurrency": concurrency}
        api.post("/v1/models", json=settings).raise_for_status()


def begin_run(api: httpx.Client) -> str:
    """Returns its URL."""
    wanted = {"dataset": 1, "models": MODELS, "judges": ["judge"], "fresh": True}
    return f"/v1/runs/{api.post('/v1/runs', json=wanted).raise_for_status().json()['id']}"


def varied_delay() -> Callable[[Call], float]:
    """Reply times from 0.1 to 6 s."""
    chance = random.Random(0)
    return lambda _: chance.uniform(0.1, 6)


def check_counts(server: StandIn, correct: Mapping[str, int], cases: int) -> None:
    """A figure counts only for a tool that did all of the work, once, and got it right."""
    calls = dict.fromkeys(MODELS, cases) | {"judge": cases * len(MODELS)}
    if server.counts != calls or correct != planted(cases):
        raise SystemExit(f"Wrong result: calls {dict(server.counts)}, correct {correct}")
    server.forget()


def correct_in(report: bytes) -> dict[str, int]:
    return {model["name"]: model["counts"]["correct"] for model in json.loads(report)["models"]}


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    seconds: float
    megabytes: float
    output: str


def measure(command: Sequence[str], **environment: str) -> Cost:
    """Of the whole process, from its start to its exit. Linux only."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=log, env=clean() | environment)
        peak = 0
        # A child's own maximum in rusage starts from its parent's size.
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            peak = max(peak, _peak_kibibytes(process.pid))
            time.sleep(0.02)
        seconds = time.perf_counter() - started
        _, process.returncode, usage = ended
        out.seek(0)
        log.seek(0)
        if process.returncode:
            raise SystemExit(f"{command[:4]} failed:\n{log.read().decode()[-3000:]}")
        cpu = usage.ru_utime + usage.ru_stime
        return Cost(cpu, seconds, peak * 1024 / 1e6, out.read().decode())


def clean() -> dict[str, str]:
    """The environment without the user's own database, and with compiled modules kept."""
    unwanted = ("PATHJUDGE_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    name = next((line.partition(": ")[2] for line in lines if "model name" in line), "")
    return f"{os.cpu_count()} cores of {name or platform.machine()}, Python {sys.version[:4]}"


def _peak_kibibytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith("VmHWM")), 0)
