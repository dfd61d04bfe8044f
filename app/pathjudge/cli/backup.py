"""pathjudge backup, and pathjudge restore."""

from pathlib import Path

from pathjudge.cli.console import say


def backup(file: Path) -> None:
    """Write the whole database, images included, to one new file. Work may go on meanwhile."""
    from pathjudge.admin.backup import back_up
    from pathjudge.db.database import Database
    from pathjudge.settings import load_settings

    with Database(load_settings()) as db:
        say(f"Wrote {back_up(db, file):,} rows to {file}. It holds patients' data, unencrypted.")


def restore(file: Path) -> None:
    """Fill an empty database from a backup. This also moves data between SQLite and Postgres."""
    from pathjudge.admin.backup import restore
    from pathjudge.db.database import Database
    from pathjudge.jobs import stop_restored_work
    from pathjudge.settings import load_settings

    with Database(load_settings()) as db:
        say(f"Restored {restore(db, file, stop_restored_work):,} rows.")
