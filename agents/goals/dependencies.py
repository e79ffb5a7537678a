"""Making a worktree run: the project's installed packages and ignored files, and the user's `setup` command.

It is done as for the proof's copy of the project. Packages and whatever is secret or large are links, which the sandbox
keeps read-only, and the rest is copied.
"""

import asyncio
import os
import shutil
import threading
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path

from ...tools.common.text import clip
from ...tools.shell.python_path import KEPT_FIRST
from ..config import Config
from ..errors import AriesError
from ..proof import copying
from ..proof.copying import MAX_BUILD, MAX_PROJECT, Copy, ProjectCopier, Size, TooLargeError
from ..proof.instrumentation import PROBES
from ..proof.scratch_environment import for_copy, repointed
from ..workspace.workspace import MAX_KEPT_BYTES

MAX_OUTPUT_CHARACTERS = 1500


class SetupError(AriesError):
    pass


class _IgnoredFilesCopier(ProjectCopier):
    """Adds to a checkout what git has left out of it. Past MAX_BUILD in all, it links instead of copying."""

    def add(self, names: Collection[str], to_link: Collection[str]) -> Copy:
        wanted = sorted({Path(name) for name in (*names, *to_link)}, key=lambda path: path.parent)
        for folder, paths in groupby(wanted, lambda path: path.parent):
            target, here = self._path / folder, {path.name for path in paths}
            if target.resolve() != target or target.is_file():  # The coder has put something else there.
                continue
            self._add(partial(target.mkdir, parents=True, exist_ok=True))
            for entry in copying.entries(self._original / folder):
                if entry.name in here and entry.path not in self._hidden and not os.path.lexists(target / entry.name):
                    visit = self._link if str(folder / entry.name) in to_link else self._outermost
                    visit(entry, target / entry.name)
        return self._take_steps()

    def _outermost(self, entry: os.DirEntry[str], target: Path) -> None:
        source, room = Path(entry.path), Size(MAX_BUILD.files, MAX_BUILD.bytes - self._bytes)
        is_installed = entry.name in ("node_modules", ".git") or copying.is_environment(source)
        if entry.is_dir(follow_symlinks=False) and not is_installed and copying.exceeds(source, room):
            if not copying.is_disposable(source):
                self._folder(source, target, self._link)
        else:
            self._entry(entry, target)

    def _environment(self, entry: os.DirEntry[str], target: Path) -> None:
        """A folder of links, since a pattern such as `.venv/` matches no link."""
        self._folder(Path(entry.path), target, self._part_of_environment)

    def _part_of_environment(self, entry: os.DirEntry[str], target: Path) -> None:
        (self._link if entry.is_dir() else self._entry)(entry, target)

    def _file(self, entry: os.DirEntry[str], target: Path) -> None:
        if self._bytes > MAX_BUILD.bytes or _size_of(entry) > MAX_KEPT_BYTES:
            self._link(entry, target)
        else:
            super()._file(entry, target)


def add_ignored_files(config: Config, worktree: Path, names: Collection[str], to_link: Collection[str]) -> Copy:
    """`config` is the project's own. It blocks."""
    own = (config.home.config_folder, config.home.data_folder, *worktree.parents)
    copier = _IgnoredFilesCopier(
        config.project, worktree, frozenset(map(str, own)), MAX_PROJECT, threading.Event(), True
    )
    try:
        return copier.add(names, to_link)
    except TooLargeError as error:
        raise AriesError(f"The project's ignored files are too many for a worktree: {error}.") from None


def install_probes(folder: Path) -> None:
    """Those that make Python import a worktree's code in spite of an editable install. It blocks."""
    folder.mkdir()
    for name in ("sitecustomize.py", "aries_redirect.py"):
        shutil.copyfile(PROBES / name, folder / name)


def variables_for(copy: Copy, probes: Path, config: Config) -> Mapping[str, str]:
    """What leads the commands in a worktree to its own code. `config` is the project's own. It blocks."""
    moved = {name: repointed(value, copy, {}) for name, value in config.environment.items()}
    changed = {name: value for name, value in moved.items() if value != config.environment[name]}
    python_path = os.pathsep.join(filter(None, [str(probes), moved.get("PYTHONPATH")]))
    return (
        changed
        | for_copy(copy, config.folder, config.environment)
        | {"PYTHONPATH": python_path, KEPT_FIRST: str(probes)}
    )


async def run_setup(config: Config) -> None:
    """In the worktree that `config` is for. Raises SetupError."""
    if not (setup := config.settings.setup):
        return
    from ..toolbox.toolbox import Toolbox

    toolbox = await asyncio.to_thread(Toolbox, config)
    toolbox.host.online = config.mode == "yolo"
    try:
        result = await toolbox.run(
            replace(await toolbox.bind("bash", {"command": setup}), folder=config.settings_subfolder)
        )
    finally:
        await toolbox.close()
    if not result.ok:
        raise SetupError(f"The `setup` command failed in a worktree: {clip(result.output, MAX_OUTPUT_CHARACTERS)}")


def _size_of(entry: os.DirEntry[str]) -> int:
    try:
        return entry.stat().st_size
    except FileNotFoundError:
        return 0
