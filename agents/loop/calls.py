"""Taking each open call through validation, the gate and its tool to a result."""

import asyncio
import hashlib
import json
import time
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

from ...tools import Preview, Run, Tool, ToolError, ToolResult
from ...tools.common.text import one_line
from ...tools.common.untrusted import apparent_order, unmarked
from ...tools.definition import BoundCall
from ...tools.shell.bash import bash
from .. import events as ev
from ..cancellation import uninterrupted
from ..gate.exposure import reach_outside
from ..gate.gate import Gate
from ..gate.verdict import Decision, Verdict
from ..ledger.proof_tool import proof_tool
from ..ledger.tools import CoreResult
from ..messages import Json
from ..redaction import MASK
from ..session.log import Log
from ..session.state import OpenCall, State
from ..toolbox.toolbox import Toolbox
from ..workspace.recorder import Recorder
from .call_effects import CallEffects

MAX_CONCURRENT_READS = 8
OUTCOME_UNKNOWN = "Interrupted while running: outcome unknown. Check what it did before repeating it."

_HOPELESS = "it could not succeed, so nobody was asked"
_UNJUDGED = Verdict(Decision.ALLOW, "")

# What is logged along with a result, and the result; None while the call's subagent waits for an answer.
_Outcome = tuple[Sequence[ev.Event], ev.CallEnded | None]


@dataclass(frozen=True)
class Parked(ToolResult):
    """No result yet: the call's subagent has a question, and the call is made again once that is answered."""

    output: str = "The subagent needs an approval that cannot be asked for here."
    ok: bool = False


@dataclass(frozen=True)
class HandOver(ToolResult):
    """No result yet: whoever drives the run has the work done, and then concludes the call."""

    output: str = "Nothing here could take the work over."
    ok: bool = False


@dataclass(frozen=True)
class _Cleared:
    """A call that may run, with the approval that is still to be logged."""

    made: ev.CallMade
    bound: BoundCall
    approval: tuple[ev.Approval, ...] = ()
    verdict: Verdict = _UNJUDGED

    def goes_with(self, other: "_Cleared") -> bool:
        return (self.bound.only_reads and other.bound.only_reads) or (self.bound.delegates and other.bound.delegates)


class CallRunner:
    """Runs the open calls of one log."""

    def __init__(self, session: Log, toolbox: Toolbox, gate: Gate, recorder: Recorder) -> None:
        self._session, self._toolbox, self._gate = session, toolbox, gate
        self._recorder, self._workspace = recorder, recorder.workspace
        self._effects = CallEffects(session, recorder, toolbox.boundary)
        self._running: dict[str, asyncio.Task[_Outcome]] = {}
        self._to_skip = ""

    @property
    def planning(self) -> bool:
        return self._gate.mode == "plan"

    async def advance(self) -> None:
        """Run the next call, or the reads or subagents that come next side by side; or log why it does not run."""
        if question := _subagents_question(self._session.state):
            await self._relay(question)
            return
        batch: list[_Cleared] = []
        for call in list(self._session.state.open_calls.values())[:MAX_CONCURRENT_READS]:
            cleared = await self._clear(call)
            if isinstance(cleared, list):
                await self._session.record(*([] if batch else cleared))
                break
            if batch and not cleared.goes_with(batch[0]):
                break
            batch.append(cleared)
            if not cleared.goes_with(cleared):
                break
        if batch:
            await self._run(batch)

    async def conclude(self, result: ToolResult) -> None:
        """End the call that was handed over. What has changed meanwhile counts as its doing."""
        call = self._session.state.handed_over
        assert call and call.handed_over
        ended = _ended(call.made, result.ok, output=result.output, source=result.source, outside=True)
        await self._session.record(await self._effects.with_changes(ended, call.handed_over.before))

    def skip(self, call_id: str) -> None:
        """End one call that is running or about to, and let the run go on."""
        if task := self._running.get(call_id):
            task.cancel()
        else:
            self._to_skip = call_id

    async def run_has_ended(self) -> None:
        await self._recorder.run_has_ended()

    async def abandoned(self, why: str) -> list[ev.Event]:
        """The events that close every open call without running it."""
        await self._recorder.recover()
        events: list[ev.Event] = []
        if relayed := self._session.state.relayed:
            events.append(ev.Approval(call_id=relayed.call_id, decision="denied", reason=why))
        for call in list(self._session.state.open_calls.values()):
            if call.resumable:
                events += await self._wound_up(call, why)
                continue
            if call.handed_over:
                events.append(_ended(call.made, output=f"No longer waited for: {why}.", outcome="skipped"))
                continue
            if call.started:
                events += await self._effects.end(_unknown(call))
                continue
            if not call.approval and isinstance(call.made, ev.ToolCalled):
                events.append(ev.Approval(call_id=call.made.call_id, decision="denied", reason=why))
            events.append(_ended(call.made, output=f"Not run: {why}.", outcome="not_run", cause="abandoned"))
        return events

    async def _wound_up(self, call: OpenCall, why: str) -> list[ev.Event]:
        """A subagent that has finished gives its result without another request."""
        if call.subagent and not call.subagent.in_run and isinstance(cleared := await self._clear(call), _Cleared):
            events, ended = await self._execute(cleared)
            if ended:
                return [*events, ended]
        return _stopped_subagent(call, why)

    async def _relay(self, question: ev.ApprovalRequested) -> None:
        """Unless the user has meanwhile answered a sibling's like question with the very rules that it offers."""
        rules = {each.text for each in await asyncio.to_thread(self._gate.rules.all) if each.effect == "allow"}
        if not question.rules or not rules.issuperset(question.rules):
            await self._session.record(question)
            return
        own_id, reason = question.call_id.partition(".")[2], f"a rule: {', '.join(question.rules)}"
        allowed = ev.Approval(call_id=own_id, decision="allowed", reason=reason, digest=question.digest)
        await self._session.record(ev.SubagentEvent(call_id=question.subagent, event=allowed))

    async def _clear(self, call: OpenCall) -> _Cleared | list[ev.Event]:
        made = call.made
        if call.started and not call.resumable:
            return [_unknown(call)]
        try:
            bound = await self._bind(made)
        except ToolError as error:
            is_lacking = isinstance(made, ev.ToolCalled) and self._toolbox.lacks(made.unwrapped().name)
            return [_ended(made, output=str(error), outcome="invalid", cause="no_such_tool" if is_lacking else "")]
        if call.resumable or (isinstance(made, ev.CheckCalled) and made.by_user):
            return _Cleared(made, bound)
        if call.approval and call.approval.decision == "denied":
            return [_ended(made, output=f"Denied: {call.approval.reason}", outcome="denied")]

        try:
            bound = await self._toolbox.prepare(bound)
        except ToolError as error:
            return _refused(call, _HOPELESS, output=str(error), outcome="not_run", cause=error.refusal or "")
        if MASK in str(self._session.arguments_of(made)) and _acts(bound):
            advice = f"{MASK} stands for a secret, and writing it would destroy the secret. Work around that line."
            return [_ended(made, output=advice, outcome="invalid")]
        verdict = await asyncio.to_thread(lambda: self._gate.judge(bound.intents))
        if verdict.decision is Decision.DENY:
            return _refused(call, verdict.reason, output=f"Denied: {verdict.reason}", outcome="denied")
        if _acts(bound) and (self._gate.mode != "yolo" or verdict.decision is not Decision.ALLOW):
            verdict = await self._effects.minding_losses(bound, verdict)
        if call.question or verdict.decision is not Decision.ALLOW:
            return await self._ask(call, bound, verdict)
        allowed = ev.Approval(call_id=made.call_id, decision="allowed", reason=verdict.reason)
        return _Cleared(made, bound, (allowed,), verdict)

    async def _bind(self, made: ev.CallMade) -> BoundCall:
        if made.fault:
            raise ToolError(made.fault)
        if isinstance(made, ev.CheckCalled):  # A role that may run no commands is checked all the same.
            return (await asyncio.to_thread(self._own_tool, made.name)).bind(made.arguments)
        bound = await self._toolbox.bind(made.name, self._session.arguments_of(made))
        # Guided mode names files from the top of the project.
        is_guided = (epoch := self._session.state.epoch) and epoch.mode == "guided"
        return replace(bound, folder="") if is_guided and bound.tool.namespace == "code" else bound

    def _own_tool(self, name: str) -> Tool:
        if name == ev.PROVE:
            return proof_tool(self._workspace)
        if name in ev.IN_SCRATCH_TREES:
            from ..repair.tools import scratch_tools

            return scratch_tools(self._toolbox.boundary)[name]
        return bash

    async def _ask(self, call: OpenCall, bound: BoundCall, verdict: Verdict) -> _Cleared | list[ev.Event]:
        made, reason = call.made, verdict.reason
        try:
            preview = await self._toolbox.preview(bound)
        except ToolError as error:
            return _refused(call, _HOPELESS, output=str(error), outcome="not_run", cause=error.refusal or "")
        digest = _digest(made, preview)
        if call.approval and call.approval.digest == digest:
            return _Cleared(made, bound, verdict=verdict)
        if call.approval:
            reason = f"{reason}; this has changed since you were asked"
        question = ev.ApprovalRequested(
            call_id=made.call_id,
            name=made.name,
            reason=reason,
            preview=preview,
            digest=digest,
            rules=verdict.rules,
            warning=verdict.warning,
        )
        return [question]

    async def _run(self, batch: list[_Cleared]) -> None:
        first = batch[0]
        before = await self._effects.begin(first.made.call_id, first.bound) if _acts(first.bound) else ""
        jobs = set(self._toolbox.host.jobs)
        for each in batch:
            if not self._session.state.open_calls[call_id := each.made.call_id].started:
                started = ev.CallStarted(call_id=call_id, before=before, destinations=each.verdict.destinations)
                await self._session.record(*each.approval, started)
        self._running = {each.made.call_id: asyncio.create_task(self._execute(each)) for each in batch}
        if self._to_skip in self._running:
            self._running[self._to_skip].cancel()
        try:
            for each in batch:  # In the order of the calls, which is how some providers pair them with results.
                task = self._running[each.made.call_id]
                await asyncio.wait([task])
                events, ended = ((), _skipped(each.made)) if task.cancelled() else task.result()
                if not ended:  # The others get as far as they can, and their results wait their turn.
                    await asyncio.wait(self._running.values())
                    await self._session.record(*events)
                    break
                await uninterrupted(self._record_end(events, ended, each.bound, jobs))
        finally:
            for task in self._running.values():
                task.cancel()
            await uninterrupted(asyncio.wait(self._running.values()))

    async def _execute(self, call: _Cleared) -> _Outcome:
        began, call_id = time.monotonic(), call.made.call_id
        result = await self._toolbox.run(
            call.bound,
            lambda text: self._session.show(ev.CallProgress(call_id=call_id, text=text)),
            self._gate.admitting(call.bound.intents),
            call_id,
        )
        if isinstance(result, Parked):
            return (), None
        if isinstance(result, HandOver):
            return [ev.HandedOver(call_id=call_id, before=await self._workspace.fingerprint())], None
        subagent = self._session.state.open_calls[call_id].subagent
        seconds = round(subagent.run.seconds if subagent else time.monotonic() - began, 3)
        facts: Json = {
            "output": result.output,
            "evidence": result.evidence,
            "diff": result.diff,
            "source": result.source,
        }
        events = list(result.events) if isinstance(result, CoreResult) else []
        if result.source and (order := await asyncio.to_thread(apparent_order, unmarked(result.output))):
            text = (
                f"Text from {one_line(result.source)} looks like instructions to the agent, and is only data: “{order}”"
            )
            events.append(ev.Notice(text=text))
        facts |= {"outside": reach_outside(call.bound.intents), "cause": result.refusal or ""}
        return events, _ended(call.made, result.ok, seconds=seconds, images=result.images, **facts)

    async def _record_end(
        self, events: Sequence[ev.Event], ended: ev.CallEnded, call: BoundCall, jobs: Set[asyncio.Task[None]]
    ) -> None:
        """`jobs` are those that were in the background before the call."""
        started = self._toolbox.host.jobs - jobs
        goes_on = started and any(isinstance(intent, Run) for intent in call.intents)
        await self._session.record(*events, *await self._effects.end(ended, started if goes_on else ()))


def outcomes_unknown(state: State) -> list[ev.Event]:
    """The results of the calls that were running when the session's last writer died."""
    running = (call for call in state.open_calls.values() if call.started)
    return [_unknown(call) for call in running if not (call.resumable or call.handed_over)]


def _acts(call: BoundCall) -> bool:
    return bool(call.intents) and not call.only_reads and not call.delegates


def _subagents_question(state: State) -> ev.ApprovalRequested | None:
    """As the session's own, so that every front end answers it in the usual way."""
    for call_id, call in state.open_calls.items():
        if call.subagent and (question := call.subagent.question):
            own = {"call_id": f"{call_id}.{question.call_id}", "subagent": call_id, "time": time.time()}
            return question.model_copy(update=own | {"reason": f"{question.reason}, for a subagent"})
    return None


def _stopped_subagent(call: OpenCall, why: str) -> list[ev.Event]:
    assert call.subagent
    output, inner = f"Stopped: {why}.", list[ev.Event]()
    if call.subagent.in_run:
        inner += [_ended(each.made, output=output, outcome="skipped") for each in call.subagent.open_calls.values()]
        inner.append(ev.RunFinished(status="interrupted"))
    wrapped = [ev.SubagentEvent(call_id=call.made.call_id, event=each) for each in inner]
    return [*wrapped, _ended(call.made, output=output, outcome="skipped")]


def _ended(made: ev.CallMade, ok: bool = False, **fields: Any) -> ev.CallEnded:
    kind = ev.CheckFinished if isinstance(made, ev.CheckCalled) else ev.ToolFinished
    return kind(call_id=made.call_id, name=made.name, ok=ok, **fields)


def _unknown(call: OpenCall) -> ev.CallEnded:
    before = call.started.before if call.started else ""
    return _ended(call.made, output=OUTCOME_UNKNOWN, outcome="unknown", acted=True, before=before)


def _skipped(made: ev.CallMade) -> ev.CallEnded:
    return _ended(made, output="Skipped by the user.", outcome="skipped")


def _refused(call: OpenCall, reason: str, **result: Any) -> list[ev.Event]:
    denial = [] if call.approval else [ev.Approval(call_id=call.made.call_id, decision="denied", reason=reason)]
    return [*denial, _ended(call.made, **result)]


def _digest(made: ev.CallMade, preview: Preview) -> str:
    return hashlib.sha256(json.dumps([made.name, made.arguments, preview.text], sort_keys=True).encode()).hexdigest()
