"""Whether a session's last run left a change to code that nothing shows."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("sessions", sa.Column("unproven", sa.Boolean, nullable=False, server_default=sa.false()))
