"""A quick copy of the project, for where no overlay can be mounted. All of this blocks."""

import json
import os
import re
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ...tools.common.secret_files import could_be_secret, holds_token, is_secret
from ...tools.sandbox.paths import exists, read_small, real, within
from ...tools.sandbox.repository import GitPaths

_CACHES = frozenset(
    {
        *("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox"),
        *(".turbo", ".nx", ".parcel-cache", ".nyc_output", ".gradle"),
    }
)
_PACKAGE_CACHES = frozenset({".cache", ".vite", ".vite-temp", ".vitest", ".tmp"})
_BUILDS = frozenset({"target", "build", "_build", ".build", "dist", "out", ".next", ".nuxt"})
# All that git needs besides the objects. Hooks stay behind, as do the records of other working trees.
_GIT_PARTS = re.compile(r"HEAD|config(\.worktree)?|index|sharedindex\..*|packed-refs|refs|reftable|shallow|info")

_DEPENDENCIES = ("dependencies", "peerDependencies", "optionalDependencies")


@dataclass(frozen=True)
class Size:
    files: int
    bytes: int

    def __str__(self) -> str:
        return f"{self.files:,} files or {self.bytes // 1_000_000:,} MB"


MAX_PROJECT = Size(200_000, 2_000_000_000)
# The rest of a repository comes along with a project in one of its folders, if the whole is within this.
MAX_REPOSITORY = Size(20_000, 200_000_000)
# A build folder past this is left out, to be built again.
MAX_BUILD = Size(20_000, 300_000_000)


class TooLargeError(Exception):
    pass


@dataclass(frozen=True)
class Copy:
    # The project, or the repository around it.
    original: Path
    path: Path
    # Python's virtual environments, which are linked.
    environments: tuple[Path, ...]

    def locate(self, path: Path) -> Path:
        return self.path / path.relative_to(self.original)


def copy_project(project: Path, parent: Path, hidden: Iterable[Path], stop: threading.Event, *, masked: bool) -> Copy:
    """Make a copy in `parent`, under the same name. What is `hidden` is linked. Setting `stop` leaves it unfinished.

    Secret files that a sandbox has `masked` are linked too, so that the mask holds. With no sandbox a link would only
    let a test overwrite them.
    """
    if parent.is_relative_to(project):
        raise ValueError("the folder for temporary files lies inside the project")
    private = frozenset(str(real(path)) for path in hidden)
    repository = GitPaths.around(project)
    top = repository.top if repository else project
    # A repository that spans the home folder is not the project's own.
    if top != project and not any(within(Path(each), [top]) for each in (*private, str(parent))):
        with suppress(TooLargeError):
            return ProjectCopier(top, parent / top.name, private, MAX_REPOSITORY, stop, masked).run()
    return ProjectCopier(project, parent / project.name, private, MAX_PROJECT, stop, masked).run()


class ProjectCopier:
    """Lists every step before it takes the first, so that a project that is too large costs little."""

    def __init__(
        self, original: Path, path: Path, hidden: frozenset[str], limit: Size, stop: threading.Event, masked: bool
    ) -> None:
        self._masked = masked
        self._original = original
        self._path = path
        self._hidden = hidden
        self._limit = limit
        self._stop = stop
        self._steps: list[Callable[[], object]] = []
        self._bytes = 0
        self._environments: list[Path] = []
        # Installed packages that are copied after all, and the folders above them.
        self._dependents: set[Path] = set()
        self._above_dependents: set[Path] = set()

    def run(self) -> Copy:
        self._folder(self._original, self._path, self._entry)
        return self._take_steps()

    def _take_steps(self) -> Copy:
        for step in self._steps:
            if self._stop.is_set():
                break
            with suppress(FileNotFoundError, PermissionError):  # It has just gone, or no test could read it either.
                step()
        return Copy(self._original, self._path, tuple(self._environments))

    def _add(self, step: Callable[[], object], size: int = 0) -> None:
        self._steps.append(step)
        self._bytes += size
        if len(self._steps) > self._limit.files or self._bytes > self._limit.bytes:
            raise TooLargeError(f"it has more than {self._limit}")

    def _folder(self, source: Path, target: Path, visit: Callable[[os.DirEntry[str], Path], None]) -> None:
        self._add(partial(target.mkdir, exist_ok=True))
        for entry in () if self._stop.is_set() else entries(source):
            visit(entry, target / entry.name)

    def _entry(self, entry: os.DirEntry[str], target: Path) -> None:
        if entry.name == ".git":
            self._git(Path(entry.path).parent, target)
        elif entry.path in self._hidden:
            self._link(entry, target)
        elif entry.is_symlink():
            self._repoint(Path(entry.path), target)
        elif entry.is_dir():
            self._subfolder(entry, target)
        elif self._masked and could_be_secret(entry.path) and (is_secret(entry.path) or holds_token(Path(entry.path))):
            self._link(entry, target)
        elif entry.is_file():
            self._file(entry, target)

    def _subfolder(self, entry: os.DirEntry[str], target: Path) -> None:
        source = Path(entry.path)
        if entry.name == "node_modules":
            dependents = _dependents_of_project(source, self._original)
            self._dependents |= dependents
            self._above_dependents.update(folder for each in dependents for folder in each.parents)
            self._folder(source, target, self._package)
        elif is_environment(source):
            self._environments.append(source)
            self._environment(entry, target)
        elif not is_disposable(source):
            self._folder(source, target, self._entry)

    def _environment(self, entry: os.DirEntry[str], target: Path) -> None:
        self._link(entry, target)

    def _package(self, entry: os.DirEntry[str], target: Path) -> None:
        """An entry of node_modules."""
        source = Path(entry.path)
        is_scope = entry.name.startswith("@") and target.parent.name == "node_modules"
        if not entry.is_dir(follow_symlinks=False) or source in self._dependents:
            self._entry(entry, target)
        elif entry.name == ".bin":
            self._folder(source, target, self._program)
        elif is_scope or entry.name in (".pnpm", "node_modules") or source in self._above_dependents:
            self._folder(source, target, self._package)
        elif entry.name not in _PACKAGE_CACHES:
            self._link(entry, target)

    def _program(self, entry: os.DirEntry[str], target: Path) -> None:
        self._entry(entry, target)
        if entry.is_file(follow_symlinks=False):  # pnpm writes scripts, with full paths in them.
            self._add(partial(self._rewrite_script, target))

    def _rewrite_script(self, path: Path) -> None:
        if not path.is_symlink() and (text := path.read_bytes()).startswith(b"#!"):
            path.write_bytes(text.replace(os.fsencode(f"{self._original}/"), os.fsencode(f"{self._path}/")))

    def _file(self, entry: os.DirEntry[str], target: Path) -> None:
        # Cargo would keep test programs that have the project's own path built in, unless their source looks newer.
        is_rust = entry.name.endswith(".rs") and "/target/" not in entry.path.removeprefix(str(self._original))
        with suppress(FileNotFoundError):
            copy = shutil.copy if is_rust else shutil.copy2
            self._add(partial(copy, entry.path, target, follow_symlinks=False), entry.stat().st_size)

    def _link(self, entry: os.DirEntry[str], target: Path) -> None:
        self._add(partial(target.symlink_to, entry.path))

    def _repoint(self, link: Path, target: Path) -> None:
        """A link into the project leads into the copy, and any other leads where it did."""
        text = link.readlink()
        spelled = Path(os.path.normpath(link.parent / text))
        if not text.is_absolute() and Path(os.path.normpath(target.parent / text)).is_relative_to(self._path):
            destination = text
        elif inside := next((each for each in (spelled, real(link)) if each.is_relative_to(self._original)), None):
            destination = self._path / inside.relative_to(self._original)
        else:
            destination = link.parent / text
        self._add(partial(target.symlink_to, destination))

    def _git(self, top: Path, target: Path) -> None:
        """A repository of its own, which borrows the user's objects."""
        repository = GitPaths.around(top)
        if not (repository and repository.is_genuine):
            return
        self._folder(repository.own, target, self._git_part)
        common = target
        if repository.common != repository.own:
            common = target / "common"
            self._folder(repository.common, common, self._git_part)
            self._add(partial((target / "commondir").write_text, "common\n"))
        self._add(partial(_detach, repository, target, common))

    def _git_part(self, entry: os.DirEntry[str], target: Path) -> None:
        if _GIT_PARTS.fullmatch(entry.name):
            self._without_links(entry, target)

    def _without_links(self, entry: os.DirEntry[str], target: Path) -> None:
        if entry.is_dir(follow_symlinks=False):
            self._folder(Path(entry.path), target, self._without_links)
        elif entry.is_file(follow_symlinks=False) and not entry.name.endswith(".lock"):
            self._file(entry, target)


def _detach(repository: GitPaths, own: Path, common: Path) -> None:
    (common / "refs").mkdir(exist_ok=True)
    (common / "objects/info").mkdir(parents=True)
    (common / "objects/info/alternates").write_bytes(os.fsencode(f"{repository.common / 'objects'}\n"))
    for settings in filter(exists, (own / "config", own / "config.worktree")):
        with settings.open("a") as file:  # The user's may name the user's working tree.
            file.write("\n[core]\n\tworktree = ..\n\tfsmonitor = false\n")


def entries(folder: Path | str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as found:
            return list(found)
    except (FileNotFoundError, PermissionError):
        return []


def is_environment(folder: Path) -> bool:
    return exists(folder / "pyvenv.cfg") or exists(folder / "conda-meta")


def is_disposable(folder: Path) -> bool:
    # CMake's folder names the project by its full path, so it would build and test the user's own files.
    if folder.name in _CACHES or (exists(folder / "CMakeCache.txt") and not exists(folder / "CMakeLists.txt")):
        return True
    return folder.name in _BUILDS and exceeds(folder, MAX_BUILD)


def exceeds(folder: Path, limit: Size) -> bool:
    waiting = [str(folder)]
    files = 0
    size = 0
    while waiting and files <= limit.files and size <= limit.bytes:
        for entry in entries(waiting.pop()):
            files += 1
            if not entry.is_dir(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    size += entry.stat(follow_symlinks=False).st_size
            elif entry.name != "node_modules":
                waiting.append(entry.path)
    return files > limit.files or size > limit.bytes


def _dependents_of_project(node_modules: Path, project: Path) -> set[Path]:
    """The packages that need a workspace package, directly or not.

    Node looks for dependencies from a package's real folder, so a link to one of these would lead out of a copy.
    """
    stores = [node_modules, *node_modules.glob(".pnpm/*/node_modules")]
    packages = {path: name for store in stores for path, name in _packages(store)}
    links = {path for path in packages if path.is_symlink()}
    names = {packages[link] for link in links if _is_workspace_link(link, project)}
    needs = {path: _needs(path) for path in packages.keys() - links} if names else {}
    found: set[Path] = set()
    while more := {path for path in needs.keys() - found if not names.isdisjoint(needs[path])}:
        found |= more
        names |= {packages[path] for path in more}
    return found


def _packages(store: Path) -> Iterator[tuple[Path, str]]:
    for path in store.glob("[!.]*"):
        if path.name.startswith("@"):
            yield from ((each, f"{path.name}/{each.name}") for each in path.glob("*"))
        else:
            yield path, path.name


def _is_workspace_link(link: Path, project: Path) -> bool:
    target = real(link)
    return target.is_relative_to(project) and "node_modules" not in target.relative_to(project).parts


def _needs(package: Path) -> set[str]:
    try:
        manifest = json.loads(read_small(package / "package.json"))
        return {name for kind in _DEPENDENCIES for name in manifest.get(kind) or ()}
    except (ValueError, TypeError, AttributeError):
        return set()
