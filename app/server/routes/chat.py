from typing import Any

from fastapi import APIRouter
from fastapi.responses import JSONResponse, Response

from .. import streams
from ..failures import STATUSES, Fault, described
from ..schemas import Chat, FailedRun, Reply
from ..services import Served, Stored

router = APIRouter(tags=["chat"], responses=described(400, 404, 409))

_FAILED: dict[int | str, dict[str, Any]] = {502: {"model": FailedRun, "description": "`run_failed`"}}


@router.post("/agent/chat", response_model=Reply, responses=_FAILED)
async def chat(given: Chat, services: Served, records: Stored) -> Reply | JSONResponse:
    """Run a message to its end, or to its first question."""
    found = await records.session(given.session) if given.session else None
    reply = await services.chats.begin(records, found, given.message).reply()
    if reply.status != "error":
        return reply
    failed = FailedRun(**dict(reply), error=Fault(type="run_failed", message=reply.reason))
    return JSONResponse(failed.model_dump(mode="json"), STATUSES["run_failed"])


@router.post("/agent/chat/stream", responses=streams.DESCRIBED, response_class=Response)
async def chat_stream(given: Chat, services: Served, records: Stored) -> Response:
    """The same as server-sent events: the run's own, `delta` among them, and last `reply` or `error`."""
    found = await records.session(given.session) if given.session else None
    frames = streams.of_turn(lambda listener: services.chats.begin(records, found, given.message, listener))
    return await streams.EventStream.of(frames)
