"""The files of a benchmark's report."""

import re
from base64 import b64encode
from pathlib import Path

from pathjudge.reports.classifiers import sentences
from pathjudge.reports.classifiers.build import PREDICTIONS, Result
from pathjudge.reports.classifiers.figures import benchmark_figures
from pathjudge.reports.classifiers.tables import benchmark_tables
from pathjudge.reports.exports import exported
from pathjudge.reports.folder import replace_files
from pathjudge.reports.page import render_page

FILES = ("report.html", "report.json", PREDICTIONS)
_OURS = re.compile(
    r"pictures/[0-9]+\.jpg|tables\.xlsx|(figures|tables)/(overview|(leaderboard|pairs|classes|"
    r"confusion|reliability|wordings|robustness|groups|section)(-[0-9]+)+)\.(svg|pdf|csv|tex)"
)


def render_benchmark(result: Result) -> str:
    report = result.report
    return render_page(
        "benchmark.html",
        report=report,
        drawings=benchmark_figures(report),
        tables=benchmark_tables(report),
        sentences=sentences,
        embedded=lambda name: f"data:image/jpeg;base64,{b64encode(result.files[name]).decode()}",
    )


def benchmark_files(result: Result, *, exports: bool) -> dict[str, bytes]:
    """``exports`` adds the figures as SVG and PDF, and the tables as CSV, XLSX and LaTeX."""
    report = result.report
    # A spreadsheet may hold the predictions open. That failure comes first, and changes nothing.
    files = {PREDICTIONS: result.files[PREDICTIONS], **result.files}
    files["report.html"] = render_benchmark(result).encode()
    files["report.json"] = (report.model_dump_json(indent=2) + "\n").encode()
    if exports:
        files |= exported(lambda spell: benchmark_figures(report, spell), benchmark_tables(report))
    return files


def write_benchmark(result: Result, folder: Path, *, exports: bool) -> None:
    found = [*folder.glob("*.xlsx"), *folder.glob("*/*.*")]
    names = [path.relative_to(folder).as_posix() for path in found]
    replace_files(folder, benchmark_files(result, exports=exports), filter(_OURS.fullmatch, names))
