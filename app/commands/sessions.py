"""`aries sessions` and `aries trace`."""

from datetime import datetime

from ...agents import describe
from ...agents.config import Config
from ...agents.store.sessions import Store
from ...agents.trace import Timeline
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


async def show_trace(config: Config, session: str, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        events = await store.events((await store.find(session)).id)
    if as_json:
        for event in events:
            print_json(event.model_dump(mode="json"))
        return 0
    timeline = Timeline()
    for event in events:
        timeline.apply(event)
    rows = []
    for span in timeline.spans:
        took = "" if span.seconds is None else describe.duration(span.seconds)
        label = f"> {span.label}" if span.kind == "run" else f"  {span.label[:60]}"
        rows.append((f"{datetime.fromtimestamp(span.start):%H:%M:%S}", took, label, span.note or "no result"))
    print_table(rows)
    return 0
