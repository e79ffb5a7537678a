"""The errors that a change brought: those that a server finds in the new text, and not in the old."""

import asyncio
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..common.errors import ToolError
from ..common.threads import in_thread
from ..contract import ToolContext
from .servers import ServerError
from .sources import Fault, Findings, Stamps, likely_users, stamps_of, texts_of

if TYPE_CHECKING:
    from .client import Client

MAX_OTHER_FILES = 6


class NewError(NamedTuple):
    path: Path
    # From 1.
    line: int
    message: str
    # The text of that line, by which the error is known again after it has moved.
    source: str


class Check:
    """One look at a change. `found` grows as it goes: first the changed files, then those that seem to use them."""

    def __init__(self, context: ToolContext, before: Mapping[Path, str]) -> None:
        self._context, self._before = context, before
        self._stamps: Stamps = {}
        self.found: list[NewError] = []

    async def run(self, client: "Client") -> None:
        self.found, self._stamps = [], {}
        now = await asyncio.to_thread(self._read, list(self._before))
        if now == self._before:
            return
        self.found += await self._compare(client, now, list(now))
        others = await in_thread(
            lambda stop: self._read(likely_users(self._before, now, client.files, stop)[:MAX_OTHER_FILES])
        )
        self.found += await self._compare(client, now | others, list(others))

    def is_outdated(self) -> bool:
        """Whether a file has changed since it was looked at. Blocks."""
        return stamps_of(stamps := self._stamps) != stamps

    def _read(self, paths: Sequence[Path]) -> dict[Path, str]:
        self._stamps = self._stamps | stamps_of(paths)
        return texts_of(self._context, paths)

    async def _compare(self, client: "Client", now: Mapping[Path, str], paths: Sequence[Path]) -> list[NewError]:
        """The old text is shown only for errors that earlier findings cannot account for. The disk is not touched."""
        if not (after := {path: each for path, each in (await _current(client, now, paths)).items() if each}):
            return []
        old, before = {**now, **self._before}, dict[Path, list[Fault]]()
        for earlier in await asyncio.to_thread(self._earlier, list(client.findings), client.files):
            before |= earlier.faults
        before |= await _errors(client, old, [path for path in after if path not in before])
        client.show(now)
        return await asyncio.to_thread(
            lambda: [
                error
                for path, faults in after.items()
                if path in before
                for error in beyond(_placed(path, faults, now[path]), _placed(path, before[path], old[path]))
            ]
        )

    def _earlier(self, findings: Sequence[Findings], files: Stamps) -> list[Findings]:
        return [each for each in findings if each.hold_for(files, self._before)]


async def warm(context: ToolContext, path: Path, client: "Client") -> None:
    """Have the server load what a file needs, so that the first edit of it is checked in time."""
    texts = await asyncio.to_thread(texts_of, context, [path])
    await _current(client, texts, list(texts))


def beyond(errors: Sequence[NewError], known: Sequence[NewError]) -> list[NewError]:
    """Each known error accounts for one with its message: on a line with the same text, or failing that on any."""
    spare = Counter((each.path, each.message, each.source) for each in known)
    moved = []
    for each in errors:
        if spare[key := (each.path, each.message, each.source)]:
            spare[key] -= 1
        else:
            moved.append(each)
    left, new = Counter(key[:2] for key in spare.elements()), []
    for each in moved:
        if left[each.path, each.message]:
            left[each.path, each.message] -= 1
        else:
            new.append(each)
    return new


async def _current(client: "Client", texts: Mapping[Path, str], paths: Sequence[Path]) -> dict[Path, list[Fault]]:
    """For texts that are on disk, whose errors the next change may be compared with."""
    faults = await _errors(client, texts, paths)
    client.findings.append(Findings(client.files, texts, faults))
    return faults


async def _errors(client: "Client", texts: Mapping[Path, str], paths: Sequence[Path]) -> dict[Path, list[Fault]]:
    """A file that the server declines to check is left out."""
    if paths:
        client.show(texts)
    found = {}
    for path in paths:
        try:
            found[path] = await client.errors(path)
        except ServerError:
            raise
        except ToolError:
            continue
    return found


def _placed(path: Path, faults: Sequence[Fault], text: str) -> list[NewError]:
    lines = dict(enumerate(text.split("\n")))
    return [NewError(path, line + 1, message, lines.get(line, "").strip()) for line, message in sorted(set(faults))]
