"""A git repository of Aries's own whose work tree is the project. The user's repository is never touched."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from .folder import make_private

TIMEOUT_SECONDS = 60

# Bytes are stored as they are, whatever the project's own .gitattributes asks for.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
_CONFIG = "[core]\nrepositoryformatversion = 0\nfilemode = true\nlooseCompression = 1\n[gc]\nauto = 0\n"


class GitError(Exception):
    pass


class ShadowGit:
    def __init__(self, folder: Path, project: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._project = folder, project
        self._path = environment.get("PATH", os.defpath)
        self._index: Path | None = None

    def prepare(self, excluded: list[str]) -> None:
        """Create the repository if need be, and give this process an index of its own. Blocking."""
        make_private(self._folder)
        for name in ("objects", "refs", "info"):
            (self._folder / name).mkdir(mode=0o700, exist_ok=True)
        files = {"HEAD": "ref: refs/heads/main\n", "config": _CONFIG, "info/attributes": _ATTRIBUTES}
        for name, text in (files | {"info/exclude": "".join(f"{line}\n" for line in excluded)}).items():
            with tempfile.NamedTemporaryFile("wb", dir=self._folder, delete=False) as draft:
                draft.write(os.fsencode(text))
            Path(draft.name).replace(self._folder / name)
        self._index = Path(tempfile.mkdtemp(prefix="index-", dir=self._folder)) / "index"
        with suppress(FileNotFoundError):  # The last one spares hashing every file again.
            shutil.copy2(self._folder / "index", self._index)

    def close(self) -> None:
        if self._index:
            with suppress(OSError):
                self._index.replace(self._folder / "index")
            shutil.rmtree(self._index.parent, ignore_errors=True)
            self._index = None

    async def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes:
        process = await asyncio.create_subprocess_exec(
            "git",
            *arguments,
            cwd=self._project,
            env={
                "PATH": self._path,
                "GIT_DIR": str(self._folder),
                "GIT_WORK_TREE": str(self._project),
                "GIT_INDEX_FILE": str(self._index),
                "GIT_CONFIG_GLOBAL": os.devnull,
                "GIT_CONFIG_NOSYSTEM": "1",
                "GIT_LITERAL_PATHSPECS": "1",
            },
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            umask=0o077,
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                output, errors = await process.communicate(stdin)
        finally:
            if process.returncode is None:
                process.terminate()  # Unlike a kill, this lets git remove its lock.
                await process.wait()
        if process.returncode:
            raise GitError(errors.decode(errors="replace").strip())
        return output
