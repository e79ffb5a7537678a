"""A Maildir on this machine, with its folders as Maildir++ has them. It cannot send."""

import asyncio
import os
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice, product
from pathlib import Path

from ..common.errors import ToolError
from .model import GONE, INBOX, MAX_BYTES, OPENING_BYTES, MailChange, MailQuery, Outgoing, Stored, folder_called
from .parsed_message import ParsedMessage

CANNOT_SEND = "A Maildir cannot send. Save a draft, or have the user connect an account with `aries auth`."


class Maildir:
    """A message's key is `folder/name`. If another program has moved it, the name alone finds it."""

    name, sends, has_labels, unseen = "maildir", False, False, ()
    most_read = 1000

    def __init__(self, root: Path, address: str) -> None:
        self._root, self.address = root, address

    async def folders(self) -> list[str]:
        return await asyncio.to_thread(self._folders)

    async def folder(self, name: str) -> str:
        found = folder_called(name.replace("/", "."), await self.folders(), {})
        if not all(found.split(".")):
            raise ToolError(f"{name!r} cannot be a folder's name.")
        return found

    async def search(self, query: MailQuery) -> list[Stored]:
        skipped = [await self.folder(role) for role in ("trash", "spam")]
        folders = [query.folder] if query.folder else [each for each in await self.folders() if each not in skipped]
        size = MAX_BYTES if query.words else OPENING_BYTES

        def search() -> list[Stored]:
            listed = sorted(self._files(folders), key=lambda each: -each[0].received)
            hopeful = (self._read(each, path, size) for each, path in listed if _is_in_range(each, query))
            return list(islice((each for each in hopeful if _matches(each, query)), query.limit))

        return await asyncio.to_thread(search)

    async def count_unread(self) -> int:
        return await asyncio.to_thread(lambda: sum(each.unread for each, _ in self._files([INBOX])))

    async def fetch(self, keys: Sequence[str], *, whole: bool = True) -> list[Stored]:
        def fetch() -> list[Stored]:
            files, size = self._located(keys), MAX_BYTES if whole else OPENING_BYTES
            return [self._read(*files[key], size) if key in files else Stored(key, fault=GONE) for key in keys]

        return await asyncio.to_thread(fetch)

    async def thread(self, message: Stored) -> list[Stored]:
        def related() -> list[str]:
            ids = set(ParsedMessage(message.raw).thread_ids)
            keys = [message.key]
            for each, path in self._files(self._folders()):
                with suppress(Exception):
                    other = ParsedMessage(self._read(each, path, OPENING_BYTES // 4).raw)
                    keys += [each.key] if other.is_in_thread(ids) else []
            return list(dict.fromkeys(keys))

        return await self.fetch(await asyncio.to_thread(related))

    async def movable(self, messages: Sequence[Stored], folder: str) -> list[Stored]:
        return list(messages)

    async def change(self, changes: Mapping[str, MailChange]) -> dict[str, Stored]:
        def change() -> dict[str, Stored]:
            files = self._located(changes)
            return {
                key: self._changed(*files[key], each) if key in files else Stored(key, fault=GONE)
                for key, each in changes.items()
            }

        return await asyncio.to_thread(change)

    async def save_draft(self, message: Outgoing) -> Stored:
        folder = await self.folder("drafts")
        key = f"{time.time():.0f}.{secrets.token_hex(8)}.aries"

        def save() -> None:
            draft = self._made(folder) / "tmp" / key
            draft.touch(0o600)
            draft.write_bytes(message.private.replace(b"\r\n", b"\n"))
            draft.rename(draft.parents[1] / "cur" / f"{key}:2,DS")

        await asyncio.to_thread(save)
        return (await self.fetch([f"{folder}/{key}"]))[0]

    async def send(self, message: Outgoing) -> None:
        raise ToolError(CANNOT_SEND)

    async def sent_copy(self, message: Outgoing) -> Stored:
        raise ToolError(CANNOT_SEND)

    def _folders(self) -> list[str]:
        if not any((self._root / part).is_dir() for part in ("new", "cur")):
            raise ToolError(f"{self._root} is no Maildir: it has no folder `new` or `cur`.")
        return [INBOX, *sorted(each.name[1:] for each in self._root.glob(".*") if (each / "cur").is_dir())]

    def _path(self, folder: str) -> Path:
        return self._root if folder == INBOX else self._root / f".{folder}"

    def _made(self, folder: str) -> Path:
        for part in ("", "cur", "new", "tmp"):
            (self._path(folder) / part).mkdir(mode=0o700, exist_ok=True)
        return self._path(folder)

    def _files(self, folders: Sequence[str]) -> Iterator[tuple[Stored, Path]]:
        for folder, part in product(folders, ("new", "cur")):
            place = self._path(folder) / part
            with suppress(OSError), os.scandir(place) as entries:
                for entry in list(entries):
                    name, _, flags = entry.name.partition(":2,")
                    with suppress(OSError):  # Another program has just moved it.
                        if entry.name[0] != "." and entry.is_file(follow_symlinks=False) and "T" not in flags:
                            marks = "S" not in flags, "F" in flags
                            message = Stored(f"{folder}/{name}", b"", (folder,), *marks, entry.stat().st_mtime)
                            yield message, place / entry.name

    def _located(self, keys: Iterable[str]) -> dict[str, tuple[Stored, Path]]:
        files = {message.key: (message, path) for message, path in self._files(self._folders())}
        by_name = {key.rpartition("/")[2]: each for key, each in files.items()}
        found = {key: files.get(key) or by_name.get(key.rpartition("/")[2]) for key in keys}
        return {key: (replace(each[0], key=key), each[1]) for key, each in found.items() if each}

    def _read(self, message: Stored, path: Path, size: int) -> Stored:
        try:
            if size == MAX_BYTES < path.stat().st_size:
                return replace(message, fault=f"it is larger than the limit of {MAX_BYTES // 10**6} MB")
            with path.open("rb") as file:  # Python sets aside as much memory as is asked for.
                return replace(message, raw=file.read(size if size < MAX_BYTES else -1))
        except OSError as error:
            return replace(message, fault=str(error.strerror))

    def _changed(self, message: Stored, path: Path, change: MailChange) -> Stored:
        flags = set(path.name.partition(":2,")[2])
        for flag, on in (("S", None if change.unread is None else not change.unread), ("F", change.starred)):
            flags = flags if on is None else flags | {flag} if on else flags - {flag}
        folder, name = (*change.add, *message.folders)[0], path.name.partition(":2,")[0]
        try:
            target = self._made(folder) / "cur" / f"{name}:2,{''.join(sorted(flags))}"
            if target != path and os.path.lexists(target):
                return replace(message, fault="the folder has a message of that name already")
            path.rename(target)
        except OSError as error:
            return replace(message, fault=str(error.strerror))
        return replace(message, key=f"{folder}/{name}")


def _is_in_range(message: Stored, query: MailQuery) -> bool:
    """What can be told without opening it."""
    is_early = query.since and message.received < query.since.timestamp()
    is_late = query.before and message.received >= query.before.timestamp()
    return (message.unread or not query.unread) and not (is_early or is_late)


def _matches(message: Stored, query: MailQuery) -> bool:
    """It blocks. A message that cannot be read is listed, with its fault, unless words are looked for."""
    parsed = ParsedMessage(message.raw)
    sender, subject, words = (each.casefold().split() for each in (query.sender, query.subject, query.words))
    try:
        return (
            (not query.message_id or query.message_id == parsed.message_id)
            and parsed.is_from(sender)
            and parsed.is_about(subject)
            and (not words or parsed.mentions(words))
        )
    except Exception:
        return False
