"""The parts of a git repository that commands may write, and those that would let them run code outside."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .paths import exists, is_file, read_small, real

# What names programs for git to run, or sends git to other settings.
_CONTROLS = ("hooks", "config", "config.worktree", "commondir", "gitdir")


@dataclass(frozen=True)
class GitPaths:
    top: Path
    # The index and HEAD of this working tree.
    own: Path
    # The objects, references and settings, which linked working trees share.
    common: Path

    @classmethod
    def around(cls, folder: Path) -> "GitPaths | None":
        top = next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), None)
        if top is None:
            return None
        pointer = read_small(top / ".git").removeprefix("gitdir:").strip()
        own = real(top / (pointer or ".git"))
        if not is_file(own / "HEAD"):
            return None
        return cls(top, own, own.parent.parent if own.parent.name == "worktrees" else own)

    @property
    def is_genuine(self) -> bool:
        """Whether the git folder names this working tree in turn. A command can plant a `.git` that leads anywhere."""
        if self.own == self.top / ".git":
            return True
        if self.own != self.common:
            return real(self.own / read_small(self.own / "gitdir").strip()) == self.top / ".git"
        return _working_tree(self.own) == self.top

    def controls(self) -> Iterator[Path]:
        """Those that exist, of this repository, its working trees and its submodules."""
        pointers = [self.top / ".git"]
        for folder in _git_folders(self.common):
            if folder.parent.name != "worktrees":
                with suppress(OSError):  # Only what exists can be made read-only.
                    (folder / "hooks").mkdir()
            yield from (real(folder / name) for name in _CONTROLS if exists(folder / name))
            if tree := _working_tree(folder):
                pointers.append(tree / ".git")
        yield from (real(pointer) for pointer in pointers if is_file(pointer))

    def remove_redirection(self) -> None:
        """Git never puts a `commondir` in a main git folder, but would take settings from where one points."""
        for folder in _git_folders(self.common):
            if folder.parent.name != "worktrees":
                with suppress(OSError):
                    (folder / "commondir").unlink()


def _git_folders(folder: Path) -> Iterator[Path]:
    is_git = is_file(folder / "HEAD")
    if is_git:
        yield folder
    # A submodule's name may have slashes in it.
    for parent in (folder / "modules", folder / "worktrees") if is_git else (folder,):
        with suppress(OSError):
            for child in () if parent.is_symlink() else list(parent.iterdir()):
                if not child.is_symlink():
                    yield from _git_folders(child)


def _working_tree(folder: Path) -> Path | None:
    found = re.search(r'^\s*worktree = "?(.+?)"?$', read_small(folder / "config"), re.MULTILINE)
    return real(folder / found[1]) if found else None
