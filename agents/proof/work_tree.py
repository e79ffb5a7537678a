"""Proving the changes in a git work tree, whoever made them. It needs no model and no store."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from threading import Event

from ...tools.code.roles import is_prose
from ...tools.shell.sandbox import Policy, Sandbox
from ...tools.text import counted
from ..config import Config
from ..errors import UsageError
from ..events import Proof
from ..sandboxing import sandbox_policy
from .change import Change
from .commands import checks_in, same_check
from .discovery import find_checks
from .model import Check
from .prove import prove
from .receipt import Receipt
from .repository import Difference
from .runner import CheckRunner
from .verdict import combined, verdict_of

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
    """`config` is that of the repository's top folder."""
    receipt = Receipt(difference.base, tuple(sorted({*difference.change, *difference.left_out})))
    if all(map(is_prose, receipt.changed)):
        return receipt
    if not config.has_project:
        raise UsageError(f"The repository is {config.project}, and a home folder is too much to open to its tests.")
    proof = Proof()
    if not all(map(is_prose, difference.change)):
        policy = sandbox_policy(config)
        sandbox = Sandbox(policy if options.sandbox else replace(policy, enabled=False))
        try:
            given = options.checks or list(filter(None, [config.settings.verify]))
            checks, status = await asyncio.gather(_checks_for(difference.change, given, policy), sandbox.status())
            if options.sandbox and not status.active:
                progress(f"The checks run in copies, with no sandbox. {status.detail}")
            for check in checks:
                progress(f"Running `{check.line}` on the old code and the new")
            runner = CheckRunner(
                config.project, sandbox, policy.environment, timeout=options.timeout, online=options.network
            )
            proof = await prove(runner, difference.change, checks)
        finally:
            await sandbox.close()
    proof = _with_left_out(proof, difference.left_out)
    verdict = "unverified" if proof.added_failing else verdict_of(proof, tests_may_change=options.tests_may_change)
    return replace(receipt, verdict=verdict, proof=proof)


async def _checks_for(change: Change, given: Sequence[str], policy: Policy) -> list[Check]:
    def search() -> list[Check]:
        found = find_checks(policy.project, change.keys(), policy.environment, stop)
        if not given:
            return found
        own = [
            next((each for each in checks_in(command, policy.project) if each.line == command), Check(command))
            for command in dict.fromkeys(given)
        ]
        parts = [part for command in given for part in checks_in(command, policy.project)]
        lints = (check for check in found if check.kind == "lint")
        return [*own, *(check for check in lints if not any(same_check(check, part) for part in parts))]

    stop = Event()
    try:
        return await asyncio.to_thread(search)
    finally:
        stop.set()


def _with_left_out(proof: Proof, left_out: Mapping[str, str]) -> Proof:
    """Such a file is the same on both sides, so what it breaks would look like an old failure."""
    remarks = [f"{path} {why}, so its change was not taken back" for path, why in left_out.items()]
    if more := remarks[MAX_LEFT_OUT_NAMED:]:
        remarks[MAX_LEFT_OUT_NAMED:] = [f"{counted(len(more), 'more change')} could not be taken back"]
    return combined([proof, Proof(unknown=tuple(remarks)) if proof.already_failing else Proof(notes=tuple(remarks))])
