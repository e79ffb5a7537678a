"""A git repository of Aries's own whose work tree is the project. The user's repository is never touched."""

import asyncio
import io
import os
import shutil
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ...tools.code.walk import git_folder, global_ignore_file, repository_of
from ...tools.common.files import make_private

TIMEOUT_SECONDS = 60
DAY_SECONDS = 86_400

# Bytes are stored as they are, whatever the project's own .gitattributes asks for.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"
_CONFIG = "[core]\nrepositoryformatversion = 0\nfilemode = true\nlooseCompression = 1\n[gc]\nauto = 0\n"


class GitError(Exception):
    pass


class TreeEntry(NamedTuple):
    """A file in a tree."""

    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")

    @property
    def is_executable(self) -> bool:
        return self.mode == "100755"


ABSENT = TreeEntry("0" * 6, "0" * 40)


class GitReader(ABC):
    """Reads the trees and files that a repository stores."""

    @abstractmethod
    async def __call__(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run git on the repository. Raises GitError."""

    async def entries(self, tree: str) -> dict[str, TreeEntry]:
        rows = (row.partition("\t") for row in fields(await self("ls-tree", "-r", "-z", tree)))
        return {path: TreeEntry(*about.split()[::2]) for about, _, path in rows}

    async def differences(self, before: str, after: str) -> dict[str, tuple[TreeEntry, TreeEntry]]:
        listed = fields(await self("diff-tree", "-r", "-z", before, after))
        rows = zip(listed[1::2], (about[1:].split() for about in listed[::2]), strict=True)
        return {path: (TreeEntry(about[0], about[2]), TreeEntry(about[1], about[3])) for path, about in rows}

    async def missing(self, objects: Collection[str]) -> set[str]:
        rows = (await self("cat-file", "--batch-check", stdin=_lines(objects))).decode().splitlines()
        return {row.split()[0] for row in rows if row.endswith(" missing")}

    async def blobs(self, wanted: Collection[str]) -> dict[str, bytes]:
        """Those of them that are stored."""
        stream, found = io.BytesIO(await self("cat-file", "--batch", stdin=_lines(wanted))), {}
        while header := stream.readline().split():
            if header[1] == b"blob":
                found[header[0].decode()] = stream.read(int(header[2]) + 1)[:-1]
        return found


class ShadowGit(GitReader):
    def __init__(self, folder: Path, project: Path, environment: Mapping[str, str]) -> None:
        self._folder, self._project = folder, project
        self._variables = bare_variables(environment)
        self._index: Path | None = None

    def prepare(self, excluded: list[str]) -> None:
        """Create the repository if need be, and give this process an index of its own. Blocking."""
        make_private(self._folder)
        for name in ("objects", "refs", "info"):
            (self._folder / name).mkdir(mode=0o700, exist_ok=True)
        files = {"HEAD": "ref: refs/heads/main\n", "config": _CONFIG, "info/attributes": _ATTRIBUTES}
        for name, text in (files | {"info/exclude": "".join(f"{line}\n" for line in excluded)}).items():
            with tempfile.NamedTemporaryFile("wb", dir=self._folder, delete=False) as draft:
                draft.write(os.fsencode(text))
            Path(draft.name).replace(self._folder / name)
        self._index = Path(tempfile.mkdtemp(prefix="index-", dir=self._folder)) / "index"
        with suppress(FileNotFoundError):  # The last one spares hashing every file again.
            shutil.copy2(self._folder / "index", self._index)

    def ignore(self, patterns: Sequence[str]) -> None:
        """For this process alone, below the project's own rules. Blocking."""
        assert self._index
        file = self._index.with_name("ignored")
        file.write_bytes(b"".join(os.fsencode(f"{line}\n") for line in patterns))
        settings = {"COUNT": "1", "KEY_0": "core.excludesFile", "VALUE_0": str(file)}
        self._variables = self._variables | {f"GIT_CONFIG_{name}": value for name, value in settings.items()}

    def note_nested(self, folder: str) -> None:
        """Git tells of another repository in the project only until the index has a file from there. Blocking."""
        if folder not in self.nested():
            with (self._folder / "nested").open("ab") as file:
                file.write(os.fsencode(folder) + b"\0")

    def nested(self) -> list[str]:
        return fields(file.read_bytes()) if (file := self._folder / "nested").exists() else []

    def close(self) -> None:
        if self._index:
            with suppress(OSError):
                self._index.replace(self._folder / "index")
            shutil.rmtree(self._index.parent, ignore_errors=True)
            self._index = None

    async def merge(self, ours: str, base: str, theirs: str) -> str | None:
        """The blob with both sides' changes; None if they conflict, are binary or were not kept."""
        blobs = await self.blobs({ours, base, theirs})
        assert self._index
        files = {
            self._index.with_name(name): blob for name, blob in (("ours", ours), ("base", base), ("theirs", theirs))
        }
        try:
            await asyncio.to_thread(lambda: [file.write_bytes(blobs[blob]) for file, blob in files.items()])
            merged = await self("merge-file", "-p", *map(str, files))
        except (GitError, KeyError):
            return None
        return (await self("hash-object", "-w", "--stdin", stdin=merged)).decode().strip()

    def is_due_for_pruning(self) -> bool:
        """True at most once a day. Blocking."""
        stamp = self._folder / "pruned"
        age = time.time() - stamp.stat().st_mtime if stamp.exists() else None
        if age is None or age > DAY_SECONDS:
            stamp.touch()
        return age is not None and age > DAY_SECONDS

    async def prune(self, trees: set[str]) -> None:
        """Drop what neither `trees` nor the index needs. A day's grace covers what other processes are using."""
        kept = [f"040000 tree {tree}\t{tree}" for tree in trees - await self.missing(trees)]
        root = (await self("mktree", stdin=_lines(kept))).decode().strip()
        await self("prune", "--expire=1.day.ago", root)
        await asyncio.to_thread(self._remove_abandoned_indexes)

    def _remove_abandoned_indexes(self) -> None:
        for folder in self._folder.glob("index-*"):
            if folder.stat().st_mtime < time.time() - 30 * DAY_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)

    async def __call__(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        places = {"GIT_DIR": self._folder, "GIT_WORK_TREE": self._project, "GIT_INDEX_FILE": index or self._index}
        variables = self._variables | {name: str(path) for name, path in places.items()}
        return await run_git(arguments, self._project, variables, stdin=stdin, umask=0o077)


def bare_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """With these, git heeds neither the user's settings nor the system's."""
    unset = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_LITERAL_PATHSPECS": "1"}
    return {"PATH": environment.get("PATH", os.defpath), **unset}


async def run_git(
    arguments: Sequence[str], folder: Path, variables: Mapping[str, str], *, stdin: bytes = b"", umask: int = -1
) -> bytes:
    process = await asyncio.create_subprocess_exec(
        "git",
        *arguments,
        cwd=folder,
        env=variables,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        umask=umask,
        start_new_session=True,
    )
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            output, errors = await process.communicate(stdin)
    finally:
        if process.returncode is None:
            process.terminate()  # Unlike a kill, this lets git remove its lock.
            await process.wait()
    if process.returncode:
        raise GitError(errors.decode(errors="replace").strip())
    return output


def fields(listing: bytes) -> list[str]:
    """The parts of what git prints with -z."""
    return [os.fsdecode(field) for field in listing.split(b"\0")[:-1]]


def _lines(texts: Collection[str]) -> bytes:
    return "".join(f"{text}\n" for text in texts).encode()


DETACHED = "a detached HEAD"
MAX_COMMITS_READ = 1000
MAX_PATHS_NAMED = 500


def current_branch(project: Path) -> str:
    """Empty without a repository. Blocks."""
    with suppress(OSError, ValueError):
        head = (git_folder(repository_of(project)) / "HEAD").read_text().strip()
        return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else DETACHED
    return ""


class UsersGit:
    """Paths are relative to the project."""

    def __init__(self, project: Path, environment: Mapping[str, str]) -> None:
        self._project, self._variables = project, bare_variables(environment)

    async def tracked_though_ignored(self) -> set[str]:
        rules = await asyncio.to_thread(lambda: global_ignore_file(repository_of(self._project)))
        listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
        return set(await self._ask("-c", f"core.excludesFile={rules}", *listing))

    async def committed(self, paths: Collection[str]) -> set[tuple[str, str]]:
        """Each path with the blobs that a branch has had there, and with ABSENT's if HEAD lacks it."""
        named = ("--", *paths) if len(paths) <= MAX_PATHS_NAMED else ("--", ".")
        log = ("log", "-z", "--raw", "--no-abbrev", "--no-renames", "--relative", "--format=", f"-{MAX_COMMITS_READ}")
        rows = await self._ask(*log, "--branches", "HEAD", *named)
        found = {
            (path, blob) for about, path in zip(rows[::2], rows[1::2], strict=False) for blob in about.split()[2:4]
        }
        head = {
            row.partition("\t")[2]: row.split()[2] for row in await self._ask("ls-tree", "-r", "-z", "HEAD", *named)
        }
        found = {pair for pair in found if pair[1] != ABSENT.blob}
        return found | {(path, head.get(path, ABSENT.blob)) for path in paths}

    async def _ask(self, *arguments: str) -> list[str]:
        top = await asyncio.to_thread(repository_of, self._project)
        folder = await asyncio.to_thread(git_folder, top)
        if not await asyncio.to_thread(os.path.isdir, folder):
            return []
        variables = self._variables | {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(top), "GIT_NO_LAZY_FETCH": "1"}
        try:
            return fields(await run_git(("-c", "core.fsmonitor=false", *arguments), self._project, variables))
        except (GitError, OSError):
            return []
