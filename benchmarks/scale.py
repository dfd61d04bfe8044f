"""A study and one ten times its size: time, memory, and the report's share of the CPU.

    python -m benchmarks.scale FOLDER [--cases 686]

FOLDER keeps the made-up images, and needs 7 GB.
"""

import argparse
import tempfile
import time
from pathlib import Path

from benchmarks import workload
from benchmarks.workload import MODELS, measure
from pathjudge.db.database import Database
from pathjudge.diagnosis.report.build import build_report
from pathjudge.diagnosis.report.files import write_report
from pathjudge.settings import Settings


def report_seconds(home: Path, out: Path) -> float:
    """The CPU for all that `eval` does after the last verdict, down to its four files."""
    with Database(Settings(home=home, database_url=None)) as db:
        started = time.thread_time()
        write_report(db, *build_report(db, [1]), out, exports=False)
        return time.thread_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cases", type=int, default=workload.CASES)
    asked = parser.parse_args()
    print(f"{workload.hardware()}\n")
    print("| Study | Time | Times the first | CPU | Peak memory | Report's CPU |")
    print("|---|---|---|---|---|---|")
    first = None
    with workload.stand_in() as server:
        for cases in asked.cases, 10 * asked.cases:
            table = workload.write_study(asked.folder.resolve(), cases)
            with tempfile.TemporaryDirectory(dir=table.parent) as home:
                out = Path(home, "out")
                cost = measure(workload.eval_command(server, table, out), PATHJUDGE_HOME=home)
                correct = workload.correct_in((out / "report.json").read_bytes())
                workload.check_counts(server, correct, cases)
                report = report_seconds(Path(home), out)
            first = first or cost.seconds
            print(
                f"| {cases:,} × {len(MODELS)} | {cost.seconds:.0f} s | {cost.seconds / first:.1f} "
                f"| {cost.cpu_seconds:.0f} s | {cost.megabytes:.0f} MB "
                f"| {report:.1f} s, {report / cost.cpu_seconds:.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
