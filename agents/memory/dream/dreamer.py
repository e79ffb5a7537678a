"""One dream: read the new runs, have a model read what the user said, and then change memory all at once.

Until that last step nothing is written, so a dream can be cancelled at any moment.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import insert

from ....tools.common.files import make_private
from ....tools.common.locks import FolderLock
from ....tools.common.text import counted
from ... import events as ev
from ...errors import AriesError, UsageError
from ...ledger.judge import is_question
from ...messages import Message
from ...providers.base import NullListener, Reply, Request
from ...providers.model import Model
from ...session.rewinds import finished_runs
from ...workspace.folder import dream_marker
from .. import revisions
from ..folder import DREAMS
from ..index import DreamtRow
from ..model import Origin
from ..runs import origin_of_session, place_of, words_of_user
from ..secret_screen import without_cards
from ..statements import MAX_STATEMENT_CHARACTERS, sentences_in
from ..store import MemoryStore
from ..terms import terms_in
from ..times import written
from .candidates import GROUNDED, MemoryCandidate, Run, candidate_from, candidates_in
from .consolidation import NOTHING_KEPT, Harvest, consolidate, diff_of, lines_of, page
from .reading import comparing_request, findings_in, is_outdated, joined, reading_request
from .rivals import compared_key, rivals_in

if TYPE_CHECKING:
    from ...store.sessions import Store

MAX_SESSIONS = 200
MAX_QUESTIONS = 100
# Of the runs that earlier dreams had to leave unread.
MAX_RETRIES = 20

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
    # The runs whose words are still unread, and those that have now been read, each by the place of its end.
    unread: list[str] = field(default_factory=list)
    caught_up: list[str] = field(default_factory=list)
    # The ids of an older statement, and of the newer that replaces it.
    outdated: list[tuple[str, str]] = field(default_factory=list)
    questions: int = 0
    retries: int = 0
    cost: float = 0
    trouble: str = ""


class Dreamer:
    """Dreams once. `choose_model` is called only if there is something to read."""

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
        self._model: Model | None = None

    async def dream(self) -> Dream:
        if not self._settings.memory.enabled:
            raise UsageError("Memory is switched off. Set `enabled = true` under [memory] to dream.")
        await asyncio.to_thread(make_private, folder := dream_marker(self._memories.config))
        async with FolderLock(folder):
            return await self._dream()

    async def _dream(self) -> Dream:
        dreamt, night = await asyncio.to_thread(self._dreamt), self._night
        waiting = {place.partition(":")[0] for place in dreamt if ":" in place}
        for session in reversed(await self._store.recent(self._memories.config.repository, MAX_SESSIONS)):
            seq, when = dreamt.get(session.id, (0, 0))
            if session.updated > when or session.id in waiting:
                since = session.created if seq else max(session.created, when)
                await self._read(await self._store.events(session.id), seq, since, dreamt.keys())
        night.candidates.sort(key=lambda each: each.draft.time)
        if not night.trouble:
            await self._compare(dreamt.keys())
        return await asyncio.to_thread(self._wake)

    async def _read(self, log: Sequence[ev.Event], after: int, since: float, unread: Collection[str]) -> None:
        """Runs from before `since` are those of a fork's parent, or hold something that was purged."""
        runs, night = await asyncio.to_thread(finished_runs, log), self._night
        origin = origin_of_session(log)
        plasticity = await asyncio.to_thread(self._plasticity, log)
        for number, run in enumerate(runs):
            if not isinstance(end := run[-1], ev.RunFinished) or end.time < since:
                continue
            place, is_new = place_of(end), end.seq > after
            if not is_new and (place not in unread or night.retries >= MAX_RETRIES):
                continue
            if not self._may_ask():
                return
            try:
                asked = night.questions
                stated = await self._stated(run, origin)
                night.retries += not is_new and night.questions > asked
                found = await asyncio.to_thread(_candidates, run, runs[:number]) if is_new else []
                found = [*(stated or ()), *[await self._worded(each, origin) for each in found]]
            except AriesError as error:
                night.trouble = f"Some runs wait for a model. {error}"
                return
            night.candidates += [
                replace(each, draft=each.draft.from_origin(origin), plasticity=plasticity.get(end.seq, 1))
                for each in found
            ]
            (night.unread if stated is None else night.caught_up).append(place)
            if is_new:
                night.statuses.append(end.status)
                night.marks.append({"session": end.session, "seq": end.seq, "time": end.time})

    async def _stated(self, run: Run, origin: Origin) -> list[MemoryCandidate] | None:
        """The user's rules and facts. None if the model may not read the run, or a reply cannot be used."""
        found: list[MemoryCandidate] = []
        for said in () if _is_delegated(run) else words_of_user(run):
            sentences = sentences_in(self._memories.folder.screen.masked(said.typed))
            sentences = [each for each in sentences if len(each.text) <= MAX_STATEMENT_CHARACTERS]
            if not sentences:
                continue
            reply = await self._ask(reading_request(sentences), private=origin == "local")
            if not reply or (findings := findings_in(reply.text, sentences)) is None:
                return None
            # A small model stops at the first thing worth keeping, so it is shown the rest by itself.
            rest = [each for each in sentences if not any(each.text in one.statement.text for one in findings)]
            if not findings:  # A question draws it away from what is said in passing.
                rest = [each for each in rest if not is_question(each.text)]
            if 0 < len(rest) < len(sentences) and (
                reply := await self._ask(reading_request(rest), private=origin == "local")
            ):
                findings = joined(findings, findings_in(reply.text, rest) or (), sentences)
            zone = self._memories.zone
            found += [await asyncio.to_thread(candidate_from, each, said.event, zone) for each in findings]
        return found

    async def _compare(self, compared: Collection[str]) -> None:
        """Ask which statements a newer one has replaced. In doubt both stand, each with its date."""
        night = self._night
        for memory, rivals in await asyncio.to_thread(rivals_in, self._memories, night.candidates, compared):
            is_settled = True
            for rival in rivals:
                older, newer = sorted((rival, memory), key=lambda each: each.time)
                if self._settings.max_cost and night.cost >= self._settings.max_cost:
                    return
                request = comparing_request(*(without_cards(each.text) for each in (older, newer)))
                try:
                    reply = await self._ask(request, private=older.private or newer.private)
                except AriesError:  # It stays unmarked, for the next dream.
                    return
                if reply and (answer := is_outdated(reply.text)) is None:
                    return
                is_settled = is_settled and bool(reply)
                night.outdated += [(older.id, newer.id)] if reply and answer else []
            night.marks += [{"session": compared_key(memory), "seq": 0, "time": memory.time}] if is_settled else []

    async def _ask(self, request: Request, *, private: bool) -> Reply | None:
        """None if the model may not see it."""
        self._model = model = self._model or await self._choose_model()
        await model.connect()
        if not model.local and (private or self._settings.local_only):
            return None
        reply = await model.ask(request, NullListener())
        self._night.questions, self._night.cost = self._night.questions + 1, self._night.cost + (reply.cost or 0)
        return reply

    def _may_ask(self) -> bool:
        night, limit = self._night, self._settings.max_cost
        if not night.trouble and (night.questions >= MAX_QUESTIONS or (limit and night.cost >= limit)):
            night.trouble = "Some runs wait for the next dream, since this one has reached its limit."
        return not night.trouble

    async def _worded(self, candidate: MemoryCandidate, origin: Origin) -> MemoryCandidate:
        """A lesson in the model's wording, if that holds up."""
        if not candidate.question:
            return candidate
        question = Message(role="user", text=self._memories.folder.screen.masked(candidate.question))
        request = Request(_SYSTEM, [question], max_tokens=MAX_REPLY_TOKENS, temperature=0)
        reply = await self._ask(request, private=origin == "local")
        if reply and not reply.cut_off and is_faithful(rule := sentence_of(reply.text), candidate.evidence):
            return replace(candidate, draft=candidate.draft.changed(text=rule))
        return candidate

    def _dreamt(self) -> dict[str, tuple[int, float]]:
        with self._memories.index.reading() as view:
            return {session: (seq, when) for session, seq, when in view.rows("SELECT session, seq, time FROM dreamt")}

    def _wake(self) -> Dream:
        night, harvest, folder, file = self._night, Harvest(), self._memories.folder, ""
        with self._memories.index.changing("dream") as change:
            consolidate(change, night.candidates, night.outdated, self._settings.memory.episode_days, harvest)
            for place in night.caught_up:
                change.rows("DELETE FROM dreamt WHERE session = ?", place)
            night.marks += [{"session": place, "seq": 0, "time": change.time} for place in night.unread]
            if night.marks:
                change.connection.execute(insert(DreamtRow).prefix_with("OR REPLACE"), night.marks)
            lines, diff = lines_of(night.statuses, harvest), diff_of(harvest)
            if night.statuses or lines[1:]:
                file = f"{folder.project}/{DREAMS}/{written(change.time).replace(':', '')}-{change.id}.md"
                folder.write(file, page(f"{datetime.now(self._memories.zone):%Y-%m-%d %H:%M}", lines, diff))
        if night.unread:
            lines = [line for line in lines if line != NOTHING_KEPT]
            lines.append(
                f"Your words in {counted(len(night.unread), 'run')} wait for the next dream. The model's reply could "
                "not be used, or they were said to a local model and this one is not."
            )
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


def _is_delegated(run: Run) -> bool:
    return isinstance(run[0], ev.RunStarted) and run[0].delegated


def _candidates(run: Run, earlier: Sequence[Run]) -> list[MemoryCandidate]:
    return [] if _is_delegated(run) else list(candidates_in(run, earlier))


# Room for a model that thinks first.
MAX_REPLY_TOKENS = 600
MAX_WORDS = 35

_SYSTEM = "You write down what an assistant should do differently next time. Reply with one sentence and nothing else."
_FRAMING = "use ensure make sure avoid instead prefer future job project rule run code file first remember follow keep"
_SPECIFIC = re.compile(r"[\w./-]*(?:[\d_]|\w[./]\w)[\w./-]*|(?<!\w)--?[a-z][\w-]*")
_NO_RULE = re.compile(r"```|[{}%]|\?$|\b(?:the user|corrected|sorry|apolog\w+|as an ai|this job|none)\b", re.IGNORECASE)


def sentence_of(reply: str) -> str:
    text = reply.rpartition("</think>")[2].strip().partition("\n")[0]
    text = re.sub(r"^\W*(?:rule|lesson)\W*:\W*?\s", "", text, flags=re.IGNORECASE).strip()
    return text[1:-1] if text[:1] == text[-1:] == '"' else text


def is_faithful(rule: str, evidence: str) -> bool:
    """It adds nothing that the trace lacks. One that names nothing is a platitude."""
    terms, specifics = set(terms_in(rule)) - set(terms_in(_FRAMING)), _specifics(rule)
    if not terms or not 3 <= len(rule.split()) <= MAX_WORDS or _NO_RULE.search(rule):
        return False
    if len(terms & set(terms_in(evidence))) < GROUNDED * len(terms) or any(each not in evidence for each in specifics):
        return False
    return bool(specifics or re.search(r"`\w", rule))


def _specifics(text: str) -> list[str]:
    return [each.rstrip(".") for each in _SPECIFIC.findall(text)]
