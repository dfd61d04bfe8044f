"""A study and one ten times its size: time, CPU and memory.

    python -m benchmarks.scale FOLDER [--cases 686]

FOLDER keeps the made-up images, and needs 7 GB.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import workload
from benchmarks.workload import MODELS, measure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=workload.CASES)
    asked = parser.parse_args()
    print(f"{workload.hardware()}\n")
    print("| Study | Time | Times the first | CPU | Peak memory |")
    print("|---|---|---|---|---|")
    first = None
    with workload.stand_in() as server:
        for cases in asked.cases, 10 * asked.cases:
            table = workload.write_study(asked.folder.resolve(), cases)
            with tempfile.TemporaryDirectory(dir=table.parent) as home:
                out = Path(home, "out")
                cost = measure(workload.eval_command(server, table, out), PATHJUDGE_HOME=home)
                correct = workload.correct_in((out / "report.json").read_bytes())
                workload.check_counts(server, correct, cases)
            first = first or cost.seconds
            print(
                f"| {cases:,} × {len(MODELS)} | {cost.seconds:.0f} s | {cost.seconds / first:.1f} "
                f"| {cost.cpu_seconds:.0f} s | {cost.megabytes:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
