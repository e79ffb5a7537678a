"""Whether anything will deliver a reminder once the app is closed."""

import time

from sqlalchemy import column, select, table

from ..contract import ToolContext

_WORKERS = table("goal_workers", column("held_until"))
_NO_WORKER = (
    "No worker is running, so the reminder comes only while the app is open. Tell the user that "
    "`aries worker start` starts one, and `aries worker install` keeps one running."
)


async def worker_note(context: ToolContext) -> str:
    beating = select(_WORKERS).where(_WORKERS.c.held_until > time.time())
    return "" if await context.transact(lambda connection: connection.execute(beating).first()) else _NO_WORKER
