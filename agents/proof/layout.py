"""A project's folders and manifests, read on demand and within limits."""

import json
import os
import posixpath
import shutil
import tomllib
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any

from ...tools import ToolError
from ...tools.code.roles import holds_tests, is_test, language_of
from ...tools.code.textfile import TextFile
from ...tools.code.walk import NOT_THE_PROJECTS
from ...tools.common.patterns import deferred
from .invocation import KnownRunner
from .model import Check

# How many names one search lists: at the start of a session, and for a change.
MAX_NAMES_AT_START = 4_000
MAX_NAMES = 200_000

_NOT_SOURCE = NOT_THE_PROJECTS | {"build", "dist", "target", "vendor", "third_party", "site-packages", "htmlcov"}
_SAMPLES = deferred(r"(^|/)(_*(test)?fixtures?_*|testdata|node_modules)(/|$)")

# A check, and the names of the linters or scripts that it is made of.
Lint = tuple[Check, frozenset[str]]


@dataclass(frozen=True)
class Suite:
    """The tests of one package in one language."""

    language: str
    checks: tuple[Check, ...]
    # Whether there are tests here that belong to no package below it.
    has_own_tests: bool = True
    # All that it does is run the suites of the packages below it.
    delegates: bool = False
    # The packages below it whose tests it leaves to them, though its runner would collect them.
    leaves_out: tuple[str, ...] = ()
    # The lint checks that it runs as well, by the names of their runners.
    lints: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Package:
    """The name by which other packages of the project depend on it, and the names that it depends on."""

    name: str
    needs: frozenset[str]


@dataclass(frozen=True)
class Listing:
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


@dataclass
class ProjectLayout:
    """A cached view of a project's files. Paths are relative to the project, whose own folder is the empty string."""

    project: Path
    changed: Collection[str]
    environment: Mapping[str, str]
    stop: Event
    # Those to look for in the project's scripts and Makefiles.
    runners: Sequence[KnownRunner] = ()
    _listings: dict[str, Listing] = field(default_factory=dict)
    _texts: dict[str, str] = field(default_factory=dict)

    @property
    def _limit(self) -> int:
        return MAX_NAMES if self.changed else MAX_NAMES_AT_START

    def has(self, folder: str, *names: str) -> bool:
        base = posixpath.join(self.project, folder)
        return any(os.path.exists(f"{base}/{name}") for name in names)  # noqa: PTH110

    def which(self, program: str) -> str | None:
        return shutil.which(program, path=self.environment.get("PATH", os.defpath))

    def text(self, folder: str, name: str) -> str:
        path = posixpath.join(folder, name)
        if path not in self._texts:
            try:
                self._texts[path] = TextFile.read(self.project / path).text
            except (OSError, ValueError, ToolError):
                self._texts[path] = ""
        return self._texts[path]

    def table(self, folder: str, name: str, *keys: str) -> dict[str, Any]:
        """A table in a JSON or TOML file. It is empty if anything on the way is missing or malformed."""
        try:
            found = (json.loads if name.endswith(".json") else tomllib.loads)(self.text(folder, name))
        except (ValueError, RecursionError):
            return {}
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            try:
                with os.scandir(self.project / folder) as found:
                    first = islice(found, self._limit // 2)
                    entries = sorted((each.name, each.is_dir(follow_symlinks=False)) for each in first)
            except (OSError, ValueError):
                entries = []
            files = tuple(name for name, is_folder in entries if not is_folder)
            self._listings[folder] = Listing(files, tuple(name for name, is_folder in entries if is_folder))
        return self._listings[folder]

    def subfolders(self, folder: str) -> list[str]:
        """Those that may hold the project's own code."""
        names = [name for name in self.listing(folder).folders if name not in _NOT_SOURCE and name[0] != "."]
        return [path for name in names if not _SAMPLES.search(path := posixpath.join(folder, name))]

    def folders(self, top: str, is_entered: Callable[[str], bool]) -> Iterator[str]:
        """`top` and what is below it: folders of tests first, and then the nearest."""
        waiting = deque([top])
        left = self._limit
        while waiting and left > 0 and not self.stop.is_set():
            folder = waiting.popleft()
            listing = self.listing(folder)
            # Opening a folder costs about as much as ten names.
            left -= len(listing.files) + len(listing.folders) + 10
            is_environment = "pyvenv.cfg" in listing.files or "conda-meta" in listing.folders
            if folder != top and (is_environment or not is_entered(folder)):
                continue
            yield folder
            for below in self.subfolders(folder):
                (waiting.appendleft if posixpath.basename(below).startswith("test") else waiting.append)(below)

    def tests(self, top: str, language: str, is_package: Callable[[str], bool], limit: int) -> list[str]:
        """A package's own test files, as seen from its folder. Changed ones come first, even if they are gone.

        For a language that `language_of` calls "other", give its suffix.
        """
        start = len(top) + bool(top)
        changed = [
            path for path in self.changed if next((f for f in above(path) if f == top or is_package(f)), None) == top
        ]
        listed = (
            f"{folder}/{name}" if folder else name
            for folder in self.folders(top, lambda folder: not is_package(folder))
            for name in self.listing(folder).files
        )
        likely = (path[start:] for paths in (sorted(changed), listed) for path in paths if _may_be_test(path))
        tests = (path for path in likely if holds_tests(path) and language in (language_of(path), Path(path).suffix))
        return list(dict.fromkeys(islice(tests, limit)))


def above(path: str) -> list[str]:
    """The folders that hold a path, nearest first."""
    parts = path.split("/")
    return ["/".join(parts[:length]) for length in reversed(range(len(parts)))]


def upwards(folder: str) -> list[str]:
    return [folder, *above(folder)] if folder else [""]


def is_sample(folder: str) -> bool:
    """Whether a manifest there is only material for somebody's tests."""
    return bool(_SAMPLES.search(folder)) or is_test(f"{posixpath.dirname(folder)}/")


def _may_be_test(path: str) -> bool:
    return "test" in path or "spec" in path
