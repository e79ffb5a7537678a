"""Bringing a change from a worktree or a peer into the project, once it has passed the checks in a copy of that."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ...tools import Preview, Write
from ...tools.common.text import fenced, one_line
from .. import events as ev
from ..cancellation import uninterrupted
from ..gate.verdict import Decision
from ..ledger.result import ANY, RequirementResult
from ..ledger.verifier import Assessment
from ..loop.runtime import Runtime
from ..proof.commands import is_check
from ..scheduling.model import GoalOutcome
from ..workspace.footprint import Footprint
from ..workspace.git import ABSENT
from ..workspace.journal import RunChanges
from ..workspace.reversal import Reversal, carry_out
from .dependencies import SetupError, run_setup
from .prover import Prover
from .turn import GoalTurn
from .worktrees import Worktrees

# For a change whose files the user keeps saving while it is being proved.
MAX_PROOFS = 3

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
    conflicts: tuple[str, ...] = ()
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


class Merger:
    def __init__(self, turn: GoalTurn, worktrees: Worktrees) -> None:
        self._turn, self._goal, self._worktrees = turn, turn.goal, worktrees
        self._project, self._was_refused = turn.config.project, False

    async def merge(self, offer: MergeOffer) -> Merged:
        """The caller holds the project's claim until it has saved the goal as ended."""
        async with aclosing(Runtime(self._turn.config)) as runtime:
            if refused := await self._refusal(offer, runtime):
                return Merged("blocked", f"Its changes were not merged. {refused}")
            plan = await self._worktrees.moving(offer.base, offer.result)
            if not offer.end and any(target != ABSENT and not target.is_file for _, target in plan.files.values()):
                return Merged("blocked", "Its changes were not merged: a peer may not make links.")
            for _ in range(MAX_PROOFS):
                if plan.left:
                    return await self._conflict(plan, offer)
                merged = await self._proved(plan, offer)
                if merged.status not in ev.SUCCESSES:
                    return merged
                proved, plan = plan, await self._worktrees.moving(offer.base, offer.result)
                if plan.files == proved.files and not plan.left:
                    return merged if await self._write(plan, runtime) else await self._conflict(plan, offer)
        return Merged("blocked", "Its changes were not merged: their files kept changing in the project.")

    async def _refusal(self, offer: MergeOffer, runtime: Runtime) -> str:
        paths = await self._worktrees.git.differences(offer.base, offer.result)
        verdict = await asyncio.to_thread(runtime.gate.judge, list(map(Write, paths)))
        if verdict.decision is Decision.DENY:
            return verdict.reason
        is_cleared = offer.end or verdict.decision is Decision.ALLOW
        return "" if is_cleared else await self._ask(offer, None, await self._shown(offer))

    async def _ask(self, offer: MergeOffer, folder: Path | None, question: ev.ApprovalRequested) -> str:
        refusal = (await self._turn.ask(question, f"{offer.result} {question.digest}", folder)).refusal
        self._was_refused |= bool(refusal)
        return refusal

    async def _proved(self, plan: Reversal, offer: MergeOffer) -> Merged:
        """In a worktree of its own, which has the project as it stands."""
        worktrees, base = self._worktrees, await self._worktrees.kept_part(plan.now)
        staging = self._goal.model_copy(update={"id": f"{self._goal.id}-merge", "base": base, "seed": base})
        try:
            await worktrees.check_out(staging)
            async with aclosing(Runtime(config := await worktrees.config_in(staging))) as runtime:
                prover = Prover(runtime, self._goal, offer.cleared, partial(self._ask, offer, config.project))
                await prover.begin(list(plan.files), [check.target for check in self._rechecked(offer)])
                await asyncio.to_thread(_make_way, config.project, plan)
                before = await runtime.workspace.fingerprint()
                await uninterrupted(carry_out(worktrees.git, config.project, plan))
                if plan.left:
                    return await self._conflict(plan, offer)
                try:
                    await run_setup(config)  # The change may need another package, or a new build.
                except SetupError as error:
                    return Merged("unverified", str(error), advice=str(error), trees=await self._trees(plan))
                return await self._judged(await prover.assess(before, list(plan.files), offer.reviews), offer, plan)
        finally:
            await uninterrupted(worktrees.forget(staging))

    async def _write(self, plan: Reversal, runtime: Runtime) -> bool:
        """All of it or nothing. Returns whether it could."""
        files = {path: target for path, (_, target) in plan.files.items()}
        run = RunChanges(session=self._goal.session, seq=0, title=one_line(self._goal.text, 80))
        async with runtime.recorder.recording(run, Footprint(written=[self._project / path for path in files])):
            self._goal.trial = plan.now, await self._worktrees.tree_with(plan.now, files)
            await self._turn.save()
            await uninterrupted(carry_out(self._worktrees.git, self._project, plan))
            if plan.left:
                await uninterrupted(self._worktrees.take_back(self._goal))
        return not plan.left

    async def _judged(self, assessment: Assessment, offer: MergeOffer, plan: Reversal) -> Merged:
        results, proof, config = assessment.results, assessment.proof, self._turn.config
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
        if doubt == _NO_EVIDENCE and config.shares_check and config.verify:  # That check will judge the whole.
            doubt, assessment = "", replace(assessment, unproven=True)
        if status in ev.SUCCESSES and not doubt:
            return Merged(status, "", counted, tuple(plan.files), proof=proof, unproven=assessment.unproven)
        failed = "; ".join(f"{required.target} ({required.detail})" for required in counted if not required.met)
        reason = f"On the merged project this is missing: {failed}." if failed else doubt or _NO_EVIDENCE
        advice = "\n".join([reason, *(result.advice for result in results if result.blocks and result.advice)])
        trees = await self._trees(plan)
        return Merged(
            "unverified", reason, counted, advice="" if self._was_refused else advice, trees=trees, proof=proof
        )

    async def _conflict(self, plan: Reversal, offer: MergeOffer) -> Merged:
        named = one_line("; ".join(f"{path}: {why}" for path, why in plan.left.items()), 600)
        reason = f"A conflict kept its changes from being merged. {named}."
        diff = await self._worktrees.git("diff-tree", "-r", "-p", offer.base, offer.result, "--", *plan.left)
        advice = (
            f"{reason} Those files are now as the project has them, and your other changes are still in place. Make "
            f"this change of yours again, and keep what is there now:\n{fenced(diff.decode(errors='replace'))}"
        )
        return Merged("blocked", reason, advice=advice, trees=await self._trees(plan), conflicts=tuple(plan.left))

    async def _trees(self, plan: Reversal) -> tuple[str, str]:
        base = await self._worktrees.kept_part(plan.now)
        return base, await self._worktrees.tree_with(base, {path: target for path, (_, target) in plan.files.items()})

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
        return requirement.kind == "command" and (
            is_usual or requirement.target == self._goal.check or is_check(requirement.target)
        )


def _make_way(worktree: Path, plan: Reversal) -> None:
    """For the new files, which `setup` may have made too."""
    for path in (worktree / name for name, (now, _) in plan.files.items() if now == ABSENT):
        if path.resolve() == path and path.is_file():
            path.unlink()


def _doubt(proof: ev.Proof, met: Sequence[ev.Requirement], offer: MergeOffer) -> str:
    """Why a change that nothing blocks is still not merged. A refactoring is, once the checks have run."""
    may_change = any(event.review and event.review.tests_may_change for event in offer.reviews)
    if proof.changed_tests and not may_change:
        return f"It changes what these tests expect, unasked: {one_line(', '.join(proof.changed_tests), 300)}."
    if proof.unknown and not any(required.kind == "command" for required in met):
        return f"It may have broken something: {one_line(proof.unknown[0], 300)}."
    return "" if met or proof.checks else _NO_EVIDENCE
