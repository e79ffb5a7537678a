"""Whether an open call may run: validation, the user's hooks, the gate, and the approval."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, replace

from ...tools import Read, Run, Tool, ToolError, Write
from ...tools.contract import Question
from ...tools.definition import BoundCall
from ...tools.shell.bash import bash
from .. import events as ev
from ..gate.gate import Gate
from ..gate.verdict import Decision, Verdict
from ..ledger.proof_tool import proof_tool
from ..redaction import MASK
from ..session.log import Log
from ..session.state import OpenCall
from ..toolbox.toolbox import Toolbox
from ..workspace.workspace import Workspace
from .approvals import Pending, digest_of, is_edit, own_question, together
from .call_effects import CallEffects
from .call_results import refusal_of, result_of, unknown_result

_HOPELESS = "it could not succeed, so nobody was asked"
_UNJUDGED = Verdict(Decision.ALLOW, "")


@dataclass(frozen=True)
class Cleared:
    """A call that may run, with the approval that is still to be logged."""

    made: ev.CallMade
    bound: BoundCall
    approval: tuple[ev.Approval, ...] = ()
    verdict: Verdict = _UNJUDGED

    def goes_with(self, other: "Cleared") -> bool:
        return (self.bound.only_reads and other.bound.only_reads) or (self.bound.delegates and other.bound.delegates)


class Clearance:
    def __init__(self, session: Log, toolbox: Toolbox, gate: Gate, effects: CallEffects, workspace: Workspace) -> None:
        self._session, self._toolbox, self._gate = session, toolbox, gate
        self._effects, self._workspace = effects, workspace

    async def clear(self, call: OpenCall) -> Cleared | list[ev.Event]:
        """The call if it may run, and else what to log in its place."""
        made = call.made
        if call.started and not call.resumable:
            return [unknown_result(call)]
        try:
            bound = await self._bind(made)
        except ToolError as error:
            is_lacking = isinstance(made, ev.ToolCalled) and self._toolbox.lacks(made.unwrapped().name)
            return [result_of(made, output=str(error), outcome="invalid", cause="no_such_tool" if is_lacking else "")]
        if call.resumable or (isinstance(made, ev.CheckCalled) and made.by_user):
            return Cleared(made, bound)
        if call.approval and call.approval.decision == "denied":
            return [result_of(made, output=f"Denied: {call.approval.reason}", outcome="denied")]

        if held := await self._held_by_hooks(call, bound):
            return held
        try:
            bound = await self._toolbox.prepare(bound)
        except ToolError as error:
            return refusal_of(call, _HOPELESS, output=str(error), outcome="not_run", cause=error.refusal or "")
        if MASK in str(self._session.arguments_of(made)) and acts(bound):
            advice = f"{MASK} stands for a secret, and writing it would destroy the secret. Work around that line."
            return [result_of(made, output=advice, outcome="invalid")]
        return await self._gated(call, bound)

    async def _held_by_hooks(self, call: OpenCall, bound: BoundCall) -> list[ev.Event]:
        """The refusal or the failures of the user's `before_tool` hooks."""
        if not isinstance(call.made, ev.ToolCalled) or call.question or call.approval:
            return []
        outcome = await self._toolbox.host.hooks.before_tool(call.made, bound.folder)
        await self._session.record(*outcome.notices)
        reason = f"The user's hook refused it: {outcome.refusal}"
        return refusal_of(call, reason, output=f"Denied: {reason}", outcome="denied") if outcome.refusal else []

    async def _verdict(self, bound: BoundCall) -> Verdict:
        verdict = await asyncio.to_thread(lambda: self._gate.judge(bound.intents))
        is_waved_on = self._gate.mode == "yolo" and verdict.decision is Decision.ALLOW
        if verdict.decision is Decision.DENY or is_waved_on or not acts(bound):
            return verdict
        return await self._effects.minding_losses(bound, verdict)

    async def _gated(self, call: OpenCall, bound: BoundCall) -> Cleared | list[ev.Event]:
        made = call.made
        if asked := next((intent for intent in bound.intents if isinstance(intent, Question)), None):
            return [result_of(made, True, output=call.approval.reason) if call.approval else own_question(made, asked)]
        verdict = await self._verdict(bound)
        if verdict.decision is Decision.DENY:
            return refusal_of(call, verdict.reason, output=f"Denied: {verdict.reason}", outcome="denied")
        if call.question or call.approval or verdict.decision is not Decision.ALLOW:
            return await self._ask(call, bound, verdict)
        allowed = ev.Approval(call_id=made.call_id, decision="allowed", reason=verdict.reason)
        return Cleared(made, bound, (allowed,), verdict)

    async def _bind(self, made: ev.CallMade) -> BoundCall:
        if made.fault:
            raise ToolError(made.fault)
        if isinstance(made, ev.CheckCalled):  # A role that may run no commands is checked all the same.
            return (await asyncio.to_thread(self._own_tool, made.name)).bind(made.arguments)
        bound = replace(await self._toolbox.bind(made.name, self._session.arguments_of(made)), called_at=made.time)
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

    async def _ask(self, call: OpenCall, bound: BoundCall, verdict: Verdict) -> Cleared | list[ev.Event]:
        made, reason = call.made, verdict.reason
        try:
            preview = await self._toolbox.preview(bound)
        except ToolError as error:
            return refusal_of(call, _HOPELESS, output=str(error), outcome="not_run", cause=error.refusal or "")
        digest = digest_of(made, preview)
        if call.approval and call.approval.digest == digest:
            return Cleared(made, bound, verdict=verdict)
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
            offers_auto=self._auto_would_allow(bound, verdict),
        )
        if not call.approval and is_edit(bound) and (others := await self._other_edits(call)):
            question = await asyncio.to_thread(together, question, [(made, bound, verdict), *others], self._toolbox)
        return [question]

    def _auto_would_allow(self, bound: BoundCall, verdict: Verdict) -> bool:
        is_contained = self._gate.confined and all(isinstance(each, Read | Write | Run) for each in bound.intents)
        return is_contained and verdict.decision is Decision.ASK and self._gate.mode in ("ask", "auto-edit")

    async def _other_edits(self, first: OpenCall) -> list[Pending]:
        """Those of the same reply that would be asked about too."""
        edits: list[Pending] = []
        for call in list(self._session.state.open_calls.values()):
            if call is first or call.approval or call.started or MASK in str(call.made.arguments):
                continue
            with suppress(ToolError):
                if not (bound := await self._bind(call.made)).tool.proposes and is_edit(bound):
                    verdict = await self._verdict(bound)
                    if verdict.decision in (Decision.ASK, Decision.INSIST) and not await self._held_by_hooks(
                        call, bound
                    ):
                        edits.append((call.made, bound, verdict))
        return edits

    async def is_edited_next(self, done: Cleared) -> bool:
        """A hook waits for the last of a row of edits to one file, or a formatter would spoil the later ones."""
        calls = self._session.state.open_calls.values()
        later = (each for each in calls if each.made is not done.made and not each.started)
        for call in later if is_edit(done.bound) else ():
            with suppress(ToolError):
                is_due = not call.approval or call.approval.decision == "allowed"
                if (
                    is_due
                    and not (bound := await self._bind(call.made)).tool.proposes
                    and bound.intents == done.bound.intents
                ):
                    return not await self._held_by_hooks(call, bound) and bool(await self._toolbox.preview(bound))
        return False


def acts(call: BoundCall) -> bool:
    return bool(call.intents) and not call.only_reads and not call.delegates
