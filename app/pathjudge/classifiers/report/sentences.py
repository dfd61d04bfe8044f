"""What a benchmark's report says in words."""

from collections.abc import Iterator

from pathjudge.classifiers.report.measure import differs
from pathjudge.classifiers.report.schema import BenchmarkReport, ClassifierResult, TaskResult
from pathjudge.render.wording import gap, interval, listed, percent
from pathjudge.stats.estimate import FEWEST, Estimate
from pathjudge.text import plural

METRIC_NAMES = {
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "weighted_f1": "Weighted F1",
    "macro_precision": "Macro precision",
    "weighted_precision": "Weighted precision",
    "macro_recall": "Macro recall",
    "mcc": "MCC",
    "ece": "ECE",
}
KIND_NAMES = {
    "patches": "Zero-shot classification of patches",
    "slides": "Classification of whole slides",
    "score": "Predictions of classifiers",
}
_FEWEST_IN_CLASS = 5


def in_prose(metric: str) -> str:
    name = METRIC_NAMES[metric]
    return name if name.isupper() else name[0].lower() + name[1:]


def sample(task: TaskResult) -> str:
    known = task.patients is not None and task.unit != "patient"
    return plural(task.n, task.unit) + f" of {plural(task.patients or 0, 'patient')}" * known


def summary(report: BenchmarkReport) -> Iterator[str]:
    metric = in_prose(report.leading_metric)
    for title, task in report.titled():
        if task.name != report.tasks[0].name:
            continue
        best, *others = task.ranked(report.leading_metric)
        opening = f"{title}: " * (len(report.tasks) > 1)
        score = _share(best.metrics.of(report.leading_metric))
        labelled = sum(each.n > 0 for each in best.per_class.values())
        text = (
            f"{opening}{best.name} has {'the highest' if others else 'a'} {metric}"
            f"{',' if others else ' of'} {score}{',' * bool(others)} on {sample(task)} in "
            f"{plural(labelled, 'class')}."
        )
        if any(model.unresolved for model in task.models):
            text += " This is provisional while items are unresolved."
        elif tied := [model.name for model in others if set(model.ties) & set(best.ties)]:
            text += f" It is not distinguishable from {listed(tied)}."
        elif others:
            text += " It differs from every other model."
        if report.leading_metric == "balanced_accuracy" and labelled > 1:
            text += f" Always naming one class would score {percent(1 / labelled)}."
        yield text
        for model in [best, *others]:
            if model.variants:
                yield " ".join(_of_variants(model, metric))


def _share(estimate: Estimate) -> str:
    ends = "" if estimate.low is None else f" (95% interval {interval(estimate)})"
    return percent(estimate.value) + ends


def _of_variants(model: ClassifierResult, metric: str) -> Iterator[str]:
    yield f"{model.name}:"
    if model.metrics.ece.value is not None:
        yield f"ECE is {_share(model.metrics.ece)}."
    if model.spread:
        count = sum(each.family == "wording" for each in model.variants)
        size = f"{100 * model.spread.difference:.1f}"
        yield f"Across {count} wordings, {metric} spans {size} points."
    if changes := [each for each in model.variants if each.family == "robustness"]:
        clear = sorted(filter(differs, changes), key=lambda each: each.difference.value or 0)
        text = f"Of {plural(len(changes), 'test')} of robustness, {len(clear) or 'none'} changed it"
        if clear and (clear[0].difference.value or 0) < 0:
            yield f"{text} clearly; the largest fall: {clear[0].name} ({gap(clear[0].difference)})."
        else:
            yield f"{text} clearly."


def incomplete_notices(report: BenchmarkReport) -> list[str]:
    notices, metric = [], in_prose(report.leading_metric)
    for task in report.tasks:
        for model in task.models:
            if model.unresolved:
                score = model.metrics.of(report.leading_metric).value
                notices.append(
                    f"Incomplete: {model.name} has {model.unresolved:,} of "
                    f"{plural(task.n, task.unit)} unresolved, so its {metric} "
                    f"is {percent(score)} so far and {percent(model.at_best)} if all of them are "
                    f"right. Comparisons leave them out. Cause: {'; '.join(model.causes)}"
                )
            if names := [each.name for each in model.variants if each.unresolved]:
                notices.append(
                    f"Incomplete: {model.name} has unresolved items in {listed(names, 4)}."
                )
    return notices


def cautions(report: BenchmarkReport) -> Iterator[str]:
    for title, task in report.titled():
        opening = f"{title}: " * (len(report.tasks) > 1)
        sizes = {name: each.n for name, each in task.models[0].per_class.items()}
        if task.patients is None and task.unit != "patient":
            yield (
                f"Patients are not known, so the intervals take every {task.unit} as independent. "
                "They are too narrow if a patient gave several."
            )
        if sum(map(bool, sizes.values())) == 1:
            yield f"{opening}Every label is the same, so only that class's recall is measured."
        if absent := [name for name, size in sizes.items() if not size]:
            yield (
                f"{opening}Nothing is labelled {listed(absent)}. Balanced accuracy leaves such a "
                "class out; the macro averages count it as 0 once it is predicted."
            )
        if rare := [name for name, size in sizes.items() if 0 < size < _FEWEST_IN_CLASS]:
            few = plural(_FEWEST_IN_CLASS, task.unit)
            yield f"{opening}Fewer than {few} are labelled {listed(rare)}."
        if task.patients is not None and task.patients < FEWEST:
            yield f"With only {plural(task.patients, 'patient')}, the intervals are wide and rough."
        for model in task.models:
            if model.no_class:
                count = plural(model.no_class, task.unit)
                yield f"{opening}{model.name} named no class for {count}; they count as wrong."


def statistical_methods(report: BenchmarkReport, bins: int) -> Iterator[str]:
    models = [model for task in report.tasks for model in task.models]
    yield (
        "Balanced accuracy is the mean, over the classes among the labels, of the share of that "
        "class predicted right. F1, precision and Matthews' correlation (MCC) are defined as in "
        "scikit-learn."
    )
    if any(model.reliability for model in models):
        yield (
            "The expected calibration error (ECE) compares the probability of the predicted class "
            f"with the share that is right, in {plural(bins, 'equal bin')}, each open below and "
            "closed above."
        )
    yield (
        "The 95% intervals come from a Bayesian bootstrap of patients, or of items where patients "
        "are not known. Each draw adds one unseen patient, wrong for the lower end and right for "
        "the upper, and the interval is widened by the bootstrap's estimate of bias."
    )
    if len(models) > len(report.tasks) or any(model.variants for model in models):
        yield (
            f"Differences in {in_prose(report.leading_metric)} are paired: both sides get the same "
            "draws. Holm's adjustment runs over all pairs of models in a task, and apart from that "
            "over each model's wordings and over its tests of robustness. Intervals are not "
            "adjusted."
        )
