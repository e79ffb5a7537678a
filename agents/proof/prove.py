"""Proving a change by all of its checks."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import replace

from ...tools.common.text import one_line
from ..events import Proof
from .change import Change
from .experiment import experiment
from .model import Check
from .regressions import CannotStartError
from .runner import CheckRunner
from .runs import Hints, Runs
from .scratch import ScratchError
from .trees import Trees
from .verdict import NO_TESTS, combined, with_syntax_errors


async def prove(runner: CheckRunner, change: Change, checks: Sequence[Check]) -> Proof:
    proofs = await asyncio.gather(*(prove_by(runner, change, check) for check in checks))
    if not any(check.kind == "tests" for check in checks):
        proofs.append(Proof(notes=(NO_TESTS,)))
    return await asyncio.to_thread(with_syntax_errors, combined(proofs), change)


async def prove_by(runner: CheckRunner, change: Change, check: Check, hints: Hints | None = None) -> Proof:
    """By the first of the check's commands that can start."""
    outputs = []
    for command in (check.command, *check.alternatives):
        way = replace(check, command=command, alternatives=())
        trees = await asyncio.to_thread(Trees.of, change, way)
        try:
            async with aclosing(Runs(runner, way, change, trees, hints or Hints())) as runs:
                return await experiment(runs)
        except CannotStartError as error:
            outputs.append(str(error))
        except ScratchError as error:
            return Proof(unknown=(f"`{check.line}` was not run: {error}",))
    why = f"`{check.line}` cannot start: {one_line(outputs[0][-200:], 200)}"
    return Proof(unknown=(why,)) if check.kind == "tests" else Proof(notes=(why,))
