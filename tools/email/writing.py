"""Drafting and sending. A send whose outcome is unknown is remembered, so that the next to those people asks."""

import asyncio
import mimetypes
import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field
from sqlalchemy import Connection, delete, insert, select
from sqlmodel import col

from ..accounts.rest import UnsureError
from ..code.textfile import size_of_file
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Evidence, Intent, Preview, Proposal, Send, Service, ToolContext, ToolResult
from ..daily.handles import Handle, handles_for
from ..daily.people import Person, in_ascii, is_address, people_in
from ..daily.records import record_evidence
from ..daily.tables import DoubtRow
from ..definition import proposing_tool
from .compose import MAX_ATTACHED_BYTES, Draft, MessagePart
from .mailboxes import Mail, Mailboxes
from .model import Mailbox
from .reading import AccountName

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
    return await propose_draft(context, "email_send", mailbox, draft, keep=False)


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
    return await propose_draft(context, "email_draft", mailbox, draft, keep=True)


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
    mailboxes = await Mailboxes.open(context)
    mail = await mailboxes.one(message_id)
    parsed, (to, cc) = mail.parsed, _answered(mail, everyone=reply_all)
    quoted = "\n".join(f"> {line}".rstrip() for line in parsed.text.split("\n")[:MAX_QUOTED_LINES])
    reply = Draft(
        mail.mailbox.address,
        to,
        parsed.subject if re.match(r"(?i)re:", parsed.subject) else f"Re: {parsed.subject}".strip(),
        f"{body.rstrip()}\n\nOn {mailboxes.clock.shown(mail.date)}, {parsed.sender} wrote:\n{quoted}",
        cc,
        attachments=await asyncio.to_thread(_attached, context, attachments),
        references=[*(each for each in parsed.ancestors if each != parsed.message_id), parsed.message_id]
        if parsed.message_id
        else (),
        thread=mail.stored.thread,
    )
    return await propose_draft(context, "email_reply", mail.mailbox, reply, keep=draft)


@proposing_tool(namespace="email")
async def email_forward(
    context: ToolContext, message_id: Handle, to: People, body: Body = "", draft: AsDraft = False
) -> Proposal:
    """Forward an email message, with its attachments."""
    mailboxes = await Mailboxes.open(context)
    mail = await mailboxes.one(message_id)
    parsed = mail.parsed
    about = {
        "From": parsed.sender,
        "Date": mailboxes.clock.shown(mail.date),
        "Subject": parsed.subject,
        "To": parsed.header("to"),
    }
    heading = "\n".join(
        ["---------- Forwarded message ----------", *(f"{name}: {text}" for name, text in about.items())]
    )
    subject = parsed.subject if re.match(r"(?i)fwd?:", parsed.subject) else f"Fwd: {parsed.subject}".strip()
    text = f"{body.rstrip()}\n\n{heading}\n\n{parsed.text}".lstrip()
    forward = Draft(mail.mailbox.address, people_in(to), subject, text, attachments=parsed.attachments)
    return await propose_draft(context, "email_forward", mail.mailbox, forward, keep=draft)


def _answered(mail: Mail, *, everyone: bool) -> tuple[list[Person], list[Person]]:
    """An answer to the user's own message goes to those who got it."""
    parsed, own = mail.parsed, mail.mailbox.address.lower()
    is_own = [each.address.lower() for each in parsed.people("from")] == [own]
    to = parsed.people("to") if is_own else parsed.people("reply-to") or parsed.people("from")
    others = [*parsed.people("to"), *parsed.people("cc")] if everyone else []
    if not to:
        raise ToolError("That message has no address that can be answered. Use email_send.")
    if strange := next((each for each in (*to, *others) if not is_address(in_ascii(each.address))), None):
        raise ToolError(f"{strange.address!r} is no address that Aries can write to. Use email_send.")
    to, others = ([Person(person.name, in_ascii(person.address)) for person in people] for people in (to, others))
    known = {own, *(each.address.lower() for each in to)}
    return to, list({each.address.lower(): each for each in others if each.address.lower() not in known}.values())


def _attached(context: ToolContext, paths: Sequence[str]) -> list[MessagePart]:
    files = [context.resolve(path) for path in paths]
    if sum(map(size_of_file, files)) > MAX_ATTACHED_BYTES:
        raise ToolError(f"Attachments may have {MAX_ATTACHED_BYTES // 10**6} MB in all.")
    kinds = (mimetypes.guess_type(each.name) for each in files)
    return [
        MessagePart(file.name, kind if kind and not packing else "application/octet-stream", file.read_bytes())
        for file, (kind, packing) in zip(files, kinds, strict=True)
    ]


async def propose_draft(context: ToolContext, name: str, mailbox: Mailbox, draft: Draft, *, keep: bool) -> Proposal:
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


async def doubt_about(context: ToolContext, recipients: Sequence[str]) -> str:
    query = select(DoubtRow).where(col(DoubtRow.recipient).in_([recipient.lower() for recipient in recipients]))
    row = await context.transact(lambda connection: connection.execute(query).first())
    return (
        f"An earlier message to {row.recipient}, “{one_line(row.subject, 60)}”, may have gone out already."
        if row
        else ""
    )


async def deliver(context: ToolContext, mailbox: Mailbox, draft: Draft) -> ToolResult:
    message = await asyncio.to_thread(draft.build)
    to = ", ".join(draft.recipients)
    rows = [{"recipient": recipient.lower(), "subject": draft.subject} for recipient in draft.recipients]

    def settle(connection: Connection, left: Sequence[dict[str, str]]) -> list[dict[str, str]]:
        """Leaves only those doubts about these people, and returns those that there were."""
        theirs = col(DoubtRow.recipient).in_([row["recipient"] for row in rows])
        before = [row._asdict() for row in connection.execute(select(DoubtRow).where(theirs))]
        connection.execute(delete(DoubtRow).where(theirs))
        if left:
            connection.execute(insert(DoubtRow), left)
        return before

    facts: dict[str, object] = {"names": draft.names}
    # Before it leaves, so that the doubt also outlasts a crash.
    earlier = await context.transact(lambda connection: settle(connection, rows))
    try:
        await mailbox.send(message)
    except UnsureError as error:
        evidence = Evidence(kind="sent", target=to, ok=False, detail="outcome unknown", facts=facts)
        text = f"Outcome unknown: {error} It may have been delivered. Do not send it again; tell the user."
        return ToolResult(
            text, ok=False, data={"status": "unknown", "recipients": draft.recipients}, evidence=[evidence]
        )
    except ToolError as error:
        await context.transact(lambda connection: settle(connection, earlier))
        evidence = Evidence(kind="sent", target=to, ok=False, facts=facts)
        return ToolResult(f"{error} Nothing was sent.", ok=False, data={"status": "failed"}, evidence=[evidence])
    handle, detail = None, "sent, and read back"
    try:
        await context.transact(lambda connection: settle(connection, ()))
        if (copy := await mailbox.sent_copy(message)).fault:
            raise ToolError(copy.fault)
        (handle,) = await handles_for(context, "m", [(mailbox.name, copy.key)])
    except Exception as error:  # Whatever fails now, it has been sent, and must not look as if it had not.
        detail = f"sent, but no copy could be read back ({one_line(str(error), 200)})"
    return ToolResult(
        f"The message to {to} was {detail}.",
        data={"status": "sent", "id": handle, "recipients": draft.recipients},
        evidence=[Evidence(kind="sent", target=to, detail=detail, facts=facts | {"message_id": message.message_id})],
    )
