"""Score predictions, and keep the results of every kind of benchmark."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel, Field
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from pathjudge.classifiers.predictions_table import Scored
from pathjudge.classifiers.report.build import BuiltBenchmark, build_benchmark
from pathjudge.classifiers.report.files import write_benchmark
from pathjudge.classifiers.report.schema import BenchmarkReport
from pathjudge.classifiers.task import Unit
from pathjudge.db.database import Database, get_row
from pathjudge.db.tables import Benchmark, BenchmarkFile
from pathjudge.errors import Problem
from pathjudge.stats.classification import Metric
from pathjudge.stats.estimate import Estimate
from pathjudge.text import checked_name, shorten

_MOST_WARNINGS = 10


class Headline(BaseModel):
    """The best model of the first task."""

    metric: Metric
    model: str
    score: Estimate
    n: int
    unit: Unit
    models: int
    incomplete: bool = Field(description="Whether any item is unresolved.")


def benchmark_name(given: str | None, default: str) -> str:
    return shorten(default, 120) if given is None else checked_name(given, "name")


def first_warnings(warnings: Sequence[Problem]) -> list[str]:
    more = len(warnings) - _MOST_WARNINGS
    return [*map(str, warnings[:_MOST_WARNINGS]), *[f"… and {more:,} more warnings."] * (more > 0)]


def score(
    scored: Scored, *, name: str | None, leading: Metric, bins: int, seed: int
) -> BuiltBenchmark:
    files = [table.place for table in scored.tables]
    return build_benchmark(
        kind="score",
        name=benchmark_name(name, ", ".join(files)),
        tasks=scored.tasks,
        leading=leading,
        bins=bins,
        seed=seed,
        warnings=first_warnings([each for table in scored.tables for each in table.warnings]),
        settings={"files": [*files]},
    )


def publish(db: Database, result: BuiltBenchmark, out: Path, *, exports: bool = False) -> None:
    """Stored first, so that a folder that cannot be written loses nothing."""
    with db.write() as session:
        store(session, result)
    write_benchmark(result, out, exports=exports)


def store(session: Session, result: BuiltBenchmark) -> Benchmark:
    """Gives the report its id."""
    report, task = result.report, result.report.tasks[0]
    best = task.ranked(report.leading_metric)[0]
    headline = Headline(
        metric=report.leading_metric,
        model=best.name,
        score=best.metrics.of(report.leading_metric),
        n=task.n,
        unit=task.unit,
        models=len(task.models),
        incomplete=report.unresolved() > 0,
    )
    benchmark = Benchmark(
        kind=report.kind,
        name=report.name,
        headline=headline.model_dump(mode="json"),
        report=report.model_dump(mode="json", exclude={"id"}),
        created_at=report.created_at,
    )
    session.add(benchmark)
    session.flush()
    session.add_all(
        BenchmarkFile(benchmark_id=benchmark.id, name=name, data=data)
        for name, data in result.files.items()
    )
    report.id = benchmark.id
    return benchmark


def get_benchmark(session: Session, benchmark_id: int) -> Benchmark:
    return get_row(session, Benchmark, benchmark_id, "benchmark")


def load_report(session: Session, benchmark_id: int) -> BenchmarkReport:
    get_benchmark(session, benchmark_id)
    stored = session.scalars(select(Benchmark.report).where(Benchmark.id == benchmark_id)).one()
    return BenchmarkReport.model_validate(stored | {"id": benchmark_id})


def load_result(session: Session, benchmark_id: int) -> BuiltBenchmark:
    files = session.scalars(select(BenchmarkFile).filter_by(benchmark_id=benchmark_id)).all()
    return BuiltBenchmark(
        load_report(session, benchmark_id), {each.name: each.data for each in files}
    )


def delete_benchmark(session: Session, benchmark_id: int) -> None:
    benchmark = get_benchmark(session, benchmark_id)
    session.execute(delete(BenchmarkFile).filter_by(benchmark_id=benchmark_id))
    session.delete(benchmark)
