"""Taking each open call through validation, the gate and its tool to a result."""

import asyncio
import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..tools import Preview, ToolError, Write
from ..tools.code.roles import language_of
from ..tools.definition import BoundCall
from ..tools.text import one_line
from . import events as ev
from .cancellation import uninterrupted
from .gate.gate import Decision, Gate, Verdict
from .ledger.tools import CoreResult
from .redaction import MASK
from .session import Session
from .state import OpenCall, State
from .toolbox import Toolbox
from .workspace.journal import RunChanges
from .workspace.workspace import Checkpoint, Workspace

MAX_CONCURRENT_READS = 8
MAX_CHANGES_LOGGED = 2000
OUTCOME_UNKNOWN = "Interrupted while running: outcome unknown. Check what it did before repeating it."

# What a core tool logs, and the result.
_Outcome = tuple[Sequence[ev.Event], ev.CallEnded]


@dataclass(frozen=True)
class _Cleared:
    """A call that may run, with the approval that is still to be logged."""

    made: ev.CallMade
    bound: BoundCall
    approval: tuple[ev.Approval, ...] = ()
    # The files that it plainly changes.
    at_risk: tuple[Path, ...] = ()


class CallRunner:
    def __init__(self, session: Session, toolbox: Toolbox, gate: Gate, workspace: Workspace) -> None:
        self._session, self._toolbox, self._gate, self._workspace = session, toolbox, gate, workspace
        self._running: dict[str, asyncio.Task[_Outcome]] = {}

    @property
    def planning(self) -> bool:
        return self._gate.mode == "plan"

    async def advance(self) -> None:
        """Run the next call, or the reads that come next side by side; or log why the next one does not run."""
        batch: list[_Cleared] = []
        for call in list(self._session.state.open_calls.values())[:MAX_CONCURRENT_READS]:
            cleared = await self._clear(call)
            if isinstance(cleared, _Cleared) and cleared.bound.only_reads:
                batch.append(cleared)
                continue
            if not batch and isinstance(cleared, _Cleared):
                batch.append(cleared)
            elif not batch and isinstance(cleared, list):
                await self._session.record(*cleared)
            break
        if batch:
            await self._run(batch)

    def skip(self, call_id: str) -> None:
        """End one running call, and let the run go on."""
        if task := self._running.get(call_id):
            task.cancel()

    async def abandoned(self, why: str) -> list[ev.Event]:
        """The events that close every open call without running it."""
        events: list[ev.Event] = []
        for call in list(self._session.state.open_calls.values()):
            if call.started:
                unknown = _unknown(call)
                events.append(
                    await self._with_effects(unknown, Checkpoint(unknown.before)) if unknown.before else unknown
                )
                continue
            if not call.approval and isinstance(call.made, ev.ToolCalled):
                events.append(ev.Approval(call_id=call.made.call_id, decision="denied", reason=why))
            events.append(_ended(call.made, output=f"Not run: {why}.", outcome="not_run"))
        return events

    async def _clear(self, call: OpenCall) -> _Cleared | list[ev.Event]:
        made = call.made
        if call.started:
            return [_unknown(call)]
        try:
            bound = self._bind(made)
        except ToolError as error:
            return [_ended(made, output=str(error), outcome="invalid")]
        if isinstance(made, ev.CheckCalled) and made.by_user:
            return _Cleared(made, bound)
        if call.approval and call.approval.decision == "denied":
            return [_ended(made, output=f"Denied: {call.approval.reason}", outcome="denied")]

        verdict = await asyncio.to_thread(lambda: self._gate.judge(bound.intents))
        if verdict.decision is Decision.DENY:
            return _refused(call, verdict.reason, f"Denied: {verdict.reason}", "denied")
        if call.question or verdict.decision is not Decision.ALLOW:
            return await self._ask(call, bound, verdict)
        allowed = ev.Approval(call_id=made.call_id, decision="allowed", reason=verdict.reason)
        return _Cleared(made, bound, (allowed,), verdict.changes)

    def _bind(self, made: ev.CallMade) -> BoundCall:
        if made.fault:
            raise ToolError(made.fault)
        bound = self._toolbox.registry.bind(made.name, made.arguments)
        if any(isinstance(intent, Write) for intent in bound.intents) and MASK in str(made.arguments):
            raise ToolError(f"{MASK} stands for a key, and writing it would destroy the key. Edit around that line.")
        return bound

    async def _ask(self, call: OpenCall, bound: BoundCall, verdict: Verdict) -> _Cleared | list[ev.Event]:
        made, reason = call.made, verdict.reason
        try:
            preview = await self._toolbox.preview(bound)
        except ToolError as error:
            return _refused(call, "it could not succeed, so nobody was asked", str(error), "not_run")
        digest = _digest(made, preview)
        if call.approval and call.approval.digest == digest:
            return _Cleared(made, bound, at_risk=verdict.changes)
        if call.approval:
            reason = f"{reason}; this has changed since you were asked"
        lost = await self._workspace.uncovered(verdict.changes)
        warning = f"Undo cannot restore {one_line(', '.join(lost[:50]), 150)}." if lost else ""
        question = ev.ApprovalRequested(
            call_id=made.call_id,
            name=made.name,
            reason=reason,
            preview=preview,
            digest=digest,
            rules=verdict.rules,
            warning=f"{verdict.warning} {warning}".strip(),
        )
        return [question]

    async def _run(self, batch: list[_Cleared]) -> None:
        acts = bool(batch[0].bound.intents) and not batch[0].bound.only_reads
        before = await self._workspace.checkpoint(batch[0].at_risk) if acts else None
        for each in batch:
            started = ev.CallStarted(call_id=each.made.call_id, before=before.fingerprint if before else "")
            await self._session.record(*each.approval, started)
        self._running = {each.made.call_id: asyncio.create_task(self._execute(each)) for each in batch}
        try:
            for each in batch:  # In the order of the calls, which is how some providers pair them with results.
                task = self._running[each.made.call_id]
                await asyncio.wait([task])
                events, ended = ((), _skipped(each.made)) if task.cancelled() else task.result()
                await uninterrupted(self._record_end(events, ended, before))
        finally:
            for task in self._running.values():
                task.cancel()
            await uninterrupted(asyncio.wait(self._running.values()))

    async def _execute(self, call: _Cleared) -> _Outcome:
        began = time.monotonic()
        result = await self._toolbox.run(
            call.bound, lambda text: self._session.show(ev.CallProgress(call_id=call.made.call_id, text=text))
        )
        seconds = round(time.monotonic() - began, 3)
        ended = _ended(
            call.made, result.ok, output=result.output, evidence=result.evidence, diff=result.diff, seconds=seconds
        )
        return result.events if isinstance(result, CoreResult) else (), ended

    async def _record_end(self, events: Sequence[ev.Event], ended: ev.CallEnded, before: Checkpoint | None) -> None:
        await self._session.record(*events, ended if before is None else await self._with_effects(ended, before))

    async def _with_effects(self, ended: ev.CallEnded, checkpoint: Checkpoint) -> ev.CallEnded:
        before = checkpoint.fingerprint
        after = await self._workspace.fingerprint() if before else ""
        written = [each.target for each in ended.evidence if each.kind == "file" and not each.facts.get("unchanged")]
        changed = list(dict.fromkeys([*written, *(await self._workspace.changes(before, after) or ())]))
        changed.sort(key=lambda path: language_of(path) is None)  # So that the limit never hides a change to code.
        await self._note_for_undo(ended.call_id, checkpoint, after, written)
        effects = {"acted": True, "before": before, "after": after, "changed": tuple(changed[:MAX_CHANGES_LOGGED])}
        return ended.model_copy(update=effects)

    async def _note_for_undo(self, call_id: str, before: Checkpoint, after: str, written: Sequence[str]) -> None:
        state = self._session.state
        started, opening = state.open_calls[call_id].started, state.run.events[0]
        run = RunChanges(session=self._session.id, seq=opening.seq, title=one_line(state.ledger.request, 80))
        try:
            await self._workspace.note(run, before, after, written, started.time if started else 0)
        except OSError as error:
            await self._session.record(ev.Notice(text=f"This change cannot be undone: {error.strerror}."))


def outcomes_unknown(state: State) -> list[ev.Event]:
    """The results of the calls that were running when the session's last writer died."""
    return [_unknown(call) for call in state.open_calls.values() if call.started]


def _ended(made: ev.CallMade, ok: bool = False, **fields: Any) -> ev.CallEnded:
    kind = ev.CheckFinished if isinstance(made, ev.CheckCalled) else ev.ToolFinished
    return kind(call_id=made.call_id, name=made.name, ok=ok, **fields)


def _unknown(call: OpenCall) -> ev.CallEnded:
    before = call.started.before if call.started else ""
    return _ended(call.made, output=OUTCOME_UNKNOWN, outcome="unknown", acted=True, before=before)


def _skipped(made: ev.CallMade) -> ev.CallEnded:
    return _ended(made, output="Skipped by the user.", outcome="skipped")


def _refused(call: OpenCall, reason: str, output: str, outcome: str) -> list[ev.Event]:
    denial = [] if call.approval else [ev.Approval(call_id=call.made.call_id, decision="denied", reason=reason)]
    return [*denial, _ended(call.made, output=output, outcome=outcome)]


def _digest(made: ev.CallMade, preview: Preview) -> str:
    return hashlib.sha256(json.dumps([made.name, made.arguments, preview.text], sort_keys=True).encode()).hexdigest()
