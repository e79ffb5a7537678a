"""What follows from a run that has ended: a merge, another plan, or the goal's own end."""

import asyncio
from collections.abc import Iterator
from dataclasses import replace

from ...tools.common.text import one_line
from .. import events as ev
from ..errors import AriesError
from ..events import SUCCESSES
from ..providers.catalog import secrets_of
from ..redaction import Redactor
from ..scheduling import stages
from ..scheduling.model import GoalOutcome
from ..session.state import State
from .merge import Merged, MergeOffer, Merger
from .turn import GoalTurn
from .verdicts import own_results, with_denials, with_subgoals
from .worktrees import Worktrees

MAX_PATCH_CHARACTERS = 2_000_000
RESOLVING = "resolving a conflict"


class GoalCompletion:
    def __init__(self, turn: GoalTurn, worktrees: Worktrees, state: State) -> None:
        self._turn, self._goal, self._worktrees, self._state = turn, turn.goal, worktrees, state
        self._end = next(event for event in reversed(state.run.events) if isinstance(event, ev.RunFinished))

    async def settle(self) -> None:
        goal, end = self._goal, self._end
        missing = "; ".join(
            f"{required.target} ({required.detail})" for required in end.requirements if not required.met
        )
        setback = " ".join(filter(None, [end.reason, missing and f"This is missing: {missing}."]))
        own = Merged(
            end.status, setback, end.requirements, end.changed, setback, proof=end.proof, unproven=end.unproven
        )
        if end.status == "interrupted":
            self._close_run("")
            await self._turn.hand_back()
        elif not goal.base or goal.from_peer or not self._is_worth_merging():
            await self._conclude(own)
        else:
            merger = Merger(self._turn, self._worktrees)
            async with self._turn.claim:
                offer = await self._offer()
                merged = await self._unmergeable(offer) or await merger.merge(offer)
                if merged.conflicts and not goal.conflicts:
                    goal.first_try = offer.base, offer.result
                await self._conclude(await self._with_left_behind(merged, offer))

    async def _with_left_behind(self, merged: Merged, offer: MergeOffer) -> Merged:
        """An ignored file that a command wrote may be a build's output, and so does not stop the merge."""
        if merged.status not in SUCCESSES or not (left := await self._worktrees.left_behind(self._goal, offer.result)):
            return merged
        return replace(
            merged, reason=f"Its changes to {one_line(', '.join(left), 300)} were not merged, since git ignores that."
        )

    async def _unmergeable(self, offer: MergeOffer) -> Merged | None:
        required = (required.target for required in self._end.requirements if required.kind == "file")
        written = (proof.evidence.target for proof in self._state.ledger.proofs("file", "download"))
        lost = await self._worktrees.stranded(self._goal, offer.result, [*required, *written])
        named = one_line(", ".join(lost), 300)
        return Merged("blocked", f"Nothing was merged, since the project ignores {named}.") if lost else None

    def _is_worth_merging(self) -> bool:
        """A check that fails in a worktree may pass together with what teammates have merged since."""
        end = self._end
        missing = [required for required in end.requirements if not required.met]
        could_pass = all(required.kind == "command" for required in missing) and not (end.proof and end.proof.bent)
        return end.status in SUCCESSES or (
            end.status == "unverified" and not (end.reason or self._state.ledger.refused) and could_pass
        )

    async def _offer(self) -> MergeOffer:
        if not (result := await self._worktrees.result(self._goal)):
            raise AriesError(f"Its worktree {self._worktrees.path_of(self._goal)} cannot be read.")
        ledger = self._state.ledger
        ran = [proof.evidence.target for proof in ledger.proofs("command", "proof")]
        experiments = {proof.result.call_id for proof in ledger.proofs("proof")}
        return MergeOffer(self._goal.base, result, self._end, ran, experiments, list(self._reviews()))

    def _reviews(self) -> Iterator[ev.Reviewed]:
        """What the coder's reviews say of the tests. All else in them was settled in the worktree."""
        ledger, blank = self._state.ledger, {"model": "", "system": "", "prompt": "", "text": ""}
        if ledger.permissions:
            yield ev.Reviewed.model_validate(blank | {"part": "request", "review": ledger.permissions})
        if ledger.review:
            # If they passed with the change, one that fails here without it too is a teammate's.
            have_passed = self._end.proof is not None and self._end.status in SUCCESSES
            tests = tuple(
                required for required in ledger.review.requirements if required.kind == "tests" and not have_passed
            )
            yield ev.Reviewed.model_validate(blank | {"part": "finish", "review": ev.Review(requirements=tests)})

    async def _conclude(self, merged: Merged) -> None:
        turn, goal, status = self._turn, self._goal, merged.status
        self._close_run(merged.advice or merged.reason)
        goal.trial = None
        goal.base, goal.seed = merged.trees or (goal.base, "")
        if merged.conflicts and not (goal.conflicts or stages.exhausted_budget(turn.tree)):
            # No teammate is merged until it has tried again, or it could meet the next one's change in turn.
            goal.conflicts, goal.note, turn.claim.is_kept = merged.conflicts, RESOLVING, True
            await turn.save()
            return
        if status == "unverified" and merged.advice and self._may_plan_again():
            goal.replans += 1
            await turn.hand_back(f"planning again ({goal.replans} of {turn.config.settings.goals.replans})")
            return
        await turn.end(*await self._verdict(merged))

    async def _verdict(self, merged: Merged) -> tuple[ev.Status, GoalOutcome]:
        goal, tree, status, reason = self._goal, self._turn.tree, merged.status, merged.reason
        if status == "budget":
            reason = f"Its budget of {stages.exhausted_budget(tree) or 'tool calls'} is used up."
        is_kept = bool(goal.base) and status not in SUCCESSES and bool(self._state.ledger.actions)
        if is_kept and not goal.from_peer:
            reason += f" `aries goal diff {goal.id}` prints its work."
        subgoals = [child.goal for child in tree.children]
        ledger, changed = self._state.ledger, () if is_kept else merged.changed
        if subgoals:  # The lead's ledger also has what others changed while it waited.
            by_team = {path for node in tree for path in node.goal.outcome.changed}
            by_team.update(path for result in own_results(ledger) for path in result.changed)
            changed = tuple(path for path in changed if path in by_team)
        patch = await self._patch() if goal.from_peer and status in SUCCESSES else ""
        outcome = merged.outcome(self._end.answer).model_copy(
            update={"reason": reason, "changed": changed, "patch": patch}
        )
        status, outcome = with_subgoals(status, outcome, subgoals, ledger)
        denied = {call: by for node in tree if node.goal.kind != "review" for call, by in node.goal.denied.items()}
        has_acted = bool(changed) or any(each.met and each.kind != "command" for each in merged.requirements)
        return with_denials(status, outcome, denied, is_whole=not goal.parent, has_acted=has_acted)

    def _may_plan_again(self) -> bool:
        """After a refusal it would only press the user again."""
        tree, is_in_bounds = self._turn.tree, self._goal.replans < self._turn.config.settings.goals.replans
        return is_in_bounds and not (
            tree.children or self._goal.left or self._state.ledger.refused or stages.exhausted_budget(tree)
        )

    def _close_run(self, setback: str) -> None:
        goal = self._goal
        goal.settled, goal.settled_seq, goal.runs, goal.setback = goal.spent, self._end.seq, goal.runs + 1, setback

    async def _patch(self) -> str:
        await self._worktrees.snapshot()
        patch = await self._worktrees.patch(self._goal.base, (await self._offer()).result)
        if len(patch) > MAX_PATCH_CHARACTERS:
            raise AriesError(f"Its changes are over the limit of {MAX_PATCH_CHARACTERS:,} characters for a patch.")
        if await asyncio.to_thread(Redactor(secrets_of(self._turn.config)).text, patch) != patch:
            raise AriesError("Its changes lie next to a secret, which a patch would give away.")
        return patch
