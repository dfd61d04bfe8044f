"""An audit's tables, and its report.html."""

from pathlib import Path

from pathjudge.diagnosis.audits.labels import Source
from pathjudge.diagnosis.audits.report import AuditReport, JudgeAudit
from pathjudge.render.folder import claim_folder, one_of, replace_files
from pathjudge.render.page import render_page
from pathjudge.render.table import Heading, ResultTable, Value
from pathjudge.render.wording import spaced


def summary_table(report: AuditReport) -> ResultTable:
    rows: list[list[Value]] = []
    for row in report.rows():
        figures = row.agreement
        rows.append(
            [
                *(row.name, figures.n if figures else 0),
                *((figures.observed_interval, figures.kappa) if figures else (None, None)),
                *(row.false_accepts, row.false_rejects, row.unresolved or None),
            ]
        )
    return ResultTable(
        f"Agreement with {'the probes’ labels' if report.source == Source.PROBES else 'people'}",
        [
            Heading("judge", "Judge"),
            Heading("n", "Answers", "count"),
            Heading("agreement", "Agreement, %", "share"),
            Heading("kappa", "κ", "coefficient"),
            Heading("false_accepts", "False accepts", "count"),
            Heading("false_rejects", "False rejects", "count"),
            Heading("unresolved", "Unresolved", "count"),
        ],
        rows,
        "On right against wrong. The 95% intervals treat the case as the unit, and κ has one from "
        "30 cases on. String matching accepts where either text holds the other.",
    )


def cost_table(report: AuditReport) -> ResultTable:
    return ResultTable(
        "Time and tokens",
        [
            Heading("judge", "Judge"),
            Heading("calls", "Verdicts", "count"),
            Heading("reused", "Of these, reused", "count"),
            Heading("milliseconds", "Milliseconds each", "count"),
            Heading("prompt_tokens", "Tokens in", "count"),
            Heading("completion_tokens", "Tokens out", "count"),
        ],
        [
            [
                j.name,
                j.calls,
                j.reused,
                round(1000 * j.seconds / max(1, j.calls)),
                j.prompt_tokens,
                j.completion_tokens,
            ]
            for j in report.judges
        ],
        "Reused verdicts count as they were first made. To ask again, use --fresh.",
    )


def kinds_table(report: AuditReport) -> ResultTable | None:
    if not (kinds := report.baseline.by_kind):
        return None

    def errors(kind: str) -> list[Value]:
        found = [row.by_kind.get(kind) for row in report.rows()]
        return [f"{each.false_accepts} / {each.false_rejects}" if each else None for each in found]

    return ResultTable(
        "False accepts / false rejects, by kind",
        [
            Heading("kind", "Kind"),
            Heading("n", "Answers", "count"),
            *(Heading("", row.name) for row in report.rows()),
        ],
        [[spaced(kind), figures.n, *errors(kind)] for kind, figures in kinds.items()],
    )


def _disagreements(judge: JudgeAudit) -> ResultTable:
    titles = {
        "id": "Id",
        "reference": "Reference",
        "answer": "Answer",
        "human_verdict": "Label",
        "verdict": "Verdict",
        "reason": "Reason",
    }
    prose = ("reference", "answer", "reason")
    return ResultTable(
        f"Where {judge.name} disagrees",
        [Heading(key, title, "prose" if key in prose else "text") for key, title in titles.items()],
        [[getattr(miss, key) for key in titles] for miss in judge.disagreements],
    )


def render_audit(report: AuditReport) -> str:
    tables = [
        summary_table(report),
        kinds_table(report),
        cost_table(report),
        *map(_disagreements, report.judges),
    ]
    return render_page(
        __package__, "audit.html", report=report, tables=[t for t in tables if t and t.rows]
    )


def claim_for_audit(folder: Path, table: Path | None) -> None:
    claim_folder(folder, one_of("report.html", "report.json"), table)


def write_audit(report: AuditReport, folder: Path) -> None:
    page, figures = render_audit(report), f"{report.model_dump_json(indent=2)}\n"
    replace_files(folder, {"report.html": page.encode(), "report.json": figures.encode()})
