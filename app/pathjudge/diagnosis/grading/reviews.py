"""Start, enlarge and staff reviews."""

import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from pathjudge.admin.accounts.users import find_user
from pathjudge.db.database import get_row, insert_new
from pathjudge.db.states import ACTIVE_RUN
from pathjudge.db.tables import Item, Review, ReviewCase, ReviewItem, ReviewMember, Run, User
from pathjudge.diagnosis.cases.case import Case
from pathjudge.diagnosis.cases.groups import group_cases
from pathjudge.diagnosis.frozen import frozen_cases, get_run
from pathjudge.diagnosis.grading.grades import gradings
from pathjudge.diagnosis.grading.items import Given, ensure_items, given_answers
from pathjudge.diagnosis.grading.sampling import draw
from pathjudge.errors import ConflictError, InputError, NotFoundError
from pathjudge.roles import Role
from pathjudge.text import digest


class ReviewKind(StrEnum):
    SAMPLE = "sample"
    UNRESOLVED = "unresolved"
    """The answers on which the judge gave no verdict."""
    IMPORTED = "imported"
    """A random sample that was drawn and graded elsewhere."""


def get_review(session: Session, review_id: int, *, lock: bool = False) -> Review:
    return get_row(session, Review, review_id, "review", lock=lock)


def review_cases(session: Session, review_id: int) -> Sequence[ReviewCase]:
    drawn = select(ReviewCase).filter_by(review_id=review_id).order_by(ReviewCase.position)
    return session.scalars(drawn).all()


def new_review(
    session: Session, run: Run, kind: ReviewKind, *, graders_per_case: int = 1
) -> Review:
    if run.status in ACTIVE_RUN:
        raise ConflictError(f"Run {run.id} is still going. Start its review when it has finished.")
    review = Review(
        dataset_id=run.dataset_id,
        run_id=run.id,
        kind=kind,
        graders_per_case=graders_per_case,
        open_to_all=True,
    )
    session.add(review)
    session.flush()
    return review


def draw_sample(
    session: Session, review: Review, *, size: int, seed: int | None, stratify_by: str | None
) -> None:
    review.seed = secrets.randbelow(2**31) if seed is None else seed
    review.stratify_by = stratify_by
    enlarge(session, review, size)


def enlarge(session: Session, review: Review, size: int) -> None:
    """Draw the sample again at a larger size. It keeps its cases, whose probabilities rise."""
    if review.kind != ReviewKind.SAMPLE or review.seed is None:
        raise ConflictError(f"Review {review.id} is not a sample that pathjudge drew.")
    strata = _strata(list(frozen_cases(session, review.run_id).values()), review.stratify_by)
    old = {each.case_id: each for each in review_cases(session, review.id)}
    if size < len(old):
        raise InputError(f"The review has {len(old)} cases, and can only grow.")
    sample = draw(strata, size=size, seed=review.seed)
    if not sample.keys() >= old.keys():
        # An erasure has changed the strata's shares.
        raise InputError("At that size the sample would lose a case. Choose a larger size.")
    runs = _runs_in(session, review, list(old))
    position = max((each.position for each in old.values()), default=0)
    for case_id, probability in sample.items():
        if case_id not in old:
            position += 1
            old[case_id] = ReviewCase(review_id=review.id, case_id=case_id, position=position)
            session.add(old[case_id])
        old[case_id].probability = probability
    session.flush()
    for run in runs:
        add_run(session, review, run)


def reopen(session: Session, review: Review) -> None:
    """With the answers of the runs that finished while it was closed."""
    review.closed_at = None
    if review.kind == ReviewKind.SAMPLE:
        for run in _runs_in(session, review, []):
            add_run(session, review, run)


def pick_answers(session: Session, review: Review, keys: Mapping[str, Collection[str]]) -> None:
    """Put chosen answers, given by case id, into a review that is not a sample."""
    for position, case_id in enumerate(sorted(keys, key=lambda each: digest(review.id, each))):
        session.add(ReviewCase(review_id=review.id, case_id=case_id, position=position))
    run = get_run(session, review.run_id)
    given = given_answers(session, [run.id], keys)
    queue_answers(session, review, run, [each for each in given if each.key in keys[each.case_id]])


def add_run(session: Session, review: Review, run: Run) -> None:
    """Queue a run's answers to the sampled cases. Those already graded keep their grade."""
    if run.dataset_id != review.dataset_id or review.kind != ReviewKind.SAMPLE:
        raise ConflictError(f"Review {review.id} is not a sample of run {run.id}'s dataset.")
    sampled = [each.case_id for each in review_cases(session, review.id)]
    queue_answers(session, review, run, given_answers(session, [run.id], sampled))


def add_to_open_reviews(session: Session, run: Run) -> None:
    """A submission joins only when a researcher says so: outsiders could flood the queue."""
    if run.outside:
        return
    open_ = select(Review).filter_by(
        dataset_id=run.dataset_id, kind=ReviewKind.SAMPLE, closed_at=None
    )
    for review in session.scalars(open_).all():
        add_run(session, review, run)


def queue_answers(session: Session, review: Review, run: Run, answers: Sequence[Given]) -> None:
    ids = ensure_items(session, run, answers)
    graded = gradings(session, Item.dataset_id == run.dataset_id)
    # Answers that come once grading may have begun do not fill in at random.
    late = run.id != review.run_id or bool(run.finished_at and run.finished_at > review.created_at)
    rows = [
        {
            "review_id": review.id,
            "item_id": ids[each.key],
            "version_id": each.version_id,
            "late": late,
            "inherited": each.key in graded,
        }
        for each in answers
    ]
    if rows:
        session.connection().execute(insert_new(session, ReviewItem), rows)


def add_members(
    session: Session, review: Review, names: Iterable[str], *, adjudicates: bool
) -> None:
    for name in names:
        try:
            user = find_user(session, name)
        except NotFoundError as error:
            raise InputError(str(error)) from None
        if user.role != Role.PATHOLOGIST:
            raise InputError(f"{user.name} is not a pathologist. Other roles can see the verdicts.")
        session.merge(ReviewMember(review_id=review.id, user_id=user.id, adjudicates=adjudicates))
    session.flush()


def members(session: Session, review_id: int) -> dict[str, bool]:
    """Whether each named pathologist adjudicates."""
    named = select(User.name, ReviewMember.adjudicates).join_from(ReviewMember, User)
    ordered = named.where(ReviewMember.review_id == review_id).order_by(User.name)
    return dict(session.execute(ordered).all())


def _runs_in(session: Session, review: Review, sampled: Sequence[str]) -> list[Run]:
    """Its own run, the lab's later ones, and any other whose sampled answers it already holds."""
    queued = set(
        session.scalars(select(Item.key).join(ReviewItem).where(ReviewItem.review_id == review.id))
    )

    def belongs(run: Run) -> bool:
        if run.id == review.run_id:
            return True
        if run.id > review.run_id and not run.outside:
            return run.status not in ACTIVE_RUN
        keys = {each.key for each in given_answers(session, [run.id], sampled)}
        return bool(keys) and keys <= queued

    runs = (
        select(Run)
        .filter_by(dataset_id=review.dataset_id)
        .order_by(Run.id != review.run_id, Run.id)
    )
    return list(filter(belongs, session.scalars(runs).all()))


def _strata(cases: Sequence[Case], attribute: str | None) -> dict[str, list[str]]:
    if not cases:
        raise ConflictError("The run has no cases left.")
    if attribute is None:
        return {"": [case.id for case in cases]}
    known = sorted({name for case in cases for name in case.attributes})
    if attribute not in known:
        raise InputError(
            f"There is no attribute {attribute!r}, only: {', '.join(known) or 'none'}."
        )
    return {
        value: [cases[at].id for at in group]
        for value, group in group_cases(cases, attribute).items()
    }
