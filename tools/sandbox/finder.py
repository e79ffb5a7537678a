"""Finding secret files before every command, without listing a big tree every time."""

import os
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..common.secret_files import could_be_secret, holds_token, is_secret, is_template
from .paths import is_file, real

MAX_FOLDERS = 50_000
# A folder that changed this recently could change again without a new timestamp.
_SETTLED_NANOSECONDS = 2_000_000_000
# Other people's code: large, and its keys are test data that it may need.
_SKIPPED = frozenset(
    {".git", ".hg", ".svn", "node_modules", "site-packages", "__pycache__", ".mypy_cache", ".ruff_cache", ".tox"}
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
