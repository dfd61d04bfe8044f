"""A benchmark's tables. A name ends in the number of its task."""

from dataclasses import replace

from pathjudge.classifiers.report.schema import MAIN, BenchmarkReport, Metrics, TaskResult
from pathjudge.classifiers.report.sentences import METRIC_NAMES, in_prose, sample
from pathjudge.render.table import Heading, ResultTable, Value, headings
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
_TEST = (*headings("p", p="", p_adjusted="p, adjusted"), Heading("left_out", "Left out", "count"))


def benchmark_tables(report: BenchmarkReport) -> dict[str, ResultTable]:
    tables = {"overview": overview(report)} if len(report.tasks) > 1 else {}
    for number, (title, task) in enumerate(report.titled(), 1):
        of = f": {title}" * (len(report.tasks) > 1)
        of_task = {
            "leaderboard": leaderboard(report, task),
            "pairs": _pairs(report, task),
            "classes": _classes(report, task),
            "wordings": _variants(report, task, robustness=False),
            "robustness": _variants(report, task, robustness=True),
            "groups": _groups(report, task),
        }
        for name, table in of_task.items():
            if table.rows:
                tables[f"{name}-{number}"] = replace(table, title=table.title + of)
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

    columns = [Heading("task", "Task"), *headings("count", classes="Classes", n="n")]
    return ResultTable(
        f"{METRIC_NAMES[report.leading_metric]} on each task, %",
        [*columns, *(Heading(name, name, "share") for name in names)],
        [[title, len(task.classes), task.n, *scores(task)] for title, task in report.titled()],
        "With 95% intervals.",
    )


def leaderboard(
    report: BenchmarkReport, task: TaskResult, *, most: int = len(_SHOWN)
) -> ResultTable:
    order = list(dict.fromkeys([report.leading_metric, *_SHOWN, *METRIC_NAMES]))
    several = len(task.models) > 1
    columns = [
        Heading("model", "Model"),
        *(_metric(name, shown=at < most) for at, name in enumerate(order)),
        Heading("ties", "Ties"),
        Heading("unresolved", "Unresolved", "count"),
    ]
    records = [
        {"model": m.name, "ties": m.ties if several else None, "unresolved": m.unresolved or None}
        | _defined(m.metrics)
        for m in task.ranked(report.leading_metric)
    ]
    note = f"{sample(task)}, with 95% intervals."
    if several:
        note += f" Models that share a letter are not distinguishable in {in_prose(order[0])}."
    return ResultTable.of("Metrics of each model", columns, records, note)


def _variants(report: BenchmarkReport, task: TaskResult, *, robustness: bool) -> ResultTable:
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
                None if each.difference.reason == MAIN else each.difference,
                *(each.p, each.p_adjusted, each.left_out or None),
                *(_defined(each.metrics)["ece"], each.note or None),
            ]
            for model in task.ranked(report.leading_metric)
            for each in model.variants
            if (each.family == "robustness") == robustness
        ],
        "Each change is paired with the model's main result, and has its 95% interval. "
        "p has Holm's adjustment within the model.",
    )


def _pairs(report: BenchmarkReport, task: TaskResult) -> ResultTable:
    difference = Heading("difference", "Difference, points", "points")
    return ResultTable.of(
        "Every pair of models",
        [*headings(a="Model", b="Minus"), difference, *_TEST],
        [dict(each, left_out=each.left_out or None) for each in task.comparisons],
        f"Paired differences in {in_prose(report.leading_metric)}, with 95% intervals. "
        "p has Holm's adjustment.",
    )


def _classes(report: BenchmarkReport, task: TaskResult) -> ResultTable:
    columns = [_model_column(task), Heading("class", "Class"), Heading("n", "n", "count")]
    columns += headings("share", recall="Recall, %", precision="Precision, %", f1="F1, %")
    records = [
        {"model": model.name, "class": name, **dict(each)}
        for model in task.ranked(report.leading_metric)
        for name, each in model.per_class.items()
    ]
    note = "With 95% intervals. A class that was never predicted has no precision."
    return ResultTable.of("Each class", columns, records, note)


def _groups(report: BenchmarkReport, task: TaskResult) -> ResultTable:
    attributes = task.models[0].by
    columns = [
        _model_column(task),
        *headings(column="Column" * (len(attributes) > 1), value="Group"),
        *headings("count", n="n", classes="Classes"),
        *map(_metric, dict.fromkeys([report.leading_metric, "accuracy", "ece"])),
    ]
    records = [
        dict(each, model=model.name, column=attribute, value=value) | _defined(each.metrics)
        for model in task.ranked(report.leading_metric)
        for attribute, groups in model.by.items()
        for value, each in groups.items()
    ]
    note = "Exploratory, with 95% intervals. Compare only groups that hold the same classes."
    return ResultTable.of(f"By {' and '.join(map(spaced, attributes))}", columns, records, note)


def _model_column(task: TaskResult) -> Heading:
    return Heading("model", "Model" if len(task.models) > 1 else "")


def _metric(name: str, *, shown: bool = True) -> Heading:
    if name == "mcc":
        return Heading(name, "MCC" * shown, "coefficient")
    return Heading(name, f"{METRIC_NAMES[name]}, %" * shown, "share")


def _defined(metrics: Metrics) -> dict[str, Value]:
    return {name: None if each.value is None else each for name, each in metrics}
