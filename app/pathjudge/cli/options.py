"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pathjudge import limits
from pathjudge.scale import Level

NOTHING_RAN, UNRESOLVED = 1, 3
"""Exit statuses."""

WHO, TABLES, ASKING = "Models and judges", "Reading tables", "Asking and judging"


def option(panel: str, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, rich_help_panel=panel, show_default=False, **more
    )


Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the report.")]
Config = Annotated[Path | None, option(WHO, "FILE", "Settings in TOML, or an earlier report.json.")]
KeyEnv = Annotated[
    list[str] | None, option(WHO, "NAME=VARIABLE", "Where a key is, if not in PATHJUDGE_API_KEY.")
]
KeyHeader = Annotated[
    list[str] | None, option(WHO, "NAME=HEADER", "The header for a key, as in gpt-5=api-key.")
]
Columns = Annotated[list[str] | None, option(TABLES, "COLUMN=HEADER", "As in diagnosis=Befund.")]
Sheet = Annotated[str | None, option(TABLES, "NAME", "The sheet to read, where several qualify.")]
Encoding = Annotated[str | None, option(TABLES, "NAME", "Of every table given, as in cp1250.")]
Rubric = Annotated[Path | None, option(ASKING, "FILE", "Your own rubric; see `pathjudge rubric`.")]
MoreGeneral = Annotated[
    Level | None, option(ASKING, "VERDICT", "For a more general answer. Default partial.")
]
MoreSpecific = Annotated[
    Level | None, option(ASKING, "VERDICT", "For a more specific answer. Default correct.")
]
JudgeMaxTokens = Annotated[
    int | None, option(ASKING, "N", "Longest reply of a judge. Default 1024.", min=1)
]
Concurrency = Annotated[
    int | None,
    option(ASKING, "N", "Requests at once per model and per judge. Default 16.", min=1, max=1024),
]
Fresh = Annotated[
    bool, option(ASKING, None, "Ask again, and reuse nothing from before.", "--fresh")
]

REPORTING = "The report"
BenchmarkName = Annotated[
    str | None, option(REPORTING, "TEXT", "What to call the benchmark.", "--name")
]
By = Annotated[list[str] | None, option(REPORTING, "COLUMN", "Break results down by this column.")]
Bins = Annotated[
    int,
    option(REPORTING, "N", "Bins of the calibration error. Default 15.", min=1, max=limits.BINS),
]
Seed = Annotated[
    int, option(REPORTING, "N", "For all that is random. Default 0.", min=0, max=2**31 - 1)
]
Exports = Annotated[
    bool, option(REPORTING, None, "Also write SVG, PDF, CSV, XLSX and LaTeX.", "--exports")
]


def by_name(pairs: list[str] | None) -> dict[str, str]:
    return {name: value for name, _, value in (pair.rpartition("=") for pair in pairs or ())}
