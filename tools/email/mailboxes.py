"""All of the user's mailboxes at once. One that is down is named, and the others still answer."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..accounts.account_store import AccountStore
from ..calendar.agenda import cause_of
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import ToolContext
from ..daily.dates import Clock
from ..daily.handles import handles_for, place_of
from ..daily.settings import DailySettings
from .model import ROLES, Mailbox, MailQuery, Stored

if TYPE_CHECKING:
    from .parsed_message import ParsedMessage

SOURCE = "mail"
CONNECT = (
    "No mail account is connected. The user can run `aries auth google` or `aries auth imap`, "
    "or set `maildir` under [email] to a local Maildir."
)


@dataclass(frozen=True)
class Mail:
    """A message that has been read. One that could not be has a fault, and an empty letter."""

    id: str
    mailbox: Mailbox
    stored: Stored
    letter: "ParsedMessage"

    @property
    def date(self) -> datetime:
        return self.letter.date or datetime.fromtimestamp(self.stored.received).astimezone()

    def line(self, clock: Clock) -> str:
        if self.stored.fault:
            return f"{self.id} cannot be read: {self.stored.fault}"
        marks = "".join([" (unread)" * self.stored.unread, " (starred)" * self.stored.starred])
        subject = one_line(self.letter.subject, 150) or "(no subject)"
        return f"{self.id} {clock.shown(self.date)} {one_line(self.letter.sender, 80)}: {subject}{marks}"

    def summary(self, clock: Clock) -> dict[str, Any]:
        return {
            "id": self.id,
            "account": self.mailbox.name,
            "from": self.letter.sender,
            "to": list(map(str, self.letter.people("to"))),
            "subject": self.letter.subject,
            "date": clock.local(self.date).isoformat(),
            "snippet": one_line(self.letter.own_words, 160),
            "unread": self.stored.unread,
            "starred": self.stored.starred,
            "folders": self.stored.folders,
            "error": self.stored.fault or None,
        }


@dataclass(frozen=True)
class Mailboxes:
    context: ToolContext
    clock: Clock
    mailboxes: Sequence[Mailbox]
    faults: Sequence[str]

    @classmethod
    async def open(cls, context: ToolContext) -> "Mailboxes":
        def find() -> tuple[list[Mailbox], list[str]]:
            accounts, faults = AccountStore(context.data_folder).read()
            if not accounts and not context.settings(DailySettings).email.maildir:
                return [], faults
            return import_module(".sources", __package__).mailboxes_of(context, accounts), faults

        return cls(context, await Clock.of(context), *await asyncio.to_thread(find))

    def chosen(self, name: str) -> Sequence[Mailbox]:
        """That one, or with no name, all."""
        if not self.mailboxes:
            raise ToolError(" ".join([*self.faults, CONNECT]))
        wanted = name.strip().lower()
        found = [each for each in self.mailboxes if wanted in ("", each.name)]
        if not (found := found or [each for each in self.mailboxes if wanted == each.address.lower()]):
            names = ", ".join(each.name for each in self.mailboxes)
            raise ToolError(f"There is no mail account {one_line(name)!r}. There are: {names}.")
        return found

    def named(self, name: str) -> Mailbox:
        """With no name, the default or the only one. Which address a message comes from is not guessed."""
        found = self.chosen(name or self.context.settings(DailySettings).email.default)
        if len(able := [each for each in found if each.sends] or found) > 1:
            raise ToolError(f"Say which `account`: {', '.join(each.name for each in able)}.")
        return able[0]

    async def search(self, query: MailQuery, account: str = "") -> tuple[list[Mail], list[str]]:
        """Newest first, and what is wrong with the accounts that did not answer."""

        async def within(mailbox: Mailbox) -> list[Mail]:
            folder = await mailbox.folder(query.folder) if query.folder else ""
            if query.folder and query.folder.lower() not in ROLES and folder not in await mailbox.folders():
                raise ToolError(f"it has no folder {one_line(query.folder)!r}; email_folders lists them")
            return await self.read(mailbox, await mailbox.search(replace(query, folder=folder)))

        mailboxes, found, faults = self.chosen(account), list[Mail](), list(self.faults)
        for mailbox, outcome in zip(
            mailboxes, await asyncio.gather(*map(within, mailboxes), return_exceptions=True), strict=True
        ):
            if isinstance(outcome, BaseException):
                faults.append(f"The mail of {mailbox.name} is not available: {cause_of(outcome)}")
            else:
                found += outcome
                if mailbox.unseen:
                    faults.append(f"Not searched in {mailbox.name}: {one_line(', '.join(mailbox.unseen), 300)}")
        return sorted(found, key=lambda each: -each.stored.received)[: query.limit], faults

    async def fetch(self, handles: Sequence[str], *, whole: bool = True) -> list[Mail]:
        self.chosen("")
        places = {each.strip(" []#").lower(): await place_of(self.context, "m", each) for each in handles}
        found: dict[str, Mail] = {}
        for account in dict.fromkeys(place[0] for place in places.values()):
            mailbox, own = (
                self.chosen(account)[0],
                {key: each for each, (name, key) in places.items() if name == account},
            )
            for stored in await mailbox.fetch(list(own), whole=whole):
                found[own[stored.key]] = await asyncio.to_thread(_opened, own[stored.key], mailbox, stored)
        return [found[each] for each in places if each in found]

    async def one(self, handle: str) -> Mail:
        (mail,) = await self.fetch([handle])
        if mail.stored.fault:
            raise ToolError(f"The message {mail.line(self.clock)}.")
        return mail

    async def read(self, mailbox: Mailbox, messages: Sequence[Stored]) -> list[Mail]:
        handles = await handles_for(self.context, "m", [(mailbox.name, each.key) for each in messages])
        return await asyncio.to_thread(
            lambda: [_opened(name, mailbox, each) for name, each in zip(handles, messages, strict=True)]
        )


def _opened(handle: str, mailbox: Mailbox, stored: Stored) -> Mail:
    """All that could fail is read here, so that one bad message fails alone."""
    from .parsed_message import ParsedMessage

    try:
        letter = ParsedMessage(b"" if stored.fault else stored.raw)
        if any([letter.subject, letter.text, letter.attachments, letter.people("from"), stored.fault]):
            return Mail(handle, mailbox, stored, letter)
        fault = "it is empty"
    except Exception as error:
        fault = f"it is malformed ({type(error).__name__})"
    return Mail(handle, mailbox, replace(stored, fault=fault), ParsedMessage(b""))
