"""What a reader must know before trusting the figures."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sqlalchemy.orm import Session

from pathjudge.diagnosis.cases.groups import group_cases
from pathjudge.diagnosis.frozen import lane_model, run_rubric
from pathjudge.diagnosis.grading.reviews import ReviewKind
from pathjudge.diagnosis.judging.jury import is_split
from pathjudge.diagnosis.judging.offline.evidence import AGREEMENT
from pathjudge.diagnosis.judging.prompt import rubric_version
from pathjudge.diagnosis.judging.rubric import default_rubric, parse_rubric
from pathjudge.diagnosis.report.agreement_schema import SampleRecord
from pathjudge.diagnosis.report.schema import Report, Unresolved, Usage
from pathjudge.diagnosis.results.outcomes import Outcomes
from pathjudge.render.wording import listed
from pathjudge.tabular.groups import NOT_STATED
from pathjudge.text import plural


def unresolved_causes(outcomes: Outcomes) -> list[Unresolved]:
    causes = []
    for model, results in outcomes.results.items():
        counted: Counter[str] = Counter()
        examples: dict[str, str] = {}
        for result in results:
            if result.cause:
                # The server's own words, in brackets, often differ from call to call.
                counted[kind := result.cause.split(" (HTTP")[0]] += 1
                examples.setdefault(kind, result.cause)
        causes += [
            Unresolved(model=model, count=count, cause=examples[kind])
            for kind, count in counted.most_common()
        ]
    return causes


def caveats(outcomes: Outcomes, usage: Sequence[Usage], sample: SampleRecord | None) -> list[str]:
    found = [
        *_of_erasure(outcomes),
        *outcomes.differences,
        *_of_grades(outcomes),
        *(_of_sample(sample) if sample else ()),
        *_of_servers(usage),
        *of_judges(outcomes),
        *_of_cases(outcomes),
    ]
    return list(dict.fromkeys(found))


def rubric_shown(session: Session, outcomes: Outcomes) -> str | None:
    """The version that the sample's pathologists read, where that is known."""
    if outcomes.sample and outcomes.sample.review.kind != ReviewKind.IMPORTED:
        return rubric_version(run_rubric(session, outcomes.sample.review.run_id))
    return None


def of_other_rubrics(report: Report, shown: str | None) -> Iterator[str]:
    if since := report.changes:
        yield (
            f"{len(since.changed):,} of {since.compared:,} verdicts changed since run "
            f"{since.since_run}, which had another judge or rubric."
        )
    if shown and any(run.rubric_version != shown for run in report.all_runs()):
        yield (
            f"The pathologists were shown another rubric ({shown}) than the judge. Corrected "
            "accuracy follows theirs, and κ includes any difference in the rules."
        )


def _of_erasure(outcomes: Outcomes) -> Iterator[str]:
    for run in outcomes.runs:
        if run.erased:
            yield (
                f"{plural(run.erased, 'case')} erased since run {run.id} was frozen. Every figure "
                "is for the cases that remain, and may differ from an earlier copy of this report."
            )


def _of_grades(outcomes: Outcomes) -> Iterator[str]:
    if outcomes.passed_over:
        yield f"No sample of grades is used: {outcomes.passed_over}."
    graded = [
        (at, r) for each in outcomes.results.values() for at, r in enumerate(each) if r.grading
    ]
    if picked := {r.item for _, r in graded} - {r.item for _, r in graded if r.probability}:
        yield (
            f"{plural(len(picked), 'answer')} graded outside a random sample: these grades stay "
            "out of κ and the correction."
        )
    if resolved := sum(r.resolved_by_grade for _, r in graded):
        yield f"Pathologists gave {plural(resolved, 'outcome')} that the judge could not."
    if doubted := {at for at, r in graded if r.grading and r.grading.reference_looks_wrong}:
        ids = [outcomes.cases[at].id for at in sorted(doubted)]
        yield f"Pathologists doubt the reference of {plural(len(ids), 'case')}: {listed(ids, 10)}."


def _of_sample(sample: SampleRecord) -> Iterator[str]:
    if sample.awaited:
        yield (
            f"The sample is not fully graded ({plural(sample.awaited, 'answer')} to go), so what "
            "rests on it is provisional."
        )
    if sample.cannot_assess:
        yield (
            f"Pathologists could not assess answers to {plural(sample.cannot_assess, 'case')} in "
            "the sample. Those answers count as ungraded."
        )
    if sample.undecided:
        yield (
            f"Graders have no majority on {plural(sample.undecided, 'answer')}. Until an "
            "adjudicator decides, those count as ungraded, which may flatter the judge."
        )


def _of_servers(usage: Sequence[Usage]) -> Iterator[str]:
    for used in usage:
        if used.ignored_settings:
            yield f"{used.name} does not take {', '.join(used.ignored_settings)}; its own was used."
        if len(used.served_by) > 1:
            yield f"{used.name} replied from several builds: {'; '.join(used.served_by[:5])}."


def of_judges(outcomes: Outcomes) -> Iterator[str]:
    judges = [lane for each in outcomes.judged_by.values() for lane in each]
    contestants = {lane_model(lane).name for lane in outcomes.models if lane.settings}
    for name in dict.fromkeys(
        judge.name
        for judge in judges
        if lane_model(judge).name in contestants or judge.name in outcomes.results
    ):
        yield f"The judge {name} is also a contestant, and may favour its own answers."
    if offline := [model for judge in judges if (model := lane_model(judge)).only_judges]:
        yield AGREEMENT
        if parse_rubric(str(offline[0].prompt)).rules != parse_rubric(default_rubric()).rules:
            yield "The offline judge follows this rubric's two settings, and cannot read its rules."
    every = (result for results in outcomes.results.values() for result in results)
    if split := sum(
        len(r.votes) > 1 and is_split([vote.verdict for vote in r.votes]) for r in every
    ):
        yield (
            f"The judges had no majority on {plural(split, 'answer')}. Each got the best verdict "
            "that more than half of them gave or exceeded."
        )


def _of_cases(outcomes: Outcomes) -> Iterator[str]:
    cases = outcomes.cases
    if given_away := sum(bool(case.giveaway) for case in cases):
        yield f"The reference diagnosis appears in the context of {plural(given_away, 'case')}."
    owners = Counter(sha256 for case in cases for sha256 in set(case.images))
    if sharing := sum(any(owners[sha256] > 1 for sha256 in case.images) for case in cases):
        yield f"{sharing:,} cases have an image that is a duplicate of another case's."
    patients = group_cases(cases, "patient")
    if repeated := sum(len(at) > 1 for name, at in patients.items() if name != NOT_STATED):
        yield (
            f"There is more than one case from {plural(repeated, 'patient')}. Intervals treat "
            "cases as independent, so they may be too narrow."
        )
