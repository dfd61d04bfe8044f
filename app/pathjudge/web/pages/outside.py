"""The pages of those who must not see everything: pathologists and submitters."""

from fastapi import Request, Response
from sqlalchemy import select

from pathjudge.db.tables import Opening
from pathjudge.diagnosis.submissions import scores
from pathjudge.roles import Role
from pathjudge.web.access import Caller, allow, router
from pathjudge.web.api.submissions import open_dataset_view
from pathjudge.web.pages.render import render
from pathjudge.web.transactions import Reading

routes = router("", None)

_OWN_SUBMISSIONS_SHOWN = 20


@routes.get("/grade", dependencies=allow(Role.PATHOLOGIST, recorded=False))
def grading_page(request: Request) -> Response:
    return render(request, "grade")


@routes.get("/submit", dependencies=allow(Role.SUBMITTER, recorded=False))
def submit_page(session: Reading, request: Request, caller: Caller) -> Response:
    offers = []
    for opening in session.scalars(select(Opening).order_by(Opening.dataset_id)).all():
        own = scores.submissions_of(caller, opening.dataset_id).limit(_OWN_SUBMISSIONS_SHOWN)
        offers.append(
            {
                "dataset": open_dataset_view(session, opening, caller),
                "own": [scores.score(session, each) for each in session.scalars(own).all()],
                "leaders": scores.leaderboard(session, opening.dataset_id),
            }
        )
    return render(request, "submit", offers=offers)
