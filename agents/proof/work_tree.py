"""Proving the changes in a git work tree, whoever made them. It needs no model and no store."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from threading import Event

from ...tools.code.roles import is_prose
from ...tools.common.text import counted, one_line
from ...tools.common.threads import in_thread
from ...tools.sandbox import Policy, Sandbox
from ..config import Config
from ..errors import UsageError
from ..events import Proof
from ..gate.sandbox_policy import sandbox_policy
from .change import Change
from .commands import checks_in, same_check
from .discovery import find_checks
from .experiment import prove
from .hunks import HunkCoverage, HunkFindings, RecordingRunner
from .model import Check
from .receipt import Receipt
from .repository import Difference
from .verdict import combined, verdict_of

HUNK_BUDGET_SECONDS = 120
MAX_LEFT_OUT_NAMED = 10

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Options:
    """How to prove a change."""

    # They take the place of the `verify` setting, which takes the place of the tests that are found.
    checks: Sequence[str] = ()
    tests_may_change: bool = False
    # In seconds, for one run of a check.
    timeout: float = 1800
    network: bool = False
    sandbox: bool = True
    # The seconds for taking back each hunk; None to try none.
    hunk_budget: float | None = None


async def prove_work_tree(config: Config, difference: Difference, options: Options, progress: Progress) -> Receipt:
    """`config` is that of the repository's top folder. `progress` is given lines that are safe to print."""
    changed = tuple(sorted({*difference.change, *difference.left_out}))
    proof = Proof()
    hunks = None if options.hunk_budget is None else HunkFindings({}, (), {})
    if all(map(is_prose, changed)):
        return Receipt(difference.base, changed, None, proof, hunks)
    if not all(map(is_prose, difference.change)):
        proof, hunks = await _experiment(config, difference.change, options, lambda text: progress(one_line(text, 300)))
    proof = _with_left_out(proof, difference.left_out)
    verdict = "unverified" if proof.added_failing else verdict_of(proof, tests_may_change=options.tests_may_change)
    return Receipt(difference.base, changed, verdict, proof, hunks)


async def _experiment(
    config: Config, change: Change, options: Options, progress: Progress
) -> tuple[Proof, HunkFindings | None]:
    if not config.has_project:
        raise UsageError(
            f"The repository is {config.project}, and a home folder is too much to open to its tests. "
            "Set HOME to a folder outside it."
        )
    policy = sandbox_policy(config)
    given = options.checks or list(filter(None, [config.verify]))
    sandbox = Sandbox(policy if options.sandbox else replace(policy, enabled=False))
    runner = RecordingRunner(
        config.project, sandbox, policy.environment, timeout=options.timeout, online=options.network
    )
    try:
        # The sandbox is set up and tried while the checks are sought.
        async with asyncio.TaskGroup() as group:
            group.create_task(runner.is_isolated())
            search = group.create_task(in_thread(partial(_checks_for, change, given, policy)))
        if options.sandbox and not (status := await sandbox.status()).active:
            progress(f"The checks run in copies, with no sandbox. {status.detail}")
        for check in search.result():
            progress(f"Running `{check.line}` on the old code and the new")
        proof = await prove(runner, change, search.result())
        if options.hunk_budget is None:
            return proof, None
        return proof, await HunkCoverage(runner, change, proof, options.hunk_budget, progress).run()
    finally:
        await sandbox.close()


def _checks_for(change: Change, given: Sequence[str], policy: Policy, stop: Event) -> list[Check]:
    """The commands that are `given` take the place of the tests, but not of the project's linters."""
    found = find_checks(policy.project, change.keys(), policy.environment, stop)
    if not given:
        return found
    parts = {command: checks_in(command, policy.project) for command in given}
    own = [next((part for part in parts[command] if part.line == command), Check(command)) for command in parts]
    covered = list(chain(*parts.values()))
    lints = (check for check in found if check.kind == "lint")
    return [*own, *(check for check in lints if not any(same_check(check, part) for part in covered))]


def _with_left_out(proof: Proof, left_out: Mapping[str, str]) -> Proof:
    """Such a file is the same on both sides, so what it breaks would look like an old failure."""
    remarks = [f"{path} {why}, so its change was not taken back" for path, why in left_out.items()]
    if more := remarks[MAX_LEFT_OUT_NAMED:]:
        remarks[MAX_LEFT_OUT_NAMED:] = [f"{counted(len(more), 'more change')} could not be taken back"]
    return combined([proof, Proof(unknown=tuple(remarks)) if proof.already_failing else Proof(notes=tuple(remarks))])
