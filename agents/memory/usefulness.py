"""Which runs recalled each memory, and how they ended. It blocks."""

from collections.abc import Mapping, Sequence

from sqlalchemy import insert

from ..events import SHORTFALLS
from .index import MemoryChange, MemoryReader
from .model import Memory, RecallRecord
from .tables import RecallRow


def note_run(change: MemoryChange, session: str, run: int, status: str, wordings: Mapping[str, str]) -> None:
    """`wordings` has the ids of the memories that the run had."""
    shared = {"session": session, "run": run, "status": status, "time": change.time}
    rows = [shared | {"memory": memory, "wording": wording} for memory, wording in wordings.items()]
    change.connection.execute(insert(RecallRow).prefix_with("OR REPLACE"), rows)


def tracks(view: MemoryReader, memories: Sequence[Memory]) -> dict[str, RecallRecord]:
    found = {}
    for memory in memories:
        query = "SELECT status, count(*) FROM recalls WHERE memory = ? AND wording = ? GROUP BY status"
        ends = dict(view.rows(query, memory.id, memory.wording))
        # A stop by the user, or a provider's fault, says nothing about a memory.
        failed = sum(ends.get(status, 0) for status in SHORTFALLS)
        found[memory.id] = RecallRecord(
            ends.get("verified", 0) + ends.get("answered", 0) + failed, ends.get("verified", 0), failed
        )
    return found
