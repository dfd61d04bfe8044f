"""pathjudge user, backup and restore."""

from pathlib import Path
from typing import Annotated

import typer

from pathjudge.cli.console import say
from pathjudge.roles import Role
from pathjudge.text import plural


def add(name: str, role: Annotated[Role, typer.Option()]) -> None:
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


def backup(file: Path) -> None:
    """Write the whole database, images included, to one new file. Work may go on meanwhile."""
    from pathjudge.admin.backup import back_up
    from pathjudge.db.database import Database

    with Database() as db:
        say(f"Wrote {back_up(db, file):,} rows to {file}. It holds patients' data, unencrypted.")


def restore(file: Path) -> None:
    """Fill an empty database from a backup. This also moves data between SQLite and Postgres."""
    from pathjudge.admin.backup import restore
    from pathjudge.db.database import Database
    from pathjudge.jobs import stop_restored_work

    with Database() as db:
        say(f"Restored {restore(db, file, stop_restored_work):,} rows.")
