"""Turns a policy into the view that the next command gets. All of this blocks."""

import os
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..common.files import make_private
from ..common.secret_files import HOME_SECRETS, could_be_secret, holds_token, is_secret, is_template
from . import host
from .paths import exists, is_file, is_folder, real, within
from .policy import Enclosure, Policy
from .process import UNATTENDED
from .repository import GitMasks, GitPaths
from .scratch import Cache, Scratch
from .view import Access, View

MAX_FOLDERS = 50_000
# Each is a mount, and bubblewrap takes only so many arguments.
MAX_MASKS = 1000
HOME_DEPTH, HOME_FOLDERS = 2, 2000

# A folder that changed this recently could change again without a new timestamp.
_SETTLED_NANOSECONDS = 2_000_000_000
# Other people's code: large, and its keys are test data that it may need.
_SKIPPED = frozenset(
    {".git", ".hg", ".svn", "node_modules", "site-packages", "__pycache__", ".mypy_cache", ".ruff_cache", ".tox"}
)
# Ways to programs that act for the user outside the sandbox.
_AGENTS = frozenset(
    {
        *("SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "GNOME_KEYRING_CONTROL", "GIT_ASKPASS", "SSH_ASKPASS"),
        *("DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "DOCKER_HOST", "CONTAINER_HOST", "TMUX", "STY", "NVIM"),
        *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "VSCODE_IPC_HOOK_CLI", "VSCODE_GIT_IPC_HANDLE"),
    }
)


@dataclass(frozen=True)
class _Listing:
    changed: int
    folders: list[str]
    candidates: list[str]


class SecretFinder:
    """Remembers each folder's listing until the folder changes, so a later search costs one `stat` a folder."""

    def __init__(self) -> None:
        self._listings: dict[str, _Listing] = {}

    def search(self, root: Path, *, depth: int = 100, folders: int = MAX_FOLDERS) -> Iterator[Path]:
        """The real locations of the secret files under `root`, nearest first. Ignore files play no part."""
        waiting = deque([(str(root), 0)])
        for _ in range(folders):
            if not waiting:
                return
            folder, level = waiting.popleft()
            listing = self._list(folder)
            for name in listing.candidates:
                path = real(name)
                if is_file(path) and not is_template(path.name) and (is_secret(name) or holds_token(Path(name))):
                    yield path
            if level < depth:
                waiting.extend((each, level + 1) for each in listing.folders)

    def _list(self, folder: str) -> _Listing:
        try:
            changed = os.stat(folder).st_ctime_ns  # noqa: PTH116 (a Path for each folder would double the time)
            if (known := self._listings.get(folder)) and known.changed == changed:
                return known
            settled = changed < time.time_ns() - _SETTLED_NANOSECONDS
            listing = _Listing(changed, [], [])
            with os.scandir(folder) as entries:
                for entry in entries:
                    if not entry.is_dir(follow_symlinks=False):
                        if could_be_secret(entry.path):
                            listing.candidates.append(entry.path)
                    elif entry.name not in _SKIPPED:
                        listing.folders.append(entry.path)
        except OSError:
            return _Listing(0, [], [])
        if settled:
            self._listings[folder] = listing
        return listing


class Layout:
    def __init__(
        self, policy: Policy, scratch: Scratch, caches: Sequence[Cache], *, mounts: bool, layers: bool
    ) -> None:
        """Without `mounts` nothing can be put in another's place, and without `layers` no cache has one over it."""
        self._policy, self._scratch, self._mounts = policy, scratch, mounts
        self._finder = SecretFinder()
        self._git_masks = GitMasks(policy, scratch.folder("git"))
        self._lock = threading.Lock()
        self._base = View()
        if mounts:
            self._replace_shared_folders()
        self._place_caches(caches, layers)
        self._moved_caches = dict(self._base.variables)
        self._base.variables = self._variables(policy.environment)
        self._base.add(Access.HIDE, scratch.root)
        self._base.add(Access.READ, scratch.folder("git"))
        self._base.add(Access.WRITE, scratch.folder("tmp"))

    def view(self) -> tuple[View, GitPaths | None]:
        """For the files as they are now; and the repository that the command can write to."""
        with self._lock:
            view = self._base.copy()
            for path in filter(exists, self._policy.writable):
                view.add(Access.WRITE, path)
            repository = self._open_repository(view)
            self._guard(view, repository)
            self._hide_secrets(view)
            self._mask_sockets(view)
            if self._mounts:
                _enclose(view)
            return view, repository

    def enclosed_view(self, enclosure: Enclosure, variables: Mapping[str, str], sockets: Iterable[str]) -> View:
        """A view in which none of the user's files can change. `sockets` are those of the session's own servers."""
        with self._lock:
            view = self._base.copy()
            view.variables = self._variables(enclosure.environment) | dict(variables)
            for path in self._usually_writable(enclosure.project):
                # A goal's worktree lies in a folder that is about to be hidden.
                if not view.shows(path) or within(path, self._policy.hidden):
                    view.add(Access.READ, path)
            view.add(Access.WRITE, enclosure.writable)
            if enclosure.is_overlay:
                self._add_overlays(view, enclosure, sockets)
            elif enclosure.is_apart:
                view.add(Access.WRITE, host.TMP, enclosure.layer("shared").changes)
            self._guard(view, None)
            self._hide_secrets(view)
            self._mask_sockets(view)
            self._follow_changes(view, enclosure)
            if self._mounts:
                _enclose(view)
            return view

    def _usually_writable(self, project: Path) -> list[Path]:
        """Outermost first."""
        paths = [project, *filter(exists, self._policy.writable)]
        repository = GitPaths.around(project)
        if repository and repository.is_genuine and not self._policy.user_folder.is_relative_to(repository.top):
            paths += [repository.top, repository.common]
        return sorted(set(paths) - {host.TMP})

    def _add_overlays(self, view: View, enclosure: Enclosure, sockets: Iterable[str]) -> None:
        for rule in view.rules:
            if rule.access is Access.READ and rule.path.is_relative_to(enclosure.project):
                view.remove(rule.path)
        temporary = self._scratch.folder("tmp")
        view.overlay(enclosure.project, enclosure.layer("project"))
        # The overlay is a file system of its own, at whose edge git would stop looking for the repository.
        view.variables.setdefault("GIT_DISCOVERY_ACROSS_FILESYSTEM", "1")
        view.overlay(host.TMP, enclosure.layer("shared"), self._scratch.folder("shared"))
        view.overlay(temporary, enclosure.layer("tmp"))
        # No connection passes through an overlay.
        for path in map(Path, sockets):
            rule = view.rule_for(path)
            source = (rule.source or rule.path) / path.relative_to(rule.path) if rule.layer else None
            if source and real(source) == source and host.is_socket(source):
                view.add(Access.READ, path, source)

    def _follow_changes(self, view: View, enclosure: Enclosure) -> None:
        """A mask would bring back a file that is gone, and a secret is one in every version."""
        displaced = {enclosure.root / name for name in enclosure.displaced}
        changed = displaced | {enclosure.root / name for name in enclosure.written}
        for rule in view.rules:
            if rule.path in displaced or not changed.isdisjoint(rule.path.parents):
                view.remove(rule.path)
        for name in enclosure.written:
            original = enclosure.project / name
            rule = view.rule_for(original)
            if rule.path == original and not view.shows(original):
                view.add(rule.access, enclosure.root / name, rule.source)
            elif is_secret(name) and not within(original, self._policy.secrets):
                view.add(Access.MASK, enclosure.root / name)

    def _variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        granted = [str(path) for path in self._policy.sockets]
        variables = {
            name: value
            for name, value in environment.items()
            if name not in _AGENTS or any(path in value for path in granted)
        }
        temporary = str(self._scratch.folder("tmp"))
        variables |= UNATTENDED | dict.fromkeys(("TMPDIR", "TMP", "TEMP"), temporary)
        variables["PWD"] = str(self._policy.project)
        if os.getuid() == 0:  # Root's tar would fail to give files to users that the sandbox does not know.
            variables.setdefault("TAR_OPTIONS", "--no-same-owner")
        return variables | self._moved_caches

    def _replace_shared_folders(self) -> None:
        """/tmp and /run are where other programs keep their sockets."""
        view, policy = self._base, self._policy
        view.add(Access.WRITE, host.TMP, self._scratch.folder("shared"))
        if host.RUN.is_dir():
            view.add(Access.HIDE, host.RUN)
        needed = {policy.project, policy.user_folder, *host.needed_paths(policy.environment)}
        needed |= {Path(os.path.normpath(policy.environment.get("HOME", "/")))}
        needed = {path for path in needed - {host.TMP, host.RUN} if exists(path)}
        for path in sorted(map(real, needed)):
            if not view.shows(path) and not within(path, policy.hidden):
                view.add(Access.READ, path)
        for path in sorted(needed):
            if path != real(path) and not view.shows(path) and view.rule_for(path).access is not Access.LINK:
                view.add(Access.LINK, path, real(path))

    def _place_caches(self, caches: Sequence[Cache], layers: bool) -> None:
        for cache in caches:
            if layers and cache.exists:
                self._base.add(Access.WRITE, cache.original, cache.private)
            elif cache.is_disposable:
                place = self._scratch.folder("cache") / cache.private.name
                self._base.add(Access.WRITE, place.parent)
                self._base.variables[cache.variable] = str(place)
        # With an empty cache, Go first compiles its whole standard library.
        if (kept := self._policy.go_cache) and self._mounts and not layers:
            with suppress(OSError):
                make_private(kept)
                place = self._scratch.folder("cache/go-build")
                self._base.add(Access.WRITE, place, kept)
                self._base.variables["GOCACHE"] = str(place)

    def _open_repository(self, view: View) -> GitPaths | None:
        """Committing writes outside the project when that is a subfolder, a submodule or a linked working tree."""
        project = self._policy.project
        repository = GitPaths.around(project) if view.can_change(project) else None
        if repository is None or view.can_change(repository.common):
            return repository
        if not repository.is_genuine or self._policy.user_folder.is_relative_to(repository.top):
            return None
        if not view.shows(repository.top) and repository.top != host.TMP:
            view.add(Access.READ, repository.top)
        view.add(Access.WRITE, repository.common)
        return repository

    def _guard(self, view: View, repository: GitPaths | None) -> None:
        policy = self._policy
        for path in (*map(real, policy.guarded), *(repository.controls() if repository else ())):
            if view.can_change(path) and exists(path):
                view.anchor(path)
                view.add(Access.READ, path)
        for folder in policy.hidden:
            if view.can_change(folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if folder != policy.project:
                self._hide(view, folder)
        for path in filter(exists, (*policy.readable, *([real(policy.outputs())] if policy.outputs else []))):
            if not view.shows(path):
                view.add(Access.READ, path)

    def _hide_secrets(self, view: View) -> None:
        policy = self._policy
        for name in HOME_SECRETS:
            if not within(path := real(policy.user_folder / name), policy.secrets):
                self._hide(view, path)
        found = (path for path in self._secret_files() if self._is_exposed(view, path))
        secrets = list(dict.fromkeys(islice((path for path in found if not within(path, policy.secrets)), MAX_MASKS)))
        for path in secrets:
            view.add(Access.MASK, path)
        if self._mounts:
            self._git_masks.apply(view, secrets)
        for path in filter(exists, policy.secrets):
            if not view.shows(path) and not within(path, policy.hidden):
                view.add(Access.READ, path)

    def _secret_files(self) -> Iterator[Path]:
        home = self._policy.user_folder
        yield from self._finder.search(home, depth=0)
        for folder in dict.fromkeys([*self._policy.writable, *self._policy.readable]):
            if not home.is_relative_to(folder):
                yield from self._finder.search(folder)
        if self._mounts:  # On macOS, looking into Documents and the like makes the system ask the user.
            yield from self._finder.search(home, depth=HOME_DEPTH, folders=HOME_FOLDERS)

    def _mask_sockets(self, view: View) -> None:
        for path in host.sockets():
            if view.shows(path) and not path.is_relative_to("/dev"):
                view.add(Access.MASK, path)
        for path in filter(host.is_socket, self._policy.sockets):
            view.add(Access.READ, real(path))
            if not view.shows(spelled := real(path.parent) / path.name):
                view.add(Access.READ, spelled, real(path))

    def _hide(self, view: View, path: Path) -> None:
        if self._is_exposed(view, path) and exists(path):
            view.anchor(path)
            view.add(Access.HIDE if is_folder(path) else Access.MASK, path)

    def _is_exposed(self, view: View, path: Path) -> bool:
        """Directly, or through a cache's layer."""
        rule = view.rule_for(path)
        return view.shows(path) or (rule.access is Access.WRITE and rule.path != host.TMP)


def _enclose(view: View) -> None:
    """Make the way to what is shown under /tmp read-only, so that a write beside the project fails and is not lost."""
    for rule in view.rules:
        with suppress(ValueError, IndexError):
            top = host.TMP / rule.path.relative_to(host.TMP).parts[0]
            if top != rule.path and view.rule_for(top).path == host.TMP and not view.shows(top):
                view.add(Access.HIDE, top)
