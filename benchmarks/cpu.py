"""CPU per judged answer: pathjudge, a bare HTTP client and Inspect AI, on one stand-in server.

    python -m benchmarks.cpu FOLDER [--inspect PYTHON] [--cases 686]

FOLDER keeps the made-up images. PYTHON is an interpreter that has inspect-ai and openai.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workload
from benchmarks.workload import MODELS, Cost, measure
from tests.support.standin import StandIn

RIVALS = Path(__file__).parent / "rivals"


def costs(
    server: StandIn, table: Path, cases: int, inspect: str | None
) -> Iterator[tuple[str, Cost]]:
    rivals = {"Bare aiohttp client": [sys.executable, str(RIVALS / "bare_client.py")]}
    with tempfile.TemporaryDirectory(dir=table.parent) as scratch:
        out = Path(scratch, "out")
        cost = measure(workload.eval_command(server, table, out), PATHJUDGE_HOME=scratch)
        workload.check_counts(
            server, workload.correct_in((out / "report.json").read_bytes()), cases
        )
        yield "pathjudge", cost
        commands = {name: [*each, str(table), server.url] for name, each in rivals.items()}
        for settings in ("tuned", "defaults") if inspect else ():
            asking = [inspect, "-c", "import inspect_ai; print(inspect_ai.__version__)"]
            name = f"Inspect AI {subprocess.check_output(asking, text=True).strip()}, {settings}"
            script = str(RIVALS / "inspect_study.py")
            commands[name] = [inspect, script, str(table), server.url, scratch, settings]
        for name, command in commands.items():
            cost = measure([*command, *MODELS], XDG_DATA_HOME=scratch)
            workload.check_counts(server, json.loads(cost.output.splitlines()[-1]), cases)
            yield name, cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--inspect", metavar="PYTHON")
    parser.add_argument("--cases", type=int, default=workload.CASES)
    asked = parser.parse_args()
    table = workload.write_study(asked.folder.resolve(), asked.cases)
    print(f"{asked.cases} cases × {len(MODELS)} models; {workload.hardware()}\n")
    print("| | CPU per judged answer | Times pathjudge's | Time | Peak memory |")
    print("|---|---|---|---|---|")
    with workload.stand_in() as server:
        ours = None
        for name, cost in costs(server, table, asked.cases, asked.inspect):
            ours = ours or cost.cpu_seconds
            each = 1000 * cost.cpu_seconds / (asked.cases * len(MODELS))
            print(
                f"| {name} | {each:.1f} ms | {cost.cpu_seconds / ours:.1f} "
                f"| {cost.seconds:.0f} s | {cost.megabytes:,.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
