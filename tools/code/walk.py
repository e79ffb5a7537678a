"""A project's own files: those that git's ignore rules leave, less environments and caches."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from threading import Event, Timer
from typing import TYPE_CHECKING

from ..common.errors import ToolError
from .textfile import TextFile, split_lines

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

CONFIG_SECONDS = 5

_ANY_FOLDER = "^(?:.+/)?"
_FINDS_SETTINGS = ("PATH", "HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM")


def own_patterns(folder: Path) -> list[str]:
    """Those that a folder brings, weakest first."""
    return [*_patterns_in(_common_git_folder(folder) / "info" / "exclude"), *_patterns_in(folder / ".gitignore")]


def outer_patterns(folder: Path, project: Path | None = None) -> list[str]:
    """All that hold in `folder` but stand in no `.gitignore` there, as they would be written in one. Weakest first.

    Outside a repository, those of the folders up to `project` count.
    """
    top = repository_of(folder)
    if project and not os.path.lexists(top / ".git") and folder.is_relative_to(project):
        top = project
    everywhere = _patterns_in(global_ignore_file(top))
    patterns = [*everywhere, *_patterns_in(_common_git_folder(top) / "info" / "exclude")]
    for name in folder.relative_to(top).parts:
        patterns += _patterns_in(top / ".gitignore")
        if _compiled(patterns).match_file(f"{name}/"):  # Whoever works here means these files.
            patterns = list(everywhere)
        patterns, top = [inner for pattern in patterns for inner in _seen_from(name, pattern)], top / name
    return patterns


def repository_of(folder: Path) -> Path:
    """The top of the git repository that `folder` is a part of, or else `folder`."""
    return next((each for each in (folder, *folder.parents) if os.path.lexists(each / ".git")), folder)


def git_folder(top: Path) -> Path:
    """In a linked worktree or a submodule, `.git` is a file that says where it is."""
    pointer = _lines_of(top / ".git")
    return top / (pointer[0].removeprefix("gitdir:").strip() if pointer else ".git")


def global_ignore_file(top: Path) -> Path:
    return _global_ignore_file(top, tuple((name, os.environ[name]) for name in _FINDS_SETTINGS if name in os.environ))


@lru_cache(maxsize=64)
def _global_ignore_file(top: Path, variables: Sequence[tuple[str, str]]) -> Path:
    environment = dict(variables)
    with suppress(OSError, subprocess.SubprocessError):
        asking = ["git", "config", "--path", "--get", "core.excludesFile"]
        named = subprocess.run(asking, cwd=top, env=environment, capture_output=True, timeout=CONFIG_SECONDS).stdout
        if named.strip():
            return top / os.fsdecode(named.rstrip(b"\n"))
    return Path(environment.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")


def _seen_from(subfolder: str, pattern: str) -> Iterator[str]:
    """What a pattern comes to, one folder down."""
    sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    if "/" not in body.rstrip("/ "):
        yield pattern
        return
    first, _, rest = body.removeprefix("/").partition("/")
    if first == "**":
        yield pattern
        yield from _seen_from(subfolder, f"{sign}/{rest}") if rest else ()
    elif rest.strip() and fnmatchcase(subfolder, first):
        yield f"{sign}/{rest}"


def _common_git_folder(top: Path) -> Path:
    own = git_folder(top)
    return own.joinpath(*_lines_of(own / "commondir")[:1])


def _patterns_in(path: Path) -> list[str]:
    return [line for line in _lines_of(path) if line.strip() and not line.startswith("#") and _is_pattern(line)]


def _lines_of(path: Path) -> list[str]:
    try:
        return split_lines(TextFile.read(path).text)
    except (OSError, ToolError):
        return []


def _compiled(patterns: Sequence[str]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns)


@lru_cache(maxsize=4096)
def _is_pattern(line: str) -> bool:
    """Git passes over a malformed line, where pathspec would refuse the whole file."""
    try:
        _compiled([line])
    except (ValueError, re.error):
        return False
    return True


NOT_THE_PROJECTS = frozenset(
    {".git", ".hg", ".svn", "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}
)


class _Rules:
    """The patterns of one folder."""

    def __init__(self, folder: Path, patterns: list[str]) -> None:
        self._start, self._spec = len(f"{str(folder).rstrip('/')}/"), _compiled(patterns)
        # pathspec tries each pattern in turn on the whole path, which costs more than searching the file. Most files
        # match none, and two joined expressions tell that: one for the name alone, and one for the path.
        for_names, for_paths = ["(?!)"], ["(?!)"]
        for pattern in self._spec.patterns:
            source = re.sub(r"\(\?P<\w+>", "(?:", pattern.regex.pattern) if pattern.regex else "(?!)"
            if "/" not in str(pattern.pattern).rstrip("/ ") and source.startswith(_ANY_FOLDER):
                for_names.append(source.removeprefix(_ANY_FOLDER))
            else:
                for_paths.append(source if source.startswith("^") else f"(?s:.*){source}")
        self._name, self._path = re.compile("|".join(for_names)).match, re.compile("|".join(for_paths)).match

    def ignores(self, path: str, name: str) -> bool | None:
        """None if no pattern speaks of it. A folder's path and name end with a slash."""
        path = path[self._start :]
        return self._spec.check_file(path).include if self._name(name) or self._path(path) else None


def walk(root: Path, stop: Event, *, project: Path | None = None) -> Iterator[str]:
    """The files under `root` as relative paths, a folder's own before its subfolders'. Links are not followed."""
    start = len(os.path.join(root, ""))  # noqa: PTH118
    waiting = [(str(root), _rules(root, outer_patterns(root, project)))]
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
            rules = rules + _rules(Path(folder), own_patterns(Path(folder)))
        subfolders = []
        for entry in entries:
            if entry.name in NOT_THE_PROJECTS:
                continue
            if entry.is_dir(follow_symlinks=False):
                if not _ignored(f"{entry.path}/", f"{entry.name}/", rules):
                    subfolders.append((entry.path, rules))
            elif not _ignored(entry.path, entry.name, rules):
                yield entry.path[start:]
        waiting.extend(reversed(subfolders))


def relative_name(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


@contextmanager
def stopping_after(seconds: float, stop: Event) -> Iterator[Event]:
    timer = Timer(seconds, stop.set)
    timer.start()
    try:
        yield stop
    finally:
        timer.cancel()


def _rules(folder: Path, patterns: list[str]) -> list[_Rules]:
    return [_Rules(folder, patterns)] if patterns else []


def _ignored(path: str, name: str, rules: list[_Rules]) -> bool:
    for each in reversed(rules):
        if (verdict := each.ignores(path, name)) is not None:
            return verdict
    return False
