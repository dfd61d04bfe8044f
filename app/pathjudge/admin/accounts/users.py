"""Users and their roles."""

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from pathjudge.db.database import get_row, insert
from pathjudge.db.tables import User
from pathjudge.errors import ConflictError, NotFoundError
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
    return get_row(session, User, user_id, "user")


def all_users() -> Select[User]:
    return select(User).order_by(User.id)
