"""One dream: read the new runs, have a model word what needs it, and then change memory all at once.

Until that last step nothing is written, so a dream can be cancelled at any moment.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import insert

from ....tools.common.files import make_private
from ....tools.common.locks import FolderLock
from ... import events as ev
from ...errors import AriesError, UsageError
from ...messages import Message
from ...providers.base import NullListener, Request
from ...providers.model import Model
from ...session.rewinds import finished_runs
from ...workspace.folder import dream_marker
from .. import revisions
from ..folder import DREAMS
from ..index import DreamtRow
from ..runs import origin_of_session
from ..statements import affirmed_in, denied_in
from ..store import MemoryStore
from ..terms import terms_in
from ..times import written
from .candidates import GROUNDED, MemoryCandidate, Run, candidates_in
from .consolidation import Harvest, consolidate, diff_of, lines_of, page

if TYPE_CHECKING:
    from ...store.sessions import Store

MAX_SESSIONS = 200
MAX_QUESTIONS = 20

# How ready a session was to learn, from 0 to 1, by the number of each run's last event.
Plasticity = Callable[[Sequence[ev.Event]], Mapping[int, float]]


@dataclass(frozen=True)
class Dream:
    lines: list[str]
    diff: str = ""
    # Its record, if it changed anything.
    file: str = ""
    learnt: tuple[str, ...] = ()
    proposed: tuple[str, ...] = ()
    # Why some runs are left for the next dream.
    trouble: str = ""
    cost: float = 0


@dataclass
class _Night:
    candidates: list[MemoryCandidate] = field(default_factory=list)
    statuses: list[str] = field(default_factory=list)
    marks: list[dict[str, object]] = field(default_factory=list)
    questions: int = 0
    cost: float = 0
    trouble: str = ""


class Dreamer:
    """Dreams once. `choose_model` is called only if something needs wording."""

    def __init__(
        self,
        memories: MemoryStore,
        store: "Store",
        choose_model: Callable[[], Awaitable[Model]],
        plasticity: Plasticity,
    ) -> None:
        self._memories = memories
        self._store = store
        self._choose_model = choose_model
        self._plasticity = plasticity
        self._settings = memories.config.settings
        self._night = _Night()

    async def dream(self) -> Dream:
        if not self._settings.memory.enabled:
            raise UsageError("Memory is switched off. Set `enabled = true` under [memory] to dream.")
        await asyncio.to_thread(make_private, folder := dream_marker(self._memories.config))
        async with FolderLock(folder):
            return await self._dream()

    async def _dream(self) -> Dream:
        dreamt = await asyncio.to_thread(self._dreamt)
        for session in reversed(await self._store.recent(self._memories.config.repository, MAX_SESSIONS)):
            seq, when = dreamt.get(session.id, (0, 0))
            if session.updated > when:
                await self._read(
                    await self._store.events(session.id), seq, session.created if seq else max(session.created, when)
                )
        return await asyncio.to_thread(self._wake)

    async def _read(self, log: Sequence[ev.Event], after: int, since: float) -> None:
        """Runs from before `since` are those of a fork's parent, or hold something that was purged."""
        runs, night = await asyncio.to_thread(finished_runs, log), self._night
        origin = origin_of_session(log)
        plasticity = await asyncio.to_thread(self._plasticity, log)
        for number, run in enumerate(runs):
            if not isinstance(end := run[-1], ev.RunFinished) or end.seq <= after or end.time < since:
                continue
            found = await asyncio.to_thread(_candidates, run, runs[:number])
            found = [
                replace(each, draft=each.draft.from_origin(origin), plasticity=plasticity.get(end.seq, 1))
                for each in found
            ]
            if any(each.question for each in found) and not self._may_ask():
                return
            try:
                night.candidates += [await self._worded(each) for each in found]
            except AriesError as error:
                night.trouble = f"Some runs wait for a model. {error}"
                return
            night.statuses.append(end.status)
            night.marks.append({"session": end.session, "seq": end.seq, "time": end.time})

    def _may_ask(self) -> bool:
        night, limit = self._night, self._settings.max_cost
        if not night.trouble and (night.questions >= MAX_QUESTIONS or (limit and night.cost >= limit)):
            night.trouble = "Some runs wait for the next dream, since this one has reached its limit."
        return not night.trouble

    async def _worded(self, candidate: MemoryCandidate) -> MemoryCandidate:
        """The model's wording if it holds up, or else the user's own, or else none."""
        if not candidate.question:
            return candidate
        model = await self._choose_model()
        await model.connect()
        if not model.local and (candidate.draft.private or self._settings.local_only):
            return candidate
        question = self._memories.folder.screen.masked(candidate.question)
        reply = await model.ask(request_for(replace(candidate, question=question)), NullListener())
        self._night.questions, self._night.cost = self._night.questions + 1, self._night.cost + (reply.cost or 0)
        rule, draft = sentence_of(reply.text), candidate.draft
        if declines(rule) and draft.text:
            draft = draft.changed(status="proposed", reason="The model took it for a remark on one job only.")
        elif not reply.cut_off and is_faithful(rule, candidate):
            draft = draft.changed(text=rule, status="active", reason="")
        return replace(candidate, draft=draft)

    def _dreamt(self) -> dict[str, tuple[int, float]]:
        with self._memories.index.reading() as view:
            return {session: (seq, when) for session, seq, when in view.rows("SELECT session, seq, time FROM dreamt")}

    def _wake(self) -> Dream:
        night, harvest, folder, file = self._night, Harvest(), self._memories.folder, ""
        with self._memories.index.changing("dream") as change:
            consolidate(
                change,
                sorted(night.candidates, key=lambda each: each.draft.time),
                self._settings.memory.episode_days,
                harvest,
            )
            if night.marks:
                change.connection.execute(insert(DreamtRow).prefix_with("OR REPLACE"), night.marks)
            lines, diff = lines_of(night.statuses, harvest), diff_of(harvest)
            if night.statuses or lines[1:]:
                file = f"{folder.project}/{DREAMS}/{written(change.time).replace(':', '')}-{change.id}.md"
                folder.write(file, page(f"{datetime.now(self._memories.zone):%Y-%m-%d %H:%M}", lines, diff))
        learnt, proposed = (tuple(each.id for each in found) for found in (harvest.learnt, harvest.proposed))
        return Dream(lines, diff, file and str(folder.root / file), learnt, proposed, night.trouble, night.cost)


def undo_dream(memories: MemoryStore) -> revisions.Restored:
    """Take back the last dream that still stands. Its runs are not dreamt again. It blocks."""
    query = """SELECT change FROM revisions WHERE cause = 'dream' AND scope IN (?, ?)
        AND change NOT IN (SELECT substr(cause, 15) FROM revisions WHERE cause LIKE 'undo of dream %')
        ORDER BY number DESC LIMIT 1"""
    with memories.index.changing("undo") as change:
        if not (last := change.rows(query, *change.folder.scopes)):
            raise UsageError("No dream has changed anything that could be taken back.")
        change.cause = f"undo of dream {last[0][0]}"
        return revisions.take_back(change, last[0][0])


def _candidates(run: Run, earlier: Sequence[Run]) -> list[MemoryCandidate]:
    is_delegated = isinstance(run[0], ev.RunStarted) and run[0].delegated
    return [] if is_delegated else list(candidates_in(run, earlier))


# Room for a model that thinks first.
MAX_REPLY_TOKENS = 600
MAX_WORDS = 35
# The share of the user's terms that a rule has to keep.
KEPT = 0.6

_SYSTEM = "You write down what an assistant should do differently next time. Reply with one sentence and nothing else."
_FRAMING = "use ensure make sure avoid instead prefer future job project rule run code file first remember follow keep"
_SPECIFIC = re.compile(r"[\w./-]*(?:[\d_]|\w[./]\w)[\w./-]*|(?<!\w)--?[a-z][\w-]*")
_NO_RULE = re.compile(r"```|[{}%]|\?$|\b(?:the user|corrected|sorry|apolog\w+|as an ai|this job|none)\b", re.IGNORECASE)


def request_for(candidate: MemoryCandidate) -> Request:
    return Request(_SYSTEM, [Message(role="user", text=candidate.question)], max_tokens=MAX_REPLY_TOKENS, temperature=0)


def sentence_of(reply: str) -> str:
    text = reply.rpartition("</think>")[2].strip().partition("\n")[0]
    text = re.sub(r"^\W*(?:rule|lesson)\W*:\W*?\s", "", text, flags=re.IGNORECASE).strip()
    return text[1:-1] if text[:1] == text[-1:] == '"' else text


def declines(sentence: str) -> bool:
    return sentence.strip(" .*`").upper() == "NONE"


def is_faithful(rule: str, candidate: MemoryCandidate) -> bool:
    """It adds nothing that the trace lacks, and keeps the point and the sense of what the user said."""
    terms, said = set(terms_in(rule)) - set(terms_in(_FRAMING)), candidate.draft.said
    if not terms or not 3 <= len(rule.split()) <= MAX_WORDS or _NO_RULE.search(rule):
        return False
    if len(terms & set(terms_in(candidate.evidence))) < GROUNDED * len(terms):
        return False
    if any(each not in candidate.evidence for each in _specifics(rule)):
        return False
    if not said:  # A lesson that names nothing is a platitude.
        return bool(_specifics(rule) or re.search(r"`\w", rule))
    wanted = set(terms_in(said)) - set(terms_in(_FRAMING))
    keeps_point = len(wanted & terms) >= KEPT * len(wanted) and all(each in rule for each in _specifics(said))
    # Where a denial ends is hard to tell, so it goes by the first thing denied.
    first_denied = next((term for term in terms_in(rule) if term in denied_in(rule)), "")
    turned = denied_in(said) & affirmed_in(rule) or first_denied in affirmed_in(said)
    lost_denial = re.search(r"\b(?:never|not|stop)\b|n't", said, re.I) and not affirmed_in(said) and not denied_in(rule)
    narrowed = len((terms - wanted) & set(terms_in(candidate.draft.about))) > 1
    return keeps_point and not narrowed and not turned and not lost_denial


def _specifics(text: str) -> list[str]:
    return [each.rstrip(".") for each in _SPECIFIC.findall(text)]
