"""Users and tokens."""

from pydantic import BaseModel, ConfigDict, Field

from pathjudge.admin.accounts import tokens, users
from pathjudge.db.tables import User
from pathjudge.inference.model import Name
from pathjudge.roles import Role
from pathjudge.web.access import ADMIN, SIGNED_IN, Caller, router
from pathjudge.web.context import Id, Page, Paging, Serving

routes = router("/v1", "users")


class NewUser(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Name
    role: Role


class UserView(BaseModel):
    id: int
    name: str
    role: Role
    active: bool = Field(description="Whether they hold a token that works.")


class UserWithToken(UserView):
    token: str = Field(description="Shown this once. Only its hash is stored.")


def _view(user: User, *, active: bool = True) -> UserView:
    return UserView(id=user.id, name=user.name, role=Role(user.role), active=active)


@routes.get("/me", dependencies=SIGNED_IN)
def who_am_i(caller: Caller) -> UserView:
    return _view(caller)


@routes.get("/users", dependencies=ADMIN)
def list_users(service: Serving, window: Paging) -> Page[UserView]:
    with service.db.read() as session:
        active = tokens.users_with_access(session)
        return window.of(session, users.all_users(), lambda u: _view(u, active=u.id in active))


@routes.post("/users", dependencies=ADMIN, status_code=201)
def add_user(service: Serving, new: NewUser) -> UserWithToken:
    with service.db.write() as session:
        user = users.add_user(session, new.name, new.role)
        token = tokens.issue_token(session, user)
    return UserWithToken(**dict(_view(user)), token=token)


@routes.post("/users/{id}/tokens", dependencies=ADMIN, status_code=201)
def issue_token(service: Serving, id: Id) -> UserWithToken:
    """The user's other tokens keep working."""
    with service.db.write() as session:
        user = users.get_user(session, id)
        token = tokens.issue_token(session, user)
    return UserWithToken(**dict(_view(user)), token=token)


@routes.delete("/users/{id}/tokens", dependencies=ADMIN, status_code=204)
def revoke_tokens(service: Serving, id: Id) -> None:
    """Shut a user out at once."""
    with service.db.write() as session:
        tokens.revoke_tokens(session, users.get_user(session, id))
