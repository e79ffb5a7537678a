"""What was said in each session, as plain text to search."""

import json
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_SPOKEN = """SELECT seq, type, body, blobs FROM events
    WHERE session = :session AND type IN ('run_started', 'user_message', 'model_reply')"""


def upgrade() -> None:
    passages = op.create_table(
        "passages",
        sa.Column("session", sa.String, sa.ForeignKey("sessions.id"), primary_key=True),
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("by_user", sa.Boolean, nullable=False),
        sa.Column("text", sa.String, nullable=False),
    )
    connection = op.get_bind()
    for session in connection.execute(sa.text("SELECT id FROM sessions")).scalars().all():
        rows = []
        for seq, kind, body, places in connection.execute(sa.text(_SPOKEN), {"session": session}).all():
            with suppress(ValueError, LookupError, TypeError):  # A damaged event must not lock up the other sessions.
                if text := _text(connection, "prompt" if kind == "run_started" else "text", body, places):
                    rows.append({"session": session, "seq": seq, "by_user": kind != "model_reply", "text": text})
        if rows:
            op.bulk_insert(passages, rows)


def _text(connection: sa.Connection, key: str, body: str, places: str) -> str:
    event = json.loads(body)
    for digest, place in json.loads(places or "[]"):
        if place == [key]:
            query = sa.text("SELECT content FROM blobs WHERE digest = :digest")
            event[key] = bytes(connection.execute(query, {"digest": digest}).scalar() or b"").decode()
    return "" if event.get("kind") == "choice" else str(event[key])[:20_000].replace("\0", "").strip()
