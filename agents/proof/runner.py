"""The one primitive of the proof: run a check on a tree, and report each test's outcome."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from ...tools.sandbox import Sandbox
from ...tools.shell.network import needs_network
from .instrumentation import instrument, read_run
from .model import Check, Report, Selection, Tree
from .scratch import ScratchSpace, ScratchTree

MAX_SIDE_BY_SIDE = 4


class CheckRunner:
    """Runs checks in scratch trees, so that nothing they write reaches the project."""

    def __init__(
        self, project: Path, sandbox: Sandbox, environment: Mapping[str, str], *, timeout: float, online: bool = False
    ) -> None:
        self.project = project
        self.timeout = timeout
        self._environment = environment
        self._online = online
        self._space = ScratchSpace(project, sandbox, environment)
        self._slots: asyncio.Semaphore | None = None

    async def run(self, check: Check, tree: Tree, selection: Selection | None = None) -> Report:
        """Raises ScratchError if the tree cannot be made."""
        async with self.open(tree) as opened:
            return await opened.run(check, selection)

    @asynccontextmanager
    async def open(self, tree: Tree) -> AsyncIterator["OpenTree"]:
        """For several runs, each of which finds what the earlier ones wrote. It is made on first use."""
        async with AsyncExitStack() as resources:
            yield OpenTree(self, tree, resources)

    async def is_isolated(self) -> bool:
        """Whether runs in different trees cannot disturb each other."""
        return not self._online and await self._space.is_isolated()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        width = min(max(os.cpu_count() or 1, 2), MAX_SIDE_BY_SIDE) if await self.is_isolated() else 1
        self._slots = self._slots or asyncio.Semaphore(width)
        async with self._slots:
            yield

    async def make(self, tree: Tree, resources: AsyncExitStack) -> ScratchTree:
        return await resources.enter_async_context(self._space.open(tree))

    async def run_in(self, scratch: ScratchTree, check: Check, selection: Selection | None) -> Report:
        root = scratch.root
        folder = await scratch.new_folder()
        setup = await asyncio.to_thread(
            instrument, check, selection, project=self.project, root=root, folder=folder, environment=self._environment
        )
        online = self._online or needs_network(check.command)
        timeout = min(self.timeout, selection.trace_seconds) if selection and selection.trace_seconds else self.timeout
        began = time.monotonic()
        code, output = await scratch.run(setup.command, check.folder, setup.variables, timeout=timeout, online=online)
        seconds = time.monotonic() - began
        return replace(
            await asyncio.to_thread(read_run, check, code, output, root=root, folder=folder), seconds=seconds
        )


class OpenTree:
    """A scratch tree that runs one check at a time."""

    def __init__(self, runner: CheckRunner, tree: Tree, resources: AsyncExitStack) -> None:
        self._runner = runner
        self._tree = tree
        self._resources = resources
        self._scratch: ScratchTree | None = None
        self._turn = asyncio.Lock()

    async def run(self, check: Check, selection: Selection | None = None) -> Report:
        async with self._turn, self._runner.slot():
            self._scratch = self._scratch or await self._runner.make(self._tree, self._resources)
            return await self._runner.run_in(self._scratch, check, selection)
