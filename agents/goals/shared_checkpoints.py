"""A run's checkpoints, for a worker on another machine. Without the old code it could not prove the run's changes."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ...tools.common.files import make_private, write_atomically
from ..workspace.git import GitError
from ..workspace.workspace import Workspace

_PACKING = ("pack-objects", "--stdout", "--revs", "--missing=allow-any", "--window=0", "--compression=1")


async def share_checkpoints(workspace: Workspace, folder: Path) -> None:
    """Take in those that are in `folder`, and from now on put each new one there.

    A file is named for its tree, and holds what the trees before it lack.
    """
    git, known = workspace.git, {file.stem for file in await asyncio.to_thread(lambda: list(folder.glob("*.pack")))}
    if known and await workspace.fingerprint():  # That makes the repository, and takes in most of the files.
        for tree in known:
            await git("unpack-objects", "-q", stdin=await asyncio.to_thread((folder / f"{tree}.pack").read_bytes))

    async def publish(tree: str) -> None:
        if tree not in known:
            with suppress(GitError, OSError):  # This machine can go on without it, and the next one takes its place.
                pack = await git(*_PACKING, stdin="\n^".join([tree, *known]).encode() + b"\n")
                await asyncio.to_thread(make_private, folder)
                await asyncio.to_thread(write_atomically, folder / f"{tree}.pack", pack, new_mode=0o600)
                known.add(tree)

    workspace.on_fingerprint = publish
