"""An IMAP account that sends by SMTP. Each operation has a connection of its own, on a thread."""

import asyncio
import logging
import re
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain, groupby, islice
from typing import Any, TypeVar

from imapclient import IMAPClient, exceptions  # type: ignore[import-untyped]

from ..accounts.account_store import Account, AccountStore
from ..common.errors import ToolError
from ..common.retry import Pacer
from ..common.text import one_line
from ..common.transport import certificates
from ..contract import ToolContext
from ..daily.settings import DailySettings
from . import smtp
from .imap_folders import GMAIL_EXTENSION, FolderLayout, FolderSearch
from .model import GONE, INBOX, MAX_BYTES, OPENING_BYTES, MailChange, MailQuery, Outgoing, Stored
from .parsed_message import ParsedMessage

T = TypeVar("T")

PAGE = 100
MAX_FOLDERS_SEARCHED = 100
MAX_IDS_SEARCHED = 10

_SEEN, _FLAGGED = b"\\Seen", b"\\Flagged"

logging.getLogger("imapclient").addHandler(logging.NullHandler())


class Imap:
    """A key is `UIDVALIDITY:UID:folder`, so it can never come to mean another message."""

    has_labels = False
    most_read = 500

    def __init__(self, context: ToolContext, account: Account, password: str | None = None) -> None:
        self.name, self.address, self.sends = account.name, account.address, account.smtp is not None
        self._context, self._account, self._password = context, account, password
        self._settings = context.settings(DailySettings).email
        self._known_layout: FolderLayout | None = None
        self.unseen: list[str] = []

    async def folders(self) -> list[str]:
        return (await self._layout()).names

    async def folder(self, name: str) -> str:
        return INBOX if name.strip().lower() == "inbox" else (await self._layout()).folder(name)

    async def search(self, query: MailQuery) -> list[Stored]:
        if query.folder:
            found = await self._use(lambda session: session.search(query.folder, query))
        else:
            found = await self._everywhere(lambda session, name: session.search(name, query))
        return sorted(found, key=lambda each: -each.received)[: query.limit]

    async def count_unread(self) -> int:
        return await self._use(lambda session: session.count_unread())

    async def fetch(self, keys: Sequence[str], *, whole: bool = True) -> list[Stored]:
        found = await self._use(lambda session: session.fetch(keys, whole=whole))
        return [found.get(key) or Stored(key, fault=GONE) for key in keys]

    async def thread(self, message: Stored) -> list[Stored]:
        thread = await asyncio.to_thread(lambda: ParsedMessage(message.raw).thread_ids)
        ids = list(dict.fromkeys([*thread[:1], *thread[-MAX_IDS_SEARCHED:]]))
        found = await self._everywhere(lambda session, name: session.naming(name, ids))
        return await self.fetch([each.key for each in found])

    async def movable(self, messages: Sequence[Stored], folder: str) -> list[Stored]:
        layout = await self._layout()
        archiving = layout.is_gmail and folder == layout.folder("archive")

        def places(message: Stored) -> list[str]:
            """Where else to look for it."""
            if not message.folders or message.folders[0] in (INBOX, *layout.discarded):
                return []
            if archiving:
                return [INBOX]
            if message.folders[0] not in layout.views:
                return []
            return [name for name in layout.searched if name == layout.all_mail or name not in layout.views]

        def find(session: _Session, message: Stored) -> Stored:
            if not (names := places(message)):
                return message
            # What Gmail does not have in the inbox is archived already, and keeps its labels.
            return session.same_in(names, message.key) or (
                replace(message, folders=(folder,)) if archiving else message
            )

        if not any(map(places, messages)):
            return list(messages)
        return await self._use(lambda session: [find(session, message) for message in messages])

    async def change(self, changes: Mapping[str, MailChange]) -> dict[str, Stored]:
        def change(session: _Session) -> dict[str, Stored]:
            outcomes = {}
            for key, each in changes.items():
                try:
                    outcomes[key] = Stored(session.change(key, each))
                except (ToolError, OSError, exceptions.IMAPClientError) as error:
                    outcomes[key] = Stored(key, fault=one_line(str(error), 200))
            return outcomes

        return await self._use(change)

    async def save_draft(self, message: Outgoing) -> Stored:
        folder = await self.folder("drafts")
        return await self._use(lambda session: session.keep(folder, message, (_SEEN, b"\\Draft")))

    async def send(self, message: Outgoing) -> None:
        await self._with_smtp(lambda link: smtp.hand_over(link, self.address, message))

    async def sent_copy(self, message: Outgoing) -> Stored:
        folder = await self.folder("sent")
        return await self._use(lambda session: session.keep(folder, message, (_SEEN,)))

    async def check(self) -> None:
        await self.folders()
        if self.sends:
            await self._with_smtp(lambda _: None)

    async def _layout(self) -> FolderLayout:
        self._known_layout = self._known_layout or await self._use(lambda session: session.layout())
        return self._known_layout

    async def _everywhere(self, look: Callable[["_Session", str], list[Stored]]) -> list[Stored]:
        """Each message once, from all but the trash and the spam. A folder that the server refuses fails alone."""
        layout = await self._layout()
        folders = layout.searched
        self.unseen = folders[MAX_FOLDERS_SEARCHED:]

        def run(session: _Session) -> list[Stored]:
            found = []
            for name in folders[:MAX_FOLDERS_SEARCHED]:
                try:
                    found += look(session, name)
                except exceptions.IMAPClientError as error:
                    if name == INBOX or isinstance(error, exceptions.IMAPClientAbortError):
                        raise
                    self.unseen.append(name)
            return layout.once_each(found)

        return await self._use(run)

    async def _with_smtp(self, work: Callable[[Any], None]) -> None:
        def run() -> None:
            with smtp.connected(self._account, *self._credentials(), self._settings.timeout) as link:
                work(link)

        await self._paced(run)

    async def _use(self, work: Callable[["_Session"], T]) -> T:
        def run() -> T:
            with _connected(self._account, *self._credentials(), self._settings.timeout) as client:
                return work(_Session(client))

        return await self._paced(run)

    async def _paced(self, run: Callable[[], T]) -> T:
        pace = self._settings.per_minute
        return await self._context.shared(Pacer).call(
            self.name, lambda: asyncio.to_thread(run), per_minute=pace, burst=max(pace / 4, 1), attempts=1
        )

    def _credentials(self) -> tuple[str, ssl.SSLContext]:
        self._password = self._password or AccountStore(self._context.data_folder).secret(self._account)["password"]
        return self._password, certificates(self._context.environment)


@contextmanager
def _connected(account: Account, password: str, tls: ssl.SSLContext, timeout: float) -> Iterator[Any]:
    assert account.imap
    smtp.require_tls(server := account.imap)
    client = None
    try:
        client = IMAPClient(server.host, server.port, ssl=server.security == "tls", ssl_context=tls, timeout=timeout)
        client.normalise_times = False
        client._imap.read = partial(_read_within_limit, client._imap.read)
        if server.security == "starttls":
            client.starttls(tls)
        (client.login if f"{account.user}{password}".isascii() else client.plain_login)(account.user, password)
        yield client
    except exceptions.LoginError:
        raise ToolError(f"{server.host} refused the password. Run `aries auth imap` again.") from None
    except (OSError, exceptions.IMAPClientError) as error:
        raise smtp.trouble_with(server, error) from None
    finally:
        with suppress(OSError, exceptions.IMAPClientError):
            if client:
                client.logout()


def _read_within_limit(read: Callable[[int], bytes], size: int) -> bytes:
    """The server says how much it will send, and imaplib would believe it."""
    if size > 2 * MAX_BYTES:
        raise exceptions.IMAPClientAbortError(f"it sends a message of over {2 * MAX_BYTES // 10**6} MB")
    return read(size)


class _Session:
    """It blocks."""

    def __init__(self, client: Any) -> None:
        self._client, self._selected, self._validity = client, ("", False), 0
        self._folder = FolderSearch(client, 0)

    def layout(self) -> FolderLayout:
        return FolderLayout.read(self._client)

    def count_unread(self) -> int:
        return int(self._client.folder_status(INBOX, ["UNSEEN"])[b"UNSEEN"])

    def search(self, folder: str, query: MailQuery) -> list[Stored]:
        if not self._client.folder_exists(folder):
            return []
        self._select(folder)
        criteria: list[Any] = ["UNDELETED", *["UNSEEN"] * query.unread]
        criteria += ["HEADER", "Message-ID", _term(query.message_id)] if query.message_id else []
        for key, words in (("TEXT", query.words), ("FROM", query.sender), ("SUBJECT", query.subject)):
            criteria += [part for word in words.split() for part in (key, _term(word))]
        # The server knows only its own days, so the exact times are checked afterwards.
        criteria += ["SINCE", query.since.date() - timedelta(1)] if query.since else []
        criteria += ["BEFORE", query.before.date() + timedelta(2)] if query.before else []
        return self._fetch(folder, self._folder.newest(criteria, query), whole=False)

    def naming(self, folder: str, ids: Sequence[str]) -> list[Stored]:
        """The messages that have one of `ids`, or answer one."""
        self._select(folder)
        tests = [("HEADER", name, _term(each)) for each in ids for name in ("Message-ID", "References", "In-Reply-To")]
        criteria = ["UNDELETED", *["OR"] * (len(tests) - 1), *(part for test in tests for part in test)]
        uids = islice(chain.from_iterable(self._folder.matching(criteria)), PAGE) if tests else ()
        return self._fetch(folder, list(dict.fromkeys(uids)), whole=False)

    def same_in(self, folders: Sequence[str], key: str) -> Stored | None:
        """That message, as the first of `folders` that has it shows it."""
        known = self._described(self._locate(key))
        for folder in folders if known else ():
            self._select(folder)
            if uid := self._find(known):
                return next(iter(self._fetch(folder, [uid], whole=False)), None)
        return None

    def fetch(self, keys: Sequence[str], *, whole: bool) -> dict[str, Stored]:
        found: dict[str, Stored] = {}
        for folder, own in groupby(sorted(keys, key=_folder_of), _folder_of):
            with suppress(ToolError):
                uids = [self._locate(key) for key in own]
                found |= {each.key: each for each in self._fetch(folder, uids, whole=whole)}
        return found

    def change(self, key: str, change: MailChange) -> str:
        uid, client = self._locate(key, writing=True), self._client
        if not (known := self._described(uid)):
            raise ToolError(GONE)
        for flag, on in ((_SEEN, None if change.unread is None else not change.unread), (_FLAGGED, change.starred)):
            if on is not None:
                (client.add_flags if on else client.remove_flags)([uid], [flag])
        if not change.add:
            return key
        first = self._next_uid(target := change.add[0])
        if client.has_capability("MOVE"):
            client.move([uid], target)
        else:  # A plain EXPUNGE would also destroy whatever else is marked as deleted.
            client.copy([uid], target)
            client.delete_messages([uid])
            if client.has_capability("UIDPLUS"):
                client.uid_expunge([uid])
        self._select(target)
        arrived = client.fetch(client.search(["UID", f"{first}:*"]), _IDENTITY)
        same = (n for n, each in arrived.items() if n >= first and _identity(each) == _identity(known))
        # Gmail's All Mail has had it all along.
        if not (moved := next(same, None) or self._find(known)):
            raise ToolError("it was moved, but cannot be found there, so this cannot be undone")
        return self._key(target, moved)

    def keep(self, folder: str, message: Outgoing, flags: Sequence[bytes]) -> Stored:
        self._next_uid(folder)
        self._select(folder)
        looking = ["HEADER", "Message-ID", _term(message.message_id)]
        if not self._client.search(looking):
            self._client.append(folder, message.private, flags)
            self._select(folder, afresh=True)
        if not (found := self._fetch(folder, self._client.search(looking)[-1:], whole=False)):
            raise ToolError(f"The server took the message, but does not show it in {folder}.")
        return found[0]

    def _described(self, uid: int) -> dict[bytes, Any]:
        fields = [*_IDENTITY, *["X-GM-MSGID"] * self._client.has_capability(GMAIL_EXTENSION)]
        return dict(self._client.fetch([uid], fields).get(uid, {}))

    def _find(self, known: dict[bytes, Any]) -> int | None:
        """Its UID in the selected folder."""
        if gmail_id := known.get(b"X-GM-MSGID"):
            return next(iter(self._client.search(["X-GM-MSGID", gmail_id])), None)
        size, day = known[b"RFC822.SIZE"], known[b"INTERNALDATE"].date()
        same_day = ["SINCE", day - timedelta(1), "BEFORE", day + timedelta(2)]
        same_size = ["LARGER", max(size - 1, 0), "SMALLER", size + 1]
        uids = chain.from_iterable(self._folder.matching(["UNDELETED", *same_day, *same_size]))
        while page := list(islice(uids, PAGE)):
            for uid, fetched in self._client.fetch(page, _IDENTITY).items():
                if _identity(fetched) == _identity(known):
                    return int(uid)
        return None

    def _next_uid(self, folder: str) -> int:
        if not self._client.folder_exists(folder):
            self._client.create_folder(folder)
            self._client.subscribe_folder(folder)
        return int(self._client.folder_status(folder, ["UIDNEXT"])[b"UIDNEXT"])

    def _select(self, folder: str, *, writing: bool = False, afresh: bool = False) -> None:
        if afresh or self._selected != (folder, writing):
            self._selected = "", False
            state = self._client.select_folder(folder, readonly=not writing)
            self._validity, self._folder = state[b"UIDVALIDITY"], FolderSearch(self._client, state[b"EXISTS"])
            self._selected = folder, writing

    def _locate(self, key: str, *, writing: bool = False) -> int:
        validity, uid, folder = key.split(":", 2)
        if self._selected[0] != folder and not self._client.folder_exists(folder):
            raise ToolError(GONE)
        self._select(folder, writing=writing)
        return int(uid) if int(validity) == self._validity else 2**32 - 1

    def _key(self, folder: str, uid: int) -> str:
        return f"{self._validity}:{uid}:{folder}"

    def _fetch(self, folder: str, uids: Sequence[int], *, whole: bool) -> list[Stored]:
        body = f"BODY.PEEK[]<0.{MAX_BYTES + 1 if whole else OPENING_BYTES}>"
        found, fetched = [], self._client.fetch(list(uids), ["FLAGS", "INTERNALDATE", body]) if uids else {}
        for uid, each in ((uid, fetched[uid]) for uid in uids if uid in fetched):
            raw, flags, when = each.get(b"BODY[]<0>") or b"", each.get(b"FLAGS", ()), each.get(b"INTERNALDATE")
            message = Stored(self._key(folder, uid), raw, (folder,), _SEEN not in flags, _FLAGGED in flags)
            fault = f"it is larger than the limit of {MAX_BYTES // 10**6} MB" if len(raw) > MAX_BYTES else ""
            found.append(replace(message, received=when.timestamp() if when else 0, fault=fault))
        return found


_IDENTITY = ["RFC822.SIZE", "INTERNALDATE", "BODY.PEEK[HEADER.FIELDS (MESSAGE-ID SUBJECT)]"]


def _identity(fetched: dict[bytes, Any]) -> list[Any]:
    return [value for name, value in sorted(fetched.items()) if name.startswith((b"RFC822", b"INTERNAL", b"BODY"))]


def _folder_of(key: str) -> str:
    return key.split(":", 2)[2]


def _term(word: str) -> str:
    """Its longest stretch without the brackets and wildcards that the library would send unquoted."""
    return max(re.split(r"[(){%*\]\x00-\x1f\x7f]", word), key=len)
