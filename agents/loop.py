"""The loop. Each turn looks at the state, does the one thing that it calls for, and logs that.

It keeps nothing between turns, so it can return at a question and go on later, in any process.
"""

import asyncio
from collections import deque

from . import events as ev
from .calls import CallRunner
from .config.settings import Settings
from .consultant import Consultant
from .errors import StoreError
from .ledger.judge import check_call, requirements
from .providers.failures import ProviderError
from .session import Session

MAX_SENT_BACK = 2
MAX_STUMBLES = 3


class Loop:
    def __init__(
        self, limits: Settings, session: Session, consultant: Consultant, calls: CallRunner, steering: deque[str]
    ) -> None:
        self._limits, self._session, self._state = limits, session, session.state
        self._consultant, self._calls, self._steering = consultant, calls, steering

    @property
    def waiting(self) -> bool:
        return self._state.question is not None

    @property
    def ended(self) -> bool:
        return not self._state.in_run

    async def begin(self, opening: ev.RunStarted) -> None:
        await self._session.record(*self._calls.abandoned("the user went on to something else"), opening)

    async def run(self) -> None:
        """Work until the run ends or has a question for the user."""
        limit = self._limits.max_time
        deadline = asyncio.timeout(limit and limit - self._state.run.seconds)
        try:
            async with deadline:
                while not self.ended and not self.waiting:
                    await self._turn()
        except StoreError:
            raise
        except ProviderError as error:
            await self.finish("error", str(error))
        except Exception as error:
            if deadline.expired():
                await self.finish("budget", f"The time limit of {limit:g} s was reached (--max-time).")
            else:
                await self.finish("error", f"Aries itself failed ({type(error).__name__}: {error}). This is a bug.")

    async def finish(self, status: ev.Status, reason: str = "") -> None:
        await self._session.record(*self._calls.abandoned("the run stopped first"))
        if not self.ended:
            found = tuple(requirements(self._state.ledger))
            answer = self._state.run.last_words
            await self._session.record(ev.RunFinished(status=status, answer=answer, requirements=found, reason=reason))

    def report_unsaved_end(self, reason: str) -> None:
        self._session.show(ev.RunFinished(status="error", answer=self._state.run.last_words, reason=reason))

    async def _turn(self) -> None:
        state, limits = self._state, self._limits
        if state.open_calls:
            await self._calls.advance()
        elif state.history.unanswered:  # Calls past the limit are never opened.
            await self.finish("budget", f"The limit of {limits.max_calls} tool calls was reached (--max-calls).")
        elif self._steering:
            await self._session.record(ev.UserMessage(text=self._steering.popleft()))
        elif state.ledger.blocker:
            await self.finish("blocked", state.ledger.blocker)
        elif state.run.proposal:
            await self._judge(state.run.proposal)
        elif limits.max_cost and state.run.cost >= limits.max_cost:
            await self.finish("budget", f"The cost limit of ${limits.max_cost:g} was reached (--max-cost).")
        elif state.run.stumbles > MAX_STUMBLES:
            await self.finish("error", f"The model gave {state.run.stumbles} unusable replies in a row. Try another.")
        else:
            await self._consultant.consult()

    async def _judge(self, proposal: ev.ModelReply) -> None:
        ledger = self._state.ledger
        found = requirements(ledger)
        checks = [e for e in self._state.run.events if isinstance(e, ev.CheckFinished) and e.seq > proposal.seq]
        if all(each.met for each in found):
            await self.finish("verified" if found else "answered")
        elif not checks:
            await self._session.record(check_call(ledger.verify))
        elif self._state.run.sent_back >= MAX_SENT_BACK:
            await self.finish("unverified")
        else:
            text = f"Not done: `{ledger.verify}` fails. Fix the cause, or call `blocked`.\n{checks[-1].output}"
            await self._session.record(ev.RuntimeMessage(text=text, purpose="unproven", summary="Sent back"))
