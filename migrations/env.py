"""Alembic's entry point. ``pathjudge.db.migrate`` supplies the connection and its transaction."""

from typing import Any, Literal

from alembic import context

from pathjudge.db.tables import Base
from pathjudge.db.types import AnyText, Id, Moment


def is_ours(name: str | None, kind: str, _: Any) -> bool:
    # On SQLite, DBOS keeps its tables in the same file.
    return kind != "table" or name in Base.metadata.tables


def render_type(kind: str, item: Any, _: Any) -> str | Literal[False]:
    """Spell our types plainly, so that old migrations do not depend on today's code."""
    if kind == "type" and isinstance(item, AnyText | Moment):
        return "sa.Text()" if isinstance(item, AnyText) else "sa.DateTime(timezone=True)"
    return "Id" if kind == "type" and isinstance(item, type(Id)) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    include_name=is_ours,
    render_item=render_type,
    transactional_ddl=True,
)
context.run_migrations()
