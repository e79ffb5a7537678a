"""Turning a `Tree` into files, in an overlay's upper layer or in a copy. All of this blocks."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from .model import File, Tree


@dataclass(frozen=True)
class Edits:
    """What makes the project into a tree. Paths are relative to the project."""

    project: Path
    # Files, links and whole folders of the project. None lies in another.
    removed: tuple[str, ...]
    files: Mapping[str, File]

    @classmethod
    def of(cls, project: Path, tree: Tree) -> "Edits":
        for name in tree:
            if "\0" in name or not {"", ".", "..", ".git"}.isdisjoint(name.split("/")):
                raise ValueError(f"{name!r} is not a path in the project")
        files = {name: file for name, file in tree.items() if file}
        needed = {folder for name in files for folder in _folders_above(name)}
        if both := needed & files.keys():
            raise ValueError(f"{min(both)!r} cannot be both a file and a folder")
        absent = {name for name in tree.keys() - files.keys() - needed if _holds(project, name)}
        removed = absent | {name for name in needed if _holds(project, name) and not _is_folder(project / name)}
        removed |= {compiled for name in tree for compiled in _bytecode(project, name)}
        # Git keeps no empty folder, and Python would import one as a package.
        for folder in sorted({each for name in absent for each in _folders_above(name)} - needed, reverse=True):
            if all(
                each.name == "__pycache__" or f"{folder}/{each.name}" in removed
                for each in (project / folder).iterdir()
            ):
                removed.add(folder)
        covered = removed | files.keys()
        outermost = [name for name in removed - files.keys() if covered.isdisjoint(_folders_above(name))]
        return cls(project, tuple(sorted(outermost)), files)

    def apply_to_layer(self, layer: Path) -> None:
        shutil.copymode(self.project, layer)
        needed = {folder for name in (*self.removed, *self.files) for folder in _folders_above(name)}
        for folder in sorted(needed):
            (layer / folder).mkdir()
            if _holds(self.project, folder) and _is_folder(self.project / folder):
                (layer / folder).chmod((self.project / folder).stat().st_mode | stat.S_IRWXU)
        for name in set(self.removed) - needed:
            os.mknod(layer / name, stat.S_IFCHR, os.makedev(0, 0))  # A whiteout.
        for name, file in self.files.items():
            _write(layer / name, file)

    def apply_to_copy(self, root: Path) -> None:
        for name in (*self.removed, *self.files):
            for folder in _folders_above(name):
                _make_own_folder(root / folder, self.project / folder)
            if _is_folder(root / name):
                shutil.rmtree(root / name)
            else:
                (root / name).unlink(missing_ok=True)
            if name in self.files:
                _write(root / name, self.files[name])


def _folders_above(name: str) -> list[str]:
    """Outermost first."""
    return [str(folder) for folder in reversed(PurePosixPath(name).parents[:-1])]


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()


def _holds(project: Path, name: str) -> bool:
    """Whether something is there, and not by way of a link."""
    return all(_is_folder(project / folder) for folder in _folders_above(name)) and os.path.lexists(project / name)


def _bytecode(project: Path, name: str) -> Iterator[str]:
    """Python trusts it if the source has the same size and a time within the same second."""
    source = PurePosixPath(name)
    cache = source.parent / "__pycache__"
    if source.suffix == ".py" and _holds(project, str(cache)) and _is_folder(project / cache):
        yield from (
            f"{cache}/{each.name}" for each in (project / cache).iterdir() if each.name.startswith(f"{source.stem}.")
        )


def _make_own_folder(folder: Path, original: Path) -> None:
    """A write through a link would reach the user's files, so a linked folder becomes a folder of links."""
    if folder.is_symlink():
        folder.unlink()
        folder.mkdir()
        for each in original.iterdir():
            (folder / each.name).symlink_to(each)
    else:
        folder.mkdir(exist_ok=True)


def _write(path: Path, file: File) -> None:
    if file.mode == "link":
        path.symlink_to(os.fsdecode(file.content))
    else:
        with path.open("xb") as output:
            output.write(file.content)
        path.chmod(0o755 if file.mode == "executable" else 0o644)
