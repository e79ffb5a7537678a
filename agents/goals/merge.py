"""Bringing a change from a worktree or a peer into the project. It stays only if it passes the checks there."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from ...tools import Intent, Preview, Run, Write
from ...tools.common.text import in_folder, one_line
from .. import events as ev
from ..cancellation import uninterrupted
from ..gate.gate import Gate
from ..gate.verdict import Decision, Verdict
from ..ledger.judge import check_call
from ..ledger.ledger_verifier import LedgerVerifier
from ..ledger.result import ANY, RequirementResult
from ..ledger.verifier import Assessment
from ..loop.runtime import Runtime
from ..messages import new_call_id
from ..proof.commands import is_check, same_check
from ..proof.model import Check
from ..scheduling.model import Goal, GoalOutcome
from ..session.log import Unstored
from ..workspace.footprint import Footprint
from ..workspace.git import ABSENT
from ..workspace.journal import RunChanges
from ..workspace.reversal import Reversal, carry_out
from .merge_recovery import guarding
from .turn import GoalTurn
from .worktrees import Worktrees

# Gives the reason for refusing a check, or nothing to allow it.
Asker = Callable[[ev.ApprovalRequested], Awaitable[str]]


def only_finds_out(command: str, goal: Goal) -> bool:
    """Whether it may be run once more, here. Any other command may have effects."""
    return command == goal.check or is_check(command)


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
    def __init__(self, runtime: Runtime, goal: Goal, users_check: str, cleared: Sequence[str], ask: Asker) -> None:
        """The `cleared` commands have run in a worktree, with the gate's leave."""
        self._runtime = runtime
        self._goal = goal
        self._users_check = users_check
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
        verify = in_folder(config.subfolder, goal.check) if goal.check else config.verify
        await self._runtime.work_for(self._log)
        await self._log.record(
            ev.RunStarted(prompt=goal.text, verify=verify, verify_always=bool(goal.check), delegated=goal.delegated),
            *(ev.RequirementAdded(kind="command", target=target) for target in required),
        )
        if paths and self._users_check not in ("", verify):
            self._was_sound = await self._run(check_call(self._users_check, by_user=True))

    async def assess(self, before: str, paths: Sequence[str], reviews: Sequence[ev.Reviewed]) -> Assessment:
        """Once the project, which was `before`, has the change. `reviews` are those of the run that made it."""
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
        if self._was_sound:  # What the user's own check passed before, it must still pass.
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
                # What else was allowed in a worktree could do more here, among the ignored files.
                is_cleared = check.name != ev.PROVE and command in self._cleared
                is_allowed = is_cleared and is_check(command) and not question.warning
                refusal = "" if is_allowed else await self._ask(question)
                answer = ev.Approval(
                    call_id=question.call_id, decision="allowed", reason=refusal, digest=question.digest
                )
                await self._log.record(answer.model_copy(update={"decision": "denied"}) if refusal else answer)
            await self._calls.advance()
        return any(result.ok and result.call_id == check.call_id for result in state.ledger.results)


_NO_EVIDENCE = "Nothing proves its changes. They need a check that passes, or the file that was asked for."


@dataclass(frozen=True)
class MergeOffer:
    """A change, as two trees, and what is known of it."""

    base: str
    result: str
    # From a worktree: how its run ended, the commands that ran there, and what its reviews say of the tests.
    end: ev.RunFinished | None = None
    cleared: Sequence[str] = ()
    # The ids of its experiments. What they judged is judged again test by test, and not by an exit code.
    experiments: Collection[str] = ()
    reviews: Sequence[ev.Reviewed] = ()


@dataclass(frozen=True)
class Merged:
    status: ev.Status
    reason: str = ""
    requirements: tuple[ev.Requirement, ...] = ()
    changed: tuple[str, ...] = ()
    # For another try: what failed, and the project without and with the change.
    advice: str = ""
    trees: tuple[str, str] | None = None
    proof: ev.Proof | None = None
    unproven: bool = False

    def outcome(self, answer: str) -> GoalOutcome:
        return GoalOutcome(
            answer=answer,
            reason=self.reason,
            requirements=self.requirements,
            changed=self.changed,
            proof=self.proof,
            unproven=self.unproven,
        )


class _MustAskError(Exception):
    def __init__(self, question: ev.ApprovalRequested, key: str) -> None:
        self.question, self.key = question, key


class Merger:
    def __init__(self, turn: GoalTurn, worktrees: Worktrees) -> None:
        self._turn, self._goal, self._worktrees = turn, turn.goal, worktrees
        self._project, self._was_refused = turn.config.project, False

    async def merge(self, offer: MergeOffer) -> Merged:
        """The caller holds a Claim until it has saved the goal as ended. Till then a proven change is on trial."""
        try:
            async with aclosing(Runtime(self._turn.config)) as runtime:
                return await self._try(offer, runtime)
        except _MustAskError as wanted:  # Only now, so that nothing unproven stays in the project while it waits.
            await self._turn.ask(wanted.question, wanted.key)
            return await self.merge(offer)

    async def _take_back(self) -> None:
        await self._worktrees.take_back(self._goal)
        await self._turn.save()

    async def _try(self, offer: MergeOffer, runtime: Runtime) -> Merged:
        async def ask(question: ev.ApprovalRequested) -> str:
            key = f"{offer.result} {question.digest}"
            if not (asked := await self._turn.question(key)) or not asked.decision:
                raise _MustAskError(question, key)
            self._was_refused |= bool(asked.refusal)
            return asked.refusal

        paths = list(await self._worktrees.git.differences(offer.base, offer.result))
        verdict = await asyncio.to_thread(runtime.gate.judge, list(map(Write, paths)))
        if verdict.decision is Decision.DENY:
            return Merged("blocked", f"Its changes were not merged: {verdict.reason}")
        if (
            not offer.end
            and verdict.decision is not Decision.ALLOW
            and (refusal := await ask(await self._shown(offer)))
        ):
            return Merged("blocked", f"Its changes were not merged. {refusal}")
        prover = Prover(runtime, self._goal, self._turn.users_check, offer.cleared, ask)
        await prover.begin(paths, [check.target for check in self._rechecked(offer)])
        plan = await self._worktrees.moving(offer.base, offer.result)
        if plan.left:
            return await self._conflict(plan)
        if not offer.end and any(target != ABSENT and not target.is_file for _, target in plan.files.values()):
            return Merged("blocked", "Its changes were not merged: a peer may not make links.")
        return await self._on_trial(plan, offer, prover, runtime)

    async def _on_trial(self, plan: Reversal, offer: MergeOffer, prover: Prover, runtime: Runtime) -> Merged:
        files, merged = {path: target for path, (_, target) in plan.files.items()}, None
        run = RunChanges(session=self._goal.session, seq=0, title=one_line(self._goal.text, 80))
        footprint = Footprint(written=[self._project / path for path in files])
        async with runtime.recorder.recording(run, footprint) as entry, guarding(self._turn.config):
            self._goal.trial = plan.now, await self._worktrees.tree_with(plan.now, files)
            try:
                await self._turn.save()
                await uninterrupted(carry_out(self._worktrees.git, self._project, plan))
                if plan.left:
                    return await self._conflict(plan)
                assessment = await prover.assess(entry.change.before, list(files), offer.reviews)
                merged = await self._judged(assessment, offer, plan)
            finally:
                if not merged or merged.status not in ev.SUCCESSES:
                    await uninterrupted(self._take_back())
        return merged

    async def _judged(self, assessment: Assessment, offer: MergeOffer, plan: Reversal) -> Merged:
        results, proof = assessment.results, assessment.proof
        if offer.end:  # The rest was settled in the worktree, where the calls were made.
            checks = [result for result in results if self._is_check(result.requirement)]
            rest = (
                required for required in (*offer.end.requirements, *offer.end.excused) if not self._is_check(required)
            )
            results = [*checks, *map(RequirementResult, rest)]
            assessment = replace(assessment, results=results, citations=offer.end.citations)
        status, counted = (
            assessment.status,
            tuple(result.requirement for result in results if result.requirement.counts),
        )
        doubt = _doubt(proof or ev.Proof(), counted, offer) if plan.files else ""
        if status in ev.SUCCESSES and not doubt:
            return Merged(status, "", counted, tuple(plan.files), proof=proof, unproven=assessment.unproven)
        failed = "; ".join(f"{required.target} ({required.detail})" for required in counted if not required.met)
        reason = f"On the merged project this is missing: {failed}." if failed else doubt or _NO_EVIDENCE
        advice = "\n".join([reason, *(result.advice for result in results if result.blocks and result.advice)])
        base = await self._worktrees.kept_part(plan.now)
        seed = await self._worktrees.tree_with(base, {path: target for path, (_, target) in plan.files.items()})
        return Merged(
            "unverified", reason, counted, advice="" if self._was_refused else advice, trees=(base, seed), proof=proof
        )

    async def _conflict(self, plan: Reversal) -> Merged:
        named = one_line("; ".join(f"{path}: {why}" for path, why in plan.left.items()), 600)
        base = await self._worktrees.kept_part(plan.now)
        return Merged("blocked", f"A conflict kept its changes from being merged. {named}.", trees=(base, base))

    async def _shown(self, offer: MergeOffer) -> ev.ApprovalRequested:
        preview = Preview(
            kind="diff",
            text=(await self._worktrees.git("diff-tree", "-r", "-p", offer.base, offer.result)).decode(
                errors="replace"
            ),
        )
        reason = f"applies the changes of the peer {self._goal.peer}"
        return ev.ApprovalRequested(call_id="", name="merge", reason=reason, preview=preview, digest="merge")

    def _rechecked(self, offer: MergeOffer) -> list[ev.Requirement]:
        """The checks that the coder's plan or its review named. The others follow from the goal."""
        required = offer.end.requirements if offer.end else ()
        named = (check for check in required if check.source in ("plan", "claim", "request") and self._is_check(check))
        return [check for check in named if check.target in offer.cleared and check.call_id not in offer.experiments]

    def _is_check(self, requirement: ev.Requirement) -> bool:
        is_usual = requirement.source in ("verify", "user", "change") or requirement.target == ANY["tests"]
        return requirement.kind == "command" and (is_usual or only_finds_out(requirement.target, self._goal))


def _doubt(proof: ev.Proof, met: Sequence[ev.Requirement], offer: MergeOffer) -> str:
    """Why a change that nothing blocks is still not merged. A refactoring is, once the checks have run."""
    may_change = any(event.review and event.review.tests_may_change for event in offer.reviews)
    if proof.changed_tests and not may_change:
        return f"It changes what these tests expect, unasked: {one_line(', '.join(proof.changed_tests), 300)}."
    if proof.unknown and not any(required.kind == "command" for required in met):
        return f"It may have broken something: {one_line(proof.unknown[0], 300)}."
    return "" if met or proof.checks else _NO_EVIDENCE
