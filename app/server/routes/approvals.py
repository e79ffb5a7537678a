"""Goals' questions and chats' alike. A chat's has the id SESSION-SEQ, which names the very event that was shown."""

import asyncio
import re
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Path

from ....agents import events as ev
from ....agents.errors import NotFoundError
from ....agents.session.state import State
from ..chats import Chats, Ruling, approval_of
from ..failures import RefusedError, described
from ..privacy import walled_off
from ..records import Found, ServedRecords
from ..schemas import MAX_ID_CHARACTERS, Answer, Answered, Approval
from ..services import Served, Stored

router = APIRouter(prefix="/approvals", tags=["approvals"])

_OF_CHAT = re.compile(r"(\w+)-([0-9]{1,9})")


@router.get("")
async def list_approvals(records: Stored) -> list[Approval]:
    """What waits for an answer, less what is walled off."""
    project, found = records.config.project, []
    for question in await records.service.questions(project):
        with suppress(RefusedError, NotFoundError):
            await records.screen_goal((await records.tree(question.goal)).goal)
            found.append(Approval.model_validate(question.summary()))
    of_goals = {session for session, goal in (await records.goals_by_session()).items() if not goal.is_over}
    for session in reversed(await records.store.recent(records.config.repository, None)):
        if session.status == "waiting" and session.id not in of_goals:
            with suppress(RefusedError):
                asked = await asyncio.to_thread(_open_question, await records.log(Found(session, None)))
                found += [approval_of(asked)] if asked else []
    return found


@router.post("/{approval}", responses=described(400, 404, 409))
async def answer_approval(
    approval: Annotated[str, Path(max_length=MAX_ID_CHARACTERS)], given: Answer, services: Served, records: Stored
) -> Answered:
    """Answer it, once. A chat's run goes on at once, and its reply comes back here."""
    if match := _OF_CHAT.fullmatch(approval):
        return await _answer_chat(services.chats, records, match[1], Ruling(int(match[2]), given))
    question = await records.service.question(approval)
    goal = (await records.tree(question.goal)).goal
    await records.screen_goal(goal)
    if given.words.strip() and (reach := records.reach_of(goal)):
        raise walled_off(reach[0], "`words` would instruct a run that can reach")
    await records.service.answer(question.id, allow=given.allow, words=given.words)
    return Answered(id=question.id, decision="allowed" if given.allow else "denied")


async def _answer_chat(chats: Chats, records: ServedRecords, session: str, ruling: Ruling) -> Answered:
    found = await records.session(session)
    name, log = f"{found.session.id}-{ruling.seq}", await records.store.events(found.session.id, start=ruling.seq)
    if not log or log[0].seq != ruling.seq or not isinstance(log[0], ev.ApprovalRequested):
        raise NotFoundError(f"There is no approval {name}. GET /approvals lists them.")
    reply = await chats.begin(records, found, ruling).reply()
    return Answered(id=name, decision="allowed" if ruling.answer.allow else "denied", chat=reply)


def _open_question(log: list[ev.Event]) -> ev.ApprovalRequested | None:
    state = State()
    for event in log:
        state.apply(event)
    return state.question
