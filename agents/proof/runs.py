"""The runs of one check on the trees of one change. Each is made once, however many questions need it."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass

from ...tools.code.roles import language_of
from .change import Change
from .model import Check, Report, Selection, TestResult, Tree
from .outcomes import FAILING, Status, status_in
from .runner import CheckRunner, OpenTree
from .trees import Trees

NEW: Tree = {}


@dataclass(frozen=True)
class Hints:
    """What is already known of a check, from the runs of whoever made the change."""

    # It has passed whole on the project as it stands.
    passes: bool = False
    # Test files that were seen to fail, and so may show the change.
    suspects: tuple[str, ...] = ()
    # States between the start and now, in which a test may have passed.
    milestones: Sequence[Tree] = ()
    # Run nothing but the command as it is.
    exact: bool = False


class Runs:
    """A selection of None is the whole check."""

    def __init__(self, runner: CheckRunner, check: Check, change: Change, trees: Trees, hints: Hints) -> None:
        self.runner = runner
        self.check = check
        self.change = change
        self.trees = trees
        self.hints = hints
        # In JavaScript one `.only` silences other files, so there a passing exit code says too little.
        self.may_focus = any(language_of(path) == "node" for path in trees.kept)
        self.is_known_to_pass = hints.passes and not self.may_focus
        self._resources = AsyncExitStack()
        self._open: dict[object, OpenTree] = {}
        self._runs: dict[object, asyncio.Task[Report]] = {}

    async def aclose(self) -> None:
        async with self._resources:
            for task in self._runs.values():
                task.cancel()
            await asyncio.gather(*self._runs.values(), return_exceptions=True)

    async def report(
        self, tree: Tree, selection: Selection | None = None, *, again: bool = False, or_whole: bool = False
    ) -> Report:
        """With `or_whole`, a whole run that has been made serves for a part."""
        content = frozenset(tree.items())
        if or_whole and (content, None, False) in self._runs:
            selection = None
        if (key := (content, selection, again)) not in self._runs:
            self._runs[key] = asyncio.create_task(self._run(tree, selection, again=again))
        return await asyncio.shield(self._runs[key])

    def status(self, report: Report, test: TestResult) -> Status:
        return status_in(report, test, self.check)

    def fails(self, report: Report, test: TestResult) -> bool:
        return self.status(report, test) in FAILING

    def select(self, files: Iterable[str]) -> Selection | None:
        files = tuple(sorted(set(files)))
        return Selection(files) if files and all(files) and not self.hints.exact else None

    def by_file(self, tests: Sequence[TestResult]) -> Selection | None:
        return self.select(test.file for test in tests)

    def by_name(self, tests: Sequence[TestResult]) -> Selection | None:
        return None if self.hints.exact else Selection.of(tests)

    async def _run(self, tree: Tree, selection: Selection | None, *, again: bool) -> Report:
        # A part of the new code's tests need not wait for the whole suite, if it can have a tree of its own.
        is_aside = not tree and selection is not None and not again and await self.runner.is_isolated()
        if (key := (frozenset(tree.items()), is_aside)) not in self._open:
            self._open[key] = await self._resources.enter_async_context(self.runner.open(tree))
        return await self._open[key].run(self.check, selection)
