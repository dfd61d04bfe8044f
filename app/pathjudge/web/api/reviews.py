"""Reviews, as a researcher runs them."""

from datetime import datetime
from typing import Annotated

from fastapi import Form, Request, Response, UploadFile
from pydantic import BaseModel, Field
from sqlalchemy import select

from pathjudge.admin.accounts.events import Action
from pathjudge.db.tables import Review, ReviewCase
from pathjudge.diagnosis.frozen import get_run, run_rubric
from pathjudge.diagnosis.grading import reviews
from pathjudge.diagnosis.grading.overview import (
    GradeRecord,
    ReviewOverview,
    grade_record,
    overview,
    review_grades,
)
from pathjudge.diagnosis.grading.sheet import export_sheet, import_sheet
from pathjudge.diagnosis.judging.rubric import parse_rubric
from pathjudge.diagnosis.review import NewReview, ReviewChange, change_review, invite, start_review
from pathjudge.errors import Problem
from pathjudge.inference.model import Name
from pathjudge.roles import Role
from pathjudge.web.access import EXPORT, RESEARCHER, WATCH, allow, describe_call, router
from pathjudge.web.context import Id, Page, Paging, Serving, as_upload
from pathjudge.web.downloads import XLSX, download, returns
from pathjudge.web.sessions import public_url
from pathjudge.web.transactions import Reading, Writing

routes = router("/v1", "reviews")


class SampledCase(BaseModel, from_attributes=True):
    case_id: str
    probability: float | None = Field(
        description="Of being drawn. Null for a case that was picked."
    )


class NewInvitation(BaseModel, extra="forbid"):
    name: Name = Field(description="A pathologist, who is added as a user if need be.")
    adjudicates: bool = False
    days: int = Field(14, ge=1, le=90)


class Invitation(BaseModel):
    name: str
    link: str = Field(description="Shown this once. Whoever has it can grade in their name.")
    expires_at: datetime


class SheetRead(BaseModel):
    changed: int = Field(description="Grades that are new, or differ from the stored ones.")
    warnings: list[Problem]


@routes.post("/runs/{id}/reviews", dependencies=RESEARCHER, status_code=201)
def create_review(session: Writing, id: Id, new: NewReview) -> ReviewOverview:
    """Draw a seeded random sample of the run's cases. Every answer to each is to be graded."""
    return overview(session, start_review(session, id, new))


@routes.get("/reviews", dependencies=WATCH)
def list_reviews(session: Reading, window: Paging) -> Page[ReviewOverview]:
    """Newest first."""
    return window.newest(session, Review, overview)


@routes.get("/reviews/{id}", dependencies=WATCH)
def get_review(session: Reading, id: Id) -> ReviewOverview:
    return overview(session, reviews.get_review(session, id))


@routes.patch("/reviews/{id}", dependencies=RESEARCHER)
def update_review(session: Writing, id: Id, change: ReviewChange) -> ReviewOverview:
    """Enlarge, close or reopen it, or name more pathologists."""
    return overview(session, change_review(session, id, change))


@routes.put("/reviews/{id}/runs/{run_id}", dependencies=RESEARCHER)
def add_run_to_review(session: Writing, id: Id, run_id: Id) -> ReviewOverview:
    """Have another run's answers to the sampled cases graded too, such as a submission's.

    The lab's own later runs join an open review by themselves.
    """
    review = reviews.get_review(session, id, lock=True)
    reviews.add_run(session, review, get_run(session, run_id))
    return overview(session, review)


@routes.get("/reviews/{id}/cases", dependencies=RESEARCHER)
def list_sampled_cases(session: Reading, id: Id, window: Paging) -> Page[SampledCase]:
    drawn = select(ReviewCase).filter_by(review_id=reviews.get_review(session, id).id)
    return window.of(session, drawn.order_by(ReviewCase.position), SampledCase.model_validate)


@routes.get("/reviews/{id}/grades", dependencies=RESEARCHER)
def list_grades(
    session: Reading, id: Id, window: Paging, history: bool = False
) -> Page[GradeRecord]:
    """With `history`, also those that were changed or withdrawn."""
    grades = review_grades(reviews.get_review(session, id).id, history=history)
    return window.of(session, grades, lambda grade: grade_record(session, grade))


@routes.post("/reviews/{id}/invitations", dependencies=RESEARCHER, status_code=201)
def create_invitation(session: Writing, request: Request, id: Id, new: NewInvitation) -> Invitation:
    """A link that signs a pathologist in. pathjudge sends no mail, so pass it on yourself."""
    user, secret, expires_at = invite(
        session, id, new.name, adjudicates=new.adjudicates, days=new.days
    )
    describe_call(request, f"invitation for {user.name}")
    return Invitation(
        name=user.name, link=public_url(request, f"/invitations/{secret}"), expires_at=expires_at
    )


@routes.get("/reviews/{id}/sheet", dependencies=EXPORT, **returns(XLSX))
def download_sheet(service: Serving, id: Id, grader: str) -> Response:
    """A blinded workbook, with images, of the answers that still need this grader."""
    with service.db.read() as session:
        review = reviews.get_review(session, id)
        rubric = parse_rubric(run_rubric(session, review.run_id)).text
    return download(
        f"review-{id}.xlsx",
        XLSX,
        lambda out: export_sheet(service.db, id, grader, out, rubric=rubric),
    )


@routes.post("/reviews/{id}/sheet", dependencies=allow(Role.RESEARCHER, action=Action.GRADED))
def upload_sheet(
    service: Serving, request: Request, id: Id, grader: Annotated[str, Form()], file: UploadFile
) -> SheetRead:
    """Read a filled workbook back. If any row is wrong, nothing is stored."""
    table, changed = import_sheet(service.db, id, grader, as_upload(file))
    describe_call(request, f"sheet of {grader}")
    return SheetRead(changed=changed, warnings=table.warnings)
