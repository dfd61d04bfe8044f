"""The pages of those who must not see everything: pathologists and submitters."""

from fastapi import Request, Response
from sqlalchemy import select

from pathjudge.db.tables import Opening
from pathjudge.diagnosis.submissions import scores as submission_scores
from pathjudge.roles import Role
from pathjudge.web.access import Caller, allow, router
from pathjudge.web.api.submissions import open_dataset_view
from pathjudge.web.context import Serving
from pathjudge.web.pages.render import render

routes = router("", None)

_OWN_SUBMISSIONS_SHOWN = 20


@routes.get("/grade", dependencies=allow(Role.PATHOLOGIST, recorded=False))
def grading_page(request: Request) -> Response:
    return render(request, "grade")


@routes.get("/submit", dependencies=allow(Role.SUBMITTER, recorded=False))
def submit_page(service: Serving, request: Request, caller: Caller) -> Response:
    with service.db.read() as session:
        offers = []
        for opening in session.scalars(select(Opening).order_by(Opening.dataset_id)).all():
            own = submission_scores.submissions_of(caller, opening.dataset_id).limit(
                _OWN_SUBMISSIONS_SHOWN
            )
            offers.append(
                {
                    "dataset": open_dataset_view(session, opening, caller),
                    "own": [
                        submission_scores.score(session, each)
                        for each in session.scalars(own).all()
                    ],
                    "leaders": submission_scores.leaderboard(session, opening.dataset_id),
                }
            )
    return render(request, "submit", offers=offers)
