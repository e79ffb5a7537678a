"""The file system as one command sees it: read-only, but for a list of rules of which the deepest wins."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path


class Access(Enum):
    READ = auto()
    WRITE = auto()
    # A folder that looks empty.
    HIDE = auto()
    # A file or socket that cannot be opened.
    MASK = auto()
    # A symbolic link to `source`.
    LINK = auto()
    # A folder whose changes go to a layer over it.
    OVERLAY = auto()


@dataclass(frozen=True)
class Layer:
    """The upper and the work folder of an overlay."""

    changes: Path
    work: Path


@dataclass(frozen=True)
class MountRule:
    access: Access
    path: Path
    # What appears at `path`, if not the host's own file.
    source: Path | None = None
    layer: Layer | None = None


_ROOT = MountRule(Access.READ, Path("/"))


class View:
    def __init__(self, rules: Iterable[MountRule] = (), variables: Mapping[str, str] | None = None) -> None:
        self._rules = {rule.path: rule for rule in rules}
        self.variables = dict(variables or {})

    @property
    def rules(self) -> list[MountRule]:
        """Outermost first."""
        return sorted(self._rules.values(), key=lambda rule: len(rule.path.parts))

    def rule_for(self, path: Path) -> MountRule:
        return self._rules.get(path) or next((self._rules[each] for each in path.parents if each in self._rules), _ROOT)

    def shows(self, path: Path) -> bool:
        """Whether a command finds the host's own file at `path`."""
        rule = self.rule_for(path)
        return rule.access in (Access.READ, Access.WRITE, Access.OVERLAY) and rule.source is None

    def can_change(self, path: Path) -> bool:
        return self.shows(path) and self.rule_for(path).access is Access.WRITE

    def add(self, access: Access, path: Path, source: Path | None = None) -> None:
        self._rules[path] = MountRule(access, path, source)

    def overlay(self, path: Path, layer: Layer, source: Path | None = None) -> None:
        self._rules[path] = MountRule(Access.OVERLAY, path, source, layer)

    def remove(self, path: Path) -> None:
        del self._rules[path]

    def anchor(self, path: Path) -> None:
        """Keep the folders above `path` from being renamed, which would carry it out from under its rule."""
        for folder in path.parents:
            if self.can_change(folder):
                self.add(Access.WRITE, folder)

    def copy(self) -> "View":
        return View(self._rules.values(), self.variables)
