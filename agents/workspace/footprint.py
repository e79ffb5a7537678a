from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Footprint:
    """What a call will plainly do to files. A folder stands for all that is in it."""

    # Their bytes may be changed in place, so only a copy keeps them.
    written: list[Path] = field(default_factory=list)
    moved: list[Path] = field(default_factory=list)
    # They are unlinked, so a hard link keeps them.
    removed: list[Path] = field(default_factory=list)
    # They may be created, or get other permissions.
    touched: list[Path] = field(default_factory=list)
    # Git may throw away any file that is not ignored.
    discards_unignored: bool = False
    # It removes files that are known only once it runs.
    removes_unnamed: bool = False
    # The call can change nothing else.
    is_complete: bool = True

    @property
    def at_risk(self) -> list[Path]:
        return [*self.written, *self.moved, *self.removed]

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys([*self.at_risk, *self.touched]))
