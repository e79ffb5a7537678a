"""Helpers for the tests of the store, on either database."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlmodel import SQLModel

import aries.agents.notices.tables
import aries.agents.scheduling.tables
import aries.tools.daily.tables  # noqa: F401
from aries.agents import events as ev
from aries.agents.config import load_config
from aries.agents.messages import Message
from aries.agents.redaction import Redactor
from aries.agents.session.session import Session
from aries.agents.store import schema
from aries.agents.store.sessions import Store

# Opens the store at a word from its parent, writes a session, and holds it until stdin closes.
_WRITER = """
import asyncio, sys
from pathlib import Path
import alembic.command
from aries.agents import events as ev
from aries.agents.config import load_config
from aries.agents.redaction import Redactor
from aries.agents.session.session import Session
from aries.agents.store.sessions import Store

async def main():
    config = load_config(Path.cwd())
    print("ready", flush=True)
    input()
    async with await Store.open(config) as store:
        session = Session(store, config.project, Redactor({}), lambda event: None)
        await session.record(ev.RunStarted(prompt="Write"))
        for number in range(20):
            await session.record(ev.Notice(text=f"{number} " * 2000))
        print(session.id, flush=True)
        sys.stdin.read()

asyncio.run(main())
"""
_SECOND_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", {last!r}

def upgrade():
    op.add_column("sessions", sa.Column("extra", sa.String))
    {then}
"""


async def open_store(project):
    return await Store.open(load_config(project.root))


def new_session(store, project):
    return Session(store, project.root, Redactor({}), lambda event: None)


async def save(store, project, *events):
    """Store a session that starts with a prompt, and let go of it."""
    session = new_session(store, project)
    await session.record(ev.RunStarted(prompt="Hello"), *events)
    await session.close()
    return session.id


def differences_from_tables(store):
    with store.database.reading() as connection:
        return compare_metadata(MigrationContext.configure(connection, opts={"compare_type": True}), SQLModel.metadata)


def add_revision(folder, monkeypatch, then="pass"):
    """Make this process an Aries with one more migration."""
    copy = shutil.copytree(schema.MIGRATIONS, folder / "migrations")
    source = _SECOND_REVISION.format(last=schema.known_revisions()[-1], then=then)
    (copy / "versions" / "9000_extra.py").write_text(source)
    monkeypatch.setattr(schema, "MIGRATIONS", copy)


@contextmanager
def writers(project, count):
    """Processes that have opened the store at the same moment, by the id of the session that each holds."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        started = []
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", _WRITER], cwd=project.root, **pipes))
            stack.callback(process.kill)
            started.append(process)
        assert all(process.stdout.readline() == "ready\n" for process in started)
        for process in started:
            print(file=process.stdin, flush=True)
        yield {process.stdout.readline().strip(): process for process in started}


async def stored_talk(project, messages):
    """With a compaction every 200 messages, as any real window would force."""
    async with await open_store(project) as store:
        session = new_session(store, project)
        for n in range(messages // 2):
            words = f"Question {n}"
            start = {"model": "ollama/scripted", "local": True, "mode": "native", "system": "", "tools": ()}
            epoch = [] if n % 100 else [ev.EpochStarted(**start, history=(Message(role="user", text=words),))]
            reply = ev.ModelReply(model="ollama/scripted", kind="answer", text=f"Answer **{n}**.\n\n- one\n- two")
            await session.record(ev.RunStarted(prompt=words), *epoch, reply, ev.RunFinished(status="answered"))
        await session.close()
    return session.id, f"Question {messages // 2 - 1}"
