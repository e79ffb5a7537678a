"""Memory's part in a run. A fault here is a notice, and never ends the run."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Literal, TypeVar

from ...tools.common.text import one_line
from .. import events as ev
from ..config import Config
from ..context.privacy import recalled
from ..errors import AriesError
from ..session.extensions import Hook
from ..session.state import State
from . import journal
from .folder import MemoryFolder
from .model import BrokenFileError, Memory, Origin, episode_id
from .runs import calls_of, has_read_outside, origin_of_run, place_of, program_of, recalled_in, words_of_user
from .secret_screen import SecretScreen
from .times import written

if TYPE_CHECKING:
    from .store import MemoryStore

T = TypeVar("T")

# Of a small window, however large the setting is.
WINDOW_SHARE = 0.1

_RULES_HEADING = "The user's standing rules:\n"
_HELD_BACK = (
    "Private memories bear on this, and are held back from the cloud. `aries memory list --private` shows them, "
    "and `aries memory share` or the Memory pane lets them go."
)


class MemoryHook(Hook):
    """Recalls before a request and remembers after a run. Its store is opened only when that is needed."""

    def __init__(self, config: Config, answers_stay_local: Callable[[], bool] = lambda: True) -> None:
        self.config, self.folder = config, MemoryFolder(config)
        # Whether the reader is on this machine, and may see what is private. Until that is known, it is not.
        self.local = False
        # False if what a local model says goes on to a cloud unasked, as when it stands in for one.
        self.answers_stay_local = answers_stay_local
        # The session that the tools are called in.
        self.state = State()
        self._answered = self._reviewed = ""
        self._told: defaultdict[str, set[str]] = defaultdict(set)
        self._reported: set[str] = set()

    @cached_property
    def store(self) -> "MemoryStore":
        """It blocks."""
        from .store import MemoryStore

        return MemoryStore(self.config)

    async def use(self, work: Callable[["MemoryStore"], T]) -> T:
        return await asyncio.to_thread(lambda: work(self.store))

    async def is_empty(self) -> bool:
        """Then there is no need to open the index."""
        return not await asyncio.to_thread(lambda: any(map(self.folder.stamp, self.folder.scopes)))

    async def close(self) -> None:
        if "store" in vars(self):
            await asyncio.to_thread(self.store.close)

    async def standing_rules(self, *, local: bool) -> str:
        def rules(store: "MemoryStore") -> str:
            from . import recall

            lines = map(recall.line_of, recall.pinned(store, local=local and self.answers_stay_local()))
            return "\n".join(lines)

        try:
            lines = await self.use(rules) if await self._could_recall("") else ""
        except AriesError:  # The recall that follows reports it.
            return ""
        return lines and f"{_RULES_HEADING}{lines}"

    async def private_texts(self) -> Sequence[str]:
        def texts(store: "MemoryStore") -> list[str]:
            from . import recall

            return recall.private_texts(store)

        try:
            return await self.use(texts) if await asyncio.to_thread(self.folder.has_long_term) else ()
        except AriesError:  # What was private when it was recalled is marked, and goes all the same.
            return ()

    async def outdates_epoch(self, state: State) -> bool:
        """A pinned rule is gone, or a cloud model has something that has since been made private."""
        said, epoch = _unanswered(state.run.events), state.epoch
        if not epoch or not said or self._reviewed == (key := place_of(said[-1])):
            return False
        self._reviewed = key
        if given := standing_rules_in(epoch):
            standing = (await self.standing_rules(local=epoch.local)).split("\n")
            if any(line not in standing for line in given.split("\n")):
                return True
        texts = () if epoch.local else await self.private_texts()
        return bool(texts and await asyncio.to_thread(recalled, texts, state.history.messages))

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        assert state.epoch
        self.local, said = state.epoch.local and self.answers_stay_local(), _unanswered(state.run.events)
        # A guided model's English keywords find what was said in another language than this request.
        reading = None if said else _just_read(state.run.events)
        if not (last := said[-1] if said else reading) or self._answered == (key := place_of(last)):
            return ()
        self._answered = key
        words = reading.keywords if reading else "\n".join(each.text for each in words_of_user(said))
        try:
            if not await self._could_recall(words):
                return ()
            events = await self.use(lambda store: self._recall(store, state, last.session, words, window))
            return [each for each in events if not reading or not isinstance(each, ev.RuntimeMessage) or each.text]
        except AriesError as error:
            return self._once([f"Memory is not available. {error}"])

    async def before_end(self, state: State, end: ev.RunFinished) -> Sequence[ev.Event]:
        events, epoch = list(state.run.events), state.epoch
        if not self.config.settings.memory.enabled or not state.run.replies or not epoch or state.ledger.delegated:
            return ()
        origin = origin_of_run(state)
        try:
            await asyncio.to_thread(
                lambda: write_down(
                    self.folder, episodes_of(events, end, self.folder.screen, origin, _replied_to(state))
                )
            )
            if wordings := {each.id: each.wording for each in recalled_in(events)}:
                await self.use(lambda store: store.note_run(events[0].session, events[0].seq, end.status, wordings))
        except AriesError as error:
            return self._once([f"This run was not remembered. {error}"])
        return ()

    async def _could_recall(self, words: str) -> bool:
        """The index is slow to load, and an episode has to share at least two words."""
        if not self.config.settings.memory.enabled or await self.is_empty():
            return False
        return not (words.isascii() and len(re.findall(r"[^\W_]+", words[:200])) < 2) or await asyncio.to_thread(
            self.folder.has_long_term
        )

    def _recall(self, store: "MemoryStore", state: State, session: str, words: str, window: int) -> list[ev.Event]:
        from .recall import RecallRequest, held_back, recall

        assert state.epoch
        tokens = self.config.settings.memory.recall_tokens
        turn = RecallRequest(
            words=words,
            session=session,
            system=state.epoch.system,
            conversation="\n".join(each.text for each in state.history.messages if each.role == "user"),
            local=self.local,
            tokens=min(tokens, int(window * WINDOW_SHARE)) if window else tokens,
            told=self._told[session],
            with_newest_facts=bool(_just_read(state.run.events)),
        )
        message = recall(store, turn)
        self._told[turn.session].update(each.id for each in (message.recalled if message else ()))
        is_due = not turn.local and _HELD_BACK not in self._reported and held_back(store, turn)
        hint = self._once([_HELD_BACK], "info") if is_due else []
        return [*self._once(store.problems()[:5]), *hint, *([message] if message else [])]

    def _once(self, warnings: Sequence[str], level: Literal["info", "warning"] = "warning") -> list[ev.Event]:
        new = [each for each in warnings if each not in self._reported]
        self._reported.update(new)
        return [ev.Notice(text=each, level=level) for each in new]


def standing_rules_in(epoch: ev.EpochStarted) -> str:
    """Those that its prompt was given, a line each."""
    return epoch.system.partition(_RULES_HEADING)[2].partition("\n\n")[0]


def _unanswered(events: Sequence[ev.Event]) -> list[ev.Event]:
    """The user's words since the model last spoke, unless they have had their memories."""
    said: list[ev.Event] = []
    for event in reversed(events):
        match event:
            case ev.RunStarted() | ev.UserMessage():
                said.insert(0, event)
            case ev.ModelReply() | ev.RuntimeMessage(purpose="memory"):
                break
    return said


def _just_read(events: Sequence[ev.Event]) -> ev.RequestRead | None:
    for event in reversed(events):
        match event:
            case ev.RequestRead():
                return event if event.keywords else None
            case ev.ModelReply() | ev.RuntimeMessage(purpose="memory" | "question" | "write" | "answer"):
                break
    return None


MAX_QUOTED_CHARACTERS = 300
# A longer message is a request of its own, and no reply to a suggestion.
MAX_REPLY_CHARACTERS = 120
MAX_NAMED = 8
# Each addition to a journal keeps a revision of it whole.
JOURNAL_EPISODES = 30

_IMPORTANCE = {"verified": 0.4, "answered": 0.2}


def _replied_to(state: State) -> str:
    """The model's last answer before this run, if the user replied to it, as in "Fine, let us do that".

    Not if it may carry outside text or another model's words, or retells what memory or the user said.
    """
    messages, request = state.history.messages, next(words_of_user(state.run.events)).text
    start = next((n for n in reversed(range(len(messages))) if messages[n].origin == "user"), 0)
    answer = next((each for each in reversed(messages[:start]) if each.role == "assistant"), None)
    if not answer or answer.calls or len(request) > MAX_REPLY_CHARACTERS or state.exposure.sources:
        return ""
    if not state.epoch or answer in state.epoch.history or has_read_outside(state.run.events):
        return ""
    from .statements import share

    given = " ".join(each.text[:2000] for each in messages[:start] if each.role != "assistant")
    text = answer.text[: 20 * MAX_QUOTED_CHARACTERS]
    return text if share(text, f"{given} {standing_rules_in(state.epoch)}") < 0.6 and " " in text.strip() else ""


def episodes_of(
    events: Sequence[ev.Event], end: ev.RunFinished, screen: SecretScreen, origin: Origin, answered: str = ""
) -> list[Memory]:
    request, *turns = words_of_user(events)
    programs = [program_of(call.command) for call, _ in calls_of(events)]
    checks = [each for each in end.requirements if each.kind == "command"]
    parts = [
        f"Asked: {_quoted(request.text, screen)}",
        f"That was in reply to the assistant's words: {_quoted(answered, screen)}" if answered else "",
        f"Ended {end.status}{', with its change unproven' * end.unproven}.",
        f"Changed {', '.join(end.changed[:MAX_NAMED])}." if end.changed else "",
        *(f"`{_quoted(each.target, screen)}` {'passed' if each.met else 'failed'}." for each in checks[:2]),
    ]

    def episode(event: ev.Event, text: str, **fields: object) -> Memory:
        place = place_of(event)
        bare = Memory(id=episode_id(place), text=screen.masked(text), kind="episode", events=(place,))
        return bare.changed(source=f"session {event.session}", time=event.time, **fields).from_origin(origin)

    summary = episode(
        request.event,
        "\n".join(filter(None, parts)),
        importance=_IMPORTANCE.get(end.status, 0.3),
        files=tuple(map(screen.masked, end.changed[:MAX_NAMED])),
        tools=tuple(dict.fromkeys(map(screen.masked, filter(None, programs))))[:MAX_NAMED],
    )
    leads = [f"Refused {_quoted(each.refused, screen)}, and said" if each.refused else "Said" for each in turns]
    said = (
        episode(each.event, f"{lead}: {_quoted(each.text, screen)}") for lead, each in zip(leads, turns, strict=True)
    )
    return [summary, *said]


def write_down(folder: MemoryFolder, episodes: Sequence[Memory]) -> None:
    """Add them to the day's journal. The index takes them in at its next look. It blocks."""
    with folder.locked():
        for number in count(1):
            path = f"{folder.project}/episodes/{written(episodes[0].time)[:10]}-{number:02}.md"
            try:
                content = folder.read(path) if folder.stamp(path) else ""
                known = {each.id for each in journal.parse(path, content)}
            except BrokenFileError:
                continue
            if len(known) < JOURNAL_EPISODES:
                new = journal.render(each for each in episodes if each.id not in known)
                folder.write(path, f"{content.rstrip()}\n\n{new}".lstrip())
                return


def _quoted(text: str, screen: SecretScreen) -> str:
    # Masked before it is cut, since half a secret would not be recognised.
    return one_line(screen.masked(text[: 20 * MAX_QUOTED_CHARACTERS]), MAX_QUOTED_CHARACTERS)
