"""The team's git repository, and a worktree of it for each coder. The user's own repository is never touched.

A worktree starts as the project stands, uncommitted files included. `dependencies` adds what git leaves out.
"""

import asyncio
import filecmp
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..cancellation import uninterrupted
from ..config import Config
from ..proof.copying import Copy
from ..proof.scratch_environment import repointed
from ..scheduling.model import Goal, Tree
from ..workspace.folder import project_folder, team_repository
from ..workspace.git import ABSENT, ShadowGit, TreeEntry
from ..workspace.journal import Change, Journal
from ..workspace.planner import Planner, steps_of
from ..workspace.reversal import Reversal, carry_out
from ..workspace.workspace import Workspace
from . import dependencies
from .text_merge import merge_blobs

_AUTHOR = ("-c", "user.name=Aries", "-c", "user.email=aries@localhost")


def team_folder(config: Config, goal: Goal) -> Path:
    is_shared = goal.place.startswith("/")
    return (Path(goal.place, ".aries-worktrees") if is_shared else config.home.data_folder / "worktrees") / goal.root


class Worktrees:
    def __init__(self, config: Config, goal: Goal) -> None:
        self._config, self.folder = config, team_folder(config, goal)
        self._repository = team_repository(self.folder)
        self._project = Workspace(config, self._repository)
        self.git = self._project.git

    async def aclose(self) -> None:
        await asyncio.to_thread(self.git.close)

    def path_of(self, goal: Goal) -> Path:
        return self.folder.resolve() / goal.id

    async def config_in(self, goal: Goal) -> Config:
        """For work in its worktree."""
        config = self._config
        copy = Copy(config.project, self.path_of(goal), tuple(map(Path, goal.environments)))
        variables = await asyncio.to_thread(dependencies.variables_for, copy, self._records_of(goal) / "probes", config)
        return replace(
            self._bare_config(goal),
            command_variables=variables,
            settings=config.settings.model_copy(update={"verify": repointed(config.settings.verify, copy, {})}),
            users_check=repointed(config.users_check, copy, {}),
        )

    async def snapshot(self) -> str:
        """The project's tree; empty if it can have none."""
        return await self._project.fingerprint()

    async def kept_part(self, tree: str) -> str:
        entries = await self.git.entries(tree)
        missing = await self.git.missing({entry.blob for entry in entries.values()})
        return await self.tree_with(tree, {path: ABSENT for path, entry in entries.items() if entry.blob in missing})

    async def check_out(self, goal: Goal) -> None:
        """Make the goal's worktree anew, with its `base` as HEAD and its `seed` as the files. Raises SetupError."""
        await self.snapshot()
        left_out = await self._project.unlisted()
        unstored = {str(path.relative_to(self._config.project)) for path in await self._project.unstored()}
        await self.remove(goal)
        commit = (await self.git(*_AUTHOR, "commit-tree", goal.base, "-m", "The project as it stood")).decode().strip()
        path, index = self.path_of(goal), self._records_of(goal) / "index"
        await self.git("worktree", "add", "--detach", "--no-checkout", str(path), commit)
        git = ShadowGit(self._repository, path, self._config.environment)
        await git("read-tree", "--reset", "-u", goal.seed, index=index)
        await git("read-tree", goal.base, index=index)
        copy = await uninterrupted(
            asyncio.to_thread(dependencies.add_ignored_files, self._config, path, left_out, unstored)
        )
        goal.checked_out, goal.environments, goal.prepared = goal.base, tuple(map(str, copy.environments)), None
        await asyncio.to_thread(dependencies.install_probes, self._records_of(goal) / "probes")
        await dependencies.run_setup(await self.config_in(goal))
        if (left_out or unstored or self._config.settings.setup) and (prepared := await self.result(goal)):
            goal.prepared = goal.seed, prepared

    async def result(self, goal: Goal) -> str:
        """The tree of its worktree as it is now, without what Aries or `setup` has put there."""
        workspace = Workspace(self._bare_config(goal), self._repository)
        try:
            tree = await workspace.fingerprint()
        finally:
            await asyncio.to_thread(workspace.git.close)
        if not (tree and goal.prepared and (added := await self.git.differences(*goal.prepared))):
            return tree
        since = await self.git.differences(goal.prepared[1], tree)
        return await self.tree_with(tree, {path: before for path, (before, _) in added.items() if path not in since})

    async def moving(self, start: str, end: str) -> Reversal:
        """What turns `start` into `end`, applied to the project as it is now."""
        now = await self.snapshot()
        steps = await steps_of(self.git, None, [Change(before=end, after=start)], ())
        return await Planner(self.git, self._config.project, merge=partial(merge_blobs, self.git)).plan(now, steps)

    async def take_back(self, goal: Goal) -> None:
        """Its merge that was cut off, however far that got. A file that has been changed since is left, and noted."""
        if goal.trial:
            await carry_out(self.git, self._config.project, plan := await self.moving(goal.trial[1], goal.trial[0]))
            goal.trial, goal.left = None, (*goal.left, *plan.left)

    async def stranded(self, goal: Goal, result: str, paths: Collection[str]) -> list[str]:
        """Those that are in its worktree, but that no merge would bring."""
        kept, folder = await self.git.entries(result), self.path_of(goal)

        def find() -> list[str]:
            names = {os.path.relpath(folder / path, folder) for path in paths} - kept.keys()
            return [name for name in sorted(names) if not name.startswith("..") and (folder / name).is_file()]

        return await asyncio.to_thread(find)

    async def left_behind(self, goal: Goal, result: str) -> list[str]:
        """The project's ignored files that its commands have plainly changed in the worktree."""
        runs = await asyncio.to_thread(Journal(project_folder(self._bare_config(goal)) / "runs").runs)
        named = await self.stranded(goal, result, {path for run in runs for each in run.changes for path in each.named})

        def differs(name: str) -> bool:
            own = self._config.project / name
            return own.is_file() and not filecmp.cmp(own, self.path_of(goal) / name, shallow=False)

        return await asyncio.to_thread(lambda: list(filter(differs, named)))

    async def remove(self, goal: Goal) -> None:
        for folder in (self.path_of(goal), self._records_of(goal)):
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def forget(self, goal: Goal) -> None:
        """Its worktree, and the checkpoints and map that its runs made there."""
        await self.remove(goal)
        await asyncio.to_thread(shutil.rmtree, project_folder(self._bare_config(goal)), ignore_errors=True)

    async def forget_team(self, tree: Tree) -> None:
        for node in tree:
            await self.forget(node.goal)
        await asyncio.to_thread(shutil.rmtree, self.folder, ignore_errors=True)

    async def tree_with(self, tree: str, files: Mapping[str, TreeEntry]) -> str:
        listing = b"".join(os.fsencode(f"{entry.mode} {entry.blob}\t{path}\0") for path, entry in files.items())
        return await self._changed(tree, ("update-index", "-z", "--index-info"), listing) if files else tree

    async def patched(self, tree: str, patch: str) -> str:
        """Raises GitError if it does not apply."""
        applying = ("apply", "--cached", "--3way", "--whitespace=nowarn")
        return await self._changed(tree, applying, patch.encode(errors="surrogateescape"))

    async def patch(self, base: str, result: str) -> str:
        diffing = ("diff-tree", "-r", "-p", "--binary", "--full-index", base, result)
        try:
            return (await self.git(*diffing)).decode()
        except UnicodeDecodeError:  # Every file then counts as binary, which git writes in ASCII.
            return (await self.git("-c", "core.bigFileThreshold=0", *diffing)).decode()

    def _bare_config(self, goal: Goal) -> Config:
        return replace(self._config, project=self.path_of(goal), origin=self._config.project)

    def _records_of(self, goal: Goal) -> Path:
        """Git's own folder for the worktree, which commands can read but not change."""
        return self._repository.resolve() / "worktrees" / goal.id

    async def _changed(self, tree: str, change: tuple[str, ...], given: bytes) -> str:
        async with self._index() as index:
            await self.git("read-tree", tree, index=index)
            await self.git(*change, stdin=given, index=index)
            return (await self.git("write-tree", "--missing-ok", index=index)).decode().strip()

    @asynccontextmanager
    async def _index(self) -> AsyncIterator[Path]:
        folder = await asyncio.to_thread(tempfile.mkdtemp, prefix="index-", dir=self._repository)
        try:
            yield Path(folder, "index")
        finally:
            await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
