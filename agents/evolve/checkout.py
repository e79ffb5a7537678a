"""The user's git checkout of Aries. Its files and its current branch are never touched."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

from ...tools.common.text import one_line
from ..cancellation import uninterrupted
from ..errors import ConflictError, UsageError
from ..evals.scratch import scratch_folder
from ..workspace.git import GitError, bare_variables, run_git
from .candidate import Candidate, as_bytes

_OPTIONS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "user.name=Aries", "user.email=aries@localhost")


class Checkout:
    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        self.folder, self._variables = folder.resolve(), bare_variables(environment)

    async def head(self) -> str:
        return (await self._git("rev-parse", "HEAD")).strip()

    async def files(self) -> list[str]:
        files = (await self._git("ls-tree", "-r", "-z", "--full-tree", "--name-only", "HEAD")).split("\0")
        if "agents/loop/loop.py" not in files or (await self._git("rev-parse", "--show-prefix")).strip():
            raise UsageError(f"{self.folder} is not the top of a checkout of Aries.")
        return files

    async def read(self, commit: str, path: str) -> str:
        return await self._git("cat-file", "blob", f"{commit}:{path}")

    @asynccontextmanager
    async def worktree(self, commit: str, candidate: Candidate | None) -> AsyncIterator[Path]:
        """It lies alone in a scratch folder."""
        async with scratch_folder() as root:
            tree = root / "source"
            try:
                await self._git("worktree", "add", "--detach", str(tree), commit)
                if candidate:
                    await asyncio.to_thread((tree / candidate.path).write_bytes, as_bytes(candidate.after))
                yield tree
            finally:
                await uninterrupted(self._remove(tree))

    async def commit(self, candidate: Candidate, message: str) -> str:
        """From the text that was approved, not from a worktree that its tests have run in."""
        async with self.worktree(candidate.commit, candidate) as tree:
            await self._git("-C", str(tree), "commit", "--quiet", "--message", message, "--", candidate.path)
            return (await self._git("-C", str(tree), "rev-parse", "HEAD")).strip()

    async def tip(self, branch: str) -> str:
        return (await self._git("for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")).strip()

    async def make_branch(self, branch: str, commit: str) -> None:
        await self._git("branch", branch, commit)

    async def delete_branch(self, branch: str, commit: str) -> None:
        if (tip := await self.tip(branch)) not in ("", commit):
            raise ConflictError(f"The branch {branch} has moved since, so it was left. Delete it yourself.")
        if await self._git(
            "for-each-ref", "--contains", commit, "--format=%(refname)", "refs/heads"
        ) != f"refs/heads/{branch}\n" * bool(tip):
            raise ConflictError(f"The branch {branch} has been merged. Take that back with `git revert {commit[:12]}`.")
        if tip:
            await self._git("branch", "--delete", "--force", branch)

    async def _remove(self, tree: Path) -> None:
        # Git would read the worktree's own files, which a candidate's tests may have written.
        await asyncio.to_thread(shutil.rmtree, tree, ignore_errors=True)
        if str(tree) in await self._git("worktree", "list", "--porcelain"):
            await self._git("worktree", "remove", "--force", str(tree))

    async def _git(self, *arguments: str) -> str:
        options = (word for option in _OPTIONS for word in ("-c", option))
        try:
            output = await run_git([*options, *arguments], self.folder, self._variables)
        except OSError as error:
            raise UsageError(f"Cannot run git in {self.folder}: {error.strerror or 'it took too long'}.") from None
        except GitError as error:
            raise UsageError(f"Git failed in {self.folder}: {one_line(str(error), 300)}") from None
        return output.decode(errors="surrogateescape")
