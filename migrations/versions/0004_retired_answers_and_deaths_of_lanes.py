"""Retired answers, and deaths of lanes"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("lanes", sa.Column("deaths", Id, nullable=False, server_default="0"))
    op.add_column(
        "answers", sa.Column("retired", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.drop_index(op.f("ix_answers_series_id"), table_name="answers")
    op.create_index(op.f("ix_answers_series_id_key"), "answers", ["series_id", "key"])
    op.drop_index("uq_answer", table_name="answers")
    reusable = sa.text("error IS NULL AND NOT retired")
    op.create_index(
        "uq_answer",
        "answers",
        ["series_id", "key"],
        unique=True,
        sqlite_where=reusable,
        postgresql_where=reusable,
    )
    # What is stored of these cannot show whether they are sound: an empty reply may have been a
    # gateway's failure, and a model in process may have lacked weights or sampled in its own way.
    op.execute(
        "UPDATE answers SET retired = TRUE WHERE error IS NULL AND seconds IS NOT NULL AND ("
        "served_by LIKE '%, transformers %' OR (trim(coalesce(raw, ''), ' \t\r\n') = '' "
        "AND coalesce(finish_reason, '') NOT LIKE 'content_filter%'))"
    )
