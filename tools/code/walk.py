"""A project's own files: those that git's ignore rules leave, less environments and caches."""

import os
from collections.abc import Iterator
from pathlib import Path
from threading import Event

from pathspec import GitIgnoreSpec

from .ignores import outer_patterns, own_patterns

NOT_THE_PROJECTS = frozenset(
    {".git", ".hg", ".svn", "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox"}
)

Rules = list[tuple[str, GitIgnoreSpec]]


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
                if not _ignored(f"{entry.path}/", rules):
                    subfolders.append((entry.path, rules))
            elif not _ignored(entry.path, rules):
                yield entry.path[start:]
        waiting.extend(reversed(subfolders))


def relative_name(path: Path, project: Path) -> str:
    return str(path.relative_to(project) if path.is_relative_to(project) else path)


def _rules(folder: Path, patterns: list[str]) -> Rules:
    return [(f"{str(folder).rstrip('/')}/", GitIgnoreSpec.from_lines(patterns))] if patterns else []


def _ignored(path: str, rules: Rules) -> bool:
    for base, spec in reversed(rules):
        verdict = spec.check_file(path[len(base) :]).include
        if verdict is not None:
            return verdict
    return False
