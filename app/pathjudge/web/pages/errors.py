"""An error, for someone with a browser."""

from fastapi import Request, Response

from pathjudge.web.pages.render import render
from pathjudge.web.problems import ProblemDetails
from pathjudge.web.sessions import COOKIE


def error_page(request: Request, problem: ProblemDetails) -> Response:
    if problem.status != 401:
        return render(request, "error", status=problem.status, problem=problem)
    by_invitation = request.scope["path"].startswith("/invitations/")
    notice = problem.detail if by_invitation or COOKIE in request.cookies else None
    # Signing in reloads the page that was asked for, so there is no address to redirect to.
    return render(request, "sign_in", status=401, notice=notice, then="/" if by_invitation else "")
