"""The random sample of grades that a run's report may rest on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.db.tables import CaseVersion, Item, Review, ReviewCase, ReviewItem, RunCase
from pathjudge.diagnosis.grading.grades import Grading
from pathjudge.diagnosis.grading.reviews import ReviewKind, review_cases


@dataclass(frozen=True)
class Sample:
    review: Review
    cases: Mapping[str, ReviewCase]
    """By case id, without the cases that were used to tune a judge."""
    on_time: Collection[str]
    """The keys of the answers that were in the review from its start."""
    inherited: Collection[str]
    """The keys of the answers that had a grade before they came into the review."""
    listed_models: Collection[str]

    def probability(self, case_id: str, model: str) -> float | None:
        """None if this model's answer to the case is outside the sample."""
        drawn = self.cases.get(case_id)
        # A table may hold other cases for each model, and matching text is no random draw.
        if drawn is None or (model in self.listed_models and model not in (drawn.models or ())):
            return None
        return drawn.probability

    def is_skewed(self, keys: Collection[str], graded: Collection[str]) -> bool:
        """Whether the graded part of these sampled answers is not a random part of them.

        That is so while some lack a grade, if those came late or the others were graded earlier.
        """
        ungraded = [key for key in keys if key not in graded]
        came_late = any(key not in self.on_time for key in ungraded)
        return bool(ungraded) and (came_late or any(key in self.inherited for key in keys))

    def is_complete(self, grading: Grading | None) -> bool:
        """Whether an answer has all the grades that it is due, and they settle it."""
        if grading is None or len(grading.marks) < self.review.graders_per_case:
            return False
        return (
            grading.is_correct is not None or grading.cannot_assess or bool(grading.adjudications)
        )


def tuning_cases(session: Session, dataset_id: int) -> set[str]:
    tuning = (
        select(ReviewCase.case_id)
        .join(Review)
        .where(Review.dataset_id == dataset_id, Review.tuning)
    )
    return set(session.scalars(tuning))


def best_sample(
    session: Session, dataset_id: int, keys: Mapping[str, Collection[str]], graded: Collection[str]
) -> tuple[Sample | None, str | None]:
    """Of the reviews that could have drawn every case, the one with most of these answers graded.

    ``keys`` has the answers to each of the run's cases. Samples are never pooled, since two with
    one seed are not independent. Where there is none, the text says why a review was passed over.
    """
    reviews = session.scalars(
        select(Review).filter_by(dataset_id=dataset_id).order_by(Review.id)
    ).all()
    tuned = tuning_cases(session, dataset_id)
    samples, passed_over = [], None
    for review in reviews:
        if review.kind == ReviewKind.UNRESOLVED:
            continue
        if review.tuning:
            passed_over = f"the grades of review {review.id} were used to tune a judge"
            continue
        frame = select(CaseVersion.case_id).join(RunCase).where(RunCase.run_id == review.run_id)
        if not keys.keys() <= set(session.scalars(frame)):
            passed_over = f"review {review.id} was drawn before some of these cases were added"
            continue
        drawn = {each.case_id: each for each in review_cases(session, review.id)}
        cases = {name: each for name, each in drawn.items() if name in keys and name not in tuned}
        samples.append(_sample(session, review, cases))

    def merit(sample: Sample) -> tuple[bool, int]:
        sampled = {key for case_id in sample.cases for key in keys[case_id]}
        own = sampled.intersection(sample.on_time)
        return not sample.is_skewed(own, graded), len(sampled.intersection(graded))

    return (max(samples, key=merit), None) if samples else (None, passed_over)


def _sample(session: Session, review: Review, cases: Mapping[str, ReviewCase]) -> Sample:
    queued = select(Item.key, ReviewItem.late, ReviewItem.inherited).join_from(ReviewItem, Item)
    items = session.execute(queued.where(ReviewItem.review_id == review.id)).all()
    return Sample(
        review,
        cases,
        on_time={key for key, late, _ in items if not late},
        inherited={key for key, late, inherited in items if inherited and not late},
        listed_models={model for each in cases.values() for model in each.models or ()},
    )
