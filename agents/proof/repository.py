"""A change read from the user's own git repository: a commit on one side, and the work tree on the other.

Only git's plumbing is used, since `git diff` and `git status` rewrite the index.
"""

import asyncio
import os
import stat
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ...tools.code.roles import is_artefact, is_test, language_of
from ...tools.code.walk import NOT_THE_PROJECTS
from ...tools.common.secret_files import is_secret
from ...tools.common.text import one_line, readable_size
from ..errors import UsageError
from ..workspace.git import ABSENT, TIMEOUT_SECONDS, GitError, GitReader, TreeEntry, fields, run_git
from .change import Change, FileChange
from .model import File
from .scratch_environment import without_git_locations

MAX_FILE_BYTES = 10_000_000
MAX_CHANGE_BYTES = 500_000_000

_SUBMODULE = "160000"
_TOO_LARGE = f"is larger than {readable_size(MAX_FILE_BYTES)}"
# No lock, no fetch into a partial clone, and no question on the terminal.
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_TERMINAL_PROMPT": "0"}
# Each of these would run a program or write to the repository when a scratch index is saved.
_SETTINGS = (f"core.hooksPath={os.devnull}", "core.fsmonitor=false", "core.splitIndex=false", "index.sparse=false")


@dataclass(frozen=True)
class Difference:
    """How the work tree differs from a commit."""

    # The commit; empty if the repository has none.
    base: str
    change: Change
    # Changed paths that cannot be put back, each with the reason, as in "is a submodule".
    left_out: Mapping[str, str]


class _Listed(NamedTuple):
    """A path that git takes to differ. It may only have been touched."""

    old: TreeEntry
    new_mode: str


class LeftOutError(Exception):
    pass


class Repository(GitReader):
    """The user's repository, which is only read. Its methods raise UsageError."""

    def __init__(self, root: Path, environment: Mapping[str, str]) -> None:
        self.root = root
        # In a hook, git's own variables are right only for the folder in which the hook began.
        self._variables = without_git_locations(environment) | _VARIABLES

    @classmethod
    async def around(cls, folder: Path, environment: Mapping[str, str]) -> "Repository":
        try:
            top = await cls(folder, environment)("rev-parse", "--show-toplevel")
        except GitError as error:
            raise UsageError(
                f"There is no git work tree here to compare with a commit. Git says: {one_line(str(error), 400)}"
            ) from None
        return cls(Path(os.fsdecode(top.removesuffix(b"\n"))), environment)

    async def since(self, ref: str) -> Difference:
        """All that has changed since HEAD parted from `ref`, committed or not."""
        try:
            base = await self._merge_base(ref)
            untracked = await self._untracked()
            listed = dict.fromkeys(untracked, _Listed(ABSENT, ABSENT.mode)) | await self._tracked(base)
            return await self._read(base, listed)
        except GitError as error:
            raise UsageError(f"Git cannot read the change: {one_line(str(error), 400)}") from None

    async def _merge_base(self, ref: str) -> str:
        if ref.startswith("-") or not ref or "\0" in ref:
            raise UsageError(f"`{one_line(ref)}` cannot name a commit. Give a branch, a tag or a commit's id.")
        commit = await self._answer("rev-parse", "--verify", "--quiet", f"{ref}^{{commit}}")
        if ref == "HEAD":
            return commit
        if commit and (base := await self._answer("merge-base", commit, "HEAD")):
            return base
        problem = (
            f"`{one_line(ref)}` shares no history with HEAD" if commit else f"There is no commit `{one_line(ref)}`"
        )
        if await self._answer("rev-parse", "--is-shallow-repository") == "true":
            raise UsageError(
                f"{problem} in this shallow clone. Fetch it with its history, as with `git fetch --unshallow`, "
                "or `fetch-depth: 0` in GitHub Actions."
            )
        raise UsageError(f"{problem}. Give the branch, tag or commit that this work began from.")

    async def _untracked(self) -> list[str]:
        excluded = (f"--exclude={name}" for name in NOT_THE_PROJECTS)
        paths = fields(await self("ls-files", "-z", "--others", "--exclude-standard", *excluded))
        marks = (path.partition("/pyvenv.cfg" if "/pyvenv.cfg" in path else "/conda-meta/") for path in paths)
        environments = tuple({f"{folder}/" for folder, mark, _ in marks if mark})
        return [path for path in paths if not path.startswith(environments) and not _is_litter(path, tracked=False)]

    async def _tracked(self, base: str) -> dict[str, _Listed]:
        tree = base or (await self("hash-object", "-t", "tree", "--stdin")).decode().strip()
        rows = fields(await self("diff-index", "-z", "--no-renames", "--ignore-submodules=untracked", tree, "--"))
        listed = {}
        for about, path in zip(rows[::2], rows[1::2], strict=True):
            old_mode, new_mode, blob, *_ = about[1:].split()
            if not _is_litter(path, tracked=True):
                listed[path] = _Listed(ABSENT if old_mode == ABSENT.mode else TreeEntry(old_mode, blob), new_mode)
        return listed

    async def _read(self, base: str, listed: Mapping[str, _Listed]) -> Difference:
        touched = await self._only_touched(listed)
        listed = {path: listed[path] for path in sorted(listed.keys() - touched)}
        left_out = {path: why for path, each in listed.items() if (why := _why_left_out(path, each))}
        old = {path: each.old for path, each in listed.items() if each.old != ABSENT and path not in left_out}
        left_out |= dict.fromkeys(await self._too_large(base, old), _TOO_LARGE)
        wanted = {path: each for path, each in listed.items() if path not in left_out}
        with tempfile.TemporaryDirectory(prefix="aries-base-") as folder:
            checkout = await self._check_out({path: old[path] for path in old.keys() & wanted.keys()}, Path(folder))
            change, unread = await asyncio.to_thread(_compare, checkout, self.root, wanted)
        return Difference(base, change, left_out | unread)

    async def _only_touched(self, listed: Mapping[str, _Listed]) -> set[str]:
        """The files that git would store as they were, once it has converted their line ends or filtered them."""
        same_mode = (path for path, each in listed.items() if each.old.is_file and each.old.mode == each.new_mode)
        paths = await asyncio.to_thread(lambda: [path for path in same_mode if _is_readable(self.root / path)])
        if not paths:
            return set()
        blobs = await self("hash-object", "--stdin-paths", stdin=b"".join(map(_quoted_line, paths)))
        return {path for path, blob in zip(paths, blobs.decode().split(), strict=True) if blob == listed[path].old.blob}

    async def _too_large(self, base: str, entries: Mapping[str, TreeEntry]) -> list[str]:
        if not entries:
            return []
        blobs = "".join(f"{entry.blob}\n" for entry in entries.values())
        sizes = (await self._answer("cat-file", "--batch-check=%(objectsize)", stdin=blobs.encode())).splitlines()
        if not sizes or not all(map(str.isdigit, sizes)):
            raise UsageError(f"This clone lacks files of the base. In a partial clone, `git diff {base}` fetches them.")
        return [path for path, size in zip(entries, sizes, strict=True) if int(size) > MAX_FILE_BYTES]

    async def _check_out(self, entries: Mapping[str, TreeEntry], folder: Path) -> Path:
        """The files as a checkout would write them, with the work tree's line ends and filters."""
        if entries:
            index = folder / "index"
            rows = b"".join(os.fsencode(f"{each.mode} {each.blob}\t{path}\0") for path, each in entries.items())
            await self("update-index", "-z", "--index-info", stdin=rows, index=index)
            await self("checkout-index", "--all", f"--prefix={folder}/files/", index=index)
        return folder / "files"

    async def _answer(self, *arguments: str, stdin: bytes = b"") -> str:
        """Empty if git has none."""
        try:
            return (await self(*arguments, stdin=stdin)).decode().strip()
        except GitError:
            return ""

    async def __call__(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        variables = self._variables | ({"GIT_INDEX_FILE": str(index)} if index else {})
        try:
            return await run_git([*settings, *arguments], self.root, variables, stdin=stdin)
        except FileNotFoundError:
            raise UsageError("Git is not installed, and the change is read with it.") from None
        except TimeoutError:
            raise UsageError(f"`git {arguments[0]}` did not end in {TIMEOUT_SECONDS} s.") from None


def _is_litter(path: str, *, tracked: bool) -> bool:
    """A test's data and committed source count, whatever they are called."""
    name = PurePosixPath(path)
    if not NOT_THE_PROJECTS.isdisjoint(name.parts) and not (tracked and is_test(path) and name.suffix != ".pyc"):
        return True
    return is_artefact(path) and not (tracked and (is_test(path) or language_of(f"source{name.suffix}")))


def _why_left_out(path: str, listed: _Listed) -> str:
    if _SUBMODULE in (listed.old.mode, listed.new_mode):
        return "is a submodule"
    if path.endswith("/"):
        return "is a repository of its own"
    return "may hold secrets" if is_secret(path) and not is_test(path) else ""


def _compare(checkout: Path, root: Path, listed: Mapping[str, _Listed]) -> tuple[Change, dict[str, str]]:
    change, left_out = {}, {}
    size = 0
    for path, each in listed.items():
        try:
            old = None if each.old == ABSENT else file_at(checkout, path)
            new = file_at(root, path)
        except (LeftOutError, OSError) as error:
            left_out[path] = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)
            continue
        if old and new:
            old = _written_like(new, old, same_mode=each.old.mode == each.new_mode)
        if not new and each.new_mode != ABSENT.mode:
            left_out[path] = "is not checked out"
        elif old != new:
            change[path] = FileChange(old, new)
            size += sum(len(file.content) for file in (old, new) if file)
        if size > MAX_CHANGE_BYTES:
            limit = readable_size(MAX_CHANGE_BYTES)
            raise UsageError(f"The change is larger than the limit of {limit}. Put what is generated in .gitignore.")
    return change, left_out


def _written_like(new: File, old: File, *, same_mode: bool) -> File:
    """Git may be set to overlook the executable bit."""
    return replace(old, mode=new.mode) if same_mode and "link" not in (old.mode, new.mode) else old


def file_at(root: Path, path: str) -> File | None:
    """None if it is missing, has become a folder, or lies behind a link."""
    place = root / path
    if any((root / folder).is_symlink() for folder in PurePosixPath(path).parents[:-1]):
        return None
    try:
        status = place.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(status.st_mode):
        return File(os.readlink(os.fsencode(place)), "link")  # noqa: PTH115 - A Path would tidy the target.
    if stat.S_ISDIR(status.st_mode):
        return None
    if not stat.S_ISREG(status.st_mode):
        raise LeftOutError("is no ordinary file")
    if status.st_size > MAX_FILE_BYTES:
        raise LeftOutError(_TOO_LARGE)
    return File(place.read_bytes(), "executable" if status.st_mode & stat.S_IXUSR else "file")


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file()


def _quoted_line(path: str) -> bytes:
    """In the C style that git reads, so that any name fits on a line."""
    return b'"%s"\n' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))
