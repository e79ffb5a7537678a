import asyncio
import mimetypes
import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from ..code.textfile import size_of_file
from ..common.errors import ToolError
from ..contract import Intent, Preview, Proposal, Send, Service, ToolContext, ToolResult
from ..daily.evidence import record_evidence
from ..daily.handles import Handle, handles_for
from ..daily.people import Person, in_ascii, is_address, people_in
from ..definition import proposing_tool
from .compose import MAX_ATTACHED_BYTES, Draft, MessagePart
from .mailboxes import Mail, Mailboxes
from .model import Mailbox
from .reading import AccountName
from .sending import deliver, doubt_about

MAX_QUOTED_LINES = 200

People = Annotated[tuple[Annotated[str, Field(max_length=5000)], ...], Field(max_length=100)]
Subject = Annotated[str, Field(max_length=900)]
# An approval shows all of it.
Body = Annotated[str, Field(max_length=200_000)]
Files = Annotated[tuple[str, ...], Field(max_length=50, description="Paths in the project")]
AsDraft = Annotated[bool, Field(description="Save it as a draft instead")]


@proposing_tool(namespace="email")
async def email_send(
    context: ToolContext,
    to: People,
    subject: Subject,
    body: Body,
    cc: People = (),
    bcc: People = (),
    attachments: Files = (),
    account: AccountName = "",
) -> Proposal:
    """Send a new email message. The user is shown it first."""
    mailbox = (await Mailboxes.open(context)).named(account)
    parts = await asyncio.to_thread(_attached, context, attachments)
    draft = Draft(mailbox.address, people_in(to), subject, body, people_in(cc), people_in(bcc), parts)
    return await _posting(context, "email_send", mailbox, draft, keep=False)


@proposing_tool(namespace="email")
async def email_draft(
    context: ToolContext,
    to: People,
    subject: Subject,
    body: Body,
    cc: People = (),
    bcc: People = (),
    attachments: Files = (),
    account: AccountName = "",
) -> Proposal:
    """Write (compose) a new email message and save it as a draft, without sending it."""
    mailbox = (await Mailboxes.open(context)).named(account)
    parts = await asyncio.to_thread(_attached, context, attachments)
    draft = Draft(mailbox.address, people_in(to), subject, body, people_in(cc), people_in(bcc), parts)
    return await _posting(context, "email_draft", mailbox, draft, keep=True)


@proposing_tool(namespace="email")
async def email_reply(
    context: ToolContext,
    message_id: Handle,
    body: Body,
    reply_all: bool = False,
    attachments: Files = (),
    draft: AsDraft = False,
) -> Proposal:
    """Reply to (answer) an email message, in its thread."""
    post = await Mailboxes.open(context)
    mail = await post.one(message_id)
    letter, (to, cc) = mail.letter, _answered(mail, everyone=reply_all)
    quoted = "\n".join(f"> {line}".rstrip() for line in letter.text.split("\n")[:MAX_QUOTED_LINES])
    reply = Draft(
        mail.mailbox.address,
        to,
        letter.subject if re.match(r"(?i)re:", letter.subject) else f"Re: {letter.subject}".strip(),
        f"{body.rstrip()}\n\nOn {post.clock.shown(mail.date)}, {letter.sender} wrote:\n{quoted}",
        cc,
        attachments=await asyncio.to_thread(_attached, context, attachments),
        references=[*(each for each in letter.ancestors if each != letter.message_id), letter.message_id]
        if letter.message_id
        else (),
        thread=mail.stored.thread,
    )
    return await _posting(context, "email_reply", mail.mailbox, reply, keep=draft)


@proposing_tool(namespace="email")
async def email_forward(
    context: ToolContext, message_id: Handle, to: People, body: Body = "", draft: AsDraft = False
) -> Proposal:
    """Forward an email message, with its attachments."""
    post = await Mailboxes.open(context)
    mail = await post.one(message_id)
    letter = mail.letter
    about = {
        "From": letter.sender,
        "Date": post.clock.shown(mail.date),
        "Subject": letter.subject,
        "To": letter.header("to"),
    }
    heading = "\n".join(
        ["---------- Forwarded message ----------", *(f"{name}: {text}" for name, text in about.items())]
    )
    subject = letter.subject if re.match(r"(?i)fwd?:", letter.subject) else f"Fwd: {letter.subject}".strip()
    text = f"{body.rstrip()}\n\n{heading}\n\n{letter.text}".lstrip()
    forward = Draft(mail.mailbox.address, people_in(to), subject, text, attachments=letter.attachments)
    return await _posting(context, "email_forward", mail.mailbox, forward, keep=draft)


def _answered(mail: Mail, *, everyone: bool) -> tuple[list[Person], list[Person]]:
    """An answer to the user's own message goes to those who got it."""
    letter, own = mail.letter, mail.mailbox.address.lower()
    is_own = [each.address.lower() for each in letter.people("from")] == [own]
    to = letter.people("to") if is_own else letter.people("reply-to") or letter.people("from")
    others = [*letter.people("to"), *letter.people("cc")] if everyone else []
    if not to:
        raise ToolError("That message has no address that can be answered. Use email_send.")
    if strange := next((each for each in (*to, *others) if not is_address(in_ascii(each.address))), None):
        raise ToolError(f"{strange.address!r} is no address that Aries can write to. Use email_send.")
    to, others = ([Person(each.name, in_ascii(each.address)) for each in people] for people in (to, others))
    known = {own, *(each.address.lower() for each in to)}
    return to, list({each.address.lower(): each for each in others if each.address.lower() not in known}.values())


def _attached(context: ToolContext, paths: Sequence[str]) -> list[MessagePart]:
    files = [context.resolve(each) for each in paths]
    if sum(map(size_of_file, files)) > MAX_ATTACHED_BYTES:
        raise ToolError(f"Attachments may have {MAX_ATTACHED_BYTES // 10**6} MB in all.")
    kinds = (mimetypes.guess_type(each.name) for each in files)
    return [
        MessagePart(file.name, kind if kind and not packing else "application/octet-stream", file.read_bytes())
        for file, (kind, packing) in zip(files, kinds, strict=True)
    ]


async def _posting(context: ToolContext, name: str, mailbox: Mailbox, draft: Draft, *, keep: bool) -> Proposal:
    async def save() -> ToolResult:
        if (stored := await mailbox.save_draft(await asyncio.to_thread(draft.build))).fault:
            raise ToolError(f"The draft was saved, but cannot be read back: {stored.fault}")
        (handle,) = await handles_for(context, "m", [(mailbox.name, stored.key)])
        kind = f"draft to {', '.join(draft.recipients)}:"
        people = " ".join([*draft.recipients, *draft.names])
        evidence = record_evidence("created", kind, f"mail {handle}", draft.subject, about=people)
        return ToolResult(f"Saved the draft {handle}. Nothing was sent.", data={"id": handle}, evidence=[evidence])

    preview = Preview(kind="text", text=draft.preview)
    if keep:
        return Proposal([Service(name, f"saves a draft in {mailbox.name}")], preview, save)
    if not mailbox.sends:
        raise ToolError(
            f"{mailbox.name} cannot send. Save a draft, or have the user connect an account with `aries auth`."
        )
    if not draft.recipients:
        raise ToolError("Say whom to send it to.")
    intents: list[Intent] = [
        Service(name, "", changes=False),
        Send(tuple(draft.recipients), await doubt_about(context, draft.recipients)),
    ]
    return Proposal(intents, preview, lambda: deliver(context, mailbox, draft))
