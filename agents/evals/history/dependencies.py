"""A checkout's installed dependencies, copied so that they load a task's code and not the checkout's.

A link would let a model's commands change the user's own environment, and an editable install would lead back to the
code that has the fix.
"""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from threading import Event

from ...errors import UsageError
from ...proof.copying import MAX_PROJECT
from ...proof.repository import Repository
from ...workspace.git import fields

# Where installers write the project's full path: scripts, and the files of an editable install.
_NAMES_THE_PROJECT = re.compile(
    r"(^|/)(\.?bin/[^/]+|pyvenv\.cfg|site-packages/([^/]+\.(pth|egg-link)|_+editable[^/]*\.py|[^/]+/direct_url\.json))$"
)
_CACHES = (".cache", ".vite", ".vitest")


async def find_dependencies(repository: Repository) -> tuple[str, ...]:
    """The virtual environments and node_modules folders that git does not track."""
    untracked = [path.rstrip("/") for path in fields(await repository("ls-files", "-z", "--others", "--directory"))]
    return await asyncio.to_thread(lambda: tuple(path for path in untracked if _is_installed(repository.root / path)))


def _is_installed(folder: Path) -> bool:
    return os.path.isdir(folder) if folder.name == "node_modules" else os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH112, PTH113


def copy_dependencies(checkout: Path, names: Sequence[str], project: Path, stop: Event) -> None:
    """Blocking. Setting `stop` leaves it unfinished."""
    copier = _Copier(checkout, project, stop)
    for name in names:
        try:
            copier.copy_folder(name)
        except OSError as error:
            raise UsageError(f"Cannot copy {error.filename}: {error.strerror}.") from None


class _Copier:
    def __init__(self, checkout: Path, project: Path, stop: Event) -> None:
        self._checkout = checkout
        self._project = project
        self._stop = stop
        self._repointed = partial(
            re.compile(re.escape(os.fsencode(checkout)) + rb"(?![\w.-])").sub, lambda _: os.fsencode(project)
        )
        self._files = 0
        self._bytes = 0

    def copy_folder(self, name: str) -> None:
        (self._project / name).mkdir(parents=True)
        for source in (self._checkout / name).iterdir():
            path = f"{name}/{source.name}"
            if self._stop.is_set() or source.name in _CACHES:
                continue
            if source.is_symlink():
                self._copy_link(source, self._project / path)
            elif source.is_dir():
                self.copy_folder(path)
            elif source.is_file():
                self._copy_file(source, path)

    def _copy_link(self, source: Path, target: Path) -> None:
        """One that leads into the checkout leads into the project, and any other leads where it did."""
        destination = Path(os.path.normpath(source.parent / source.readlink()))
        if destination.is_relative_to(self._checkout):
            destination = Path(os.path.relpath(destination, source.parent))
        target.symlink_to(destination)

    def _copy_file(self, source: Path, path: str) -> None:
        self._files += 1
        self._bytes += source.stat().st_size
        if self._files > MAX_PROJECT.files or self._bytes > MAX_PROJECT.bytes:
            raise UsageError(f"The dependencies in {self._checkout} are too large to copy: more than {MAX_PROJECT}.")
        target = self._project / path
        if _NAMES_THE_PROJECT.search(path) and b"\0" not in (content := source.read_bytes()):
            target.write_bytes(self._repointed(content))
            shutil.copymode(source, target)
        else:
            shutil.copy2(source, target)
