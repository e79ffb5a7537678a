from collections.abc import Sequence
from typing import Protocol

from .. import events as ev
from .finding import Finding
from .ledger import Ledger


class Examiner(Protocol):
    """Says what a run still owes. A session has the Inspector; a subagent owes something else."""

    async def inspect(self, ledger: Ledger, answer: str) -> Sequence[Finding]: ...

    async def changed(self, ledger: Ledger) -> Sequence[str]: ...

    async def first_check(self, ledger: Ledger) -> ev.CheckCalled | None: ...

    async def usual_check(self, ledger: Ledger) -> ev.CheckCalled | None: ...

    async def keep_known_tests(self, ledger: Ledger) -> None: ...
