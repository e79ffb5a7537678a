"""What every kind of mailbox offers."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

from ..common.errors import ToolError
from ..common.text import one_line

ROLES = ("inbox", "archive", "trash", "sent", "drafts")

# A search reads this much of each message.
OPENING_BYTES = 100_000
MAX_BYTES = 60_000_000
GONE = "it is no longer where it was; search for it again"
INBOX = "INBOX"

_USUAL = {
    "archive": ("Archive", "Archives"),
    "trash": ("Trash", "Deleted Items", "Deleted Messages", "Bin"),
    "sent": ("Sent", "Sent Items", "Sent Messages", "Sent Mail"),
    "drafts": ("Drafts", "Draft"),
    "spam": ("Junk", "Spam", "Junk Email"),
}


@dataclass(frozen=True)
class MailQuery:
    """What a message must match in a search."""

    words: str = ""
    sender: str = ""
    subject: str = ""
    # With none, everywhere but the trash and the spam.
    folder: str = ""
    unread: bool = False
    since: datetime | None = None
    before: datetime | None = None
    limit: int = 20
    # For a message that has moved. Gmail ignores it, since its ids never change.
    message_id: str = ""


@dataclass(frozen=True)
class Stored:
    """A message as its mailbox holds it. With a fault, it could not be fetched."""

    key: str
    raw: bytes = b""
    # One folder, or Gmail's labels.
    folders: tuple[str, ...] = ()
    unread: bool = False
    starred: bool = False
    received: float = 0
    thread: str = ""
    fault: str = ""


@dataclass(frozen=True)
class MailChange:
    unread: bool | None = None
    starred: bool | None = None
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()

    def on(self, message: Stored) -> "MailChange":
        """Only what would really change, so that taking it back restores exactly what was."""
        return MailChange(
            None if self.unread == message.unread else self.unread,
            None if self.starred == message.starred else self.starred,
            tuple(each for each in self.add if each not in message.folders),
            tuple(each for each in self.remove if each in message.folders and each not in self.add),
        )

    @property
    def reverse(self) -> "MailChange":
        unread, starred = (None if each is None else not each for each in (self.unread, self.starred))
        return MailChange(unread, starred, self.remove, self.add)


@dataclass(frozen=True)
class Outgoing:
    raw: bytes
    message_id: str
    recipients: Sequence[str]
    # With the Bcc header, for a draft, the sender's own copy, and Gmail, which takes it out itself.
    private: bytes
    thread: str = ""


class Mailbox(Protocol):
    """Nothing here marks a message as read, or deletes one for good."""

    name: str
    address: str
    sends: bool
    has_labels: bool
    # How many messages it can hand over in half a minute or so.
    most_read: int

    @property
    def unseen(self) -> Sequence[str]:
        """The folders that the last search could not look in."""

    async def folders(self) -> list[str]: ...

    async def folder(self, name: str) -> str:
        """What it calls a folder or a role such as `trash`, whether or not that exists yet."""

    async def search(self, query: MailQuery) -> list[Stored]:
        """Newest first. Each may have only its opening bytes."""

    async def count_unread(self) -> int:
        """In the inbox."""

    async def fetch(self, keys: Sequence[str], *, whole: bool = True) -> list[Stored]: ...

    async def thread(self, message: Stored) -> list[Stored]: ...

    async def movable(self, messages: Sequence[Stored], folder: str) -> list[Stored]:
        """Each as it is in the folder that it must leave to go to `folder`, which a search may not have shown."""

    async def change(self, changes: Mapping[str, MailChange]) -> dict[str, Stored]:
        """For each key, one that has the key that the message has now, or a fault."""

    async def save_draft(self, message: Outgoing) -> Stored:
        """As read back."""

    async def send(self, message: Outgoing) -> None:
        """Raises UnsureError if it may have gone, and any other ToolError if it has not."""

    async def sent_copy(self, message: Outgoing) -> Stored:
        """Put it among the sent messages if the server has not, and read it back."""


def folder_called(name: str, existing: Iterable[str], marked: Mapping[str, str], prefix: str = "") -> str:
    """`marked` has the folders that the server itself has given a role."""
    wanted, known = name.strip(), {each.casefold(): each for each in existing}
    if not wanted or not wanted.isprintable() or set(wanted) & set("*%") or len(wanted) > 200:
        raise ToolError(f"{one_line(name)!r} cannot be a folder's name.")
    if (role := wanted.casefold()) == "inbox" or role in marked:
        return marked.get(role, INBOX)
    names = [each for usual in _USUAL.get(role, (wanted,)) for each in (prefix + usual, usual)]
    return next((known[each.casefold()] for each in names if each.casefold() in known), names[0])
