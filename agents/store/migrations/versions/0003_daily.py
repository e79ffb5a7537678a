"""Tasks, and what the mail and calendar tools keep."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "daily_tasks",
        sa.Column("id", sa.Integer, primary_key=True),
        *(
            sa.Column(name, sa.String, nullable=False)
            for name in ("title", "notes", "project", "priority", "repeat", "email", "created")
        ),
        sa.Column("due", sa.String),
        sa.Column("completed", sa.String),
        sa.Column("minutes", sa.Integer),
        sa.Column("parent", sa.Integer),
        sa.Column("depends_on", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "daily_handles",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("place", sa.String, nullable=False, index=True),
    )
    op.create_table(
        "mail_batches",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("summary", sa.String, nullable=False),
        sa.Column("reversal", sa.JSON, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "mail_doubts",
        sa.Column("recipient", sa.String, primary_key=True),
        sa.Column("subject", sa.String, nullable=False),
    )
