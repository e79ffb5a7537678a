"""Which statements are near enough to each other that one may have replaced the other. It blocks."""

from collections.abc import Collection, Sequence

from sqlmodel import col

from ..index import LONG_TERM, MemoryRow
from ..model import GLOBAL, Memory
from ..statements import MAX_STATEMENT_CHARACTERS, repeats
from ..store import MemoryStore
from ..terms import terms_in
from .candidates import MemoryCandidate

MAX_RIVALS = 2
# Of the memories that were stored outside a dream, so that a dream's cost does not grow with their number.
MAX_STORED = 8
# The share of the shorter statement's terms that the other must have.
NEAR = 0.25


def compared_key(memory: Memory) -> str:
    """Its name in the record of what dreams have read."""
    return f"{memory.id}/{memory.wording}/{int(memory.time)}"


def rivals_in(
    store: MemoryStore, candidates: Sequence[MemoryCandidate], compared: Collection[str]
) -> list[tuple[Memory, list[Memory]]]:
    """The new statements and the newest stored ones that no dream has compared, each with its nearest others."""
    with store.index.reading() as view:
        stored = list(filter(_is_statement, view.memories(LONG_TERM, col(MemoryRow.status) == "active")))
    fresh = sorted((each for each in stored if compared_key(each) not in compared), key=lambda each: -each.time)
    drafts = [each.draft.changed(path=f"{GLOBAL}/" * each.everywhere) for each in candidates]
    drafts = [each for each in drafts if _is_statement(each) and not store.folder.screen.refuses(each.text)]
    if not (subjects := [*drafts, *fresh[:MAX_STORED]]):
        return []
    pool = [(each, set(terms_in(f"{each.text} {each.about}"))) for each in (*stored, *drafts)]
    found, seen = [], set[frozenset[str]]()
    for memory in subjects:
        own = set(terms_in(f"{memory.text} {memory.about}"))
        near = [
            (shared / len(own | terms), each.time, each)
            for each, terms in pool
            if (shared := len(own & terms)) and shared >= NEAR * min(len(own), len(terms))
        ]
        others = (each for *_, each in sorted(near, key=lambda row: row[:2], reverse=True) if _may_vie(memory, each))
        texts: dict[str, Memory] = {}
        for each in others:  # What `remember` kept is among the drafts again.
            if len(texts) < MAX_RIVALS:
                texts.setdefault(each.text, each)
            else:
                break
        rivals = [each for each in texts.values() if frozenset((memory.id, each.id)) not in seen]
        seen.update(frozenset((memory.id, each.id)) for each in rivals)
        found.append((memory, rivals))
    return found


def _is_statement(memory: Memory) -> bool:
    is_short = 0 < len(memory.text) <= MAX_STATEMENT_CHARACTERS
    return is_short and memory.kind != "procedure" and memory.status == "active"


def _may_vie(one: Memory, other: Memory) -> bool:
    """What is said for one project leaves the rule for the others standing, and only the user's words replace."""
    older, newer = sorted((one, other), key=lambda each: each.time)
    if one.id == other.id or newer.kind == "lesson" or set(one.events[:1]) & set(other.events[:1]):
        return False
    return (newer.scope == GLOBAL or older.scope != GLOBAL) and not repeats(one.text, other.text)
