"""Where a command's paths lead, given the folders that its shell may be in."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from ...tools import ToolError
from ...tools.common.patterns import expand_braces
from ...tools.shell.script import Redirect, Word
from .boundary import Boundary, OutsideError
from .programs import Touch, Use, touches
from .steps import ProgramStep, Reading

MAX_FOLDERS_FOLLOWED = 16
MAX_PATHS_EXPANDED = 20_000

_DEVICE = re.compile(r"/dev/(?:null|zero|u?random|std(?:in|out|err)|tty|fd/[012])|-")
# Installed software and facts about the machine, which a command may read if the user agrees.
_PUBLIC = re.compile(r"/(?:usr|s?bin|lib\w*|opt|nix|System|etc/os-release|proc/(?:cpuinfo|meminfo|version))(?:/|$)")
_DELETES_GIT = "That would delete .git, which Aries never does."


@dataclass
class Places:
    """Raises ToolError at the first path that may not be touched."""

    boundary: Boundary
    # Whether /tmp is the sandbox's own.
    private_tmp: bool
    # Secrets that the user has opened to commands.
    granted: frozenset[Path] = frozenset()
    # Files that redirects write.
    redirected: list[Path] = field(default_factory=list)
    # Each step that runs a program, with where its arguments lead.
    steps: list[tuple[ProgramStep, list[tuple[Use, Path]]]] = field(default_factory=list)
    # Why a rule is not enough.
    doubt: str = ""
    # An argument that may be no path names something outside the project.
    strays: bool = False
    # The likeliest is last. A `cd` may fail or be skipped, so an earlier one stays possible.
    _folders: list[Path] = field(default_factory=list)

    def follow(self, reading: Reading) -> None:
        self._folders = [self.boundary.project / reading.folder]
        for item in reading.items:
            if isinstance(item, Redirect):
                paths = self._check(Touch(item.target, "write" if item.writes else "read"))
                self.redirected += paths if item.writes else []
            elif item.program in ("cd", "pushd"):
                self._change_folder(item)
            else:
                used = [(touch.use, path) for touch in touches(item) for path in self._check(touch)]
                if item.program == "rm" and any(use == "remove" and _is_repository(path) for use, path in used):
                    raise ToolError(_DELETES_GIT)
                self.steps.append((item, used))

    def _change_folder(self, step: ProgramStep) -> None:
        target = step.arguments[-1] if step.arguments else Word("~")
        if len(step.arguments) > 1 or target.dynamic or target.pattern or target.text.startswith("-"):
            self.doubt = "changes to a folder that Aries cannot tell"
        self._check(Touch(target, "name"))
        reached = [path for folder in self._folders for path in self._paths(target, folder)]
        self._folders = list(dict.fromkeys(reached if step.certain and reached else [*self._folders, *reached]))
        if len(self._folders) > MAX_FOLDERS_FOLLOWED:
            self._folders, self.doubt = self._folders[-MAX_FOLDERS_FOLLOWED:], "changes folder too often to follow"

    def _check(self, touch: Touch) -> list[Path]:
        """The paths within bounds that `touch` may mean."""
        if _DEVICE.fullmatch(touch.word.text) or (touch.use == "maybe" and len(touch.word.text) > 1000):
            return []
        if touch.word.dynamic and touch.use in ("read", "write", "remove"):
            self.doubt = "uses a path that Aries cannot tell"
        found = []
        for folder in self._folders:
            try:
                paths = self._paths(touch.word, folder, itself=touch.use == "remove")
                found += [path for path in paths if self._admit(path, touch.use)]
            except ToolError:
                if folder == self._folders[-1]:
                    raise
                self.doubt = "may reach outside the project"
        return found

    def _admit(self, path: Path, use: Use) -> bool:
        boundary = self.boundary
        if use == "remove" and (boundary.user_folder.is_relative_to(path) or self._is_all_of_home(path)):
            raise ToolError("Aries never wipes a home or root folder.")
        if use == "remove" and path == boundary.project and os.path.lexists(path / ".git"):
            raise ToolError(_DELETES_GIT)
        shows_it = use == "read" or (use == "maybe" and path not in self.granted and os.path.exists(path))  # noqa: PTH110
        if shows_it and boundary.is_secret(path):
            raise ToolError(f"{boundary.shown(path)} holds secrets, which Aries never reads.")
        if use == "maybe":
            self.strays |= not path.is_relative_to(boundary.project) and os.path.lexists(path)
            return False
        try:
            boundary.check_place(path, write=use in ("write", "remove"))
        except OutsideError:
            if use in ("name", "read") and _PUBLIC.match(str(path)):
                self.doubt = "reads outside the project"
            elif not self._is_scratch(path):
                raise
            return False
        return True

    def _is_all_of_home(self, path: Path) -> bool:
        return path.name in ("*", ".*") and self.boundary.user_folder.is_relative_to(path.parent)

    def _is_scratch(self, path: Path) -> bool:
        """A path that names something in the machine's own /tmp is not meant for the sandbox's."""
        in_tmp = self.private_tmp and path.parts[:2] == ("/", "tmp")
        return in_tmp and (len(path.parts) == 2 or not os.path.lexists(Path(*path.parts[:3])))

    def _paths(self, word: Word, folder: Path, *, itself: bool = False) -> Iterator[Path]:
        """With `itself`, a link stands for itself and not for what it points to."""
        for name in self._names(word, folder):
            parent, last = os.path.split(name)
            is_link = itself and last not in ("", ".", "..", "~")
            yield self.boundary.real(parent or ".", folder) / last if is_link else self.boundary.real(name, folder)

    def _names(self, word: Word, folder: Path) -> Iterator[str]:
        text = word.text
        if word.dynamic:
            known = {"HOME": self.boundary.user_folder, "PWD": folder}
            text = re.sub(r"\$\{(HOME|PWD)\}|\$(HOME|PWD)\b", lambda name: str(known[name[1] or name[2]]), text)
            if "$" in text or "{}" in text:
                return
        for choice in islice(expand_braces(text), MAX_PATHS_EXPANDED) if word.pattern else [text]:
            yield choice
            if word.pattern:
                pattern = re.sub("^~(?=/)", lambda _: str(self.boundary.user_folder), choice)
                yield from islice(glob.iglob(pattern, root_dir=folder), MAX_PATHS_EXPANDED)  # noqa: PTH207


def _is_repository(path: Path) -> bool:
    return not os.path.islink(path) and os.path.isdir(path / ".git")  # noqa: PTH112, PTH114
