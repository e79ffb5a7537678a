"""The commits that have the shape of a task, found without running anything."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from ....tools.code.faults import MAX_PARSED_CHARACTERS
from ....tools.code.roles import holds_tests, is_test
from ....tools.code.syntax import has_grammar
from ....tools.common.text import readable_size
from ...errors import UsageError
from ...proof.change import FileChange
from ...proof.model import File
from ...proof.repository import Repository
from ...workspace.git import GitError, TreeEntry
from ..task import MAX_TEXT_CHARACTERS, Function
from .functions import changed_functions

MAX_COMMITS = 5_000
MAX_FUNCTIONS = 2
MAX_SOURCE_FILES = 10
MAX_FILES = 20_000
MAX_BYTES = 200_000_000

_LINK = "120000"
_ELSEWHERE = "changes code outside existing functions"

Files = Mapping[str, File]


class PassedOverError(Exception):
    """A commit gives no task."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.detail = detail


@dataclass(frozen=True)
class Commit:
    id: str
    # Without its trailers.
    message: str
    functions: tuple[Function, ...]
    # The whole project at its parent.
    old: Files
    # The new form of each file of the tests that it changes; None for one that it removes.
    tests: Mapping[str, File | None]
    solution: Files

    @property
    def test_files(self) -> tuple[str, ...]:
        return tuple(path for path, file in self.tests.items() if file and holds_tests(path))

    @property
    def old_with_tests(self) -> Files:
        return {path: file for path, file in {**self.old, **self.tests}.items() if file}


async def recent_commits(repository: Repository) -> list[tuple[str, str]]:
    """Each with its one parent, newest first."""
    try:
        listed = await repository(
            "rev-list", "--parents", "--min-parents=1", "--max-parents=1", f"--max-count={MAX_COMMITS}", "HEAD", "--"
        )
    except GitError as error:
        raise UsageError(f"This repository has no history to read. Git says: {error}") from None
    return [(commit, parent) for commit, parent in map(str.split, listed.decode().splitlines())]


async def read_commit(repository: Repository, commit: str, parent: str) -> Commit:
    """Raises PassedOverError."""
    try:
        changed = await repository.differences(parent, commit)
        tests = {path: new for path, (_, new) in changed.items() if is_test(path)}
        source = {path: sides for path, sides in changed.items() if path not in tests and _is_source(path)}
        if not source:
            raise PassedOverError("changes no source file")
        if not any(holds_tests(path) and new.is_file for path, new in tests.items()):
            raise PassedOverError("brings no test")
        functions, solution = await _read_source(repository, source)
        message = await _message(repository, commit)
        old = await _read_files(repository, await repository.entries(parent))
        new_tests = await _read_files(repository, tests)
    except GitError as error:
        raise PassedOverError("cannot be read from this clone", str(error)) from None
    return Commit(commit, message, functions, old, {path: new_tests.get(path) for path in tests}, solution)


def _is_source(path: str) -> bool:
    return has_grammar(path) and not path.endswith(".d.ts")


async def _read_source(
    repository: Repository, source: Mapping[str, tuple[TreeEntry, TreeEntry]]
) -> tuple[tuple[Function, ...], Files]:
    if not all(old.is_file and new.is_file for old, new in source.values()):
        raise PassedOverError(_ELSEWHERE)
    if len(source) > MAX_SOURCE_FILES:
        raise PassedOverError(f"changes more than {MAX_SOURCE_FILES} source files")
    old = await _read_files(repository, {path: sides[0] for path, sides in source.items()})
    new = await _read_files(repository, {path: sides[1] for path, sides in source.items()})
    functions: list[Function] = []
    for path in source:
        if max(len(old[path].content), len(new[path].content)) > MAX_PARSED_CHARACTERS:
            raise PassedOverError("changes a file that is too large to parse")
        if (found := await asyncio.to_thread(changed_functions, path, FileChange(old[path], new[path]))) is None:
            raise PassedOverError(_ELSEWHERE)
        if len(functions := functions + found) > MAX_FUNCTIONS:
            raise PassedOverError(f"changes more than {MAX_FUNCTIONS} functions")
    if not functions:
        raise PassedOverError("changes no function")
    return tuple(functions), new


async def _message(repository: Repository, commit: str) -> str:
    shown = await repository(
        "log", "-1", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%B%x00%(trailers)", commit, "--"
    )
    whole, trailers = (part.strip() for part in shown.decode(errors="replace").split("\0")[:2])
    message = whole.removesuffix(trailers).strip()
    if not 0 < len(message) <= MAX_TEXT_CHARACTERS:
        raise PassedOverError("has no message that could be a request")
    return message


async def _read_files(repository: Repository, entries: Mapping[str, TreeEntry]) -> Files:
    """Submodules are left out."""
    entries = {path: each for path, each in entries.items() if each.is_file or each.mode == _LINK}
    if any(part.lower() in ("..", ".git", "/") for path in entries for part in PurePosixPath(path).parts):
        raise PassedOverError("has a path that git would not check out")
    wanted = "".join(f"{each.blob}\n" for each in entries.values()).encode()
    sizes = (await repository("cat-file", "--batch-check=%(objectsize)", stdin=wanted)).splitlines()
    if not all(size.isdigit() for size in sizes):
        raise GitError("Some of its files are missing.")
    if len(sizes) > MAX_FILES or sum(map(int, sizes)) > MAX_BYTES:
        raise PassedOverError(f"has more than {MAX_FILES:,} files or {readable_size(MAX_BYTES)}")
    blobs = await repository.blobs({each.blob for each in entries.values()})
    return {
        path: File(blobs[each.blob], "executable" if each.is_executable else "file" if each.is_file else "link")
        for path, each in entries.items()
    }
