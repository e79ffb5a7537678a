"""An IMAP account's folders, and searching one of any size. Some only show messages that are kept in others."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from heapq import nlargest
from typing import Any, Self

from .model import INBOX, MailQuery, Stored, folder_called
from .parsed_message import ParsedMessage

GMAIL_EXTENSION = "X-GM-EXT-1"
# An answer is one line, which imaplib limits to a million bytes, and a UID takes up to eleven.
MAX_RANGE = 50_000
FIRST_RANGE = 5000
# How many arrival times are read one by one where the server, which knows only days, can narrow no further.
MAX_SORTED = 5000
DATES_AT_ONCE = 500

_ROLES = {b"\\archive": "archive", b"\\trash": "trash", b"\\sent": "sent", b"\\drafts": "drafts", b"\\junk": "spam"}
_ALL = b"\\all"
_VIEWS = {_ALL, b"\\flagged", b"\\important"}
_NO_FOLDER = {b"\\noselect", b"\\nonexistent"}
# Behind a proxy, Gmail may not name its extension.
_GMAIL_FOLDERS = ("[Gmail]", "[Google Mail]")


@dataclass(frozen=True)
class FolderLayout:
    """Which folders an account has, and what each is for."""

    names: list[str]
    roles: Mapping[str, str]
    # What a new folder's name must begin with, and what separates its levels.
    prefix: str
    delimiter: str
    views: Sequence[str]
    # On Gmail a folder is a label, and All Mail, unless it is hidden, is where an archived message is kept.
    is_gmail: bool
    all_mail: str

    @classmethod
    def read(cls, client: Any) -> Self:
        """It blocks."""
        listed = client.list_folders()
        marks = {str(name): {flag.lower() for flag in flags} for flags, _, name in listed}
        names = sorted((name for name in marks if not marks[name] & _NO_FOLDER), key=lambda name: (name != INBOX, name))
        is_gmail = client.has_capability(GMAIL_EXTENSION) or any(
            name.startswith(_GMAIL_FOLDERS) for name in names if _ALL in marks[name]
        )
        all_mail = next((name for name in names if is_gmail and _ALL in marks[name]), "")
        roles = {"archive": all_mail} if all_mail else {}
        roles |= {role: name for mark, role in _ROLES.items() for name in names if mark in marks[name]}
        personal = client.namespace().personal if client.has_capability("NAMESPACE") else None
        delimiter = next((each.decode() for _, each, _ in listed if each), "/")
        views = [name for name in names if marks[name] & _VIEWS]
        return cls(names, roles, personal[0][0] if personal else "", delimiter, views, is_gmail, all_mail)

    def folder(self, name: str) -> str:
        wanted = name if name in self.names else name.replace("/", self.delimiter)
        return folder_called(wanted, self.names, self.roles, self.prefix)

    @property
    def discarded(self) -> list[str]:
        return [name for name in map(self.folder, ("trash", "spam")) if name in self.names]

    @property
    def searched(self) -> list[str]:
        """Where to look for all mail. A message that is in several belongs to the first."""
        if self.all_mail:
            return [INBOX, self.all_mail]
        kept = [name for name in self.names if name not in {*self.discarded, *self.views}]
        # A view may show the trash and the spam too, and only a look there tells.
        return [*kept, *self.discarded, *self.views] if self.views else kept

    def once_each(self, messages: Iterable[Stored]) -> list[Stored]:
        """Without what an earlier folder has shown, and without the trash and the spam. It blocks."""
        order, discarded = self.searched, self.discarded
        twins: Counter[object] = Counter()
        found: dict[object, Stored] = {}
        for message in sorted(messages, key=lambda each: order.index(each.folders[0])):
            # Two that are alike within one folder are two messages.
            twins[message.folders, identity := _identity(message)] += 1
            found.setdefault((identity, twins[message.folders, identity]), message)
        return [message for message in found.values() if message.folders[0] not in discarded]


def _identity(message: Stored) -> object:
    """Its bytes, since a Message-ID may be missing or used twice. With none, the same bytes may well come again."""
    try:
        has_id = bool(ParsedMessage(message.raw).message_id)
    except Exception:
        has_id = False
    return hashlib.sha256(message.raw).digest(), None if has_id else message.received


class FolderSearch:
    """In the selected folder, which has `size` messages."""

    def __init__(self, client: Any, size: int) -> None:
        self._client, self._size = client, size

    def matching(self, criteria: Sequence[Any]) -> Iterator[list[int]]:
        """UIDs in batches, from the highest down."""
        for positions in self._ranges():
            yield self._search([*positions, *criteria])[::-1]

    def newest(self, criteria: Sequence[Any], query: MailQuery) -> list[int]:
        """By arrival. An old message that is moved here gets the highest UID, so UIDs alone do not tell.

        The times of a sample show from which day on a message can be among the newest, and the server drops the rest.
        """
        times: dict[int, float] = {}
        allowance = MAX_SORTED
        for positions in self._ranges():
            since = _first_day(times, query)
            waiting = self._undated([*positions, *criteria], since, times)
            while len(waiting) > DATES_AT_ONCE:
                half = DATES_AT_ONCE // 2
                times |= self._times([*waiting[-half:], *waiting[: -half : len(waiting) // half]])
                if since == (since := _first_day(times, query)):
                    break
                waiting = self._undated([*positions, *criteria], since, times)
            last = [uid for uid in waiting if uid not in times][-max(allowance, DATES_AT_ONCE) :]
            allowance -= len(last)
            times |= self._times(last)
        return _newest(times, query)

    def _ranges(self) -> Iterator[list[str]]:
        """Of positions, since UIDs may have any gaps. A deletion meanwhile can repeat a message, but hides none."""
        if self._size <= FIRST_RANGE:
            yield []
            return
        yield [f"{self._size - FIRST_RANGE + 1}:{self._size}"]
        for last in range(self._size - FIRST_RANGE, 0, -MAX_RANGE):
            yield [f"{max(last - MAX_RANGE + 1, 1)}:{last}"]

    def _undated(self, criteria: Sequence[Any], since: date | None, times: dict[int, float]) -> list[int]:
        return [uid for uid in self._search([*criteria, *(["SINCE", since] if since else [])]) if uid not in times]

    def _search(self, criteria: Sequence[Any]) -> list[int]:
        # Some servers know no character set but ASCII.
        return sorted(self._client.search(criteria, None if str(criteria).isascii() else "UTF-8"))

    def _times(self, uids: Sequence[int]) -> dict[int, float]:
        times = {}
        for start in range(0, len(uids), DATES_AT_ONCE):
            for uid, fetched in self._client.fetch(uids[start : start + DATES_AT_ONCE], ["INTERNALDATE"]).items():
                times[uid] = when.timestamp() if (when := fetched.get(b"INTERNALDATE")) else 0
        return times


def _newest(times: dict[int, float], query: MailQuery) -> list[int]:
    first = query.since.timestamp() if query.since else float("-inf")
    last = query.before.timestamp() if query.before else float("inf")
    return [uid for _, uid in nlargest(query.limit, ((at, uid) for uid, at in times.items() if first <= at < last))]


def _first_day(times: dict[int, float], query: MailQuery) -> date | None:
    """Before which no message can be among the newest. The server's days may begin in any zone."""
    if len(newest := _newest(times, query)) < query.limit:
        return None
    return (datetime.fromtimestamp(times[newest[-1]], UTC) - timedelta(hours=12)).date()
