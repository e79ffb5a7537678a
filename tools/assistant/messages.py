"""Reading a message or a thread in full, with any invitation in it."""

import asyncio
from typing import Annotated, Any

from pydantic import Field

from ..common.paging import page_size, select_page
from ..common.text import clip, one_line
from ..contract import ToolContext, ToolResult
from ..daily.dates import Clock
from ..daily.handles import Handle
from ..definition import private_read
from ..email.mailboxes import SOURCE, Mail, Mailboxes
from .invitations import invitation_lines


@private_read(namespace="email")
async def email_read(context: ToolContext, message_id: Handle, page: Annotated[int, Field(ge=1)] = 1) -> ToolResult:
    """Read one email message, with a list of its attachments. It stays unread."""
    mailboxes = await Mailboxes.open(context)
    mail = await mailboxes.one(message_id)
    clock = mailboxes.clock
    heading = await asyncio.to_thread(_heading, mail, clock)
    return _paged(context, f"{heading}\n\n{mail.parsed.text}", page, _in_full(mail, clock))


@private_read(namespace="email")
async def email_thread(context: ToolContext, message_id: Handle, page: Annotated[int, Field(ge=1)] = 1) -> ToolResult:
    """Read the whole thread (conversation) of a message, oldest first and without what each quotes."""
    mailboxes = await Mailboxes.open(context)
    mail = await mailboxes.one(message_id)
    clock = mailboxes.clock
    found = await mailboxes.read(mail.mailbox, await mail.mailbox.thread(mail.stored))
    thread = sorted({_substance(each): each for each in [*found, mail]}.values(), key=lambda m: m.date)
    texts = (
        each.line(clock) if each.stored.fault else f"{_heading(each, clock)}\n\n{each.parsed.own_words}"
        for each in thread
    )
    return _paged(
        context, await asyncio.to_thread("\n\n---\n".join, texts), page, [_in_full(each, clock) for each in thread]
    )


def _substance(mail: Mail) -> object:
    """What the sent copy of a message shares with the one that came back. A Message-ID alone may be used twice."""
    parsed = mail.parsed
    return mail.id if mail.stored.fault else (parsed.message_id or mail.date, parsed.subject, parsed.own_words)


def _heading(mail: Mail, clock: Clock) -> str:
    """It blocks."""
    parsed = mail.parsed
    lines = {
        "Id": mail.id,
        "From": parsed.sender,
        **{name.title(): clip(", ".join(map(str, parsed.people(name))), 1000) for name in ("to", "cc", "reply-to")},
        "Date": clock.shown(mail.date),
        "Subject": one_line(parsed.subject, 1000),
        **{f"Attachment {number}": str(part) for number, part in enumerate(parsed.attachments[:100], 1)},
    }
    shown = [f"{name}: {value}" for name, value in lines.items() if value]
    return "\n".join([*shown, *invitation_lines(mail, clock, in_full=True)])


def _in_full(mail: Mail, clock: Clock) -> dict[str, Any]:
    parts = [{"name": each.name, "type": each.kind, "bytes": len(each.content)} for each in mail.parsed.attachments]
    return mail.summary(clock) | {
        "cc": list(map(str, mail.parsed.people("cc"))),
        "text": mail.parsed.text,
        "attachments": parts,
    }


def _paged(context: ToolContext, text: str, page: int, data: object) -> ToolResult:
    shown, pages = select_page(text, page_size(context), page)
    return ToolResult(shown, data=data, source=SOURCE, note=f"Page {page} of {pages}." if pages > 1 else "")
