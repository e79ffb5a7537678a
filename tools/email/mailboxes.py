"""All of the user's mailboxes at once. One that is down is named, and the others still answer."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from ..accounts.account_store import AccountStore
from ..common.errors import ToolError
from ..common.text import counted, one_line
from ..contract import ToolContext
from ..daily import cause_of
from ..daily.dates import Clock
from ..daily.handles import handles_for, note_moves, note_traits, place_of, traits_of
from ..daily.settings import DailySettings
from .model import GONE, ROLES, Mailbox, MailQuery, Stored

if TYPE_CHECKING:
    from .parsed_message import ParsedMessage

SOURCE = "mail"
# Each takes a search of the whole account.
MAX_TRACED = 20
UNKNOWN = "The mail could not be read, so what is in it is unknown. Tell the user that."
CONNECT = (
    "No mail account is connected. The user can run `aries auth google` or `aries auth imap`, "
    "or set `maildir` under [email] to a local Maildir."
)


@dataclass(frozen=True)
class Mail:
    """A message that has been read. One that could not be has a fault, and no content."""

    id: str
    mailbox: Mailbox
    stored: Stored
    parsed: "ParsedMessage"

    @property
    def date(self) -> datetime:
        return self.parsed.date or datetime.fromtimestamp(self.stored.received).astimezone()

    def line(self, clock: Clock) -> str:
        if self.stored.fault:
            return f"{self.id} cannot be read: {self.stored.fault}"
        marks = "".join([" (unread)" * self.stored.unread, " (starred)" * self.stored.starred])
        marks += " (invitation)" * bool(self.parsed.calendar)
        subject = one_line(self.parsed.subject, 150) or "(no subject)"
        return f"{self.id} {clock.shown(self.date)} {one_line(self.parsed.sender, 80)}: {subject}{marks}"

    def summary(self, clock: Clock) -> dict[str, Any]:
        return {
            "id": self.id,
            "account": self.mailbox.name,
            "from": self.parsed.sender,
            "to": list(map(str, self.parsed.people("to"))),
            "subject": self.parsed.subject,
            "date": clock.local(self.date).isoformat(),
            "snippet": one_line(self.parsed.own_words, 160),
            "unread": self.stored.unread,
            "starred": self.stored.starred,
            "folders": self.stored.folders,
            "error": self.stored.fault or None,
        }


@dataclass(frozen=True)
class Mailboxes:
    """The mailboxes that are set up, and what is wrong with the accounts that cannot be read."""

    context: ToolContext
    clock: Clock
    mailboxes: Sequence[Mailbox]
    faults: Sequence[str]

    @classmethod
    async def open(cls, context: ToolContext) -> "Mailboxes":
        return cls(context, await Clock.of(context), *await asyncio.to_thread(_configured, context))

    def chosen(self, name: str) -> Sequence[Mailbox]:
        """That one, or with no name, all."""
        if not self.mailboxes:
            raise ToolError(" ".join([*self.faults, CONNECT]))
        wanted = name.strip().lower()
        found = [mailbox for mailbox in self.mailboxes if wanted in ("", mailbox.name)]
        if not (found := found or [mailbox for mailbox in self.mailboxes if wanted == mailbox.address.lower()]):
            names = ", ".join(mailbox.name for mailbox in self.mailboxes)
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

    async def unread(self, account: str = "", limit: int = 0) -> tuple[list[Mail], list[str]]:
        """The newest of each inbox, so that a full one crowds out no other, and all that is missing from that."""

        async def within(mailbox: Mailbox) -> tuple[list[Mail], list[str]]:
            most = limit or mailbox.most_read
            found, faults = await self.search(MailQuery(folder="inbox", unread=True, limit=most), mailbox.name)
            try:
                if len(found) == most and (left := await mailbox.count_unread() - most) > 0:
                    faults.append(f"Not looked at in {mailbox.name}: {counted(left, 'older unread message')}.")
            except ToolError:
                faults.append(f"Only the newest {most} unread messages of {mailbox.name} were looked at.")
            return found, faults

        outcomes = await asyncio.gather(*map(within, self.chosen(account)))
        mails = sorted((mail for found, _ in outcomes for mail in found), key=lambda each: -each.stored.received)
        return mails, list(dict.fromkeys(fault for _, faults in outcomes for fault in faults))

    async def fetch(self, handles: Sequence[str], *, whole: bool = True) -> list[Mail]:
        self.chosen("")
        places = {handle.strip(" []#").lower(): await place_of(self.context, "m", handle) for handle in handles}
        found: dict[str, Mail] = {}
        for account in dict.fromkeys(place[0] for place in places.values()):
            mailbox = self.chosen(account)[0]
            own = {key: each for each, (name, key) in places.items() if name == account}
            for stored in await mailbox.fetch(list(own), whole=whole):
                found[own[stored.key]] = await asyncio.to_thread(_opened, own[stored.key], mailbox, stored)
        await self._note(list(found.values()))
        for lost in [each for each in found.values() if each.stored.fault == GONE][:MAX_TRACED]:
            with suppress(ToolError):
                found[lost.id] = await self._traced(lost, whole=whole)
        return [found[each] for each in places if each in found]

    async def one(self, handle: str) -> Mail:
        (mail,) = await self.fetch([handle])
        if mail.stored.fault:
            raise ToolError(f"The message {mail.line(self.clock)}.")
        return mail

    async def read(self, mailbox: Mailbox, messages: Sequence[Stored]) -> list[Mail]:
        handles = await handles_for(self.context, "m", [(mailbox.name, message.key) for message in messages])
        mails = await asyncio.to_thread(
            lambda: [_opened(name, mailbox, each) for name, each in zip(handles, messages, strict=True)]
        )
        await self._note(mails)
        return mails

    async def _note(self, mails: Sequence[Mail]) -> None:
        def traits() -> dict[str, tuple[str, ...]]:
            movable = {each.id: each.parsed for each in mails if not (each.stored.fault or each.mailbox.has_labels)}
            return {
                handle: (each.fingerprint, each.message_id, "" if each.message_id else each.subject[:200])
                for handle, each in movable.items()
            }

        await note_traits(self.context, await asyncio.to_thread(traits))

    async def _traced(self, lost: Mail, *, whole: bool) -> Mail:
        """Looks for a message that another program has moved, and points its id at the new place."""
        if not (traits := await traits_of(self.context, lost.id)):
            return lost
        mailbox, (fingerprint, message_id, subject) = lost.mailbox, traits

        def same_among(messages: Sequence[Stored]) -> Stored | None:
            opened = (_opened(lost.id, mailbox, each) for each in messages)
            return next((each.stored for each in opened if each.parsed.fingerprint == fingerprint), None)

        for folder in ("", await mailbox.folder("trash"), await mailbox.folder("spam")):
            query = MailQuery(subject=subject, folder=folder, limit=mailbox.most_read, message_id=message_id)
            if same := await asyncio.to_thread(same_among, await mailbox.search(query)):
                await note_moves(self.context, "m", {lost.id: (mailbox.name, same.key)})
                (stored,) = await mailbox.fetch([same.key], whole=whole)
                return await asyncio.to_thread(_opened, lost.id, mailbox, stored)
        return lost


def _configured(context: ToolContext) -> tuple[list[Mailbox], list[str]]:
    """With what is wrong with the accounts that cannot be read. It blocks, and the clients are slow to import."""
    accounts, faults = AccountStore(context.data_folder).read()
    settings = context.settings(DailySettings).email
    if not accounts and not settings.maildir:
        return [], faults
    from ..accounts.google import MAIL_SCOPES
    from .gmail import Gmail
    from .imap import Imap
    from .maildir import Maildir

    return [
        *(Gmail(context, account) for account in accounts if MAIL_SCOPES[0] in account.scopes),
        *(Imap(context, account) for account in accounts if account.imap),
        *([Maildir(context.locate(settings.maildir), settings.address)] if settings.maildir else []),
    ], faults


def _opened(handle: str, mailbox: Mailbox, stored: Stored) -> Mail:
    """All that could fail is read here, so that one bad message fails alone."""
    from .parsed_message import ParsedMessage

    try:
        parsed = ParsedMessage(b"" if stored.fault else stored.raw)
        if any([parsed.subject, parsed.text, parsed.attachments, parsed.calendar, parsed.people("from"), stored.fault]):
            return Mail(handle, mailbox, stored, parsed)
        fault = "it is empty"
    except Exception as error:
        fault = f"it is malformed ({type(error).__name__})"
    return Mail(handle, mailbox, replace(stored, fault=fault), ParsedMessage(b""))
