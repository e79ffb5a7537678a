"""Bringing a change from a worktree or a peer into the project. It stays only if it passes the checks there."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from ...tools import Preview, Write
from ...tools.common.text import one_line
from .. import events as ev
from ..cancellation import uninterrupted
from ..gate.verdict import Decision
from ..ledger.result import ANY, RequirementResult
from ..ledger.verifier import Assessment
from ..loop.runtime import Runtime
from ..workspace.footprint import Footprint
from ..workspace.git import ABSENT
from ..workspace.journal import RunChanges
from ..workspace.restoring import carry_out
from ..workspace.reversal import Reversal
from .abandoned import guarding
from .model import GoalOutcome
from .proving import Prover, only_finds_out
from .turn import GoalTurn
from .worktrees import Worktrees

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
