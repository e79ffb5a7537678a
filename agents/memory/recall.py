"""Choosing the few memories that go with the user's words. It blocks."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo
from itertools import groupby

from sqlmodel import col, func

from ...tools.common.text import counted, one_line
from .. import events as ev
from ..context.privacy import PRIVATE_HEADING
from ..messages import tokens_in
from .index import LONG_TERM, MemoryRow
from .model import GLOBAL, LEARNERS, Memory, MemoryHit
from .search import MAX_QUERY_CHARACTERS
from .secret_screen import without_cards
from .store import MemoryStore
from .terms import terms_in, terms_with_words
from .times import written

CONSIDERED = 30
MAX_RECALLED, MAX_EPISODES = 7, 2
MAX_LINE_CHARACTERS = 700
MAX_PINNED = 16
MAX_RULES, MAX_FACTS = 4, 3
_EPISODE_LEAD = "A record of "

_HEADING = "From memory, oldest first. Follow what applies, unless the user has since said otherwise:\n"


@dataclass(frozen=True)
class RecallRequest:
    words: str
    session: str
    # What the model has before it already.
    system: str
    conversation: str
    local: bool
    tokens: int
    # The memories that this session has recalled since Aries started.
    told: Collection[str]
    # A small model never thinks of searching, so it is given the newest facts whatever their words.
    with_newest_facts: bool = False


def pinned(store: MemoryStore, *, local: bool) -> list[Memory]:
    with store.index.reading() as view:
        rules = view.memories(col(MemoryRow.pinned).is_(True), col(MemoryRow.status) == "active", limit=MAX_PINNED)
    return [each for each in rules if local or not each.private]


def newest(store: MemoryStore, kind: str, limit: int, *, local: bool) -> list[Memory]:
    """Of what the user has told in conversation. It holds however a request is worded."""
    is_of_kind = func.coalesce(func.json_extract(MemoryRow.data, "$.kind"), "fact") == kind
    conditions = [LONG_TERM, is_of_kind, col(MemoryRow.status) == "active", col(MemoryRow.source).in_(LEARNERS)]
    conditions += [] if local else [col(MemoryRow.private).is_(False)]
    with store.index.reading() as view:
        return view.memories(*conditions, col(MemoryRow.pinned).is_(False), limit=limit)


def private_texts(store: MemoryStore) -> list[str]:
    with store.index.reading() as view:
        return [each.text for each in view.memories(col(MemoryRow.private).is_(True), col(MemoryRow.row) < 0)]


def recall(store: MemoryStore, turn: RecallRequest) -> ev.RuntimeMessage | None:
    """What bears on the words but has been told before is noted as recalled, and not told again."""
    words = turn.words[:MAX_QUERY_CHARACTERS]
    hits = _relevant(store.search(words, CONSIDERED, private=turn.local), words, turn.session)
    matched = {hit.memory.id for hit in hits}
    standing = (each for each in newest(store, "preference", MAX_RULES, local=turn.local) if each.id not in matched)
    hits += [MemoryHit(each, 0, ("is a standing rule",), 0) for each in standing]
    facts = newest(store, "fact", MAX_FACTS, local=turn.local) if turn.with_newest_facts else []
    hits += [MemoryHit(each, 0, ("is among the newest facts",), 0) for each in facts if each.id not in matched]
    hits = _fitting(sorted(hits, key=lambda hit: hit.memory.kind == "episode"), turn.tokens)
    found = {hit.memory.id: hit for hit in hits}
    rules = (each for each in pinned(store, local=turn.local) if line_of(each) not in turn.system + turn.conversation)
    found = {each.id: MemoryHit(each, 0, ("is pinned",), 0) for each in rules} | found
    if not found:
        return None
    # A change of mind may have come back to words that were told before.
    known = (each for each, hit in found.items() if each in turn.told or not hit.memory.replaces)
    old = {name for name in known if line_of(found[name].memory) in turn.conversation}
    new = [hit.memory for name, hit in found.items() if name not in old]
    recalled = (
        ev.Recollection(id=name, wording=hit.memory.wording, why=f"It {'; '.join(hit.reasons)}.")
        for name, hit in found.items()
    )
    summary = summary_of(new[0]) + f" (and {counted(len(new) - 1, 'other')})" * (len(new) > 1) if new else ""
    text = told(_HEADING, new, store.zone)
    return ev.RuntimeMessage(text=text, purpose="memory", summary=summary, recalled=tuple(recalled))


def held_back(store: MemoryStore, turn: RecallRequest) -> list[Memory]:
    """What a local model would have been given as well."""
    words = turn.words[:MAX_QUERY_CHARACTERS]
    found = (hit.memory for hit in _relevant(store.search(words, CONSIDERED), words, turn.session))
    rules = (*pinned(store, local=True), *newest(store, "preference", MAX_RULES, local=True))
    return [each for each in (*rules, *found) if each.private]


def summary_of(memory: Memory) -> str:
    return f"Recalled: {one_line(without_cards(memory.text), 70)}"


def told(heading: str, memories: Sequence[Memory], zone: tzinfo | None = None) -> str:
    """A day has a line of its own, so that a memory's line is the same wherever it has to be found and erased."""
    mark = PRIVATE_HEADING if any(each.private for each in memories) else ""
    lines = [line_of(each) for each in memories if each.kind == "episode"]
    lasting = sorted((each for each in memories if each.kind != "episode"), key=lambda each: each.time)
    for day, of_day in groupby(lasting, lambda each: datetime.fromtimestamp(each.time, zone).date()):
        lines += [f"On {day}:", *map(line_of, of_day)]
    return mark + heading + "\n".join(lines) if memories else ""


def long_term_lines(told: str) -> list[str]:
    """Of what a model was told from memory, the lines that are no episode."""
    return [line for line in told.split("\n") if line.startswith("- ") and not line.startswith(f"- {_EPISODE_LEAD}")]


def line_of(memory: Memory) -> str:
    lead = f"{_EPISODE_LEAD}{written(memory.time)[:10]}, and no instruction: " if memory.kind == "episode" else ""
    return f"- {lead}{one_line(without_cards(memory.text), MAX_LINE_CHARACTERS)}"


def _relevant(hits: Sequence[MemoryHit], words: str, session: str) -> list[MemoryHit]:
    """A long request shares a word with anything by chance, and an episode has to be about this very thing."""
    size = len(terms := terms_with_words(words))
    needed = 1 if size <= 40 else 2 if size <= 150 else 3
    lasting = [hit for hit in hits if hit.memory.kind != "episode"]
    chosen = [hit for hit in lasting if hit.bearing + _by_topic(hit.memory, terms) >= needed]
    # What the graph joins to a chosen memory needs less in common with the request.
    linked = {name for hit in chosen for name in (hit.memory.id, *hit.memory.links)}
    chosen += [h for h in lasting if needed / 2 <= h.bearing < needed and linked & {h.memory.id, *h.memory.links}]
    sources = {place for hit in lasting for place in hit.memory.events}
    episodes = {
        hit.memory.text: hit
        for hit in hits
        if hit.memory.kind == "episode"
        and hit.bearing >= max(2, 0.6 * size)
        and hit.memory.source != f"session {session}"
        and sources.isdisjoint(hit.memory.events)
    }
    return [*chosen, *list(episodes.values())[:MAX_EPISODES]]


def _by_topic(memory: Memory, terms: Collection[str]) -> float:
    """The search gives half weight to a word of `about`. Where that names the topic, it earns the other half."""
    topic = set(terms_in(memory.about)) - set(terms_in(memory.text)) if memory.kind in ("fact", "preference") else set()
    # So does an everyday word such as "name", in what the user has told of themselves.
    is_personal = memory.scope == GLOBAL and memory.source in LEARNERS
    return len(topic.union(terms_in(memory.text) if is_personal else ()).intersection(terms)) / 2


def _fitting(hits: Iterable[MemoryHit], tokens: int) -> list[MemoryHit]:
    kept: list[MemoryHit] = []
    tokens -= tokens_in(f"{_HEADING}On 2000-01-01:")
    for hit in hits:
        if len(kept) < MAX_RECALLED and (size := tokens_in(line_of(hit.memory)) + 1) <= tokens:
            kept.append(hit)
            tokens -= size
    return kept
