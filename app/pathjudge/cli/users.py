"""pathjudge user."""

from typing import Annotated

import typer

from pathjudge.cli.console import say
from pathjudge.roles import Role
from pathjudge.text import plural


def add(name: str, role: Annotated[Role, typer.Option(show_default=False)]) -> None:
    """Add a user, and print their token. It is shown this once."""
    from pathjudge.admin.accounts import tokens, users
    from pathjudge.db.database import Database

    with Database() as db, db.write() as session:
        secret = tokens.issue_token(session, users.add_user(session, name, role))
    print(secret)


def token(name: str) -> None:
    """Print a new token for a user. Their other tokens keep working."""
    from pathjudge.admin.accounts import tokens, users
    from pathjudge.db.database import Database

    with Database() as db, db.write() as session:
        secret = tokens.issue_token(session, users.find_user(session, name))
    print(secret)


def revoke(name: str) -> None:
    """Revoke every token of a user."""
    from pathjudge.admin.accounts import tokens, users
    from pathjudge.db.database import Database

    with Database() as db, db.write() as session:
        revoked = tokens.revoke_tokens(session, users.find_user(session, name))
    say(f"Revoked {plural(revoked, 'token')}.")


def list_() -> None:
    """List the users."""
    from pathjudge.admin.accounts import tokens, users
    from pathjudge.db.database import Database

    with Database() as db, db.write() as session:
        active = tokens.users_with_access(session)
        for user in session.scalars(users.all_users()):
            print(f"{user.name}\t{user.role}\t{'active' if user.id in active else 'revoked'}")
