"""The files that a server looks after, and places in their text. All of it blocks."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from threading import Event
from typing import NamedTuple

from ..code.textfile import TextFile, size_of_file
from ..code.walk import walk
from ..common.errors import ToolError
from ..common.text import shared_start
from ..contract import ToolContext
from .servers import Place

MAX_FILES_WALKED = 50_000
MAX_SOURCE_BYTES = 1_000_000
MAX_FILES_RANKED = 1000
MAX_WORDS_RANKED = 20
LEAST_SHARE_OF_BEST = 0.05

Stamps = dict[Path, tuple[int, int]]


class Spot(NamedTuple):
    """As the protocol counts: from 0, and columns in UTF-16 units."""

    path: Path
    line: int
    column: int


class Edit(NamedTuple):
    start: Spot
    end: Spot
    text: str


class Fault(NamedTuple):
    """An error, on a line that is counted from 0."""

    line: int
    message: str


class Findings(NamedTuple):
    """The errors in some files, at a time when the disk and the open texts were so."""

    files: Stamps
    texts: Mapping[Path, str]
    faults: dict[Path, list[Fault]]

    def hold_for(self, files: Stamps, before: Mapping[Path, str]) -> bool:
        """Whether the code was then as it is now, but for the texts in `before`."""
        same = all(self.texts.get(path, None if path in self.files else "") == text for path, text in before.items())
        return same and all(path in before for path, _ in self.files.items() ^ files.items())


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def index_in(line: str, column: int) -> int:
    """The character that a column stands for."""
    return len(line.encode("utf-16-le")[: column * 2].decode("utf-16-le", "ignore"))


def occurrences(symbol: str, text: str) -> Iterator[re.Match[str]]:
    return _finder(symbol).finditer(text)


def stamps_of(paths: Iterable[Path]) -> Stamps:
    found = {}
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found[path] = (status.st_ctime_ns, status.st_size)
    return found


def scan(place: Place, project: Path, stop: Event) -> Stamps:
    names, suffixes = islice(walk(place.root, stop, project=project), MAX_FILES_WALKED), tuple(place.language.kinds)
    return stamps_of(place.root / name for name in names if name.endswith(suffixes))


def read(context: ToolContext, path: Path) -> TextFile:
    """Raises ToolError for a file that is out of bounds, a secret, too large or not text."""
    if size_of_file(real := context.resolve(str(path))) > MAX_SOURCE_BYTES:
        raise ToolError(f"{context.shown(real)} has over {MAX_SOURCE_BYTES:,} bytes, too many for a language server.")
    return TextFile.read(real)


def texts_of(context: ToolContext, paths: Iterable[Path]) -> dict[Path, str]:
    """Of those that can be read."""
    texts = {}
    for path in paths:
        with suppress(OSError, ToolError):
            texts[path] = read(context, path).text
    return texts


def mentioning(symbol: str, files: Iterable[Path], near: Path, stop: Event) -> list[Path]:
    """Nearest first."""
    return [path for path, text in _contents(_nearest(files, near), stop) if any(occurrences(symbol, text))]


def likely_users(before: Mapping[Path, str], now: Mapping[Path, str], files: Iterable[Path], stop: Event) -> list[Path]:
    """Files that name a changed one, and then those that name its folder or lie in it.

    They rank by how many words of the removed lines they have, and a rare word counts for more.
    """
    names = [_finder(name) for path in before for name in (path.stem, path.parent.name)]
    folders, stems = {path.parent for path in before}, {_finder(path.stem) for path in before}
    words = dict.fromkeys(path.stem for path in before)
    for path, text in before.items():
        kept = set(now.get(path, "").split("\n"))
        words |= dict.fromkeys(re.findall(r"\w+", "\n".join(line for line in text.split("\n") if line not in kept)))
    wanted = list(map(_finder, islice(words, MAX_WORDS_RANKED)))
    others = _nearest((path for path in files if path not in before), next(iter(before)))[:MAX_FILES_RANKED]
    hits = {
        path: [word for word in wanted if word.search(text)]
        for path, text in _contents(others, stop)
        if path.parent in folders or any(name.search(text) for name in names)
    }
    spread = Counter(word for found in hits.values() for word in found)
    scores = {path: sum(1 / spread[word] for word in found) for path, found in hits.items()}
    least = max(scores.values(), default=0) * LEAST_SHARE_OF_BEST
    likely = (path for path in scores if scores[path] > least)
    return sorted(likely, key=lambda path: (stems.isdisjoint(hits[path]), -scores[path]))


def _finder(word: str) -> re.Pattern[str]:
    """The word comes first in the pattern, which makes the search many times faster."""
    return re.compile(rf"{re.escape(word)}(?![\w$])(?<![\w$]{re.escape(word)})")


def _nearest(files: Iterable[Path], near: Path) -> list[Path]:
    return sorted(files, key=lambda path: -shared_start(path.parts, near.parts))


def _contents(paths: Iterable[Path], stop: Event) -> Iterator[tuple[Path, str]]:
    for path in paths:
        with suppress(OSError, ToolError):
            if not stop.is_set() and not path.is_symlink() and size_of_file(path) <= MAX_SOURCE_BYTES:
                yield path, path.read_bytes().decode(errors="replace")
