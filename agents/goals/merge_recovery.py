"""Taking back a merge whose worker died before it could note it as done.

A merge is written only under the lock of the project's folder, so one that is found on taking that lock is abandoned.
"""

import asyncio
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path

from sqlalchemy import Connection
from sqlmodel import col

from ...tools.common.locks import FolderLock
from ..cancellation import uninterrupted
from ..config import Config, load_config
from ..scheduling import rows
from ..scheduling.model import Goal
from ..scheduling.tables import GoalRow
from ..store.sessions import Store
from ..store.summary import project_key
from .worktrees import Worktrees, team_folder

# Whoever holds the lock for longer is a living worker, and sees to it.
PATIENCE_SECONDS = 3


async def take_back_trials(config: Config, store: Store) -> list[Goal]:
    """Under the lock. Returns the project's goals that are under way."""
    under_way = col(GoalRow.project) == project_key(config.project), col(GoalRow.stage).in_(("queued", "running"))
    goals = await store.read(lambda connection: rows.goals(connection, *under_way))
    for goal in (goal for goal in goals if goal.trial):
        if await asyncio.to_thread(team_folder(config, goal).is_dir):  # Else it is another machine's.
            async with aclosing(Worktrees(config, goal)) as worktrees:
                await worktrees.take_back(goal)
            await store.write(partial(_note_taken_back, goal))
    return goals


async def clean_up(project: Path, store: Store) -> None:
    if not await asyncio.to_thread(project.is_dir):
        return
    config, lock = await asyncio.to_thread(load_config, project, project=project), FolderLock(project)
    with suppress(TimeoutError):
        await asyncio.wait_for(lock.take(), PATIENCE_SECONDS)
        try:
            await uninterrupted(take_back_trials(config, store))
        finally:
            lock.release()


def _note_taken_back(goal: Goal, connection: Connection) -> None:
    with rows.changing(connection, goal.id) as tree:
        tree[goal.id].goal.trial, tree[goal.id].goal.left = None, goal.left
