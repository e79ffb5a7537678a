from collections.abc import Sequence
from typing import Protocol

from .. import events as ev
from .ledger import Ledger
from .result import RequirementResult


class Verifier(Protocol):
    """Says what a run still owes. A session has the LedgerVerifier; a subagent owes something else."""

    async def inspect(self, ledger: Ledger, answer: str) -> Sequence[RequirementResult]: ...

    async def changed(self, ledger: Ledger) -> Sequence[str]: ...

    async def first_check(self, ledger: Ledger) -> ev.CheckCalled | None: ...

    async def usual_check(self, ledger: Ledger) -> ev.CheckCalled | None: ...

    async def keep_known_tests(self, ledger: Ledger) -> None: ...
