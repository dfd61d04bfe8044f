"""Users, their roles and their tokens."""

import hashlib
import secrets

from sqlalchemy import Select, select, update
from sqlalchemy.orm import Session

from pathjudge.db.database import insert
from pathjudge.db.tables import Token, User
from pathjudge.db.types import now
from pathjudge.errors import ConflictError, NotFoundError, SignInError
from pathjudge.roles import Role
from pathjudge.text import checked_name, tidy


def add_user(session: Session, name: str, role: Role) -> User:
    name = checked_name(name, "user name")
    statement = insert(session, User).values(name=name, role=role).on_conflict_do_nothing()
    if session.scalar(statement.returning(User.id)) is None:
        raise ConflictError(f"There is already a user {name!r}.")
    return find_user(session, name)


def find_user(session: Session, name: str) -> User:
    user = session.scalar(select(User).where(User.name == tidy(name)))
    if user is None:
        raise NotFoundError(f"There is no user {name!r}.")
    return user


def get_user(session: Session, user_id: int) -> User:
    user = session.get(User, user_id)
    if user is None:
        raise NotFoundError(f"There is no user {user_id}.")
    return user


def all_users() -> Select[User]:
    return select(User).order_by(User.id)


def users_with_access(session: Session) -> set[int]:
    return set(session.scalars(select(Token.user_id).where(Token.revoked_at.is_(None))))


def has_admin(session: Session) -> bool:
    admins = session.scalars(select(User.id).filter_by(role=Role.ADMIN))
    return not users_with_access(session).isdisjoint(admins)


def issue_token(session: Session, user: User) -> str:
    """The only time that the token itself is known."""
    token = f"pj_{secrets.token_urlsafe(32)}"
    session.add(Token(user_id=user.id, kind="bearer", sha256=_hash(token)))
    return token


def revoke_tokens(session: Session, user: User) -> int:
    live = update(Token).where(Token.user_id == user.id, Token.revoked_at.is_(None))
    return len(session.scalars(live.values(revoked_at=now()).returning(Token.id)).all())


def sign_in(session: Session, token: str) -> User:
    user = session.scalar(
        select(User).join(Token).where(Token.sha256 == _hash(token), Token.revoked_at.is_(None))
    )
    if user is None:
        raise SignInError("This token is unknown or was revoked.")
    return user


def _hash(token: str) -> str:
    # 256 random bits cannot be guessed, so a fast hash without salt is enough.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
