"""The unread mail, with what code can observe of it. What is urgent is for a model to read in its words."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from ..common.paging import page_size, select_page
from ..common.text import counted, one_line
from ..contract import ToolContext, ToolResult
from ..daily.dates import Clock
from ..definition import private_read
from ..email.mailboxes import SOURCE, UNKNOWN, Mail, Mailboxes
from ..email.reading import MAX_FOUND, AccountName
from .invitations import invitation_lines

MAX_OPENING = 300
LEAST_OPENING = 60
# About what a message's line takes without its opening.
LINE_CHARACTERS = 170


@dataclass(frozen=True)
class Unread:
    """Each of its texts is one line, so that no message can pass for another or for a heading."""

    mail: Mail
    sender: str
    signs: tuple[str, ...]
    opening: str
    data: dict[str, Any]

    @property
    def about(self) -> str:
        return f" [{'; '.join(self.signs)}]" if self.signs else ""


async def unread_mail(mailboxes: Mailboxes, account: str = "", limit: int = 0) -> tuple[list[Unread], list[str]]:
    """With what is missing from it."""
    mails, faults = await mailboxes.unread(account, limit)
    return await asyncio.to_thread(lambda: _ordered([_observed(each, mailboxes.clock) for each in mails])), faults


def _observed(mail: Mail, clock: Clock) -> Unread:
    parsed, own = mail.parsed, mail.mailbox.address.lower()
    to, cc = ({each.address.lower() for each in parsed.people(name)} for name in ("to", "cc"))
    is_important = parsed.header("importance").lower() == "high" or parsed.header("x-priority")[:1] in ("1", "2")
    seen = {
        "starred": mail.stored.starred,
        "marked important by its sender": is_important,
        "only in copy": own in cc - to,
        "a list or automatic mail": parsed.is_bulk,
    }
    signs = (*(sign for sign in seen if seen[sign]), *invitation_lines(mail, clock)[:1])
    sender = next((each.address.lower() for each in parsed.people("from")), parsed.sender)
    opening = one_line(" ".join(parsed.own_words.split()), MAX_OPENING)
    return Unread(mail, one_line(sender, 60), signs, opening, mail.summary(clock) | {"signs": signs})


def _ordered(unread: Sequence[Unread]) -> list[Unread]:
    """Starred mail first and lists last. Senders take turns, so that a flood from one buries no other."""
    turns: Counter[str] = Counter()

    def place(each: Unread) -> tuple[bool, int, bool]:
        turns[each.sender] += 1
        is_bulk = each.mail.parsed.is_bulk
        return not each.mail.stored.starred, turns[each.sender] + 2 * is_bulk, is_bulk

    return sorted(unread, key=place)


@private_read(namespace="email")
async def email_triage(
    context: ToolContext,
    limit: Annotated[int, Field(ge=1, le=MAX_FOUND)] = 100,
    account: AccountName = "",
    page: Annotated[int, Field(ge=1)] = 1,
) -> ToolResult:
    """Sum up the unread email in the inbox, to see what is urgent or important and what each message asks for."""
    mailboxes = await Mailboxes.open(context)
    unread, faults = await unread_mail(mailboxes, account, limit)
    if not unread:
        text = "\n".join(faults) or "There is no unread mail."
        return ToolResult(text, ok=not faults, data=[], source=SOURCE * bool(faults), note=UNKNOWN * bool(faults))
    room = max(page_size(context) // len(unread) - LINE_CHARACTERS, LEAST_OPENING)
    lines = [
        f"{each.mail.line(mailboxes.clock).replace(' (unread)', '')}{each.about}\n  {each.opening[:room]}".strip()
        for each in unread
    ]
    text = "\n".join([f"{counted(len(unread), 'unread message')}:", *faults, *lines])
    shown, pages = select_page(text, page_size(context), page)
    note = f"Page {page} of {pages}. What is urgent may be on any page." if pages > 1 else ""
    return ToolResult(shown, data=[each.data for each in unread], source=SOURCE, note=note)
