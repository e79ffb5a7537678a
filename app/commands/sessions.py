"""`aries sessions`."""

from datetime import datetime

from ...agents.config import Config
from ...agents.store.sessions import Store
from .output import print_json, print_table, tell


async def list_sessions(config: Config, limit: int | None, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        found = await store.recent(config.project, limit)
    if as_json:
        print_json([{"id": each.id, "title": each.title, "status": each.status} for each in found])
    elif found:
        print_table([(s.id, f"{datetime.fromtimestamp(s.updated):%Y-%m-%d %H:%M}", s.status, s.title) for s in found])
    else:
        tell("This project has no sessions yet.")
    return 0
