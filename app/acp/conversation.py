"""One of an editor's sessions."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from typing import Any

from acp import Client, RequestError, schema

from ...agents import events as ev
from ...agents.agent.agent import Agent
from ...agents.context.knowledge import ASSUMED_WINDOW, ATTACHMENT_SHARE, MAX_ATTACHMENT_TOKENS
from ...agents.errors import AriesError, UsageError
from ...agents.session.rewinds import surviving
from ...tools.common.text import fenced, one_line
from .prompts import Prompt, read_prompt
from .updates import Narrator, plan_of, said

_STOP_REASONS: dict[str, Any] = {"interrupted": "cancelled", "budget": "max_turn_requests"}


class Conversation:
    def __init__(self, agent: Agent, editor: Client) -> None:
        self.agent, self._editor = agent, editor
        self._narrator, self._plan = Narrator(agent.config.folder), list[schema.PlanEntry]()
        self._warnings = list(agent.config.warnings)
        self._asking: asyncio.Future[schema.RequestPermissionResponse] | None = None
        self._turn, self._cancelled = asyncio.Lock(), False

    async def replay(self) -> None:
        narrator = Narrator(self.agent.config.folder, replaying=True)
        for event in surviving(await self.agent.store.events(self.agent.session.id)):
            await self._send(*narrator.updates(event))

    async def prompt(self, blocks: Sequence[Any]) -> schema.PromptResponse:
        if self._turn.locked():
            raise UsageError("A run is under way in this session. Cancel it first.")
        async with self._turn:
            self._cancelled = False
            prompt = await asyncio.to_thread(read_prompt, blocks, self.agent.toolbox.boundary)
            await self._send(*(said(f"{fenced(each)}\n\n") for each in [*self._warnings, *prompt.warnings]))
            self._warnings.clear()
            if prompt.excerpts:
                await self._attach(prompt)
            end = await self._follow(" ".join(prompt.words))
        if end.status == "error":
            raise AriesError(end.reason)
        stop_reason = _STOP_REASONS.get(end.status, "end_turn")
        return schema.PromptResponse(
            stop_reason=stop_reason, field_meta={"aries": {"status": end.status, "unproven": end.unproven}}
        )

    def cancel(self) -> None:
        self._cancelled = True
        self.agent.interrupt()
        if self._asking:
            self._asking.cancel()

    async def close(self) -> None:
        self.cancel()
        async with self._turn:
            await self.agent.aclose()

    async def _follow(self, prompt: str) -> ev.RunFinished:
        async with aclosing(self.agent.run(prompt)) as events:
            async for event in events:
                if self._cancelled and isinstance(event, ev.RunStarted):  # It came before the run had begun.
                    self.agent.interrupt()
                await self._send(*self._narrator.updates(event))
                if isinstance(event, ev.RunStarted | ev.CallEnded | ev.RunFinished):
                    await self._show_plan(event)
                elif isinstance(event, ev.ApprovalRequested) and not self._cancelled:
                    await self._ask(event)
        assert isinstance(event, ev.RunFinished)
        return event

    async def _ask(self, question: ev.ApprovalRequested) -> None:
        # An editor cannot send words while it is asked, so the model's options become the buttons.
        answers = {f"option {number}": text for number, text in enumerate(question.options or (), 1)}
        if question.options == ():
            await self.agent.refuse(question, "The editor cannot take an answer now. End your turn with the question.")
            return
        names = answers or {"allow": "Allow once"}
        options = [schema.PermissionOption(option_id=key, name=name, kind="allow_once") for key, name in names.items()]
        if question.rules:
            name = f"Allow {', '.join(question.rules)} for this session"
            options.append(schema.PermissionOption(option_id="always", name=name, kind="allow_always"))
        options.append(schema.PermissionOption(option_id="deny", name="Deny", kind="reject_once"))
        asking = self._asking = asyncio.ensure_future(
            self._editor.request_permission(
                session_id=self.agent.session.id, tool_call=self._narrator.asking(question), options=options
            )
        )
        try:
            await asyncio.wait([asking])
        finally:
            asking.cancel()
        try:
            outcome = None if asking.cancelled() else asking.result().outcome
        except (RequestError, ValueError):
            await self.agent.refuse(question, "The editor could not ask the user.")
            return
        if not isinstance(outcome, schema.AllowedOutcome) or self._cancelled:
            self.cancel()
        else:
            chosen = outcome.option_id
            await self.agent.answer(
                question,
                allow=chosen in ("allow", "always"),
                words=answers.get(chosen, ""),
                always="session" if chosen == "always" else None,
            )

    async def _show_plan(self, event: ev.Event) -> None:
        requirements = (
            event.requirements if isinstance(event, ev.RunFinished) else await self.agent.ledger.requirements()
        )
        if (plan := plan_of(self.agent.session.state.run.events, requirements)) != self._plan:
            self._plan = plan
            await self._send(schema.AgentPlanUpdate(entries=plan))

    async def _send(self, *updates: Any) -> None:
        for update in updates:
            await self._editor.session_update(session_id=self.agent.session.id, update=update)

    async def _attach(self, prompt: Prompt) -> None:
        """Beside the user's words and not among them, so that nothing in a buffer counts as their request."""
        window = (await self.agent.choose_model()).window or ASSUMED_WINDOW
        room = min(int(window * ATTACHMENT_SHARE), MAX_ATTACHMENT_TOKENS)
        self.agent.inbox.set_aside(
            await asyncio.to_thread("\n\n".join, prompt.shown(room)),
            one_line(", ".join(excerpt.label for excerpt in prompt.excerpts), 300),
            ", ".join(excerpt.source for excerpt in prompt.excerpts if excerpt.source),
        )
