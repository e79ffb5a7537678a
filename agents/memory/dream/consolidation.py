"""The part of a dream that changes memory. It is one change, so it can be taken back as one. It blocks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from sqlmodel import col

from ....tools.common.text import counted, fenced, one_line
from ...errors import UsageError
from ...redaction import MASK
from .. import journal, learning
from ..folder import scope_of
from ..importing import IMPORTED
from ..index import LONG_TERM, MemoryChange, MemoryRow
from ..model import GLOBAL, Memory
from ..search import MemoryQuery, search
from ..statements import essence, tells
from ..times import DAY
from .candidates import MemoryCandidate

MAX_LINKS = 3


@dataclass
class Harvest:
    learnt: list[Memory] = field(default_factory=list)
    proposed: list[Memory] = field(default_factory=list)
    replaced: list[Memory] = field(default_factory=list)
    merged: list[Memory] = field(default_factory=list)
    known: int = 0
    dropped: int = 0
    expired: int = 0
    warnings: list[str] = field(default_factory=list)


def consolidate(
    change: MemoryChange,
    candidates: Sequence[MemoryCandidate],
    outdated: Sequence[tuple[str, str]],
    episode_days: int,
    harvest: Harvest,
) -> None:
    """`outdated` has the ids of an older statement and of the newer that replaces it. Either may be a candidate's."""
    _merge_duplicates(change, harvest)
    kept: dict[str, str] = {}
    for candidate in candidates:
        older = tuple(kept.get(old, old) for old, new in outdated if new == candidate.draft.id)
        try:
            if memory := _keep(change, candidate, older, harvest):
                kept[candidate.draft.id] = memory.id
        except UsageError as error:  # Memory is full.
            harvest.dropped += 1
            harvest.warnings += [] if str(error) in harvest.warnings else [str(error)]
    for old, new in outdated:
        _replace(change, kept.get(old, old), new, harvest)
    if episode_days:
        _expire(change, change.time - episode_days * DAY, harvest)


def _keep(change: MemoryChange, candidate: MemoryCandidate, older: tuple[str, ...], harvest: Harvest) -> Memory | None:
    memory, screen = candidate.draft.changed(replaces=older), change.folder.screen
    scope = GLOBAL if candidate.everywhere else change.folder.project
    words = f"{memory.text}\n{memory.said}"
    if not memory.text or _was_forgotten(change, memory) or screen.refuses(words) or MASK in words:
        harvest.dropped += 1
        return None
    about = "" if screen.refuses(memory.about) else memory.about
    memory = memory.changed(about=about, said="" if memory.said == memory.text else memory.said)
    if twin := _kept_at_once(change, memory):
        scope = GLOBAL if candidate.everywhere else scope_of(twin.path)
        is_redated = memory.text != twin.text and (memory.said or memory.text) == (twin.said or twin.text)
        # Only now is its day or its scope known. As a new memory, it can be unlearnt like any other.
        if is_redated or scope != scope_of(twin.path):
            memory, twin = memory.changed(replaces=(*older, twin.id)), None
        else:
            memory = memory.changed(text=twin.text)
    named = {each.id: each for each in (*learning.rivals_of(change, memory), *_cut_short(change, memory))}
    rivals = [each for each in named.values() if each != twin and _reaches(scope, each)]
    if any(_is_firm(each, candidate) for each in rivals):
        if twin:
            harvest.known += 1
            return twin
        memory = memory.changed(status="proposed", reason=f"It would replace {rivals[0].id}.")
    memory = memory.changed(replaces=tuple(each.id for each in rivals), links=_related(change, memory, rivals))
    learnt = learning.learn(change, memory, scope)
    if learnt.outcome == "known":
        harvest.known += 1
    else:
        (harvest.proposed if learnt.memory.status == "proposed" else harvest.learnt).append(learnt.memory)
        harvest.replaced += learnt.replaced
    return learnt.memory


def _reaches(scope: str, older: Memory) -> bool:
    """What is said of one project would otherwise leave all the others without the older statement."""
    return scope == GLOBAL or scope_of(older.path) != GLOBAL


def _cut_short(change: MemoryChange, memory: Memory) -> list[Memory]:
    """Older statements that are only the start of this one, and so lack its exception."""
    whole = essence(memory.text)
    learnt = change.memories(LONG_TERM, col(MemoryRow.source) == "dream", col(MemoryRow.status) == "active")
    starts = ((each, essence(each.text)) for each in learnt if each.kind == memory.kind and each.time < memory.time)
    return [each for each, start in starts if 2 < len(start) < len(whole) and whole[: len(start)] == start]


def _kept_at_once(change: MemoryChange, memory: Memory) -> Memory | None:
    """What `remember` made of the same words."""
    remembered = change.memories(LONG_TERM, col(MemoryRow.source) == "model", col(MemoryRow.status) == "active")
    same_event = (each for each in remembered if memory.events[0] in each.events)
    return next((each for each in same_event if tells(each.text, memory.said or memory.text)), None)


def _replace(change: MemoryChange, old: str, new: str, harvest: Harvest) -> None:
    """Where the newer was stored before this dream. Only the user unseats a pinned rule."""
    active = {each.id: each for each in change.named([old, new]) if each.status == "active"}
    if len(active) < 2 or active[old].pinned or old in active[new].replaces:
        return
    if _reaches(scope_of(active[new].path), active[old]):
        _give_way(change, active[old], active[new])
        harvest.replaced.append(active[old])


def _is_firm(memory: Memory, candidate: MemoryCandidate) -> bool:
    return memory.pinned or candidate.plasticity < memory.importance / 2


def _was_forgotten(change: MemoryChange, memory: Memory) -> bool:
    """Since it was said."""
    query = """SELECT path, (SELECT content FROM revisions WHERE path = gone.path AND number < gone.number
        ORDER BY number DESC LIMIT 1) FROM revisions gone
        WHERE content IS NULL AND cause IN ('forget', 'reject') AND time > ? AND scope IN (?, ?)"""
    rows = change.rows(query, memory.time, *change.folder.scopes)
    gone = (
        each
        for path, content in rows
        if content and not journal.is_journal(path)
        for each in change.folder.parse(path, content)
    )
    return any(tells(memory.said or memory.text, each.text) for each in gone)


def _related(change: MemoryChange, memory: Memory, rivals: Sequence[Memory]) -> tuple[str, ...]:
    hits = search(change, MemoryQuery(memory.text, datetime.now(UTC)), 10)
    near = (hit.memory for hit in hits if hit.memory.kind != "episode" and hit.bearing >= 2)
    return tuple(each.id for each in near if each not in rivals)[:MAX_LINKS]


def _merge_duplicates(change: MemoryChange, harvest: Harvest) -> None:
    """Files written by hand have not been held against the rest."""
    query = """SELECT 1 FROM revisions WHERE cause = 'edit' AND scope IN (?1, ?2) AND path NOT LIKE '%/episodes/%'
        AND number > (SELECT coalesce(max(number), 0) FROM revisions WHERE cause = 'dream' AND scope = ?1) LIMIT 1"""
    if not change.rows(query, *change.folder.scopes):
        return
    first: dict[tuple[str, ...], Memory] = {}
    for memory in sorted(change.memories(LONG_TERM, col(MemoryRow.status) == "active"), key=lambda each: each.time):
        key = (scope_of(memory.path), *essence(memory.text))
        if (kept := first.setdefault(key, memory)) is not memory:
            first[key] = _give_way(change, memory, kept)
            harvest.merged.append(memory)


def _give_way(change: MemoryChange, gone: Memory, kept: Memory) -> Memory:
    kept = kept.changed(
        replaces=(*kept.replaces, gone.id),
        pinned=kept.pinned or gone.pinned,
        private=kept.private or gone.private,
        importance=max(kept.importance, gone.importance),
    )
    change.save(kept)
    learning.retire(change, gone)
    return kept


def _expire(change: MemoryChange, before: float, harvest: Harvest) -> None:
    """Aries's own episodes go, unless a memory rests on one or a run has lately recalled it."""
    query = """SELECT path, id FROM memories m WHERE scope = ?1 AND time < ?2 AND row > 0 AND importance < 0.7
        AND instr(path, ?3) = 0
        AND NOT EXISTS (SELECT 1 FROM links WHERE node = 'memory:' || m.id)
        AND NOT EXISTS (SELECT 1 FROM recalls WHERE memory = m.id AND recalls.time >= ?2)"""
    stale = change.rows(query, change.folder.project, before, f"/episodes/{IMPORTED}/")
    names = {name for _, name in stale}
    for path in sorted({path for path, _ in stale}):
        episodes = journal.parse(path, change.latest(path)[1] or "")
        change.write(path, journal.render(each for each in episodes if each.id not in names) or None)
    harvest.expired = len(stale)


MAX_TOLD = 8
NOTHING_KEPT = "Nothing in them was worth keeping."


def lines_of(statuses: Sequence[str], harvest: Harvest) -> list[str]:
    ends = ", ".join(f"{number} {status}" for status, number in Counter(statuses).most_common())
    waiting = len(harvest.proposed) + sum(each.pin_proposed for each in harvest.learnt)
    more = len(harvest.learnt) - MAX_TOLD
    counts = (
        (more, f"Learnt {more} more."),
        (harvest.known, f"Knew {harvest.known} already."),
        (len(harvest.replaced), f"Replaced {len(harvest.replaced)} that no longer held."),
        (len(harvest.merged), f"Merged {counted(len(harvest.merged), 'duplicate')}."),
        (harvest.dropped, f"Dropped {counted(harvest.dropped, 'candidate')} that did not hold up."),
        (harvest.expired, f"Let {counted(harvest.expired, 'old episode')} expire."),
        (waiting, f"For you to accept or reject: {counted(waiting, 'proposal')}."),
    )
    found = [
        *(f"Learnt a {each.kind}: {_first_line(each)}" for each in harvest.learnt[:MAX_TOLD]),
        *(line for number, line in counts if number > 0),
    ]
    opening = f"Went over {counted(len(statuses), 'run')}: {ends}." if statuses else "There were no new runs."
    return [opening, *(found or [NOTHING_KEPT] * bool(statuses)), *harvest.warnings]


def diff_of(harvest: Harvest) -> str:
    """A proposal is left out: it is not memory yet."""
    changes = (("-", (*harvest.replaced, *harvest.merged)), ("+", harvest.learnt))
    return "\n".join(
        f"{sign} {line}" for sign, memories in changes for each in memories for line in each.text.split("\n")
    )


def page(day: str, lines: Sequence[str], diff: str) -> str:
    shown = "\n" + fenced(diff).replace("\n", "diff\n", 1) + "\n" if diff else ""
    return f"# Dream of {day}\n\n" + "".join(f"- {line}\n" for line in lines) + shown


def _first_line(memory: Memory) -> str:
    return one_line(memory.text.partition("\n")[0], 400)
