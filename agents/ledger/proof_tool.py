"""The experiment as a call of the runtime's own, so that it is logged, gated and skipped like any other."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from ...tools import Evidence, Preview, Run, Tool, ToolContext, ToolResult, tool
from ...tools.contract import Intent, Network, Record
from ...tools.sandbox.diagnosis import lacks_network
from ...tools.shell.network import destinations_of, needs_network
from ...tools.shell.settings import ShellSettings
from .. import events as ev
from ..messages import new_call_id
from ..proof.change import Change, FileChange
from ..proof.model import Check, File
from ..proof.summary import proof_lines, proof_summary
from ..proof.verdict import combined
from ..workspace.git import ABSENT, GitError, TreeEntry
from ..workspace.workspace import Workspace


class CheckTrial(Record):
    """A check to put through the experiment, and what the run has already seen of it."""

    check: Check
    passes: bool = False
    suspects: tuple[str, ...] = ()
    # Fingerprints at which the run ran tests.
    milestones: tuple[str, ...] = ()
    exact: bool = False


def proof_call(trials: Sequence[CheckTrial], baseline: str, paths: Sequence[str], *, cleared: bool) -> ev.CheckCalled:
    arguments = {
        "command": label_of([each.check for each in trials]),
        "trials": [each.model_dump(mode="json", exclude_defaults=True) for each in trials],
        "baseline": baseline,
        "paths": list(paths),
    }
    return ev.CheckCalled(call_id=new_call_id(), name=ev.PROVE, arguments=arguments, by_user=cleared)


def label_of(checks: Sequence[Check]) -> str:
    return ", ".join(each.line for each in [each for each in checks if each.kind == "tests"] or checks)


def proof_tool(workspace: Workspace) -> Tool:
    async def prove(
        context: ToolContext, command: str, trials: tuple[CheckTrial, ...], baseline: str, paths: tuple[str, ...]
    ) -> ToolResult:
        """Run checks on the old code and on the new."""
        from ..proof.experiment import prove_by
        from ..proof.runner import CheckRunner
        from ..proof.runs import Hints

        now, timeout = await workspace.fingerprint(), context.settings(ShellSettings).bash_timeout
        change = await change_between(workspace, baseline, now, set(paths))
        offline, online = (
            CheckRunner(context.project, context.sandbox, context.environment, timeout=timeout, online=each)
            for each in (False, True)
        )

        async def attempt(trial: CheckTrial) -> ev.Proof:
            states = [await change_between(workspace, each, now) for each in trial.milestones]
            milestones = [{path: sides.old for path, sides in each.items()} for each in states if each]
            hints = Hints(trial.passes, trial.suspects, milestones, trial.exact)
            proof = await prove_by(offline, change, trial.check, hints)
            needs_it = not proof.shown_by and any(map(lacks_network, proof.details.values()))
            return await prove_by(online, change, trial.check, hints) if context.online and needs_it else proof

        context.progress("Running the tests on the new code and on the old")
        proofs = await asyncio.gather(*map(attempt, trials))
        whole = combined(proofs)
        evidence = [
            Evidence(
                kind="proof",
                target=trial.check.line,
                ok=not (proof.broken or proof.bent),
                detail=proof_summary(whole),
                facts=proof.model_dump(mode="json", exclude_defaults=True),
            )
            for trial, proof in zip(trials, proofs, strict=True)
        ]
        output = "\n".join([proof_summary(whole), *proof_lines(whole)])
        return ToolResult(output, ok=all(each.ok for each in evidence), evidence=evidence)

    return tool(namespace="core", intents=_intents, preview=_preview)(prove)


def commands_of(checks: Iterable[Check]) -> list[str]:
    return [replace(check, command=way).line for check in checks for way in (check.command, *check.alternatives)]


def check_intents(checks: Iterable[Check]) -> list[Intent]:
    commands = commands_of(checks)
    online = (Network(implied=True, destinations=destinations_of(each)) for each in commands if needs_network(each))
    return [*map(Run, commands), *online]


def _intents(trials: Sequence[CheckTrial]) -> list[Intent]:
    return check_intents(each.check for each in trials)


def _preview(trials: Sequence[CheckTrial]) -> Preview:
    return Preview(kind="command", text="\n".join(commands_of(each.check for each in trials)))


async def change_between(workspace: Workspace, old: str, new: str, paths: Collection[str] | None = None) -> Change:
    """From two checkpoints, so without the files that were not kept: ignored, secret and very large ones."""
    if await workspace.changes(old, new):
        with suppress(GitError, OSError):
            pairs = await workspace.git.differences(old, new)
            pairs = {path: pair for path, pair in pairs.items() if paths is None or path in paths}
            blobs = await workspace.git.blobs({each.blob for pair in pairs.values() for each in pair if each != ABSENT})
            kept = (path for path, pair in pairs.items() if all(each == ABSENT or each.blob in blobs for each in pair))
            return {path: FileChange(*(_file(each, blobs) for each in pairs[path])) for path in kept}
    return {}


def _file(entry: TreeEntry, blobs: dict[str, bytes]) -> File | None:
    if entry == ABSENT:
        return None
    return File(blobs[entry.blob], "executable" if entry.is_executable else "file" if entry.is_file else "link")
