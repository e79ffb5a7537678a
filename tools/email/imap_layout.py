"""An IMAP account's folders, some of which only show messages that are kept in others."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from .folders import INBOX, folder_called
from .model import Stored
from .parsed_message import ParsedMessage

_ROLES = {
    b"\\archive": "archive",
    b"\\trash": "trash",
    b"\\sent": "sent",
    b"\\drafts": "drafts",
    b"\\junk": "spam",
}
_ALL = b"\\all"
_VIEWS = {_ALL, b"\\flagged", b"\\important"}
_NO_FOLDER = {b"\\noselect", b"\\nonexistent"}
# Behind a proxy, Gmail may not name its extension.
_GMAIL_FOLDERS = ("[Gmail]", "[Google Mail]")
GMAIL_EXTENSION = "X-GM-EXT-1"


@dataclass(frozen=True)
class FolderLayout:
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
