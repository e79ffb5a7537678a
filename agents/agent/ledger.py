"""The user's hand on the ledger."""

from collections.abc import Awaitable, Callable
from typing import Literal

from ...tools.common.text import in_folder
from .. import events as ev
from ..ledger.ledger_verifier import LedgerVerifier
from ..ledger.verifier import Assessment
from ..loop.model_reviewer import ModelReviewer
from ..loop.runtime import Runtime
from .sessions import checked_prompt


class AgentLedger:
    """Shows, adds and waives the requirements of an agent's run. `end_check` ends the open check with that call id."""

    def __init__(self, runtime: Runtime, end_check: Callable[[str], Awaitable[None]]) -> None:
        self.verifier = LedgerVerifier(runtime.config, runtime.workspace, runtime.gate, ModelReviewer(runtime))
        self._runtime = runtime
        self._end_check = end_check
        self._queued: list[ev.RequirementAdded] = []

    async def assessment(self) -> Assessment:
        """How the current run, or the last one, stands against the project as it is now."""
        state = self._runtime.log.state
        return await self.verifier.assess(state.ledger, state.run.last_answer)

    def queued(self) -> list[ev.Requirement]:
        """The requirements that wait for the next run."""
        unmet = {"met": False, "state": "missing", "source": "user", "detail": "for the next run"}
        return [ev.Requirement.model_validate(dict(added) | unmet) for added in self._queued]

    def take_queued(self) -> list[ev.RequirementAdded]:
        taken, self._queued = self._queued, []
        return taken

    async def requirements(self) -> list[ev.Requirement]:
        return [*(result.requirement for result in (await self.assessment()).results), *self.queued()]

    async def require(self, kind: Literal["file", "command"], target: str) -> None:
        """Add a requirement to the run under way, or else to the next one."""
        target = checked_prompt(target).strip()
        added = ev.RequirementAdded(
            kind=kind, target=in_folder(self._runtime.config.subfolder * (kind == "command"), target)
        )
        if self._runtime.log.state.in_run:
            await self._runtime.log.record(added)
        else:
            self._queued.append(added)

    async def waive(self, kind: str, target: str) -> None:
        """Set a requirement aside. If its check is running, that ends."""
        if queued := [added for added in self._queued if (added.kind, added.target) == (kind, target)]:
            self._queued.remove(queued[0])
            return
        await self._runtime.log.record(ev.RequirementWaived(kind=kind, target=target))
        if (check := self._runtime.log.state.open_check) and check.arguments["command"] == target:
            await self._end_check(check.call_id)
