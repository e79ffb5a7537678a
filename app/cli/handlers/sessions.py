"""`aries sessions` and its pruning, `aries undo` and `aries redo`."""

import asyncio
import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from ....agents.config import Config
from ....agents.config.project import linked_trees_of
from ....agents.errors import UsageError
from ....agents.memory import views
from ....agents.relocation import open_config
from ....agents.store import archive
from ....agents.store.sessions import Store, database_of
from ....agents.store.summary import SessionSummary
from ....agents.views.describe import status_word
from ....agents.workspace.branch import is_for_a_session
from ....agents.workspace.journal import Journal
from ....agents.workspace.recorder import Recorder
from ....agents.workspace.reversal import Reversal
from ....agents.workspace.undo import Undo, listing
from ....agents.workspace.workspace import Workspace
from ....tools.common.text import counted, reveal_controls
from ...output import print_json, print_table, tell
from ..asking import confirm

MAX_FAILURES_LISTED = 20


async def list_sessions(config: Config, limit: int | None, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        found = await store.recent(config.repository, limit)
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
    from ....agents.forgetter import Forgetter

    with closing(database_of(config)) as database:
        database.open()
        stale = archive.stale(database, None if all_projects else config.repository, time.time() - days * 86_400)
        forgetter = Forgetter(config, database)
        deletion = asyncio.run(forgetter.preview([each.id for each in stale]))
        sessions = counted(len(deletion.sessions), "session")
        if not as_json:
            _print_sessions([each for each in stale if each.id in deletion.sessions])
        for line in views.unlearning(deletion.memories):
            tell(line)
        if deletion.memories.erased and (dry_run or not yes):
            tell("To keep a memory, pin it, or add it yourself with `aries memory add`.")
        if deletion.sessions and not (dry_run or yes):
            if not sys.stdin.isatty():
                raise UsageError(f"This would delete {sessions} for good. Add --yes to do it.")
            if not asyncio.run(confirm(f"Delete {sessions} for good?")):
                return 1
        if not dry_run:
            deletion = asyncio.run(forgetter.delete(deletion.sessions))
    if as_json:
        erased = [each.id for each in deletion.memories.erased]
        print_json({"sessions": deletion.sessions, "memories": erased, "freed": deletion.freed})
    elif dry_run:
        tell(f"This would delete {sessions}.")
    else:
        tell(f"Deleted {counted(len(deletion.sessions), 'session')}, and freed {deletion.freed / 1e6:.1f} MB.")
    return 0


def _print_sessions(found: Sequence[SessionSummary]) -> None:
    print_table(list(map(_row, found)))


def _row(session: SessionSummary) -> tuple[str, ...]:
    word = status_word(session.status, unproven=session.unproven)
    return session.id, f"{datetime.fromtimestamp(session.updated):%Y-%m-%d %H:%M}", word, session.title


async def take_back(config: Config, *, redo: bool, dry_run: bool, yes: bool, as_json: bool) -> int:
    if (tree := await asyncio.to_thread(_latest_tree, config, redo=redo)) != config.project:
        tell(f"In the worktree {tree}:")
        config = await asyncio.to_thread(open_config, tree)
    recorder = Recorder(config, Workspace(config))
    try:
        undo = Undo(recorder)
        proposal = await (undo.redo() if redo else undo.last_run())
        reversal = proposal.reversal
        if not as_json:
            print(reveal_controls("\n  ".join([f"{proposal.heading}:", *listing(reversal)])), flush=True)
        asks = os.isatty(0) and os.isatty(2) and not (yes or as_json)
        if not dry_run:
            if asks and not await confirm("Go ahead?"):
                return 1
            reversal = await undo.apply(proposal)
    finally:
        await recorder.close()
    if as_json:
        changed = {"changed": list(reversal.verbs), "unsure": sorted(reversal.unsure)}
        print_json({"run": proposal.runs[-1].title, **changed, "left": reversal.left})
    elif not dry_run:
        _report(reversal, redo=redo)
    return 1 if reversal.left else 0


def _latest_tree(config: Config, *, redo: bool) -> Path:
    """The last run may have been given a worktree of its own."""

    def latest(tree: Path) -> float:
        runs = Journal(config.home.folder_of(tree) / "runs").runs()
        changes = (run.undos if redo else () if run.undone_by else run.changes for run in runs)
        return max((change.time for some in changes for change in some), default=0)

    others = (tree for tree in linked_trees_of(config.project) if is_for_a_session(tree, config.project))
    return max([config.project, *filter(Path.is_dir, others)], key=latest)


def _report(done: Reversal, *, redo: bool) -> None:
    for path in sorted(done.failed)[:MAX_FAILURES_LISTED]:
        tell(f"{path} could not be written: {done.left[path]}.")
    left = f", and left {len(done.left):,} alone" if done.left else ""
    way_back = "" if redo else " `aries redo` takes this back."
    way_on = f" Mend the cause, and run `aries {'redo' if redo else 'undo'}` again." if done.failed else way_back
    tell(f"Changed {counted(len(done.verbs), 'file')}{left}.{way_on}")
