"""Reminders on tasks, an index of their parts, and the notices that are on their way to the user."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("daily_tasks", sa.Column("remind", sa.String))
    op.add_column("daily_tasks", sa.Column("remind_at", sa.Float))
    for name in ("parent", "remind_at"):
        op.create_index(f"ix_daily_tasks_{name}", "daily_tasks", [name])
    op.create_table(
        "deliveries",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("notice", "channel")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("title", "body", "folder", "holder")),
        *(sa.Column(name, sa.Float, nullable=False) for name in ("created", "expires")),
        sa.Column("due", sa.Float, index=True),
        sa.Column("attempts", sa.Integer, nullable=False),
    )
