"""What a run's events say, as far as memory cares."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from ...tools.common.text import one_line
from .. import events as ev
from ..config import Config
from ..session.state import State
from ..views import describe
from .model import Memory, Origin


@dataclass(frozen=True)
class Said:
    """The user's own words."""

    text: str
    event: ev.Event
    # The call that they refused with these words.
    refused: str = ""

    @property
    def typed(self) -> str:
        """Nothing, if a project's command file worded it."""
        return "" if isinstance(self.event, ev.RunStarted | ev.UserMessage) and self.event.from_file else self.text


def place_of(event: ev.Event) -> str:
    return f"{event.session}:{event.seq}"


def words_of_user(events: Sequence[ev.Event]) -> Iterator[Said]:
    calls: dict[str, ev.CallMade] = {}
    for event in events:
        match event:
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text):
                yield Said(text, event)
            case ev.CallMade():
                calls[event.call_id] = event
            case ev.Approval(words=words, decision="allowed") if words:
                yield Said(words, event)
            case ev.Approval(words=words) if words:
                yield Said(words, event, describe.call_line(calls[event.call_id]) if event.call_id in calls else "")


def calls_of(events: Sequence[ev.Event]) -> list[tuple[ev.CallMade, ev.CallEnded]]:
    """Those that ran, in order."""
    made = {each.call_id: each.unwrapped() for each in events if isinstance(each, ev.CallMade)}
    ended = (each for each in events if isinstance(each, ev.CallEnded) and each.outcome == "ran")
    return [(made[each.call_id], each) for each in ended if each.call_id in made]


def program_of(command: str) -> str:
    found = re.match(r"(?:cd \S+ && )?(?:\w+=\S* )*(?:\S*python3? -m )?(?:\S*/)?([\w.-]+)", command)
    return one_line(found[1], 40) if found else ""


def has_read_outside(events: Sequence[ev.Event]) -> bool:
    """Whether the model may have seen text from the web, mail or any tool that Aries cannot vouch for."""
    return any(result.outside or result.source for _, result in calls_of(events))


def recalled_in(events: Sequence[ev.Event]) -> list[ev.Recollection]:
    return [each for event in events if isinstance(event, ev.RuntimeMessage) for each in event.recalled]


def origin_of_run(state: State) -> Origin:
    """A run in which two models had a part counts as local."""
    epoch, replies = state.epoch, (each for each in state.run.events if isinstance(each, ev.ModelReply))
    if not epoch or epoch.local or epoch.stands_in_for or any(each.model != epoch.model for each in replies):
        return "local"
    return "cloud"


def origin_of_session(log: Sequence[ev.Event]) -> Origin:
    """One that is gone, or that no model has answered, counts as local."""
    places = {each.local for each in log if isinstance(each, ev.EpochStarted)}
    return "cloud" if places == {False} else "local"


def traced(config: Config, memories: Sequence[Memory]) -> list[Memory]:
    """Memories that were stored without an origin, with that of their sessions. It blocks."""
    from ..store.archive import callers_of
    from ..store.erasing import legible_events
    from ..store.sessions import database_of

    with closing(database_of(config)) as database:
        database.open()
        if not all(each.events for each in memories):
            logs = (legible_events(database, each, kinds=["tool_call"]) for each in callers_of(database, "remember"))
            places = _proposals_in(event for log in logs for event in log)
            memories = [each.changed(events=each.events or places.get(each.text, ())) for each in memories]
        origins = {
            session: origin_of_session(legible_events(database, session, kinds=["epoch_started"]))
            for session in {session for each in memories for session in each.sessions}
        }
    return [
        each.from_origin("cloud" if {origins[session] for session in each.sessions} == {"cloud"} else "local")
        for each in memories
    ]


def _proposals_in(events: Iterable[ev.Event]) -> dict[str, tuple[str, ...]]:
    """By its text, the calls of `remember` that proposed a memory."""
    places: dict[str, tuple[str, ...]] = {}
    for call in (each.unwrapped() for each in events if isinstance(each, ev.ToolCalled)):
        if call.name == "remember":
            text = str(call.arguments.get("text", "")).strip()
            places[text] = (*places.get(text, ()), place_of(call))
    return places
