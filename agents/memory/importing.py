"""JSON Lines of {text, source?, time?} as episodes. It blocks."""

import json
from collections import Counter
from datetime import tzinfo
from pathlib import Path

from ...tools.code.textfile import TextFile, plain
from ...tools.common.text import one_line
from ..errors import UsageError
from . import journal
from .index import MemoryChange
from .model import MAX_TEXT_CHARACTERS, Memory, id_from
from .secret_screen import SecretScreen
from .times import read_time, written

MAX_FILE_BYTES = 200_000_000
MAX_EPISODES = 1_000_000
# A journal stays small enough to open in an editor, and to read again after an edit.
JOURNAL_EPISODES, JOURNAL_CHARACTERS = 1000, 1_000_000
IMPORTED = "imported"


def read_lines(file: Path) -> list[str]:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"{file} is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    if not (decoded := TextFile.decode(data)):
        raise UsageError(f"{file} is not text.")
    return decoded.text.split("\n")


def read_episodes(file: Path, screen: SecretScreen, zone: tzinfo | None, now: float) -> list[Memory]:
    """The whole file is checked before any of it is stored."""
    lines, episodes, seen = read_lines(file), [], Counter[str]()
    if len(lines) > MAX_EPISODES + 1:
        raise UsageError(f"{file} has more than the limit of {MAX_EPISODES:,} lines.")
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                text, source, time = _fields(line, zone)
            except ValueError as error:
                raise UsageError(f"Line {number} of {file}: {error}. Nothing was imported.") from None
            text, source = screen.masked(text), screen.masked(source)
            # The same line has the same id next time, so a file that has grown can be imported again.
            seen[key := id_from(text, source, time)] += 1
            when = now if time is None else time
            episodes.append(Memory(id=id_from(key, seen[key]), text=text, kind="episode", source=source, time=when))
    return episodes


def store(change: MemoryChange, episodes: list[Memory]) -> int:
    """Returns how many of them were new."""
    known = {each for (each,) in change.rows("SELECT id FROM memories WHERE scope = ?", change.folder.project)}
    journals: list[list[Memory]] = []
    size = 0
    for episode in (each for each in episodes if each.id not in known):
        if not journals or len(journals[-1]) == JOURNAL_EPISODES or size > JOURNAL_CHARACTERS:
            journals.append([])
            size = 0
        journals[-1].append(episode)
        size += len(episode.text)
    stem = f"{change.folder.project}/episodes/{IMPORTED}/{written(change.time)[:10]}-{change.id}"
    for number, entries in enumerate(journals, 1):
        change.write(f"{stem}-{number:04}.md", journal.render(entries))
    return sum(map(len, journals))


def _fields(line: str, zone: tzinfo | None) -> tuple[str, str, float | None]:
    try:
        given = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("it is not valid JSON") from None
    if not isinstance(given, dict):
        raise ValueError('it must be an object such as {"text": "..."}')
    text, source, time = map({key.lower(): value for key, value in given.items()}.get, ("text", "source", "time"))
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise ValueError("`text` is missing, blank or not text")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise ValueError(f"`text` is longer than the limit of {MAX_TEXT_CHARACTERS:,} characters")
    if isinstance(source, dict | list):
        raise ValueError("`source` must be text")
    if time is not None and not isinstance(time, str):
        raise ValueError("`time` must be an ISO time, in quotes")
    return (
        plain(text).strip(),
        one_line("" if source is None else str(source), 500),
        read_time(time, zone) if time else None,
    )
