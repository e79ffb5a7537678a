"""Evidence that a named command passed, on the project as it is now."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ...tools.code.roles import language_of
from ...tools.common.text import clip, in_folder
from ..gate.programs import only_reads
from ..gate.steps import read_command
from ..proof.commands import contains, invocations, is_check
from .ledger import Ledger, Observation
from .result import RequirementResult, RequirementSpec, found
from .snapshot import ProjectSnapshot, only_checks

MAX_QUOTED_CHARACTERS = 3000


async def judge_command(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult:
    """A command that the user, the plan or the review named."""
    by_user = spec.source in ("verify", "user")
    runs = [
        run
        for run in snapshot.ledger.proofs("command", earlier=spec.source == "claim")
        if not spec.target or _is_run_of(run, spec.target, snapshot, exactly=by_user)
    ]
    if by_user or is_check(spec.target):
        return await _passes(spec, snapshot, runs)
    # Anything else may have effects, so the runtime never runs it.
    if not runs or not (runs[0].evidence.ok or (not spec.target and runs[0].result.ok)):
        detail = runs[0].evidence.detail if runs else "not run"
        advice = f"`{spec.target or spec.wording or 'A command'}` has not succeeded ({detail}). Run it on its own."
        return found(spec, "missing", detail, runs[0].result if runs else None, advice=advice)
    named = set(re.findall(r"[\w./-]+", spec.target))
    if stale := [path for path in await snapshot.changed_since(runs[0].result) if path in named and language_of(path)]:
        advice = f"{stale[0]} has changed since `{spec.target}` ran. Run it again."
        return found(spec, "stale", f"{stale[0]} has changed since", runs[0].result, advice=advice)
    return found(spec, "met", runs[0].evidence.detail, runs[0].result)


def placed(spec: RequirementSpec, folder: str, ledger: Ledger) -> RequirementSpec:
    """A command that the model or the user's words name is meant for the current folder, unless it ran at the top."""
    if spec.kind != "command" or spec.source in ("verify", "user") or not (folder and spec.target):
        return spec
    if spec.target.startswith(in_folder(folder, "")):  # The review has copied it from the evidence.
        return spec
    there, ran = in_folder(folder, spec.target), [each.evidence.target for each in ledger.proofs("command", "proof")]

    def has_run(command: str) -> bool:
        return any(contains(line, command, decisively=False, exactly=False) for line in ran)

    return replace(spec, target=there) if has_run(there) or not has_run(spec.target) else spec


def has_passed(run: Observation) -> bool:
    facts = run.evidence.facts
    return run.evidence.ok and not facts.get("failed") and facts.get("ran") != 0 and not _was_cut_off(run)


def _is_run_of(run: Observation, wanted: str, snapshot: ProjectSnapshot, *, exactly: bool) -> bool:
    """A longer line in which a pipe hid something shows neither that `wanted` passes nor that it fails."""
    command = _at_home(run.evidence.target, snapshot)
    if run.result.ok and (not run.evidence.ok or (_was_cut_off(run) and (exactly or is_check(wanted)))):
        return command.strip() == wanted.strip()
    return contains(command, wanted, decisively=True, exactly=exactly)


def _was_cut_off(run: Observation) -> bool:
    """Whether a closed pipe may have ended a check before its verdict. In `app | grep -q up`, that is grep's."""
    if not run.evidence.facts.get("cut_off"):
        return False
    steps = read_command(run.evidence.target).steps
    is_harmless = all(map(only_reads, steps)) or steps[-1].program == "grep"
    return bool(invocations(run.evidence.target)) or not is_harmless


async def staleness(command: str, snapshot: ProjectSnapshot, runs: Sequence[Observation]) -> str:
    """Why the first of `runs`, which are those of `command`, no longer describes the project; empty if it does."""
    result = runs[0].result
    # Code that changed while the check ran may not be what it saw, unless the check rewrites it every time.
    during = await snapshot.workspace.changes(result.before, result.after) or {}
    habitual = runs[1].result.changed if runs[1:] else ()
    does_more = is_check(command, testing=True) and not only_checks(result)
    moved = [path for path, how in during.items() if how != "A" and (does_more or language_of(path))]
    moved = [path for path in moved if path not in habitual]
    if paths := snapshot.affecting([*await snapshot.changed_since(result), *moved], command):
        return f"{paths[0]} has changed since"
    commands = [each for each in snapshot.after(result) if not only_checks(each) and not each.diff and not each.changed]
    blind = not (result.after and snapshot.now)
    if blind and (commands or result not in snapshot.ledger.results):
        return "the project may have changed since"
    # Such a check can depend on things that are not the project's content.
    return "a command has run since" if commands and not is_check(command, testing=True) else ""


async def _passes(spec: RequirementSpec, snapshot: ProjectSnapshot, runs: Sequence[Observation]) -> RequirementResult:
    command = spec.target
    if not runs:
        return found(spec, "missing", "not run", check=command)
    evidence, result = runs[0].evidence, runs[0].result
    if why := await staleness(command, snapshot, runs):
        return found(spec, "stale", why, result, check=command)
    if not evidence.ok or evidence.facts.get("failed"):
        detail = evidence.detail + (f", {evidence.facts['failed']} failed" if evidence.facts.get("failed") else "")
        # A failure may have causes that no fingerprint shows, so it is tried again once anything has happened.
        again = spec.source in ("verify", "user") or snapshot.after(result) or result not in snapshot.ledger.results
        advice = f"`{command}` fails ({detail}):\n{clip(result.output, MAX_QUOTED_CHARACTERS)}"
        return found(spec, "missing", detail, result, advice=advice, check=command if again else "")
    if _was_cut_off(runs[0]):
        advice = f"A closed pipe ended `{command}` early, which proves nothing."
        return found(spec, "missing", "ended by a closed pipe", result, advice=advice)
    if evidence.facts.get("ran") == 0:
        advice = f"`{command}` ran no tests, which proves nothing."
        return found(spec, "missing", "no tests ran", result, advice=advice)
    return found(spec, "met", evidence.detail, result)


def _at_home(command: str, snapshot: ProjectSnapshot) -> str:
    """`command` without the needless `cd` to the project that models like to begin with."""
    return re.sub(rf"""^cd (["']?){re.escape(str(snapshot.workspace.project))}/?\1 *&& *""", "", command)
