"""The first schema"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "datasets",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=True),
        sa.Column("source", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("listed", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_datasets")),
        sa.UniqueConstraint("name", name=op.f("uq_datasets_name")),
        sa.UniqueConstraint("origin", name=op.f("uq_datasets_origin")),
    )
    op.create_table(
        "events",
        sa.Column("id", Id, nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("action", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_events")),
    )
    op.create_index(op.f("ix_events_user"), "events", ["user"], unique=False)
    op.create_table(
        "images",
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("width", Id, nullable=False),
        sa.Column("height", Id, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_images")),
    )
    op.create_table(
        "models",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_models")),
        sa.UniqueConstraint("name", name=op.f("uq_models_name")),
    )
    op.create_table(
        "series",
        sa.Column("id", Id, nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("number", Id, nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_series")),
        sa.UniqueConstraint("fingerprint", "number", name=op.f("uq_series_fingerprint_number")),
    )
    op.create_table(
        "users",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_users")),
        sa.UniqueConstraint("name", name=op.f("uq_users_name")),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("is_command", sa.Boolean(), nullable=False),
        sa.Column("queues", sa.JSON(), nullable=False),
        sa.Column("seen_at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_workers")),
    )
    op.create_table(
        "answers",
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("id", Id, nullable=False),
        sa.Column("series_id", Id, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("raw", sa.Text(), nullable=True),
        sa.Column("reasoning", sa.Text(), nullable=True),
        sa.Column("finish_reason", sa.Text(), nullable=True),
        sa.Column("prompt_tokens", Id, nullable=True),
        sa.Column("completion_tokens", Id, nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("served_by", sa.Text(), nullable=True),
        sa.Column("ignored", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_answers_series_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_answers")),
    )
    op.create_index(op.f("ix_answers_series_id"), "answers", ["series_id"], unique=False)
    op.create_index(
        "uq_answer",
        "answers",
        ["series_id", "key"],
        unique=True,
        sqlite_where=sa.text("error IS NULL"),
        postgresql_where=sa.text("error IS NULL"),
    )
    op.create_table(
        "case_versions",
        sa.Column("id", Id, nullable=False),
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("position", Id, nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("context", sa.JSON(), nullable=False),
        sa.Column("attributes", sa.JSON(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("replaced_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_case_versions_dataset_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_case_versions")),
    )
    op.create_index(
        op.f("ix_case_versions_dataset_id"), "case_versions", ["dataset_id"], unique=False
    )
    op.create_index(
        "uq_current_case",
        "case_versions",
        ["dataset_id", "case_id"],
        unique=True,
        sqlite_where=sa.text("replaced_at IS NULL"),
        postgresql_where=sa.text("replaced_at IS NULL"),
    )
    op.create_table(
        "erasures",
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("case_digest", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_erasures_dataset_id")
        ),
        sa.PrimaryKeyConstraint("dataset_id", "case_digest", name=op.f("pk_erasures")),
    )
    op.create_table(
        "items",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("reference", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name=op.f("fk_items_dataset_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_items")),
        sa.UniqueConstraint("dataset_id", "key", name=op.f("uq_items_dataset_id_key")),
    )
    op.create_index(
        op.f("ix_items_dataset_id_case_id"), "items", ["dataset_id", "case_id"], unique=False
    )
    op.create_table(
        "openings",
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("judges", sa.JSON(), nullable=False),
        sa.Column("daily_quota", Id, nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_openings_dataset_id")
        ),
        sa.PrimaryKeyConstraint("dataset_id", name=op.f("pk_openings")),
    )
    op.create_table(
        "runs",
        sa.Column("id", Id, nullable=False),
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("command", sa.Text(), nullable=True),
        sa.Column("outside", sa.Boolean(), nullable=False),
        sa.Column("erased", Id, nullable=False),
        sa.Column("source", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("analysis", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("versions", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name=op.f("fk_runs_dataset_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_runs")),
    )
    op.create_index(op.f("ix_runs_dataset_id"), "runs", ["dataset_id"], unique=False)
    op.create_index(op.f("ix_runs_status"), "runs", ["status"], unique=False)
    op.create_table(
        "tokens",
        sa.Column("id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_tokens_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_tokens")),
        sa.UniqueConstraint("sha256", name=op.f("uq_tokens_sha256")),
    )
    op.create_index(op.f("ix_tokens_user_id"), "tokens", ["user_id"], unique=False)
    op.create_table(
        "verdicts",
        sa.Column("verdict", sa.Text(), nullable=True),
        sa.Column("reason", sa.Text(), nullable=True),
        sa.Column("id", Id, nullable=False),
        sa.Column("series_id", Id, nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("raw", sa.Text(), nullable=True),
        sa.Column("reasoning", sa.Text(), nullable=True),
        sa.Column("finish_reason", sa.Text(), nullable=True),
        sa.Column("prompt_tokens", Id, nullable=True),
        sa.Column("completion_tokens", Id, nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("served_by", sa.Text(), nullable=True),
        sa.Column("ignored", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_verdicts_series_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_verdicts")),
    )
    op.create_index(op.f("ix_verdicts_series_id"), "verdicts", ["series_id"], unique=False)
    op.create_index(
        "uq_verdict",
        "verdicts",
        ["series_id", "key"],
        unique=True,
        sqlite_where=sa.text("error IS NULL"),
        postgresql_where=sa.text("error IS NULL"),
    )
    op.create_table(
        "case_images",
        sa.Column("version_id", Id, nullable=False),
        sa.Column("position", Id, nullable=False),
        sa.Column("sha256", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["sha256"], ["images.sha256"], name=op.f("fk_case_images_sha256")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["case_versions.id"], name=op.f("fk_case_images_version_id")
        ),
        sa.PrimaryKeyConstraint("version_id", "position", name=op.f("pk_case_images")),
    )
    op.create_index(op.f("ix_case_images_sha256"), "case_images", ["sha256"], unique=False)
    op.create_table(
        "grades",
        sa.Column("id", Id, nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("grader", sa.Text(), nullable=False),
        sa.Column("adjudication", sa.Boolean(), nullable=False),
        sa.Column("grade", sa.Text(), nullable=False),
        sa.Column("reference_looks_wrong", sa.Boolean(), nullable=False),
        sa.Column("comment", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("replaced_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_grades_item_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_grades")),
    )
    op.create_index(op.f("ix_grades_item_id"), "grades", ["item_id"], unique=False)
    op.create_index(
        "uq_current_grade",
        "grades",
        ["item_id", "grader", "adjudication"],
        unique=True,
        sqlite_where=sa.text("replaced_at IS NULL"),
        postgresql_where=sa.text("replaced_at IS NULL"),
    )
    op.create_table(
        "lanes",
        sa.Column("id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("series_id", Id, nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("turn", Id, nullable=False),
        sa.Column("claim", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_lanes_run_id")),
        sa.ForeignKeyConstraint(["series_id"], ["series.id"], name=op.f("fk_lanes_series_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lanes")),
        sa.UniqueConstraint("run_id", "role", "name", name=op.f("uq_lanes_run_id_role_name")),
    )
    op.create_index(op.f("ix_lanes_state"), "lanes", ["state"], unique=False)
    op.create_table(
        "reviews",
        sa.Column("id", Id, nullable=False),
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("seed", Id, nullable=True),
        sa.Column("stratify_by", sa.Text(), nullable=True),
        sa.Column("graders_per_case", Id, nullable=False),
        sa.Column("open_to_all", sa.Boolean(), nullable=False),
        sa.Column("tuning", sa.Boolean(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_reviews_dataset_id")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_reviews_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_reviews")),
    )
    op.create_index(op.f("ix_reviews_dataset_id"), "reviews", ["dataset_id"], unique=False)
    op.create_table(
        "run_cases",
        sa.Column("run_id", Id, nullable=False),
        sa.Column("version_id", Id, nullable=False),
        sa.Column("position", Id, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_run_cases_run_id")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["case_versions.id"], name=op.f("fk_run_cases_version_id")
        ),
        sa.PrimaryKeyConstraint("run_id", "version_id", name=op.f("pk_run_cases")),
    )
    op.create_index(op.f("ix_run_cases_version_id"), "run_cases", ["version_id"], unique=False)
    op.create_table(
        "submissions",
        sa.Column("id", Id, nullable=False),
        sa.Column("dataset_id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_submissions_dataset_id")
        ),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_submissions_run_id")),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_submissions_user_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_submissions")),
        sa.UniqueConstraint("run_id", name=op.f("uq_submissions_run_id")),
    )
    op.create_index(op.f("ix_submissions_dataset_id"), "submissions", ["dataset_id"], unique=False)
    op.create_table(
        "audits",
        sa.Column("id", Id, nullable=False),
        sa.Column("run_id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("review_id", Id, nullable=True),
        sa.ForeignKeyConstraint(["review_id"], ["reviews.id"], name=op.f("fk_audits_review_id")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("fk_audits_run_id")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_audits")),
        sa.UniqueConstraint("run_id", name=op.f("uq_audits_run_id")),
    )
    op.create_table(
        "holds",
        sa.Column("review_id", Id, nullable=False),
        sa.Column("version_id", Id, nullable=False),
        sa.Column("grader", sa.Text(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["review_id"], ["reviews.id"], name=op.f("fk_holds_review_id")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["case_versions.id"], name=op.f("fk_holds_version_id")
        ),
        sa.PrimaryKeyConstraint("review_id", "version_id", "grader", name=op.f("pk_holds")),
    )
    op.create_table(
        "lane_answers",
        sa.Column("id", Id, nullable=False),
        sa.Column("lane_id", Id, nullable=False),
        sa.Column("version_id", Id, nullable=False),
        sa.Column("answer_id", Id, nullable=False),
        sa.Column("item", sa.Text(), nullable=True),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["answer_id"], ["answers.id"], name=op.f("fk_lane_answers_answer_id")
        ),
        sa.ForeignKeyConstraint(["lane_id"], ["lanes.id"], name=op.f("fk_lane_answers_lane_id")),
        sa.ForeignKeyConstraint(
            ["version_id"], ["case_versions.id"], name=op.f("fk_lane_answers_version_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_lane_answers")),
        sa.UniqueConstraint(
            "lane_id", "version_id", name=op.f("uq_lane_answers_lane_id_version_id")
        ),
        sqlite_autoincrement=True,
    )
    op.create_index(op.f("ix_lane_answers_answer_id"), "lane_answers", ["answer_id"], unique=False)
    op.create_table(
        "lane_verdicts",
        sa.Column("lane_id", Id, nullable=False),
        sa.Column("item", sa.Text(), nullable=False),
        sa.Column("verdict_id", Id, nullable=False),
        sa.Column("reused", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["lane_id"], ["lanes.id"], name=op.f("fk_lane_verdicts_lane_id")),
        sa.ForeignKeyConstraint(
            ["verdict_id"], ["verdicts.id"], name=op.f("fk_lane_verdicts_verdict_id")
        ),
        sa.PrimaryKeyConstraint("lane_id", "item", name=op.f("pk_lane_verdicts")),
    )
    op.create_index(
        op.f("ix_lane_verdicts_verdict_id"), "lane_verdicts", ["verdict_id"], unique=False
    )
    op.create_table(
        "review_cases",
        sa.Column("review_id", Id, nullable=False),
        sa.Column("case_id", sa.Text(), nullable=False),
        sa.Column("position", Id, nullable=False),
        sa.Column("probability", sa.Double(), nullable=True),
        sa.Column("models", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name=op.f("fk_review_cases_review_id")
        ),
        sa.PrimaryKeyConstraint("review_id", "case_id", name=op.f("pk_review_cases")),
    )
    op.create_table(
        "review_items",
        sa.Column("review_id", Id, nullable=False),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("version_id", Id, nullable=False),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("inherited", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_review_items_item_id")),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name=op.f("fk_review_items_review_id")
        ),
        sa.ForeignKeyConstraint(
            ["version_id"], ["case_versions.id"], name=op.f("fk_review_items_version_id")
        ),
        sa.PrimaryKeyConstraint("review_id", "item_id", name=op.f("pk_review_items")),
    )
    op.create_index(op.f("ix_review_items_item_id"), "review_items", ["item_id"], unique=False)
    op.create_index(
        op.f("ix_review_items_version_id"), "review_items", ["version_id"], unique=False
    )
    op.create_table(
        "review_members",
        sa.Column("review_id", Id, nullable=False),
        sa.Column("user_id", Id, nullable=False),
        sa.Column("adjudicates", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["review_id"], ["reviews.id"], name=op.f("fk_review_members_review_id")
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name=op.f("fk_review_members_user_id")),
        sa.PrimaryKeyConstraint("review_id", "user_id", name=op.f("pk_review_members")),
    )
