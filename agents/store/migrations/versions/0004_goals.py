"""Goals, their questions and findings, and the workers' heartbeats."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "goals",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False, index=True) for name in ("root", "stage")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("project", "place", "kind", "body")),
        sa.Column("paused", sa.Boolean, nullable=False),
        sa.Column("priority", sa.Integer, nullable=False),
        sa.Column("created", sa.Float, nullable=False),
    )
    op.create_table(
        "goal_questions",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False, index=True) for name in ("goal", "decision")),
        sa.Column("expires", sa.Float, nullable=False),
        sa.Column("body", sa.String, nullable=False),
    )
    op.create_table(
        "goal_findings",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("root", sa.String, nullable=False, index=True),
        sa.Column("time", sa.Float, nullable=False),
        sa.Column("body", sa.String, nullable=False),
    )
    op.create_table(
        "goal_workers",
        sa.Column("holder", sa.String, primary_key=True),
        sa.Column("held_until", sa.Float, nullable=False),
    )
