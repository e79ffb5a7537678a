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
from ..statements import overrules, repeats, tells
from ..times import DAY
from .candidates import MemoryCandidate

MAX_LINKS = 3
MAX_TIDIED = 200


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
    change: MemoryChange, candidates: Sequence[MemoryCandidate], episode_days: int, harvest: Harvest
) -> None:
    _tidy(change, harvest)
    for candidate in candidates:
        try:
            _keep(change, candidate, harvest)
        except UsageError as error:  # Memory is full.
            harvest.dropped += 1
            harvest.warnings += [] if str(error) in harvest.warnings else [str(error)]
    if episode_days:
        _expire(change, change.time - episode_days * DAY, harvest)


def _keep(change: MemoryChange, candidate: MemoryCandidate, harvest: Harvest) -> None:
    memory, screen = candidate.draft, change.folder.screen
    scope = GLOBAL if candidate.everywhere else change.folder.project
    words = f"{memory.text}\n{memory.said}"
    rivals = learning.rivals_of(change, memory, scope)
    is_outdated = any(each.time > memory.time for each in rivals) or _was_forgotten(change, memory)
    if not memory.text or is_outdated or screen.refuses(words) or MASK in words:
        harvest.dropped += 1
        return
    about = "" if screen.refuses(memory.about) else memory.about
    memory = memory.changed(about=about, said="" if memory.said == memory.text else memory.said)
    if rivals and (not candidate.overrules or any(_is_firm(each, candidate) for each in rivals)):
        memory = memory.changed(status="proposed", reason=f"It would replace {rivals[0].id}.")
    learnt = learning.learn(change, memory.changed(links=_related(change, memory, rivals)), scope)
    if learnt.outcome == "known":
        harvest.known += 1
    else:
        (harvest.proposed if learnt.memory.status == "proposed" else harvest.learnt).append(learnt.memory)
        harvest.replaced += learnt.replaced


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


def _tidy(change: MemoryChange, harvest: Harvest) -> None:
    """Files written by hand since the last dream have not been held against the rest."""
    query = """SELECT path FROM revisions WHERE cause = 'edit' AND scope IN (?1, ?2) AND path NOT LIKE '%/episodes/%'
        AND number > (SELECT coalesce(max(number), 0) FROM revisions WHERE cause = 'dream' AND scope = ?1)
        GROUP BY path ORDER BY max(number) DESC LIMIT ?3"""
    fresh = [path for (path,) in change.rows(query, *change.folder.scopes, MAX_TIDIED)]
    active = (
        {each.path: each for each in change.memories(LONG_TERM, col(MemoryRow.status) == "active")} if fresh else {}
    )
    for path in fresh:
        for other in [each for each in active.values() if each.path != path and scope_of(each.path) == scope_of(path)]:
            if this := active.get(path):
                older, newer = sorted((this, other), key=lambda each: each.time)
                _reconcile(change, older, newer, active, harvest)


def _reconcile(change: MemoryChange, older: Memory, newer: Memory, active: dict[str, Memory], harvest: Harvest) -> None:
    if repeats(newer.text, older.text) or repeats(older.text, newer.text):
        kept, gone = (older, newer) if repeats(newer.text, older.text) else (newer, older)
        harvest.merged.append(gone)
    elif overrules(newer.text, older.text) is not None and not older.pinned and newer.time > older.time:
        kept, gone = newer, older
        harvest.replaced.append(gone)
    else:
        return
    active[kept.path] = kept.changed(
        replaces=(*kept.replaces, gone.id),
        pinned=kept.pinned or gone.pinned,
        private=kept.private or gone.private,
        importance=max(kept.importance, gone.importance),
    )
    change.save(active[kept.path])
    learning.retire(change, active.pop(gone.path))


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
    return [opening, *(found or ["Nothing in them was worth keeping."] * bool(statuses)), *harvest.warnings]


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
