"""Whether something was said to a local model, which decides whether what is learnt from it is private."""

from collections.abc import Sequence
from contextlib import closing

from .. import events as ev
from ..config import Config
from ..state import State
from .model import Memory, Origin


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
    from ..store.sessions import database_of, read_events

    with closing(database_of(config)) as database:
        database.open()
        with database.reading() as connection:
            origins = {
                session: origin_of_session(read_events(database, connection, session, kinds=["epoch_started"]))
                for session in {session for each in memories for session in each.sessions}
            }
    return [
        each.from_origin("cloud" if {origins[session] for session in each.sessions} == {"cloud"} else "local")
        for each in memories
    ]
