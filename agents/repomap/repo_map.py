"""Keeping the index true to the project, without ever making anyone wait long for it."""

import asyncio
import re
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, PIPE
from threading import Event
from typing import TypeVar

from ...tools.common.files import make_private
from ...tools.common.threads import in_thread
from ..cancellation import uninterrupted
from ..config import Config
from ..workspace.folder import project_folder
from .index import OutlineIndex, list_files
from .outline import Symbol, request_paths, request_words, words_of

MATCHES = 300
# The best matches pass some of their score on to the files that they use.
LEADS = 5
# The score, against 1 for the best match, from which a file has to do with the request.
RELEVANT = 0.3

_WEIGHTS = {"path": 1.5, "defined": 1, "written": 0.5}
_TEST = re.compile(r"(^|/)(tests?/|__tests__/|test_)|([._](test|spec)|Tests?)\.\w+$")
_ASIDE = re.compile(r"(^|/)(\.|vendor/|third_party/)|(lock|lock\.json|\.(sum|png|jpe?g|gif|svg|ico|woff2?|ttf|map))$")
# Code takes more tokens than prose does.
CHARACTERS_PER_TOKEN = 3.5
# How many characters of definitions a file gets.
WIDTH_IF_RELEVANT = 200
WIDTH_OTHERWISE = 90
# Words that begin alike for this long are taken for forms of one word.
STEM = 4
T = TypeVar("T")
# The number changes whenever the tables, or what goes in them, do.
CACHE_NAME = "map-1.db"
PATIENCE_SECONDS = 2.0
# More source than this is parsed in another process.
MAX_BYTES_HERE = 400_000
# While a build is under way, this many of a request's best files jump the queue.
URGENT_FILES = 20


@dataclass(frozen=True)
class Ranking:
    """Which files matter to a request."""

    names: list[str]
    relevant: frozenset[str]


def rank(index: OutlineIndex, request: str) -> Ranking:
    pulls, scores = index.pulls(), _matches(index, request_words(request))
    for path in request_paths(request):
        named = [path] if path in pulls else [name for name in scores if f"/{name}".endswith(f"/{path}")]
        for name in named:
            scores[name] += 1 + 1 / len(named)
    for lead in sorted(scores, key=lambda name: -scores[name])[:LEADS]:
        passed_on = min(scores[lead], 1) * RELEVANT
        for name, share in index.referred_to(lead).items():
            scores[name] += passed_on * min(share, 1) * max(1 - scores[name], 0)
    standing = _scaled(pulls)

    def order(name: str) -> tuple[float, float, int, str]:
        worth = _worth(name)
        return -scores.get(name, 0) - worth * standing[name] / 5, -worth, name.count("/"), name

    return Ranking(sorted(pulls, key=order), frozenset(name for name, score in scores.items() if score >= RELEVANT))


def _matches(index: OutlineIndex, words: list[str]) -> defaultdict[str, float]:
    scores: defaultdict[str, float] = defaultdict(float)
    for column, weight in _WEIGHTS.items():
        for name, score in index.matches(column, words, MATCHES).items():
            scores[name] += weight * score * _worth(name)
    return defaultdict(float, _scaled(scores))


def _worth(name: str) -> float:
    """Tests are named in prose, so they match a request more readily than the code that it is about."""
    return 0.2 if _ASIDE.search(name) else 0.4 if _TEST.search(name) else 1


def _scaled(scores: dict[str, float]) -> dict[str, float]:
    best = max(scores.values(), default=0) or 1
    return {name: score / best for name, score in scores.items()}


def draw(index: OutlineIndex, ranking: Ranking, request: str, tokens: int, *, only_relevant: bool) -> str:
    """The map as text: a line for each file, with as few tokens as will do."""
    stems = {word[:STEM] for word in request_words(request)}
    names = [name for name in ranking.names if not only_relevant or name in ranking.relevant]
    room = int(tokens * CHARACTERS_PER_TOKEN) - len(_rest(len(names)))
    lines = []
    for name in names:
        symbols = index.symbols(name)
        line = _line(name, symbols, stems, WIDTH_IF_RELEVANT if name in ranking.relevant else WIDTH_OTHERWISE)
        if len(line) >= room and len(line := _line(name, symbols, stems, 0)) >= room:
            break
        lines.append(line)
        room -= len(line) + 1
    if lines and len(lines) < len(names) and not only_relevant:
        lines.append(_rest(len(names) - len(lines)))
    return "\n".join(lines)


def _rest(files: int) -> str:
    return f"(and {files:,} more)"


def _line(name: str, symbols: Sequence[Symbol], stems: set[str], width: int) -> str:
    """As in `shop/cart.py: Cart{add(item), total()}, load(path), ...`."""

    def interest(symbol: Symbol) -> tuple[int, bool, bool]:
        asked = len(stems.intersection(word[:STEM] for word in words_of([symbol.name])))
        return -asked, symbol.name.startswith("_"), bool(symbol.owner)

    chosen = set()
    for each in sorted(symbols, key=interest):
        chosen.add(each)
        if (width := width - len(each.name + each.parameters) - 2) < 0:
            break
    groups: dict[str, list[str]] = {}
    for each in filter(chosen.__contains__, symbols):
        group = groups.setdefault(each.owner or each.name + each.parameters, [])
        group += [each.name + each.parameters] if each.owner else []
    parts = [f"{head}{{{', '.join(inside)}}}" if inside else head for head, inside in groups.items()]
    return f"{name}: {', '.join(parts + ['...'] * (len(symbols) > len(chosen)))}" if parts else name


class RepoMap:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._index: OutlineIndex | None = None
        self._opening = asyncio.Lock()
        self._failures = 0
        self._refreshing: asyncio.Task[None] | None = None
        self._outdated = False
        # A build that has outlasted one request's patience is not waited for again.
        self._give_up_at = 0.0
        self._closed = False

    @property
    def building(self) -> bool:
        return self._refreshing is not None and not self._refreshing.done()

    async def render(self, request: str, tokens: int, *, only_relevant: bool = False) -> str:
        """A line for each file with what it defines, most relevant first, in about `tokens` at most."""

        def drawn(index: OutlineIndex, stop: Event) -> str:
            return draw(index, _ranking(index, request, stop), request, tokens, only_relevant=only_relevant)

        return await self._look(drawn) or ""

    async def ranked(self, request: str) -> list[str]:
        """Every file's name, most relevant first."""
        return await self._look(lambda index, stop: _ranking(index, request, stop).names) or []

    def refresh_soon(self) -> None:
        """Start to catch up with the project, in the background."""
        self._outdated = True
        if self._config.has_project and not self.building and not self._closed:
            self._refreshing, self._give_up_at = asyncio.create_task(self._catch_up()), 0

    async def refresh(self, patience: float | None = None) -> None:
        """Catch up with the project. After `patience` seconds, that goes on in the background."""
        self.refresh_soon()
        if self._refreshing:
            await asyncio.wait([self._refreshing], timeout=patience)

    async def close(self) -> None:
        self._closed = True
        if self._refreshing:
            self._refreshing.cancel()
            await asyncio.gather(self._refreshing, return_exceptions=True)
        if index := self._index:
            self._index = None
            await asyncio.to_thread(index.close)

    async def _look(self, read: Callable[[OutlineIndex, Event], T]) -> T | None:
        if not self._config.has_project:
            return None
        for _ in range(2):  # A damaged cache may come to light only when it is read.
            self.refresh_soon()
            now = asyncio.get_running_loop().time()
            self._give_up_at = self._give_up_at or now + PATIENCE_SECONDS
            await self.refresh(max(self._give_up_at - now, 0))
            if (found := await self._with_index(lambda index: in_thread(partial(read, index)))) is not None:
                return found
        return None

    async def _catch_up(self) -> None:
        while self._outdated and not self._closed:
            self._outdated = False
            if not await self._with_index(self._update) and self._failures <= 2:
                self._outdated = True

    async def _update(self, index: OutlineIndex) -> bool:
        stamps = await in_thread(partial(list_files, self._config))
        await in_thread(partial(index.take_stock, stamps))
        if pending := await asyncio.to_thread(index.pending):
            if index.file and _bytes(pending) > MAX_BYTES_HERE:
                await _build_elsewhere(index.project, index.file)
            await in_thread(lambda stop: index.parse(index.pending(), stop))
            await asyncio.to_thread(index.weigh, len(pending))
        return True

    async def _with_index(self, work: Callable[[OutlineIndex], Awaitable[T]]) -> T | None:
        """None if the cache failed. It is then made anew, and after a second failure kept in memory."""
        index = None
        try:
            async with self._opening:
                if self._closed:
                    return None
                if not self._index:
                    await uninterrupted(asyncio.to_thread(self._open))
                index = self._index
            return await work(index) if index else None
        except (sqlite3.Error, OSError, ValueError):
            if index is self._index:
                self._index, self._failures = None, self._failures + 1
                if index:
                    await asyncio.to_thread(index.close)
            return None

    def _open(self) -> None:
        if self._failures > 1:
            self._index = OutlineIndex(self._config.project, None)
            return
        file = project_folder(self._config) / CACHE_NAME
        make_private(file.parent)
        for suffix in ("", "-wal", "-shm") if self._failures else ():
            Path(f"{file}{suffix}").unlink(missing_ok=True)
        self._index = OutlineIndex(self._config.project, file)


def _ranking(index: OutlineIndex, request: str, stop: Event) -> Ranking:
    ranking, pending = rank(index, request), index.pending()
    urgent: dict[str, str] = {}
    for name in ranking.names[:URGENT_FILES]:
        if name in pending and _bytes(urgent) < MAX_BYTES_HERE:
            urgent[name] = pending[name]
    index.parse(urgent, stop)
    return rank(index, request) if urgent else ranking


def _bytes(stamps: dict[str, str]) -> int:
    return sum(int(stamp.partition(" ")[0]) for stamp in stamps.values())


async def _build_elsewhere(project: Path, file: Path) -> None:
    """Whatever this leaves undone is still pending afterwards."""
    # -P keeps the project's own modules from being imported.
    command = (sys.executable, "-P", "-m", f"{__package__}.builder", str(project), str(file))
    try:
        child = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, cwd=file.parent, start_new_session=True
        )
    except OSError:
        return
    try:
        await child.wait()
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        await child.wait()
