"""Slides to embed"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "slide_jobs",
        sa.Column("id", Id, nullable=False),
        sa.Column("folder", sa.Text(), nullable=False),
        sa.Column("slide", sa.Text(), nullable=False),
        sa.Column("queue", sa.Text(), nullable=False),
        sa.Column("order", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("turn", Id, nullable=False),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.Column("deaths", Id, nullable=False),
        sa.Column("done", Id, nullable=False),
        sa.Column("tiles", Id, nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_slide_jobs")),
        sa.UniqueConstraint("folder", "slide", name=op.f("uq_slide_jobs_folder_slide")),
    )
    op.create_index(op.f("ix_slide_jobs_state"), "slide_jobs", ["state"], unique=False)
