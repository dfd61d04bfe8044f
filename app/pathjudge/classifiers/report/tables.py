"""A benchmark's tables. A name ends in the number of its task."""

from collections.abc import Iterator

from pathjudge.classifiers.report.schema import MAIN, BenchmarkReport, Metrics, TaskResult
from pathjudge.classifiers.report.sentences import METRIC_NAMES, in_prose, sample
from pathjudge.render.table import Heading, ResultTable, Value
from pathjudge.render.wording import spaced

_SHOWN = (
    "balanced_accuracy",
    "accuracy",
    "macro_f1",
    "weighted_f1",
    "macro_precision",
    "mcc",
    "ece",
)
_MODEL = Heading("model", "Model")
_TEST = (
    Heading("p", "", "p"),
    Heading("p_adjusted", "p, adjusted", "p"),
    Heading("left_out", "Left out", "count"),
)


def benchmark_tables(report: BenchmarkReport) -> dict[str, ResultTable]:
    tables = {"overview": overview(report)} if len(report.tasks) > 1 else {}
    for number, (title, task) in enumerate(report.titled(), 1):
        of = f": {title}" * (len(report.tasks) > 1)
        for name, table in _of_task(report, task):
            if table.rows:
                tables[f"{name}-{number}"] = ResultTable(
                    table.title + of, table.columns, table.rows, table.note
                )
    for number, section in enumerate(report.sections, 1):
        if section.rows:
            columns = [Heading(title, title) for title in section.columns]
            tables[f"section-{number}"] = ResultTable(section.title, columns, section.rows)
    return tables


def overview(report: BenchmarkReport) -> ResultTable:
    names = list(dict.fromkeys(model.name for task in report.tasks for model in task.models))

    def scores(task: TaskResult) -> list[Value]:
        found = {model.name: model.metrics.of(report.leading_metric) for model in task.models}
        return [found.get(name) for name in names]

    return ResultTable(
        f"{METRIC_NAMES[report.leading_metric]} on each task, %",
        [
            Heading("task", "Task"),
            Heading("classes", "Classes", "count"),
            Heading("n", "n", "count"),
            *(Heading(name, name, "share") for name in names),
        ],
        [[title, len(task.classes), task.n, *scores(task)] for title, task in report.titled()],
        "With 95% intervals.",
    )


def leaderboard(
    report: BenchmarkReport, task: TaskResult, *, most: int = len(_SHOWN)
) -> ResultTable:
    order = list(dict.fromkeys([report.leading_metric, *_SHOWN, *METRIC_NAMES]))
    columns = [_metric(name, shown=at < most) for at, name in enumerate(order)]
    several = len(task.models) > 1
    return ResultTable(
        "Metrics of each model",
        [_MODEL, *columns, Heading("ties", "Ties"), Heading("unresolved", "Unresolved", "count")],
        [
            [
                model.name,
                *(_value(model.metrics, name) for name in order),
                model.ties if several else None,
                model.unresolved or None,
            ]
            for model in task.ranked(report.leading_metric)
        ],
        f"{sample(task)}, with 95% intervals."
        + f" Models that share a letter are not distinguishable in {in_prose(order[0])}." * several,
    )


def variants(report: BenchmarkReport, task: TaskResult, *, robustness: bool) -> ResultTable:
    return ResultTable(
        "Robustness" if robustness else "Wordings of the captions",
        [
            _model_column(task),
            Heading("variant", "Test" if robustness else "Wording", "prose"),
            _metric(report.leading_metric),
            Heading("change", "Change, points", "points"),
            *_TEST,
            _metric("ece"),
            Heading("note", "Note", "prose"),
        ],
        [
            [
                *(model.name, each.name, each.metrics.of(report.leading_metric)),
                *((None, None) if each.difference.reason == MAIN else (each.difference, each.p)),
                *(each.p_adjusted, each.left_out or None),
                *(_value(each.metrics, "ece"), each.note or None),
            ]
            for model in task.ranked(report.leading_metric)
            for each in model.variants
            if (each.family == "robustness") == robustness
        ],
        "Each change is paired with the model's main result, and has its 95% interval. "
        "p has Holm's adjustment within the model.",
    )


def _of_task(report: BenchmarkReport, task: TaskResult) -> Iterator[tuple[str, ResultTable]]:
    models = task.ranked(report.leading_metric)
    yield "leaderboard", leaderboard(report, task)
    yield (
        "pairs",
        ResultTable(
            "Every pair of models",
            [
                Heading("a", "Model"),
                Heading("b", "Minus"),
                Heading("difference", "Difference, points", "points"),
                *_TEST,
            ],
            [
                [c.a, c.b, c.difference, c.p, c.p_adjusted, c.left_out or None]
                for c in task.comparisons
            ],
            f"Paired differences in {in_prose(report.leading_metric)}, with 95% intervals. "
            "p has Holm's adjustment.",
        ),
    )
    yield (
        "classes",
        ResultTable(
            "Each class",
            [
                *(_model_column(task), Heading("class", "Class"), Heading("n", "n", "count")),
                *(
                    Heading(name.lower(), f"{name}, %", "share")
                    for name in ("Recall", "Precision", "F1")
                ),
            ],
            [
                [model.name, name, each.n, each.recall, each.precision, each.f1]
                for model in models
                for name, each in model.per_class.items()
            ],
            "With 95% intervals. A class that was never predicted has no precision.",
        ),
    )
    yield "wordings", variants(report, task, robustness=False)
    yield "robustness", variants(report, task, robustness=True)
    shown = list(dict.fromkeys([report.leading_metric, "accuracy", "ece"]))
    yield (
        "groups",
        ResultTable(
            f"By {' and '.join(map(spaced, models[0].by))}",
            [
                *(_model_column(task), Heading("column", "Column" * (len(models[0].by) > 1))),
                *(Heading("value", "Group"), Heading("n", "n", "count")),
                *(Heading("classes", "Classes", "count"), *map(_metric, shown)),
            ],
            [
                [
                    model.name,
                    attribute,
                    value,
                    each.n,
                    each.classes,
                    *(_value(each.metrics, m) for m in shown),
                ]
                for model in models
                for attribute, groups in model.by.items()
                for value, each in groups.items()
            ],
            "Exploratory, with 95% intervals. Compare only groups that hold the same classes.",
        ),
    )


def _model_column(task: TaskResult) -> Heading:
    return _MODEL if len(task.models) > 1 else Heading("model", "")


def _metric(name: str, *, shown: bool = True) -> Heading:
    if name == "mcc":
        return Heading(name, "MCC" * shown, "coefficient")
    return Heading(name, f"{METRIC_NAMES[name]}, %" * shown, "share")


def _value(metrics: Metrics, name: str) -> Value:
    return None if metrics.of(name).value is None else metrics.of(name)
