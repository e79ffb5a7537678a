"""Watching a goal and its subgoals from outside, through their logs."""

import asyncio
import heapq
from collections.abc import AsyncGenerator

from .. import events as ev
from ..errors import UsageError
from ..scheduling.model import Tree
from .service import GoalService

LOOK_SECONDS = 0.2


async def follow(service: GoalService, name: str) -> AsyncGenerator[tuple[Tree, list[ev.Event]], None]:
    """The goal as it stands and its new events, again and again until it has ended."""
    tree, seen = await service.tree(name), dict[str, tuple[int, int | None]]()
    if tree.goal.cron and not tree.goal.is_over:
        raise UsageError(f"Goal {tree.goal.id} is a schedule, and never ends. Follow one of its runs.")
    while True:
        logs: list[list[ev.Event]] = []
        for goal in (node.goal for node in tree):
            start, rested_in = seen.get(goal.id, (0, None))
            if rested_in != goal.turn:
                new = await service.store.events(goal.session, start=start)
                seen[goal.id] = new[-1].seq + 1 if new else start, goal.turn if goal.is_over else None
                # A goal may go on in an older session.
                logs.append([event for event in new if start or goal.session == goal.id or event.time >= goal.created])
        yield tree, list(heapq.merge(*logs, key=lambda event: event.time))
        if tree.goal.is_over or tree.goal.cancelled:
            return
        await asyncio.sleep(LOOK_SECONDS)
        tree = await service.tree(tree.goal.id)
