"""Going back: to a time, or to before one change. Going back is itself a change. It blocks."""

from dataclasses import dataclass, field

from . import markdown
from .index import MemoryChange, MemoryReader


@dataclass
class Restored:
    paths: list[str] = field(default_factory=list)
    # Files that are broken, or that have been changed again since.
    left: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class RevisionEntry:
    change: str
    time: float
    cause: str
    paths: tuple[str, ...]


def log(view: MemoryReader, limit: int) -> list[RevisionEntry]:
    """Newest first."""
    query = """SELECT change, max(time), cause, group_concat(path, char(10)) FROM revisions WHERE scope IN (?, ?)
        GROUP BY change ORDER BY max(number) DESC LIMIT ?"""
    rows = view.rows(query, *view.folder.scopes, limit)
    return [RevisionEntry(change, time, cause, tuple(paths.split("\n"))) for change, time, cause, paths in rows]


def roll_back(change: MemoryChange, moment: float) -> Restored:
    later = "SELECT DISTINCT path FROM revisions WHERE scope IN (?, ?) AND time > ? ORDER BY path"
    then = "SELECT content FROM revisions WHERE path = ? AND time <= ? ORDER BY number DESC LIMIT 1"
    paths = [path for (path,) in change.rows(later, *change.folder.scopes, moment)]
    return _restore(change, {path: _first(change.rows(then, path, moment)) for path in paths}, list(change.problems()))


def take_back(change: MemoryChange, made: str) -> Restored:
    """Undo the change `made` and the acceptance of what it proposed, and keep all else that came after it."""
    accepted = [path for each in _acceptances(change, made) for path in _take_back(change, each).paths]
    restored = _take_back(change, made)
    return Restored(list(dict.fromkeys([*accepted, *restored.paths])), restored.left)


def _acceptances(change: MemoryChange, made: str) -> list[str]:
    """Newest first, and only those whose memory has not been changed since."""
    query = """SELECT own.path, own.content, later.change, later.content FROM revisions own JOIN revisions later
        ON later.number = (SELECT min(number) FROM revisions WHERE path = own.path AND number > own.number)
        WHERE own.change = ? AND own.content IS NOT NULL AND later.cause = 'accept' ORDER BY later.number DESC"""
    return [
        acceptance
        for path, proposed, acceptance, accepted in change.rows(query, made)
        if change.latest(path)[1] == accepted and markdown.parse(path, proposed, change.time).waits
    ]


def _take_back(change: MemoryChange, made: str) -> Restored:
    touched = "SELECT path, min(number), max(number) FROM revisions WHERE change = ? GROUP BY path"
    revision = "SELECT content FROM revisions WHERE path = ? AND number <= ? ORDER BY number DESC LIMIT 1"
    wanted, left = {}, []
    for path, first, last in change.rows(touched, made):
        before, after = (_first(change.rows(revision, path, number)) for number in (first - 1, last))
        if (now := change.latest(path)[1]) == after:
            wanted[path] = before
        elif now != before:
            left.append(path)
    return _restore(change, wanted, left)


def _restore(change: MemoryChange, contents: dict[str, str | None], left: list[str]) -> Restored:
    restored, broken = Restored(left=left), change.problems()
    # Removals come first, so that a file that was moved gets its id back.
    for path, content in sorted(contents.items(), key=lambda item: item[1] is not None):
        if path in broken:
            restored.left += [] if path in left else [path]
        elif content != change.latest(path)[1]:
            change.write(path, content)
            restored.paths.append(path)
    return restored


def _first(rows: list[tuple[str | None]]) -> str | None:
    return rows[0][0] if rows else None
