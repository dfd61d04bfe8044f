"""Who may call a route. A route that does not say cannot be registered."""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection

from pathjudge import accounts, limits
from pathjudge.db.tables import User
from pathjudge.errors import ForbiddenError, SignInError, TooLargeError
from pathjudge.roles import Role
from pathjudge.web.context import Service, service_of
from pathjudge.web.problems import ERROR_RESPONSES


class Rule(HTTPBearer):
    """The roles that a route admits. As a dependency it only marks the route in OpenAPI."""

    def __init__(self, *roles: Role) -> None:
        super().__init__(scheme_name="token", description="From `pathjudge user add`.")
        self.roles = roles

    async def __call__(self, request: HTTPConnection) -> None:
        return None


async def _anyone() -> None:
    return None


ANYONE = [Depends(_anyone)]
SIGNED_IN = [Depends(Rule(*Role))]
ADMIN = [Depends(Rule(Role.ADMIN))]
RESEARCHER = [Depends(Rule(Role.RESEARCHER, Role.ADMIN))]


def rule_of(route: APIRoute) -> Rule | None:
    """None for a route that is open to anyone."""
    for each in route.dependencies:
        if isinstance(each.dependency, Rule):
            return each.dependency
        if each.dependency is _anyone:
            return None
    raise TypeError(f"{route.path} does not say who may call it")


class GuardedRoute(APIRoute):
    """Checks the caller and the body's size first. FastAPI would read the whole body before."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, rule = super().get_route_handler(), rule_of(self)
        media_type = getattr(self.body_field and self.body_field.field_info, "media_type", None)

        async def guarded(request: Request) -> Response:
            service = await service_of(request)
            if rule:
                request.state.user = await run_in_threadpool(_admit, service, request, rule)
            is_upload = rule and media_type == "multipart/form-data"
            limit = service.settings.max_upload_bytes if is_upload else limits.JSON_BODY_BYTES
            return await handle(_limited(request, limit))

        return guarded


def router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=GuardedRoute, responses=ERROR_RESPONSES)


async def _caller(request: Request) -> User:
    user: User = request.state.user
    return user


Caller = Annotated[User, Depends(_caller)]


def _admit(service: Service, request: Request, rule: Rule) -> User:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise SignInError("Send your token as 'Authorization: Bearer TOKEN'.")
    with service.db.read() as session:
        user = accounts.sign_in(session, token.strip())
    if user.role not in rule.roles:
        raise ForbiddenError(f"This needs the role {' or '.join(rule.roles)}.")
    return user


def _limited(request: Request, limit: int) -> Request:
    message = f"The request is larger than {limits.show_bytes(limit)}."
    stated = request.headers.get("content-length", "")
    if stated.isdecimal() and int(stated) > limit:
        raise TooLargeError(message)
    received = 0

    async def receive() -> Any:
        nonlocal received
        event = await request.receive()
        received += len(event.get("body", b""))
        if received > limit:
            # FastAPI turns any other error of reading a body into a 400.
            raise HTTPException(413, message)
        return event

    return Request(request.scope, receive)
