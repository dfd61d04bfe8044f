"""A review as its researcher sees it."""

from collections import Counter
from datetime import datetime

from pydantic import BaseModel, Field
from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from pathjudge.db.tables import Grade, Item, Review, ReviewItem
from pathjudge.diagnosis.grading.grades import gradings
from pathjudge.diagnosis.grading.reviews import ReviewKind, members, review_cases
from pathjudge.scale import Mark


class Grader(BaseModel):
    name: str
    adjudicates: bool
    grades: int


class ReviewOverview(BaseModel):
    id: int
    run: int
    dataset: int
    kind: ReviewKind
    seed: int | None
    stratify_by: str | None
    graders_per_case: int
    open: bool
    open_to_all: bool = Field(description="Whether every pathologist may grade in it.")
    tuning: bool = Field(description="Used to tune a judge, so never counted as its validation.")
    created_at: datetime
    cases: int
    answers: int = Field(description="Identical answers to a case count once.")
    graded: int = Field(description="Answers with all the grades that they are due.")
    disputed: int = Field(description="Answers that wait for an adjudicator.")
    cannot_assess: int
    flagged_cases: list[str] = Field(description="Where a pathologist doubts the reference.")
    graders: list[Grader]


class GradeRecord(BaseModel):
    case_id: str
    reference: str
    answer: str
    grader: str
    adjudication: bool
    grade: Mark
    reference_looks_wrong: bool
    comment: str
    source: str
    created_at: datetime
    replaced_at: datetime | None = Field(description="When it was changed or withdrawn.")


def overview(session: Session, review: Review) -> ReviewOverview:
    in_review = Item.id.in_(select(ReviewItem.item_id).filter_by(review_id=review.id))
    case_ids = dict(session.execute(select(Item.key, Item.case_id).where(in_review)).all())
    graded = gradings(session, in_review)
    counts = Counter(
        name for each in graded.values() for name in [*each.marks, *each.adjudications]
    )
    named = members(session, review.id)
    return ReviewOverview(
        id=review.id,
        run=review.run_id,
        dataset=review.dataset_id,
        kind=ReviewKind(review.kind),
        seed=review.seed,
        stratify_by=review.stratify_by,
        graders_per_case=review.graders_per_case,
        open=review.closed_at is None,
        open_to_all=review.open_to_all,
        tuning=review.tuning,
        created_at=review.created_at,
        cases=len(review_cases(session, review.id)),
        answers=len(case_ids),
        graded=sum(len(each.marks) >= review.graders_per_case for each in graded.values()),
        disputed=sum(each.is_disputed and not each.adjudications for each in graded.values()),
        cannot_assess=sum(each.cannot_assess for each in graded.values()),
        flagged_cases=sorted(
            {case_ids[key] for key, each in graded.items() if each.reference_looks_wrong}
        ),
        graders=[
            Grader(name=name, adjudicates=named.get(name, False), grades=counts[name])
            for name in sorted({*named, *counts})
        ],
    )


def review_grades(review_id: int, *, history: bool, remarks_only: bool = False) -> Select[Grade]:
    in_review = Grade.item_id.in_(select(ReviewItem.item_id).filter_by(review_id=review_id))
    grades = select(Grade).where(in_review).order_by(Grade.id)
    if remarks_only:
        grades = grades.where((Grade.comment != "") | Grade.reference_looks_wrong)
    return grades if history else grades.where(Grade.replaced_at.is_(None))


def grade_record(session: Session, grade: Grade) -> GradeRecord:
    item = session.get_one(Item, grade.item_id)
    about = {"case_id": item.case_id, "reference": item.reference, "answer": item.text}
    own = {name: getattr(grade, name) for name in GradeRecord.model_fields if name not in about}
    return GradeRecord.model_validate(about | own)
