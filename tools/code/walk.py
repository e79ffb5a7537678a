"""A project's own files: those that `.gitignore` leaves, less environments and caches."""

import os
from collections.abc import Iterator
from pathlib import Path
from threading import Event

from pathspec import GitIgnoreSpec

from ..contract import ToolError
from .textfile import TextFile, split_lines

NOT_THE_PROJECTS = frozenset(
    {".git", ".hg", ".svn", "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}
)

Rules = list[tuple[str, GitIgnoreSpec]]


def walk(root: Path, stop: Event, *, project: Path | None = None) -> Iterator[str]:
    """The files under `root` as relative paths, a folder's own before its subfolders'. Linked folders are not entered.

    With `project`, ignore files between it and `root` count too, unless they ignore `root` itself.
    """
    above = [folder for folder in reversed(root.parents) if project and folder.is_relative_to(project)]
    inherited = [rule for folder in above for rule in _rules_of(folder)]
    start = len(os.path.join(root, ""))  # noqa: PTH118
    waiting = [(str(root), [] if _ignored(f"{root}/", inherited) else inherited)]
    while waiting and not stop.is_set():
        folder, rules = waiting.pop()
        try:
            with os.scandir(folder) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError:
            continue
        names = {entry.name for entry in entries}
        if "pyvenv.cfg" in names and folder != str(root):
            continue
        if ".gitignore" in names or ".git" in names:
            rules = rules + _rules_of(Path(folder))
        subfolders = []
        for entry in entries:
            if entry.name in NOT_THE_PROJECTS:
                continue
            if entry.is_dir(follow_symlinks=False):
                if not _ignored(f"{entry.path}/", rules):
                    subfolders.append((entry.path, rules))
            elif not _ignored(entry.path, rules):
                yield entry.path[start:]
        waiting.extend(reversed(subfolders))


def repository_of(project: Path) -> Path:
    """The top of the git repository that `project` is a part of, whose ignore files hold for it too."""
    return next((each for each in (project, *project.parents) if os.path.lexists(each / ".git")), project)


def relative_name(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def _rules_of(folder: Path) -> Rules:
    """Weakest first."""
    sources = (_lines_of(_git_folder(folder) / "info" / "exclude"), _lines_of(folder / ".gitignore"))
    base = f"{str(folder).rstrip('/')}/"
    return [(base, GitIgnoreSpec.from_lines(filter(_is_pattern, lines))) for lines in sources if lines]


def _git_folder(folder: Path) -> Path:
    """In a worktree or submodule, `.git` is a file that says where it is."""
    if not (pointer := _lines_of(folder / ".git")):
        return folder / ".git"
    own = folder / pointer[0].removeprefix("gitdir:").strip()
    return own.joinpath(*_lines_of(own / "commondir")[:1])


def _lines_of(path: Path) -> list[str]:
    try:
        return split_lines(TextFile.read(path).text)
    except (OSError, ToolError):
        return []


def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the whole file."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True


def _ignored(path: str, rules: Rules) -> bool:
    for base, spec in reversed(rules):
        verdict = spec.check_file(path[len(base) :]).include
        if verdict is not None:
            return verdict
    return False
