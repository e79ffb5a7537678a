"""Git in the sandbox: the parts that commands may write, those that would run code outside, and masked secrets."""

import os
import re
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .paths import exists, is_file, read_small, real
from .policy import Policy
from .view import Access, View

NOTICE = "# Hidden by the Aries sandbox."

# What names programs for git to run, or sends git to other settings.
_CONTROLS = ("hooks", "config", "config.worktree", "commondir", "gitdir")
_FILTER = '[filter "aries-masked"]\nclean = "if test -w %f; then cat; else git cat-file blob :0:%f; fi"\n'


@dataclass(frozen=True)
class GitPaths:
    """Where a working tree's repository is kept."""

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


@dataclass(frozen=True)
class _GitMask:
    settings: Path
    tracked: frozenset[Path]


class GitMasks:
    """Keeps git from taking a masked secret for a change.

    An untracked secret is ignored. A tracked one gets a stand-in of the same size, which a filter turns back into
    what the index has. All of it is set through the environment, so nothing in the repository changes.
    """

    def __init__(self, policy: Policy, folder: Path) -> None:
        self._policy, self._folder = policy, folder
        self._program = policy.program("git")
        self._made: dict[tuple[GitPaths, tuple[Path, ...], int], _GitMask] = {}

    def apply(self, view: View, secrets: Sequence[Path]) -> None:
        groups = defaultdict(list)
        for secret in secrets:
            if repository := GitPaths.around(secret.parent):
                groups[repository].append(secret)
        for repository, paths in groups.items():
            if view.can_change(repository.own) or view.rule_for(repository.own).layer:
                with suppress(OSError, subprocess.SubprocessError):  # The plain masks remain.
                    self._mask(view, repository, tuple(paths))

    def _mask(self, view: View, repository: GitPaths, paths: tuple[Path, ...]) -> None:
        index = repository.own / "index"
        key = (repository, paths, index.stat().st_ctime_ns if index.exists() else 0)
        if key not in self._made:
            self._made[key] = self._make(repository, paths)
        made = self._made[key]
        count = view.variables.get("GIT_CONFIG_COUNT", "")
        number = int(count) if count.isdecimal() else 0
        view.variables |= {
            f"GIT_CONFIG_KEY_{number}": f"includeIf.gitdir:{_literal(str(repository.own))}.path",
            f"GIT_CONFIG_VALUE_{number}": str(made.settings),
            "GIT_CONFIG_COUNT": str(number + 1),
        }
        for path in made.tracked:
            view.add(Access.READ, path, self._stand_in(path))

    def _make(self, repository: GitPaths, paths: tuple[Path, ...]) -> _GitMask:
        names = [str(path.relative_to(repository.top)) for path in paths]
        # A file's own filter, as of git-crypt, would outrank ours and record the stand-in.
        listed = self._git(repository, "ls-files", "-z", "--", *(f":(literal,attr:!filter){name}" for name in names))
        tracked = set(listed.split("\0")) & set(names)
        additions = {
            "ignore": ("excludesFile", [f"/{_literal(name)}" for name in names]),
            "attributes": ("attributesFile", [f"/{_literal(name)} filter=aries-masked" for name in tracked]),
        }
        folder, settings = Path(tempfile.mkdtemp(dir=self._folder)), f"{_FILTER}[core]\n"
        usual = Path(self._policy.environment.get("XDG_CONFIG_HOME") or self._policy.user_folder / ".config") / "git"
        for name, (key, lines) in additions.items():
            chosen = self._git(repository, "config", "--global", "--includes", "--path", f"core.{key}").strip()
            users = read_small(Path(chosen) if chosen else usual / name)
            (folder / name).write_bytes(os.fsencode("\n".join([users, *lines, ""])))
            settings += f'{key} = "{folder / name}"\n'
        (folder / "config").write_bytes(os.fsencode(settings))
        return _GitMask(folder / "config", frozenset(repository.top / name for name in tracked))

    def _stand_in(self, path: Path) -> Path:
        """Git calls a file changed, unread, if its size or its executable bit differs."""
        status = path.stat()
        mode = 0o400 | status.st_mode & 0o100
        stand_in = self._folder / f"{status.st_size}-{mode:o}"
        if not stand_in.exists():
            with stand_in.open("wb") as file:
                file.write(NOTICE.encode().ljust(min(status.st_size, 1_000_000), b"\n"))
                file.truncate(status.st_size)
            stand_in.chmod(mode)
        return stand_in

    def _git(self, repository: GitPaths, *arguments: str) -> str:
        if not self._program:
            return ""
        # This runs outside the sandbox, so it must not start a program that the repository names.
        done = subprocess.run(
            [self._program, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null", *arguments],
            cwd=repository.top,
            env={**self._policy.environment, "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
        return os.fsdecode(done.stdout)


def _literal(name: str) -> str:
    """As a git pattern. White space would end it, so that becomes a wildcard."""
    return re.sub(r"\s", "?", re.sub(r"[\\*?\[]", r"\\\g<0>", name))
