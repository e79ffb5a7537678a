import asyncio
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response

from ....agents import events as ev
from ....agents.views.trace import Timeline
from .. import streams
from ..failures import described
from ..schemas import MAX_LISTED, MAX_SEQ, Id, Reply, Session, Step, Trace
from ..services import Served, Stored

router = APIRouter(prefix="/sessions", tags=["sessions"], responses=described(404))

Limit = Annotated[int, Query(ge=1, le=MAX_LISTED)]
LastEvent = Annotated[int, Header(ge=0, le=MAX_SEQ, description="Give only the events after this `seq`.")]


@router.get("")
async def list_sessions(records: Stored, limit: Limit = 100) -> list[Session]:
    """This project's sessions, newest first."""
    found = await records.store.recent(records.config.repository, limit)
    return [Session.model_validate(each, from_attributes=True) for each in found]


@router.get("/{session}")
async def get_session(session: Id, records: Stored) -> Session:
    return Session.model_validate((await records.session(session)).session, from_attributes=True)


@router.get("/{session}/trace")
async def get_trace(
    session: Id, records: Stored, after: Annotated[int, Query(ge=0, le=MAX_SEQ)] = 0, limit: Limit = MAX_LISTED
) -> Trace:
    """The stored events after the `seq` given, and their timeline."""
    found = await records.session(session)
    return await asyncio.to_thread(_trace, found.session.id, await records.log(found), after, limit)


@router.get("/{session}/events", responses=streams.DESCRIBED, response_class=Response)
async def follow_session(session: Id, services: Served, records: Stored, last_event_id: LastEvent = 0) -> Response:
    """The stored events as server-sent events, until the run ends."""
    found = await records.session(session)

    async def goes_on(has_news: bool) -> bool:
        if found.goal and has_news:
            await records.screen_goal(found.goal)
        return (await records.store.find(found.session.id)).status in ("running", "waiting")

    return await streams.EventStream.of(streams.of_log(services, records, found.session.id, last_event_id, goes_on))


@router.post("/{session}/interrupt", responses=described(409))
async def interrupt_session(session: Id, services: Served, records: Stored) -> Reply:
    """End the run that this server has under way in the session."""
    return await services.chats.interrupt((await records.session(session)).session.id)


def _trace(session: str, log: list[ev.Event], after: int, limit: int) -> Trace:
    rest = [each for each in log if each.seq > after]
    shown = {each.seq: each.model_dump(mode="json") for each in rest[:limit]}
    steps = [Step.model_validate(each, from_attributes=True) for each in Timeline(log).spans if each.seq in shown]
    return Trace(session=session, events=list(shown.values()), steps=steps, more=len(rest) > limit)
