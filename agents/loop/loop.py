"""The loop. Each turn looks at the state, does the one thing that it calls for, and logs that.

It keeps nothing between turns, so it can return at a question and go on later, in any process.
"""

import asyncio
from collections import deque
from collections.abc import Sequence

from .. import events as ev
from ..errors import AriesError, StoreError
from ..ledger import judge
from ..ledger.verifier import Assessment, Verifier
from ..modes.base import MAX_ATTEMPTS
from ..observers.logfile import report_bug
from ..session.extensions import Hook
from ..session.log import Log
from ..session.state import Fallback
from .calls import CallRunner
from .model_selector import ModelSelector
from .model_step import ModelStep

MAX_BAD_REPLIES = 3

_LOOP_WARNING = "You are repeating the same calls and getting the same results. Do something else, or call `blocked`."
_LOOP_STOP = "The loop guard stopped the run: the same calls kept giving the same results."


class Loop:
    """Takes one log's run forward, for a session or a subagent."""

    def __init__(
        self,
        session: Log,
        model_step: ModelStep,
        calls: CallRunner,
        verifier: Verifier,
        selector: ModelSelector,
        steering: deque[ev.UserMessage],
        hook: Hook,
    ) -> None:
        self._session, self._state, self._limits = session, session.state, selector.config.settings
        self._model_step, self._calls, self._verifier = model_step, calls, verifier
        self._selector, self._steering, self._hook = selector, steering, hook
        # Return after the step in hand, and leave the run open.
        self.pausing = False

    @property
    def waiting(self) -> bool:
        return bool(self._state.question or self._state.handed_over or self.pausing)

    async def begin(self, opening: Sequence[ev.Event]) -> None:
        await self._session.record(*await self._calls.abandoned("the user went on to something else"), *opening)

    async def run(self) -> None:
        """Work until the run ends, has a question for the user, or waits for something else."""
        limit = self._limits.max_time
        deadline = asyncio.timeout(limit and limit - self._state.run.seconds)
        try:
            async with deadline:
                while self._state.in_run and not self.waiting:
                    await self._turn()
        except StoreError:
            raise
        except AriesError as error:
            await self.finish("error", str(error), Assessment())
        except Exception as error:
            if deadline.expired():
                await self.finish("budget", f"The time limit of {limit:g} s was reached (--max-time).")
            else:
                reason = await asyncio.to_thread(report_bug, error, self._selector.config)
                await self.finish("error", reason, Assessment())

    async def finish(self, status: ev.Status, reason: str = "", assessment: Assessment | None = None) -> None:
        ledger, run = self._state.ledger, self._state.run
        await self._session.record(*await self._calls.abandoned("the run stopped first"))
        await self._calls.run_has_ended()
        if not self._state.in_run:
            return
        assessment = assessment or await self._verifier.assess(ledger, run.last_answer)
        end = ev.RunFinished(
            status=status,
            answer=run.last_words,
            requirements=tuple(each.requirement for each in assessment.results if each.requirement.counts),
            excused=tuple(each.requirement for each in assessment.results if not each.requirement.counts),
            changed=tuple(await self._verifier.changed(ledger)),
            citations=assessment.citations,
            proof=assessment.proof,
            unproven=status == "answered" and assessment.unproven,
            reason=reason,
        )
        await self._session.record(*await self._hook.before_end(self._state, end), end)

    def report_unsaved_end(self, reason: str) -> None:
        self._session.show(ev.RunFinished(status="error", answer=self._state.run.last_words, reason=reason))

    async def _turn(self) -> None:
        state, run, limits = self._state, self._state.run, self._limits
        if state.open_calls:
            await self._calls.advance()
        elif state.history.unanswered:  # Calls past the limit are never opened.
            await self.finish("budget", f"The limit of {limits.max_calls} tool calls was reached (--max-calls).")
        elif run.fallback and not run.fallback.taken:
            await self._hand_over(run.fallback)
        elif self._steering:
            await self._session.record(self._steering.popleft())
        elif state.ledger.blocker:
            await self.finish("blocked", state.ledger.blocker)
        elif run.report:
            await self.finish("answered", assessment=Assessment())
        elif run.proposal:
            await self._judge(run.proposal)
        else:
            await self._go_on()

    async def _go_on(self) -> None:
        run, limits = self._state.run, self._limits
        if run.guard.verdict == "warn":
            await self._session.record(
                ev.RuntimeMessage(text=_LOOP_WARNING, purpose="loop", summary="Warned of a loop")
            )
        elif run.guard.verdict == "stop":
            await self.finish("unverified", _LOOP_STOP)
        elif limits.max_cost and run.cost >= limits.max_cost:
            await self.finish("budget", f"The cost limit of ${limits.max_cost:g} was reached (--max-cost).")
        else:
            await self._consult_or_give_up()

    async def _consult_or_give_up(self) -> None:
        run = self._state.run
        if run.failed_attempts >= MAX_ATTEMPTS:
            await self._give_up("unverified", "None of the model's attempts helped, so none was kept.")
        elif run.bad_replies > MAX_BAD_REPLIES:
            trouble = f"gave {run.bad_replies} unusable replies in a row"
            if not await self._model_step.guide_instead(trouble):
                await self._give_up("error", f"The model {trouble}. Try another.")
        else:
            await self._consult()

    async def _consult(self) -> None:
        if self._calls.planning != self._state.ledger.planning:
            await self._session.record(ev.PlanModeSet(on=self._calls.planning))
        try:
            await self._model_step.consult()
        except StoreError:
            raise
        except AriesError as error:
            await self._give_up("error", str(error))

    async def _judge(self, proposal: ev.ModelReply) -> None:
        ledger, run = self._state.ledger, self._state.run
        if events := await self._hook.before_finish(self._state):
            if isinstance(last := events[-1], ev.RuntimeMessage) and run.sent_back >= judge.MAX_SENT_BACK:
                await self._give_up("unverified", last.summary)
            else:
                await self._session.record(*events)
            return
        assessment = await self._verifier.assess(ledger, proposal.text)
        if events := await self._verifier.investigate(ledger, run, assessment):
            await self._session.record(*events)
        elif not (message := judge.sending_back(assessment, ledger, proposal.text)):
            await self.finish(assessment.status, assessment=assessment)
        elif run.sent_back < judge.MAX_SENT_BACK:
            await self._session.record(message)
        else:
            await self._give_up("unverified", "")

    async def _give_up(self, status: ev.Status, reason: str) -> None:
        await self._session.record(*await self._selector.offer_fallback(self._state, status, reason))
        if not self._state.run.fallback or self._state.run.fallback.taken:
            await self.finish(status, reason)

    async def _hand_over(self, fallback: Fallback) -> None:
        proposed = fallback.proposed
        if fallback.refused:
            await self._session.record(
                ev.Notice(text=f"{proposed.model} is a cloud model, and was not allowed to take over.")
            )
            await self.finish(proposed.status, proposed.reason)
        else:
            notice = ev.Notice(text=f"{proposed.reason or 'The evidence still fails.'} {proposed.model} takes over.")
            await self._session.record(notice, ev.FallbackTaken(model=proposed.model))
