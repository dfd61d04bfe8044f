"""The random sample of grades that a run's report may rest on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.db.tables import CaseVersion, Item, Review, ReviewCase, ReviewItem, RunCase
from pathjudge.grading.grades import Grading
from pathjudge.grading.reviews import ReviewKind, review_cases


@dataclass(frozen=True)
class Sample:
    review: Review
    cases: Mapping[str, ReviewCase]
    """By case id, without the cases that were used to tune a judge."""
    on_time: Collection[str]
    """The keys of the answers that were in the review from its start."""
    listed_models: Collection[str]

    def probability(self, case_id: str, model: str) -> float | None:
        """None if this model's answer to the case is outside the sample."""
        drawn = self.cases.get(case_id)
        # A table may hold other cases for each model, and matching text is no random draw.
        if drawn is None or (model in self.listed_models and model not in (drawn.models or ())):
            return None
        return drawn.probability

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
    best, most, passed_over = None, -1, None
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
        count = sum(key in graded for case_id in cases for key in keys[case_id])
        if count >= most:
            best, most = (review, cases), count
    if best is None:
        return None, passed_over
    review, cases = best
    on_time = (
        select(Item.key).join(ReviewItem).where(ReviewItem.review_id == review.id, ~ReviewItem.late)
    )
    listed = {model for each in cases.values() for model in each.models or ()}
    return Sample(review, cases, set(session.scalars(on_time)), listed), None
