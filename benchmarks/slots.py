"""How full the model servers are kept, with replies that take from 0.1 to 6 s.

    python -m benchmarks.slots FOLDER [--cases 686] [--concurrency 32]

Once with `eval` on SQLite, and once with three workers on Postgres. The server keeps the count.
"""

import argparse
import re
import tempfile
import time
from itertools import accumulate, pairwise
from pathlib import Path

from benchmarks import workload
from benchmarks.workload import MODELS
from tests.support.standin import StandIn


def in_use(changes: list[tuple[float, int]], concurrency: int) -> float:
    """The mean share of the slots that hold a call, from the first call to the last."""
    times = [at for at, _ in changes]
    last = max(at for at, step in changes if step > 0)
    active = accumulate(step for _, step in changes)
    spans = zip(pairwise(times), active, strict=False)
    busy = sum((end - start) * count for (start, end), count in spans if end <= last)
    return busy / (concurrency * (last - times[0]))


def row(name: str, server: StandIn, concurrency: int) -> str:
    changes = server.changes
    models = min(in_use(changes[model], concurrency) for model in MODELS)
    answered = max(changes[model][-1][0] for model in MODELS)
    began = min(changes[model][0][0] for model in MODELS)
    peak, server.peak = max(server.peak.values()), type(server.peak)()
    return (
        f"| {name} | {models:.1%} | {in_use(changes['judge'], concurrency):.1%} | {peak} "
        f"| {changes['judge'][0][0] - began:.1f} s of {answered - began:.0f} s |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=workload.CASES)
    parser.add_argument("--concurrency", type=int, default=32)
    asked = parser.parse_args()
    cases, concurrency = asked.cases, asked.concurrency
    table = workload.write_study(asked.folder.resolve(), cases)
    print(
        f"{cases} cases × {len(MODELS)} models, {concurrency} slots each; {workload.hardware()}\n"
    )
    print("| | Emptiest model | Judge | Most at once | Judging begins after |")
    print("|---|---|---|---|---|")
    with workload.stand_in() as server:
        server.delay = workload.varied_delay()
        with tempfile.TemporaryDirectory(dir=table.parent) as home:
            out = Path(home, "out")
            command = workload.eval_command(server, table, out, f"--concurrency={concurrency}")
            workload.measure(command, PATHJUDGE_HOME=home)
            line = row("`eval`, SQLite", server, concurrency)
            correct = workload.correct_in((out / "report.json").read_bytes())
        workload.check_counts(server, correct, cases)
        print(line, flush=True)
        with workload.service(server, table, more_workers=2) as api:
            workload.register(api, server, concurrency)
            run = workload.begin_run(api)
            while api.get(run).json()["status"] in ("queued", "running"):
                time.sleep(2)
            logs = [worker.log.read_text() for worker in api.workers]
            lanes = [str(len(set(re.findall(r"lane (\d+) .* begins", log)))) for log in logs]
            line = row(f"Three workers ({', '.join(lanes)} lanes), Postgres", server, concurrency)
            correct = workload.correct_in(api.get(f"{run}/report").content)
        workload.check_counts(server, correct, cases)
        print(line)


if __name__ == "__main__":
    main()
