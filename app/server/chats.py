"""The runs that requests start. Each is a task of its own, so a caller who leaves cannot cut one short."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from ...agents import events as ev
from ...agents.agent.agent import Agent
from ...agents.errors import AriesError, ConflictError
from ...agents.views import describe
from ..starting import settle
from .failures import RefusedError
from .records import Found, ServedRecords
from .schemas import Answer, Approval, Reply

MAX_RUNS = 8

Listener = Callable[[ev.Event], None]


@dataclass(frozen=True)
class Ruling:
    """An answer, and the event of the one question that it is for."""

    seq: int
    answer: Answer


def approval_of(question: ev.ApprovalRequested) -> Approval:
    return Approval(
        id=f"{question.session}-{question.seq}",
        tool=question.name,
        reason=question.reason,
        preview=question.preview.text,
        warning=question.warning,
        session=question.session,
    )


class ChatTurn:
    """From a message or an answer to the run's end, or to its next question."""

    def __init__(
        self, records: ServedRecords, found: Found | None, said: str | Ruling, listener: Listener | None
    ) -> None:
        self._records, self._found, self._said, self.listener = records, found, said, listener
        self._agent = Agent(records.config, records.store, owns_store=False)
        self._interrupted = False
        self.session = found.session.id if found else self._agent.session.id
        self.task = asyncio.create_task(self._take())

    async def reply(self) -> Reply:
        return await asyncio.shield(self.task)

    def interrupt(self) -> None:
        self._interrupted = True
        self._agent.interrupt()

    async def _take(self) -> Reply:
        async with aclosing(self._agent) as agent:
            await self._prepare()
            end = None
            async with aclosing(agent.run(self._said if isinstance(self._said, str) else None)) as events:
                async for event in events:
                    if self._interrupted and isinstance(event, ev.RunStarted):  # It came before the run had begun.
                        agent.interrupt()
                    if self.listener:
                        self.listener(event)
                    end = event if isinstance(event, ev.RunFinished) else end
        settle()
        if end:
            facts = end.model_dump(include={"status", "unproven", "reason", "requirements", "changed", "proof"})
            return Reply(reply=end.answer, session=self.session, receipt="\n".join(describe.receipt(end)), **facts)
        approval = approval_of(agent.question) if agent.question else None
        return Reply(
            reply=agent.session.state.run.last_words, status="waiting", session=self.session, approval=approval
        )

    async def _prepare(self) -> None:
        agent, said = self._agent, self._said
        if self._found:
            await agent.sessions.resume(self.session)
            await self._records.log(self._found)  # Under the lease, so that nothing is added after it is screened.
        try:
            await agent.choose_model()
        except AriesError as error:
            raise RefusedError("model_unavailable", str(error)) from None
        if isinstance(said, Ruling):
            if not agent.question or agent.question.seq != said.seq:
                raise ConflictError("That approval is no longer waiting. GET /approvals lists those that are.")
            await agent.answer(agent.question, allow=said.answer.allow, words=said.answer.words)


class Chats:
    def __init__(self) -> None:
        self._turns: dict[str, ChatTurn] = {}
        self._closed = False

    def begin(
        self, records: ServedRecords, found: Found | None, said: str | Ruling, listener: Listener | None = None
    ) -> ChatTurn:
        if self._closed:
            raise RefusedError("stopping", "The server is stopping. Ask again once it is back.")
        if found and found.goal and not (found.goal.is_over and not found.goal.delegated):
            raise ConflictError(f"Session {found.session.id} is the work of goal {found.goal.id}. Start a new one.")
        if found and found.session.id in self._turns:
            raise ConflictError("A run is under way in this session. Wait for it, or interrupt it.")
        if len(self._turns) >= MAX_RUNS:
            message = f"{MAX_RUNS} runs are under way, which is the limit. Wait for one, or add a goal."
            raise RefusedError("busy", message, {"Retry-After": "5"})
        turn = ChatTurn(records, found, said, listener)
        self._turns[turn.session] = turn
        turn.task.add_done_callback(lambda _: self._forget(turn))
        return turn

    async def interrupt(self, session: str) -> Reply:
        if not (turn := self._turns.get(session)):
            raise ConflictError("This server has no run under way in that session, so there is nothing to interrupt.")
        turn.interrupt()
        return await turn.reply()

    async def close(self) -> None:
        self._closed = True
        for turn in self._turns.values():
            turn.interrupt()
        await asyncio.gather(*(turn.task for turn in self._turns.values()), return_exceptions=True)

    def _forget(self, turn: ChatTurn) -> None:
        del self._turns[turn.session]
        if not turn.task.cancelled():
            turn.task.exception()  # Its caller may have left.
