"""Searching, copying and listing whole sessions. Each function is one transaction, and blocks."""

import json
import secrets
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sqlalchemy import ColumnElement, exists, func, insert, literal, or_, select, update
from sqlmodel import col

from ...tools.common.text import one_line
from ..errors import UsageError
from . import codec, lease
from .database import Database
from .sessions import summary_of
from .summary import SessionSummary, project_key
from .tables import EventRow, PassageRow, SessionRow

MAX_WORDS = 10
MAX_TITLE_CHARACTERS = 200


def search(database: Database, project: Path, query: str, limit: int) -> list[SessionSummary]:
    """The sessions that have every word, in their title or in what was said, newest first."""
    words = one_line(query, 500).split()[:MAX_WORDS]
    own = col(PassageRow.session) == col(SessionRow.id)
    has_all = (_has(SessionRow.title, word) | exists().where(own, _has(PassageRow.text, word)) for word in words)
    passage = select(col(PassageRow.text)).where(own, _has(PassageRow.text, words[0] if words else ""))
    found = select(SessionRow, passage.order_by(col(PassageRow.seq)).limit(1).scalar_subquery().label("passage"))
    found = found.where(col(SessionRow.project) == project_key(project), *has_all)
    with database.reading() as connection:
        rows = connection.execute(found.order_by(col(SessionRow.updated).desc()).limit(limit)).all()
        now = lease.clock(connection)
    return [replace(summary_of(row, now), passage=_around(row.passage or "", words, row.title)) for row in rows]


def prompts(database: Database, project: Path, limit: int) -> list[str]:
    """What the user has sent in this project's latest sessions, oldest first."""
    latest = select(SessionRow).where(col(SessionRow.project) == project_key(project))
    sessions = latest.order_by(col(SessionRow.updated).desc()).limit(limit).subquery()
    query = select(col(PassageRow.text)).join(sessions, sessions.c.id == col(PassageRow.session))
    whole = func.length(PassageRow.text) < codec.MAX_PASSAGE_CHARACTERS - 100
    query = query.where(col(PassageRow.by_user), whole).order_by(sessions.c.updated.desc(), col(PassageRow.seq).desc())
    with database.reading() as connection:
        return list(dict.fromkeys(connection.execute(query.limit(limit)).scalars()))[::-1]


def callers_of(database: Database, tool: str) -> list[str]:
    """The sessions, of any project, that have called it."""
    calls = col(EventRow.type) == "tool_call", col(EventRow.body).contains(f'"name":"{tool}"', autoescape=True)
    with database.reading() as connection:
        return list(connection.scalars(select(col(EventRow.session)).where(*calls).distinct()))


def rename(database: Database, session: str, title: str) -> None:
    with database.writing() as connection:
        connection.execute(
            update(SessionRow).where(col(SessionRow.id) == session), {"title": one_line(title, MAX_TITLE_CHARACTERS)}
        )


def fork(database: Database, session: str) -> str:
    """A copy, up to the end of the last finished run, so that no call can be open in two sessions."""
    name, now, of_parent = secrets.token_hex(6), time.time(), col(EventRow.session) == session
    with database.writing() as connection:
        parent = connection.execute(select(SessionRow).where(col(SessionRow.id) == session)).first()
        ends = select(EventRow).where(of_parent, col(EventRow.type) == "run_finished")
        if not parent or not (end := connection.execute(ends.order_by(col(EventRow.seq).desc()).limit(1)).first()):
            raise UsageError("That session has no finished run to fork from.")
        later = select(func.min(EventRow.seq)).where(of_parent, col(EventRow.type) == "run_started")
        # What came between runs, such as a rewind, belongs to the copy, unless a run that has not ended follows.
        unfinished = connection.execute(later.where(col(EventRow.seq) > end.seq)).scalar()
        rows = connection.execute(
            select(EventRow).where(of_parent, col(EventRow.seq) < (unfinished or 2**31 - 1))
        ).all()
        own: dict[str, Any] = {
            "id": name,
            "title": one_line(f"Fork of {parent.title}", MAX_TITLE_CHARACTERS),
            "holder": "",
        }
        ending = json.loads(end.body)
        is_rewound = any(row.type == "rewound" and row.seq > end.seq for row in rows)
        own |= {"status": "rewound" if is_rewound else ending["status"], "unproven": ending.get("unproven", False)}
        own |= {"resume_seq": 0 if unfinished else parent.resume_seq}
        connection.execute(insert(SessionRow), parent._asdict() | own | {"created": now, "updated": now})
        mark = f'"session":"{session}"', f'"session":"{name}"'
        connection.execute(
            insert(EventRow), [row._asdict() | {"session": name, "body": row.body.replace(*mark, 1)} for row in rows]
        )
        said = select(literal(name), col(PassageRow.seq), col(PassageRow.by_user), col(PassageRow.text))
        said = said.where(col(PassageRow.session) == session, col(PassageRow.seq) <= end.seq)
        connection.execute(insert(PassageRow).from_select(["session", "seq", "by_user", "text"], said))
    return name


def stale(database: Database, project: Path | None, before: float) -> list[SessionSummary]:
    """The sessions that were last used before that time. With no project, those of all."""
    query = select(SessionRow).where(col(SessionRow.updated) < before).order_by(col(SessionRow.updated))
    with database.reading() as connection:
        rows = connection.execute(query.where(col(SessionRow.project) == project_key(project)) if project else query)
        now = lease.clock(connection)
        return [summary_of(row, now) for row in rows if not lease.is_held(row.holder, row.held_until, now)]


def _has(column: Any, word: str) -> ColumnElement[bool]:
    """SQLite ignores the case of ASCII letters only."""
    spellings = {word} if word.isascii() else {word, word.lower(), word.capitalize(), word.upper()}
    return or_(*(column.icontains(each, autoescape=True) for each in spellings))


def _around(text: str, words: Sequence[str], title: str) -> str:
    start = max(text.lower().find(words[0].lower()) - 20, 0) if words else 0
    return "" if text == title else ("…" if start else "") + one_line(text[start:], 160)
