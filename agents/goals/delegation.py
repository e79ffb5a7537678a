"""A goal that a peer does. Each turn sends it or asks after it, so the wait holds no worker."""

import time
from dataclasses import replace

from ...tools import Preview
from ...tools.common.text import clip, one_line
from .. import events as ev
from ..errors import AriesError, UsageError
from ..providers.catalog import is_nearby
from ..scheduling.model import GoalOutcome, source_of
from ..workspace.git import GitError
from .merge import Merged, MergeOffer, Merger
from .peers import Peer, PeerReport, PeerUnreachableError
from .turn import RETRY_SECONDS, GoalTurn
from .worktrees import Worktrees

MAX_ANSWER_CHARACTERS = 30_000
MAX_LOOK_SECONDS = 10
# Without a time limit of the goal's own.
PATIENCE_SECONDS = 86_400


class Delegation:
    def __init__(self, turn: GoalTurn, worktrees: Worktrees) -> None:
        self._turn, self._goal, self._worktrees = turn, turn.goal, worktrees
        settings, name = turn.config.settings, turn.goal.peer
        if name not in settings.peers or settings.local_only:
            raise UsageError(f"This worker may not use the peer {name}: it is not listed, or `local_only` is set.")
        self._peer = Peer(name, settings.peers[name], turn.config.environment)

    async def run(self) -> None:
        goal = self._goal
        try:
            report = await self._report()
        except PeerUnreachableError as error:
            if not goal.task:
                goal.task = None
                raise
            report = PeerReport(goal.task, "waiting", str(error), "")
        if report and report.state in ("working", "waiting"):
            await self._wait(report)
        elif report:
            await self._check(report)

    async def call_off(self) -> None:
        if self._goal.task:
            await self._peer.cancel(self._goal.task)

    async def _report(self) -> PeerReport | None:
        goal = self._goal
        if goal.outcome.answer or goal.outcome.patch:  # It waited for an approval to go on.
            return PeerReport(goal.task or "", "done", goal.outcome.answer, goal.outcome.patch)
        if goal.task:
            return await self._peer.look(goal.task)
        if goal.task == "":
            raise AriesError(f"A worker died while sending it to {goal.peer}, so it may have arrived. Check there.")
        parts = [goal.text, goal.check and f"It is done when `{goal.check}` passes.", goal.setback]
        text = "\n\n".join(filter(None, parts))
        if refusal := await self._consent(text):
            await self._turn.end("blocked", GoalOutcome(reason=f"It was not sent. {refusal}"))
            return None
        goal.task, goal.sent = "", time.time()
        await self._turn.save()
        report = await self._peer.send(text, f"{goal.id}-{goal.turn}")
        goal.task = report.task
        return report

    async def _consent(self, text: str) -> str:
        """The refusal, if there is one. Only the user's own first words go unasked, or in yolo mode a model's.

        A local model's words never leave its network unasked.
        """
        goal, own = self._goal, f"the peer {self._goal.peer}"
        is_users = not goal.parent and not goal.setback
        is_near = is_nearby(self._turn.config.settings.peers[goal.peer].url)
        may_go = is_near or not (goal.parent and await self._turn.local_lead())
        if is_users or (may_go and self._turn.config.mode == "yolo" and set(goal.sources) <= {own}):
            return ""
        reason, preview = f"sends this to {own}", Preview(kind="text", text=text)
        warning = f"Its author had read untrusted text from {source}." if (source := source_of([goal])) else ""
        asked = ev.ApprovalRequested(
            call_id="", name="peer", reason=reason, preview=preview, digest="", warning=warning
        )
        return (await self._turn.ask(asked, f"send {goal.runs} {text}")).refusal

    async def _wait(self, report: PeerReport) -> None:
        goal, waited = self._goal, time.time() - self._goal.sent
        if waited > goal.budget.get("max_time", PATIENCE_SECONDS):
            await self._turn.end("budget", GoalOutcome(reason=f"The peer {goal.peer} did not finish in time."))
            await self.call_off()
        elif report.state == "waiting":
            await self._turn.hand_back(f"{goal.peer} is waiting: {one_line(report.text)}", wait=RETRY_SECONDS)
        else:
            await self._turn.hand_back(f"with {goal.peer}", wait=min(max(waited / 4, 0.5), MAX_LOOK_SECONDS))

    async def _check(self, report: PeerReport) -> None:
        goal, report = self._goal, replace(report, text=clip(report.text, MAX_ANSWER_CHARACTERS))
        goal.sources = tuple(dict.fromkeys([*goal.sources, f"the peer {goal.peer}"]))
        if report.state == "failed":
            await self._conclude(Merged("unverified", f"The peer {goal.peer} did not get it done."), report)
            return
        goal.outcome = GoalOutcome(answer=report.text, patch=report.patch)
        merger = Merger(self._turn, self._worktrees)
        async with self._turn.claim:
            if not (base := await self._worktrees.snapshot()):
                raise UsageError("A peer's work cannot be checked here: that needs git, and a project's folder.")
            try:
                result = await self._worktrees.patched(base, report.patch) if report.patch.strip() else base
            except GitError as error:
                merged = Merged(
                    "blocked", f"A conflict kept its changes from being merged: {one_line(str(error), 300)}"
                )
            else:
                merged = await merger.merge(MergeOffer(base, result))
            await self._conclude(merged, report)

    async def _conclude(self, merged: Merged, report: PeerReport) -> None:
        turn, goal = self._turn, self._goal
        goal.trial, goal.task, goal.outcome, goal.runs = None, None, GoalOutcome(), goal.runs + 1
        if merged.advice and not (goal.left or merged.conflicts) and goal.replans < turn.config.settings.goals.replans:
            # Only what failed goes back, and none of what the check printed.
            goal.replans, goal.setback = goal.replans + 1, f"An earlier try was not kept. {merged.reason}"
            await turn.hand_back(f"asking {goal.peer} again")
        else:
            await turn.end(merged.status, merged.outcome(report.text))
