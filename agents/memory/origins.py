"""Whether something was said to a local model, which decides whether what is learnt from it is private."""

from collections.abc import Iterable, Sequence
from contextlib import closing

from .. import events as ev
from ..config import Config
from ..session.state import State
from .model import Memory, Origin
from .runs import place_of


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
