"""The experiment on a change that is to be merged, in a worktree that has the project as it now stands."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from ...tools import Intent, Run
from ...tools.shell.network import needs_network
from .. import events as ev
from ..gate.gate import Gate
from ..gate.verdict import Decision, Verdict
from ..ledger.judge import check_call
from ..ledger.ledger_verifier import LedgerVerifier
from ..ledger.verifier import Assessment
from ..loop.runtime import Runtime
from ..messages import new_call_id
from ..proof.commands import is_check, same_check
from ..proof.model import Check
from ..scheduling.model import Goal
from ..session.log import Unstored

# Gives the reason for refusing a check, or nothing to allow it.
Asker = Callable[[ev.ApprovalRequested], Awaitable[str]]


class _ExperimentGate(Gate):
    """Says which checks an experiment may run unasked. In its scratch trees they can do no more than in a worktree."""

    def __init__(self, runtime: Runtime, cleared: Sequence[str]) -> None:
        super().__init__(runtime.config, runtime.toolbox.boundary)
        self._gate = runtime.gate
        self._cleared = cleared

    def judge(self, intents: Sequence[Intent]) -> Verdict:
        verdict = self._gate.judge(intents)
        has_run = all(isinstance(intent, Run) and self._has_run(intent.command) for intent in intents)
        is_settled = has_run and verdict.decision is Decision.ASK and not verdict.warning
        return replace(verdict, decision=Decision.ALLOW) if is_settled else verdict

    def _has_run(self, command: str) -> bool:
        """The same tests, by the same program."""
        alike = (cleared for cleared in self._cleared if cleared.split()[:1] == command.split()[:1])
        return any(same_check(Check(command), Check(cleared)) for cleared in alike)


class Prover:
    def __init__(self, runtime: Runtime, goal: Goal, cleared: Sequence[str], ask: Asker) -> None:
        """The `cleared` commands have run in a worktree, with the gate's leave."""
        self._runtime = runtime
        self._goal = goal
        self._users_check = runtime.config.users_check
        self._cleared = cleared
        self._ask = ask
        self._log = Unstored()
        self._verifier = LedgerVerifier(runtime.config, runtime.workspace, _ExperimentGate(runtime, cleared))
        self._calls = runtime.runner_for(self._log)
        self._was_sound = False

    async def begin(self, paths: Sequence[str], required: Sequence[str]) -> None:
        """Before `paths` change."""
        goal = self._goal
        config = self._runtime.config
        await self._runtime.work_for(self._log)
        await self._log.record(
            ev.RunStarted(
                prompt=goal.text,
                verify=config.verify,
                verify_always=bool(goal.check),
                verify_shared=config.shares_check,
                delegated=goal.delegated,
            ),
            *(ev.RequirementAdded(kind="command", target=target) for target in required),
        )
        if paths and self._users_check and (config.shares_check or self._users_check != config.verify):
            self._was_sound = await self._run(check_call(self._users_check, by_user=True))

    async def assess(self, before: str, paths: Sequence[str], reviews: Sequence[ev.Reviewed]) -> Assessment:
        """Once the worktree, which was `before`, has the change. `reviews` are those of the run that made it."""
        call, state, after = new_call_id(), self._log.state, await self._runtime.workspace.fingerprint()
        await self._log.record(
            ev.ToolCalled(call_id=call, name="merge", arguments={}),
            ev.CallStarted(call_id=call, before=before),
            ev.ToolFinished(
                call_id=call,
                name="merge",
                ok=True,
                output="",
                acted=True,
                before=before,
                after=after,
                changed=tuple(paths),
            ),
        )
        # What the user's own check passed before, it must still pass. The last part of a goal may make it pass.
        is_shared = self._runtime.config.shares_check and self._users_check
        if self._was_sound or (is_shared and await self._run(check_call(self._users_check, by_user=True))):
            await self._log.record(ev.RequirementAdded(kind="command", target=self._users_check))
        await self._log.record(*reviews)
        while True:
            assessment = await self._verifier.assess(state.ledger, "")
            if not (checks := await self._verifier.investigate(state.ledger, state.run, assessment)):
                break
            for check in checks:
                assert isinstance(check, ev.CheckCalled)
                await self._run(check)
        # It guards the merge, and its passing is no evidence for this goal.
        guard = ("user", self._users_check) if self._was_sound else None
        kept = (r for r in assessment.results if r.blocks or (r.requirement.source, r.requirement.target) != guard)
        return Assessment(list(kept), assessment.proof, assessment.unproven)

    async def _run(self, check: ev.CheckCalled) -> bool:
        """Returns whether it passed."""
        state, command = self._log.state, check.arguments["command"]
        # A required command may be another agent's words. An experiment is cleared only for what has been allowed.
        by_user = check.by_user if check.name == ev.PROVE else command == self._users_check
        await self._log.record(check.model_copy(update={"by_user": by_user}))
        while state.open_calls:
            if question := state.question:
                # Anything else could repeat an effect outside the worktree.
                is_contained = is_check(command) or (self._runtime.gate.confined and not needs_network(command))
                is_cleared = check.name != ev.PROVE and command in self._cleared
                is_allowed = is_cleared and is_contained and not question.warning
                refusal = "" if is_allowed else await self._ask(question)
                answer = ev.Approval(
                    call_id=question.call_id, decision="allowed", reason=refusal, digest=question.digest
                )
                await self._log.record(answer.model_copy(update={"decision": "denied"}) if refusal else answer)
            await self._calls.advance()
        return any(result.ok and result.call_id == check.call_id for result in state.ledger.results)
