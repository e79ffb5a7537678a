"""Throw-away versions of the project, in which checks run.

Where the sandbox can mount one, a tree is an overlay at the project's own path, so that editable installs and
workspace links lead into it. Elsewhere it is a copy.
"""

import asyncio
import itertools
import secrets
import shlex
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from ...tools.common.errors import ToolError
from ...tools.common.secret_files import without_secret_matches
from ...tools.sandbox import Enclosure, Sandbox
from ...tools.sandbox.paths import real
from ...tools.sandbox.scratch import removed_afterwards
from .copying import Copy, TooLargeError, copy_project
from .model import Tree
from .scratch_environment import for_copy, keeping_environment, repointed, without_git_locations
from .tree_edits import Edits

PROBE_SECONDS = 30

_T = TypeVar("_T")


class ScratchError(Exception):
    """No tree can be made. The message says why."""


class ScratchTree:
    """One version of the project. It runs one command at a time, and keeps what they write until it closes."""

    def __init__(self, sandbox: Sandbox, enclosure: Enclosure, host_network: asyncio.Lock) -> None:
        # Where a command sees the tree. With an overlay, this process sees the user's own files there.
        self.root = enclosure.root
        self._sandbox = sandbox
        self._enclosure = enclosure
        self._host_network = host_network
        self._turn = asyncio.Lock()

    async def new_folder(self) -> Path:
        """A folder outside the tree, which its commands and this process can both write to."""
        return Path(await asyncio.to_thread(tempfile.mkdtemp, dir=self._enclosure.writable))

    async def run(
        self, command: str, folder: str, variables: Mapping[str, str], *, timeout: float, online: bool
    ) -> tuple[int | None, str]:
        """The exit code, or None after a timeout, and the output."""
        command, variables = await asyncio.to_thread(self._adapt, command, folder, variables, online)
        # The folder may be missing from this version, which is the command's failure and not the sandbox's.
        script = f"cd {shlex.quote(str(self.root / folder))} || exit; unset OLDPWD; {command}"
        async with self._turn, self._host_network if online else nullcontext():
            try:
                launch = await self._sandbox.prepare_in(self._enclosure, script, variables, online=online)
                async with launch.start() as process:
                    finished = await process.wait(timeout)
            except (ToolError, OSError, ValueError) as error:
                raise ScratchError(f"A command could not start in a scratch tree: {error}") from None
        exit_code = process.exit_code if finished else None
        output = await asyncio.to_thread(without_secret_matches, await process.output())
        advice = await launch.explain(output) if exit_code != 0 else ""
        return exit_code, f"{output}\n[{advice}]".lstrip("\n") if advice else output

    def _adapt(
        self, command: str, folder: str, variables: Mapping[str, str], online: bool
    ) -> tuple[str, dict[str, str]]:
        usual = {} if online else keeping_environment(self.root / folder, self.root, self._enclosure.environment)
        return command, usual | dict(variables)


class _CopiedTree(ScratchTree):
    def __init__(
        self, sandbox: Sandbox, enclosure: Enclosure, host_network: asyncio.Lock, copy: Copy, spelling: Path
    ) -> None:
        self._copy = copy
        self._spellings = {str(spelling): enclosure.project} if spelling.is_absolute() else {}
        self._environment = enclosure.environment
        super().__init__(sandbox, replace(enclosure, environment=self._repointed(enclosure.environment)), host_network)

    def _adapt(
        self, command: str, folder: str, variables: Mapping[str, str], online: bool
    ) -> tuple[str, dict[str, str]]:
        usual = dict.fromkeys(("TMPDIR", "TMP", "TEMP"), str(self._enclosure.temporary))
        usual |= for_copy(self._copy, self._enclosure.project / folder, self._environment)
        return repointed(command, self._copy, self._spellings), usual | self._repointed(variables)

    def _repointed(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: repointed(value, self._copy, self._spellings) for name, value in variables.items()}


class ScratchSpace:
    """Opens scratch trees of one project, any number at once."""

    def __init__(self, project: Path, sandbox: Sandbox, environment: Mapping[str, str]) -> None:
        self._project = project
        self._sandbox = sandbox
        self._environment = without_git_locations(environment)
        self._name = f"aries-{secrets.token_hex(4)}"
        self._overlays: bool | None = None
        self._apart: bool | None = None
        self._probing = asyncio.Lock()
        # Commands that are online share the machine's ports, so they take turns.
        self._host_network = asyncio.Lock()

    async def is_isolated(self) -> bool:
        """Whether commands in different trees cannot meet through ports or temporary files."""
        return await self._can_keep_apart() and not await self._sandbox.has_servers()

    @asynccontextmanager
    async def open(self, tree: Tree) -> AsyncIterator[ScratchTree]:
        """The tree is removed when the block ends, or this process does."""
        make = self._overlay if await self._can_overlay() else self._copy
        async with self._opened(tree, make, is_apart=await self._can_keep_apart()) as opened:
            yield opened

    async def _can_keep_apart(self) -> bool:
        """Without an overlay a tree's own /tmp starts empty, which will do only if the session's is too."""
        if self._apart is None:
            can_mount = await self._sandbox.can_mount()
            self._apart = await self._can_overlay() or (can_mount and not await self._sandbox.has_shared_files())
        return self._apart

    async def _can_overlay(self) -> bool:
        async with self._probing:
            if self._overlays is None:
                self._overlays = await self._sandbox.can_mount() and await self._try_overlay()
            return self._overlays

    async def _try_overlay(self) -> bool:
        """It depends on bubblewrap, on the kernel, and on the file systems under and inside the project."""
        try:
            async with self._opened({}, self._overlay, is_apart=True) as tree:
                exit_code, _ = await tree.run(": > .aries-probe", "", {}, timeout=PROBE_SECONDS, online=False)
        except ScratchError:
            return False
        return exit_code == 0

    @asynccontextmanager
    async def _opened(
        self, tree: Tree, make: Callable[[Enclosure, Edits, threading.Event], ScratchTree], *, is_apart: bool
    ) -> AsyncIterator[ScratchTree]:
        async with AsyncExitStack() as stack:
            try:
                folder = await stack.enter_async_context(self._private_folder())
                opened = await _in_thread(lambda stop: make(*self._plan(tree, folder, is_apart), stop))
            except TooLargeError as error:
                raise ScratchError(
                    f"No overlay can be mounted here, and the project is too large to copy: {error}."
                ) from None
            except (OSError, ValueError, RecursionError) as error:
                raise ScratchError(f"A scratch version of the project could not be made: {error}.") from None
            yield opened

    @asynccontextmanager
    async def _private_folder(self) -> AsyncIterator[Path]:
        parent = await self._sandbox.scratch_folder()
        async with AsyncExitStack() as stack:

            async def claim() -> Path:
                folder = await asyncio.to_thread(self._make_folder, parent)
                await stack.enter_async_context(removed_afterwards(folder))
                return folder

            claiming = asyncio.create_task(claim())
            try:
                yield await asyncio.shield(claiming)
            finally:
                await asyncio.wait([claiming])

    def _make_folder(self, parent: Path) -> Path:
        """Paths are used again, because Go keys what it has built by the folder of the source."""
        for number in itertools.count():
            folder = parent / f"{self._name}-{number}"
            try:
                folder.mkdir(mode=0o700)
            except FileExistsError:
                continue
            break
        return folder

    def _plan(self, tree: Tree, folder: Path, is_apart: bool) -> tuple[Enclosure, Edits]:
        project = real(self._project)
        edits = Edits.of(project, tree)
        written = tuple(name for name, file in edits.files.items() if file.mode != "link")
        displaced = (*edits.removed, *(edits.files.keys() - set(written)))
        enclosure = Enclosure(project, project, folder, self._environment, written, displaced, is_apart)
        enclosure.temporary.mkdir(parents=True)
        return enclosure, edits

    def _overlay(self, enclosure: Enclosure, edits: Edits, stop: threading.Event) -> ScratchTree:
        edits.apply_to_layer(enclosure.layer("project").changes)
        return ScratchTree(self._sandbox, enclosure, self._host_network)

    def _copy(self, enclosure: Enclosure, edits: Edits, stop: threading.Event) -> ScratchTree:
        parent = enclosure.writable / "copy"
        parent.mkdir()
        copy = copy_project(enclosure.project, parent, self._sandbox.hidden, stop, masked=self._sandbox.is_confining)
        root = copy.locate(enclosure.project)
        edits.apply_to_copy(root)
        return _CopiedTree(self._sandbox, replace(enclosure, root=root), self._host_network, copy, self._project)


async def _in_thread(work: Callable[[threading.Event], _T]) -> _T:
    """When cancelled, ask the work to stop and wait for it, so that it writes nothing after its folder is removed."""
    stop = threading.Event()
    task = asyncio.create_task(asyncio.to_thread(work, stop))
    try:
        return await asyncio.shield(task)
    finally:
        stop.set()
        await asyncio.gather(task, return_exceptions=True)
