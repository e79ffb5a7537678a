"""The project as it is now, held against what the ledger recorded."""

from dataclasses import dataclass

from ...tools.code.roles import is_artefact, is_prose, is_test, language_of
from .. import events as ev
from ..proof.commands import is_check
from ..workspace.workspace import Workspace
from .ledger import Ledger


@dataclass(frozen=True)
class ProjectSnapshot:
    """The project's fingerprint now, and what the run has changed in it."""

    ledger: Ledger
    workspace: Workspace
    now: str
    # What the model's calls have changed, less what they changed back.
    changed: list[str]
    # What checks have written as they ran.
    artefacts: set[str]

    @classmethod
    async def of(cls, ledger: Ledger, workspace: Workspace) -> "ProjectSnapshot":
        results = [*ledger.earlier, *ledger.results]
        now = await workspace.fingerprint() if any(result.before for result in results) else ""
        edited = {path for result in results if not only_checks(result) for path in result.changed}
        left = {path for result in results if only_checks(result) for path in result.changed if not language_of(path)}
        net = await workspace.changes(ledger.baseline, now)
        changed: list[str] = []
        for action in ledger.actions:
            # The fingerprint does not see an ignored file, and a call that was cut off logged no changes.
            unseen = net is None or action.before == action.after
            paths = (net or ()) if action.outcome == "unknown" and not action.after else action.changed
            changed += [path for path in paths if unseen or path in (net or ())]
        # What a test expects is no artefact, even if the runner itself rewrites it.
        expectations = {path for path, how in (net or {}).items() if how != "A" and is_test(path)}
        artefacts = left - edited - expectations
        kept = [path for path in dict.fromkeys(changed) if path not in artefacts and not _is_litter(path, ledger)]
        return cls(ledger, workspace, now, kept, artefacts)

    @property
    def may_have_changed(self) -> bool:
        return bool(self.changed) or any(
            not action.before and not only_checks(action) for action in self.ledger.actions
        )

    def after(self, result: ev.CallEnded) -> list[ev.CallEnded]:
        return [each for each in (*self.ledger.earlier, *self.ledger.results) if each.acted and each.seq > result.seq]

    async def changed_since(self, result: ev.CallEnded) -> list[str]:
        """By any route, where there are fingerprints; otherwise by Aries's own tools."""
        seen = await self.workspace.changes(result.after, self.now)
        unseen = (each for each in self.after(result) if seen is None or each.before == each.after)
        return [*(seen or ()), *(path for each in unseen for path in each.changed)]

    def affecting(self, paths: list[str], command: str) -> list[str]:
        """Those of `paths` that could change what a check finds."""
        harmless = {path for path in paths if is_prose(path) or is_artefact(path) or path in self.artefacts}
        return [path for path in paths if path not in harmless or (path in command and path not in self.artefacts)]


def only_checks(result: ev.CallEnded) -> bool:
    commands = [evidence.target for evidence in result.evidence if evidence.kind == "command"]
    return isinstance(result, ev.CheckFinished) or any(is_check(command, testing=True) for command in commands)


def _is_litter(path: str, ledger: Ledger) -> bool:
    return is_artefact(path) and all(proof.evidence.target != path for proof in ledger.proofs("file"))
