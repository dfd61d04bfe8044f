"""Paragraphs for a paper's methods, which state only what this report did."""

from collections.abc import Iterator, Mapping
from typing import Any

from pathjudge.diagnosis.judging.rubric import parse_rubric
from pathjudge.diagnosis.report.schema import ModelReport, Report, RunRecord
from pathjudge.diagnosis.report.summary_of_cases import margin_notice, pooled_scores
from pathjudge.inference.model import ModelKind
from pathjudge.render.wording import listed, spaced
from pathjudge.text import plural

_IMAGES = {"first": "the first image", "all": "all images", "none": "no image"}


def methods(report: Report) -> list[str]:
    parts = [*(_run(report, run) for run in report.all_runs()), _grades(report), _tests(report)]
    return [" ".join(part) for part in parts]


def _settings(model: Mapping[str, Any]) -> str:
    stated = [
        model.get("revision") and f"revision {model['revision']}",
        f"temperature {model['temperature']:g}",
        model["top_p"] != 1 and f"top-p {model['top_p']:g}",
        "no seed" if model.get("seed") is None else f"seed {model['seed']}",
        f"at most {model['max_tokens']:,} tokens",
    ]
    return ", ".join(filter(None, stated))


def _run(report: Report, run: RunRecord) -> Iterator[str]:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    yield (
        f"Run {run.id} ({run.created_at:%Y-%m-%d}; {versions}) evaluated "
        f"{plural(report.cases, 'case')} of the dataset {run.dataset.name}."
    )
    asked: dict[str, list[str]] = {}
    for name, model in run.settings("model").items():
        shown = f"{_IMAGES[model['images']]} {'with' if model['context'] else 'without'} context"
        asked.setdefault(f"{shown} ({_settings(model)})", []).append(name)
    for how, alike in asked.items():
        yield f"{listed(alike, len(alike))} saw {how}."
    if elsewhere := [used.name for used in run.usage if used.role == "submission"]:
        yield f"The answers of {listed(elsewhere, len(elsewhere))} were made elsewhere."
    judges = [_judge(name, judge) for name, judge in run.settings("judge").items()]
    rubric = parse_rubric(run.config["rubric"]).label
    yield (
        f"Each answer was judged correct, partial or incorrect against the reference diagnosis by "
        f"{'a vote of ' if len(judges) > 1 else ''}{listed(judges, len(judges))}, under rubric "
        f"{run.rubric_version} ({rubric})."
    )


def _judge(name: str, settings: dict[str, Any]) -> str:
    if settings["base_url"]:
        return f"{name} ({_settings(settings)})"
    if settings["name"] == ModelKind.OFFLINE:
        return f"pathjudge's offline judge (version {settings['revision']})"
    return f"{name} (by the likelihood of each verdict)"


def _grades(report: Report) -> Iterator[str]:
    yield (
        "Accuracy is the share of all cases with a correct answer; partial answers and refusals "
        "score 0. Judge-scored accuracy has Wilson's 95% interval."
    )
    sample = report.sample
    if sample is None or report.agreement is None:
        yield "The judge was not checked against a random sample of pathologists' grades."
        return
    drawn = "drawn at random elsewhere, as stated by the researcher"
    if not sample.drawn_elsewhere:
        strata = f", stratified by {spaced(sample.stratified_by)}" if sample.stratified_by else ""
        drawn = f"drawn at random (seed {sample.seed}{strata})"
    yield (
        f"Pathologists graded the answers to {sample.graded_cases:,} of "
        f"{plural(sample.cases, 'case')} {drawn}. Agreement with the judge is Cohen's κ, weighted "
        "by inverse inclusion probability, with a jackknife interval over cases."
    )
    if any(model.is_corrected for model in report.models):
        yield (
            "Accuracy was corrected for the judge's errors, for each model apart, by double "
            "sampling within the judge's verdicts. Its interval is Wilson's at the effective "
            "sample size, with an added variance term that has been checked by simulation only."
        )


def _tests(report: Report) -> Iterator[str]:
    if report.comparisons:
        exact = {m.name for m in report.models if m.graded == report.cases - _unjudged(m)}
        tests = {
            "a normal test of the differences in corrected scores"
            if pair.basis == "corrected" and not {pair.a, pair.b} <= exact
            else "McNemar's exact test (Bonett–Price interval)"
            for pair in report.comparisons
        }
        yield (
            f"Models were compared in pairs on the same cases by {' or '.join(sorted(tests))}, "
            f"with Holm's adjustment over {plural(len(report.comparisons), 'pair')} at 0.05."
        )
    if report.groups:
        yield "Groups of models were compared by a paired normal test of their means within cases."
    if (cohorts := report.cohorts) and cohorts.comparisons:
        within = f" within each {spaced(cohorts.adjusted_for)}" if cohorts.adjusted_for else ""
        yield (
            f"Cohorts by {spaced(cohorts.attribute)} ({pooled_scores(report)}) were compared"
            f"{within} by least squares with the HC2 variance, and count as comparable if the 90% "
            f"interval lies inside the margin. {margin_notice(report)}"
        )
    if report.difficulty and report.difficulty.steps:
        yield (
            "Accuracy counts as non-monotonic in difficulty only if both a rise and a fall are "
            "significant after Bonferroni's adjustment over the pairs of levels."
        )
    yield (
        "Subgroups of fewer than 30 cases were not tested, and all other breakdowns are "
        "exploratory. Intervals treat cases as independent, and are not adjusted for multiplicity."
    )


def _unjudged(model: ModelReport) -> int:
    return model.counts.no_answer + model.counts.unresolved + model.resolved_by_grade
