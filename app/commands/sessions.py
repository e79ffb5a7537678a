"""`aries sessions`."""

import sys
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime

import click

from ...agents.config import Config
from ...agents.describe import status_word
from ...agents.errors import UsageError
from ...agents.goals.rows import in_open_trees
from ...agents.store import archive
from ...agents.store.sessions import Store, database_of
from ...agents.store.summary import SessionSummary
from ...tools.text import counted
from .output import print_json, print_table, tell


async def list_sessions(config: Config, limit: int | None, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        found = await store.recent(config.project, limit)
    if as_json:
        print_json(
            [{"id": each.id, "title": each.title, "status": each.status, "unproven": each.unproven} for each in found]
        )
    elif found:
        _print_sessions(found)
    else:
        tell("This project has no sessions yet.")
    return 0


def prune_sessions(config: Config, days: int, *, all_projects: bool, dry_run: bool, yes: bool, as_json: bool) -> int:
    with closing(database_of(config)) as database:
        database.open()
        stale = archive.stale(database, None if all_projects else config.project, time.time() - days * 86_400)
        with database.reading() as connection:
            needed = in_open_trees(connection)
        stale = [each for each in stale if each.id not in needed]
        if not as_json:
            _print_sessions(stale)
        if stale and not (dry_run or yes):
            if not sys.stdin.isatty():
                raise UsageError(f"This would delete {counted(len(stale), 'session')} for good. Add --yes to do it.")
            if not click.confirm(f"Delete {counted(len(stale), 'session')} for good?", err=True):
                return 1
        names = [each.id for each in stale]
        names, freed = (names, 0) if dry_run else (archive.remove(database, names), archive.shrink(database))
        for backup in database.file.parent.glob("*.schema-*.bak") if database.file and names else ():
            tell(f"The backup {backup} may still hold them. Delete it once you no longer need it.")
    if as_json:
        print_json({"sessions": names, "freed": freed})
    elif dry_run:
        tell(f"This would delete {counted(len(names), 'session')}.")
    else:
        tell(f"Deleted {counted(len(names), 'session')}, and freed {freed / 1e6:.1f} MB.")
    return 0


def _print_sessions(found: Sequence[SessionSummary]) -> None:
    print_table(list(map(_row, found)))


def _row(session: SessionSummary) -> tuple[str, ...]:
    word = status_word(session.status, unproven=session.unproven)
    return session.id, f"{datetime.fromtimestamp(session.updated):%Y-%m-%d %H:%M}", word, session.title
