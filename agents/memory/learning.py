"""Taking a statement into long-term memory: once, and in the place of those that it names as replaced. It blocks."""

from dataclasses import dataclass
from typing import Literal

from sqlmodel import col

from ..errors import UsageError
from .folder import scope_of
from .index import LONG_TERM, MemoryChange, MemoryRow
from .model import GLOBAL, Memory
from .statements import repeats, tells

MAX_MEMORIES = 20_000
MAX_PROPOSALS = 200
MAX_PINNED, MAX_PINNED_CHARACTERS = 8, 300
MAX_EVENTS_KEPT = 10


@dataclass(frozen=True)
class Learnt:
    memory: Memory
    outcome: Literal["new", "known"]
    replaced: tuple[Memory, ...] = ()


def learn(change: MemoryChange, memory: Memory, scope: str) -> Learnt:
    """A proposal replaces nothing until it is accepted."""
    peers = change.memories(LONG_TERM, col(MemoryRow.status) != "replaced")
    own = [each for each in peers if scope_of(each.path) == scope]
    rivals = rivals_of(change, memory)
    # What holds everywhere holds here, unless this project has said otherwise.
    covering = own if rivals or scope == GLOBAL or memory.pinned else peers
    if known := next((each for each in covering if repeats(memory.text, each.text)), None):
        return _confirm(change, known, memory, rivals)
    if len(own) >= MAX_MEMORIES and not rivals:
        raise UsageError(f"This memory is full, at {MAX_MEMORIES:,} entries. Forget some, or let a dream merge them.")
    if memory.status == "proposed" and sum(each.waits for each in peers) >= MAX_PROPOSALS:
        raise UsageError(f"{MAX_PROPOSALS} proposals are waiting already. `aries memory review` lists them.")
    kin = [*rivals, *(each for each in peers if each.private and tells(memory.text, each.text))]
    memory = memory.changed(private=memory.private or any(each.private for each in kin))
    return _settle(change, memory.changed(path=change.folder.place_for(memory, scope)), rivals)


def accept(change: MemoryChange, memory: Memory) -> Learnt:
    if not memory.waits:
        raise UsageError(f"Memory {memory.id} is not waiting for an answer.")
    pinned = memory.pinned or memory.pin_proposed
    accepted = memory.changed(status="active", reason="", pinned=pinned, pin_proposed=False)
    return _settle(change, accepted, rivals_of(change, accepted))


def reject(change: MemoryChange, memory: Memory) -> None:
    if not memory.waits:
        raise UsageError(f"Memory {memory.id} is not waiting for an answer.")
    if memory.status == "proposed":
        change.remove(memory)
    else:
        change.save(memory.changed(pin_proposed=False))


def rivals_of(change: MemoryChange, memory: Memory) -> list[Memory]:
    """Those that it is to replace, and that still hold."""
    return [each for each in change.named(memory.replaces) if each.status == "active" and each.id != memory.id]


def retire(change: MemoryChange, memory: Memory) -> None:
    change.save(memory.changed(status="replaced", replaced=change.time, pinned=False, pin_proposed=False))


def check_pin(change: MemoryChange, memory: Memory, giving_way: int = 0) -> None:
    if memory.kind == "episode" or len(memory.text) > MAX_PINNED_CHARACTERS:
        raise UsageError(f"Only a rule of at most {MAX_PINNED_CHARACTERS} characters can be pinned.")
    same_scope = col(MemoryRow.scope) == scope_of(memory.path)
    if (
        change.count(col(MemoryRow.pinned).is_(True), same_scope, col(MemoryRow.id) != memory.id) - giving_way
        >= MAX_PINNED
    ):
        raise UsageError(f"{MAX_PINNED} rules are pinned already, and every request pays for them. Unpin one first.")


def _settle(change: MemoryChange, memory: Memory, rivals: list[Memory]) -> Learnt:
    if memory.status == "proposed":
        change.save(memory)
        return Learnt(memory, "new")
    inherits_pin = any(each.pinned for each in rivals)
    memory = memory.changed(
        pinned=memory.pinned or inherits_pin,
        pin_proposed=memory.pin_proposed and not inherits_pin,
        private=memory.private or any(each.private for each in rivals),
        importance=max(each.importance for each in (memory, *rivals)),
    )
    if memory.pinned:
        check_pin(change, memory, sum(each.pinned for each in rivals))
    change.save(memory)  # First, so that a crash leaves both and never neither.
    for each in rivals:
        retire(change, each)
    return Learnt(memory, "new", tuple(rivals))


def _confirm(change: MemoryChange, known: Memory, again: Memory, rivals: list[Memory]) -> Learnt:
    if again.status == "proposed":
        return Learnt(known, "known")
    events = list(dict.fromkeys([*known.events, *again.events]))
    merged = known.changed(
        events=(*events[:1], *events[1:][1 - MAX_EVENTS_KEPT :]),
        # What the user has now added themselves no longer rests on a conversation.
        source="user" if again.source == "user" else known.source,
        # Said again, it is newer than whatever was said against it in between.
        time=max(known.time, again.time),
        kind=again.kind if known.kind == "fact" and again.kind == "preference" else known.kind,
        about=known.about if again.private and not known.private else again.about or known.about,
        replaces=tuple(dict.fromkeys([*known.replaces, *(each.id for each in rivals if each.id != known.id)])),
        pinned=known.pinned or again.pinned,
        pin_proposed=known.pin_proposed and not again.pinned,
        private=known.private or (again.private and again.source == "user"),
    )
    if known.status == "proposed":  # It has now come by a way that needs no consent, or with it.
        return accept(change, merged.changed(pin_proposed=False))
    if rivals := [each for each in rivals if each.id != known.id]:
        return _settle(change, merged, rivals)
    if merged.pinned and not known.pinned:
        check_pin(change, merged)
    if merged != known:
        change.save(merged)
    return Learnt(merged, "known")
