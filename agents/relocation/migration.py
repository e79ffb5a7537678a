"""Finding what is stored under a project's former names, and moving it to the present one.

Each step can be repeated, so a migration that was cut off is finished by the next start.
"""

import os
import shutil
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...tools.code.walk import NOT_THE_PROJECTS
from ...tools.common.files import make_private
from ..config.home import Home
from ..config.project import ignored_folders_of, linked_trees_of, main_tree_of

MAX_FOLDERS = 100_000


@dataclass(frozen=True)
class Source:
    """A folder under whose path data may be stored."""

    path: Path
    # Where it lies in the working tree.
    subfolder: str
    # Its checkpoints and goals are of this working tree's files, and not of another's.
    is_same_tree: bool = True


class Migration:
    def __init__(self, home: Home, environment: Mapping[str, str], tree: Path) -> None:
        self._home, self._environment, self._tree = home, environment, tree
        self._repository = main_tree_of(tree)
        self._backup = home.backups / f"{time.strftime('%Y%m%d-%H%M%S')}-{home.folder_of(tree).name}"

    def run(self, former: Path | None) -> None:
        """`former` is where the working tree has been moved from."""
        subfolders = list(islice(_subfolders(self._tree), MAX_FOLDERS))
        sources = [Source(top / name, name) for top in filter(None, [self._tree, former]) for name in subfolders]
        sources += [Source(other, "", is_same_tree=False) for other in linked_trees_of(self._tree)]
        if former:
            self._home.move_trust({former / name: self._tree / name for name in subfolders})
        sources = [source for source in sources if source.path != self._repository]
        if not sources:
            return
        self._move_rows(sources, former)
        memories = {folder.name[-16:]: folder for folder in self._home.data_folder.glob("memory/projects/*")}
        folders = {folder.name for folder in self._home.data_folder.glob("projects/*")}
        # The former top goes last, since its record is what tells of the move.
        for source in sorted(sources, key=lambda source: source.path == former):
            if (name := self._home.folder_of(source.path).name) in memories:
                self._move_memory(memories[name])
            if name in folders:
                self._move_files(source)

    def _move_rows(self, sources: list[Source], former: Path | None) -> None:
        if self._environment.get("ARIES_DATABASE_URL") or self._home.database.exists():
            from .rows import move_rows

            location = self._environment.get("ARIES_DATABASE_URL") or self._home.database
            paths = [source.path for source in sources]
            inside = {self._tree / source.subfolder: source.subfolder for source in sources if source.subfolder}
            move_rows(location, inside, paths, self._tree, self._repository, former, self._backup)

    def _move_memory(self, scope: Path) -> None:
        from .memory import move_memory

        self._keep(scope)
        move_memory(scope, self._home.data_folder / "memory" / self._home.memory_scope(self._repository), self._backup)

    def _move_files(self, source: Source) -> None:
        from .files import move_checkpoints, move_rules

        old, new = self._home.folder_of(source.path), self._home.folder_of(self._tree)
        self._keep(old / "rules.txt", old / "denials")
        move_rules(old, self._home.folder_of(self._repository), source.subfolder)
        if source.is_same_tree and old != new:
            self._keep(old / "runs")
            move_checkpoints(old, new, source.subfolder, self._tree, self._environment)

    def _keep(self, *paths: Path) -> None:
        for path in filter(Path.exists, paths):
            copy = self._backup / path.relative_to(self._home.data_folder)
            make_private(copy.parent)
            if path.is_dir():
                shutil.copytree(path, copy, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(path, copy)


def _subfolders(tree: Path) -> Iterator[str]:
    """The top first. An ignored folder or a repository inside it is a project of its own."""
    ignored = ignored_folders_of(tree)
    for parent, children, _ in os.walk(tree):
        yield (folder := "/".join(Path(parent).relative_to(tree).parts))
        children[:] = [
            name
            for name in children
            if name not in NOT_THE_PROJECTS
            and os.path.join(folder, name) not in ignored  # noqa: PTH118
            and not any(os.path.lexists(f"{parent}/{name}/{mark}") for mark in (".git", "pyvenv.cfg"))
        ]
