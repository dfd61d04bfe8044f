"""The ways in."""

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from pathjudge.admin.accounts.tokens import Kind
from pathjudge.errors import SignInError
from pathjudge.roles import Role
from pathjudge.web.access import ANYONE, router
from pathjudge.web.context import Serving
from pathjudge.web.pages.render import MENUS, render
from pathjudge.web.sessions import identify, start_session

routes = router("", None)


@routes.get("/", dependencies=ANYONE)
def home(service: Serving, request: Request) -> Response:
    try:
        user = identify(service.db, request)
    except SignInError:
        return render(request, "sign_in", notice=None, then="")
    return RedirectResponse(next(iter(MENUS[Role(user.role)].values())), 303)


@routes.get("/invitations/{secret}", dependencies=ANYONE)
def accept_invitation(service: Serving, request: Request, secret: str) -> Response:
    # The link works more than once: mail scanners open it first, and people have two devices.
    response = RedirectResponse("/grade", 303)
    start_session(service.db, request, response, secret, Kind.INVITATION)
    return response
