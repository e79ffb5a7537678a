"""Aries itself at work on a task."""

import json
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace

from .. import events as ev
from ..agent.agent import Agent
from ..config import Config
from ..loop.model_selector import ModelSelector
from ..messages import Message
from ..providers.base import NullListener, Request
from ..providers.model import Model
from ..session.state import State
from ..store import codec
from .judging import TaskAttempt

_GREETING = Request(system="Reply with one word.", messages=[Message(role="user", text="Hello.")], max_tokens=16)
_NOBODY = "There is nobody to ask."


@dataclass(frozen=True)
class AriesSolver:
    model: Model
    warn: Callable[[str], None]

    @classmethod
    @asynccontextmanager
    async def open(cls, user: Config, warn: Callable[[str], None]) -> AsyncIterator["AriesSolver"]:
        """The model is found by the user's own settings and folders, loaded once, and lent to each task's agent."""
        selector = ModelSelector(user)
        try:
            solver = cls(await selector.choose(State()), warn)
            await solver.model.connect()
            selector.check_allowed(solver.model)
            await solver.greet()
            yield solver
        finally:
            await selector.close()

    async def __call__(self, request: str, config: Config) -> tuple[TaskAttempt, str]:
        began = time.monotonic()
        async with self._agent(config) as agent:
            events = await _run(agent, request)
            attempt = summed_up(events, time.monotonic() - began, config.settings.max_time)
        # Unusable replies are the model's score, but a server that is gone is not. And one that is still reading a
        # request that ran out of time must not do so on the next task's clock.
        if attempt.status == "error" or attempt.timed_out:
            await self.greet()
        return attempt, "".join(f"{json.dumps(event.model_dump(mode='json'))}\n" for event in events)

    async def teach(self, messages: Sequence[str], config: Config) -> None:
        """One session with these messages, and then a dream."""
        async with self._agent(config) as agent:
            for message in messages:
                await _run(agent, message)
            if trouble := (await agent.memory.dream()).trouble:
                self.warn(trouble)

    @asynccontextmanager
    async def _agent(self, config: Config) -> AsyncIterator[Agent]:
        config = replace(config, settings=config.settings.model_copy(update={"model": self.model.name}))
        async with aclosing(await Agent.start(config)) as agent:
            agent.selector.first = self.model
            try:
                yield agent
            finally:
                agent.selector.first = None

    async def greet(self) -> None:
        """Raises if the model cannot be reached."""
        await self.model.ask(_GREETING, _Warnings(self.warn))


async def _run(agent: Agent, request: str) -> list[ev.Event]:
    events: list[ev.Event] = []
    async with aclosing(agent.run(request)) as stream:
        async for event in stream:
            if not isinstance(event, ev.LiveEvent):
                events.append(event)
            if isinstance(event, ev.ApprovalRequested):
                await agent.refuse(event, f"It {event.reason}. {_NOBODY}")
    return events


def events_in(log: str) -> list[ev.Event]:
    """Raises ValueError, LookupError or TypeError if it is no log."""
    return codec.decode(json.loads(line) for line in log.split("\n") if line.strip())


def summed_up(events: Sequence[ev.Event], seconds: float, limit: float | None) -> TaskAttempt:
    end = next(event for event in reversed(events) if isinstance(event, ev.RunFinished))
    replies = list(filter(None, map(ev.spending, events)))
    return TaskAttempt(
        status=end.status,
        unproven=end.unproven,
        last_words=f"{end.answer}\n{end.reason if end.status == 'blocked' else ''}".strip(),
        timed_out=end.status == "budget" and limit is not None and seconds >= limit,
        seconds=round(seconds, 2),
        model_calls=len(replies),
        tool_calls=sum(isinstance(event, ev.ToolCalled) for event in events),
        tokens_in=sum(reply.usage.input for reply in replies),
        tokens_out=sum(reply.usage.output for reply in replies),
        cost=sum(reply.cost or 0 for reply in replies),
    )


@dataclass(frozen=True)
class _Warnings(NullListener):
    _show: Callable[[str], None]

    async def warn(self, text: str) -> None:
        self._show(text)
