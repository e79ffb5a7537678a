import asyncio
import hashlib
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..code.walk import relative_name
from ..common.errors import ToolError
from ..common.files import write_atomically
from ..common.paging import page_size
from ..common.text import counted
from ..contract import Evidence, Intent, Preview, Proposal, Service, ToolContext, ToolResult, Write
from ..daily import cause_of
from ..daily.dates import When
from ..daily.handles import Handle
from ..definition import private_read, proposing_tool
from .mailboxes import SOURCE, UNKNOWN, Mailboxes
from .model import MailQuery

MAX_FOUND = 200

Words = Annotated[str, Field(max_length=500)]
AccountName = Annotated[str, Field(max_length=254, description="Only if there are several")]


@private_read(namespace="email")
async def email_folders(context: ToolContext) -> ToolResult:
    """List the mail accounts, with their folders or labels."""
    mailboxes = await Mailboxes.open(context)
    lines, data = [], []
    for mailbox in mailboxes.chosen(""):
        try:
            data.append({"account": mailbox.name, "address": mailbox.address, "folders": await mailbox.folders()})
            lines.append(f"{mailbox.name} <{mailbox.address}>: {', '.join(data[-1]['folders'])}".replace(" <>", ""))
        except ToolError as error:
            lines.append(f"{mailbox.name} is not available: {cause_of(error)}")
    return ToolResult("\n".join([*lines, *mailboxes.faults]), ok=bool(data), data=data, source=SOURCE)


@private_read(namespace="email")
async def email_search(
    context: ToolContext,
    query: Annotated[Words, Field(description="Plain words")] = "",
    unread: bool = False,
    sender: Words = "",
    subject: Words = "",
    folder: Words = "",
    since: When = "",
    before: When = "",
    limit: Annotated[int, Field(ge=1, le=MAX_FOUND)] = 20,
    account: AccountName = "",
) -> ToolResult:
    """List or search mail (email messages), newest first. With no words or folder, it lists the inbox."""
    mailboxes = await Mailboxes.open(context)
    clock = mailboxes.clock
    where = folder.strip() or ("" if f"{query}{sender}{subject}".strip() else "inbox")
    first, last = (clock.instant(clock.read(each, ahead=False)) if each.strip() else None for each in (since, before))
    wanted = MailQuery(query, sender, subject, where, unread, first, last, limit)
    found, faults = await mailboxes.search(wanted, account)
    data = await asyncio.to_thread(lambda: [each.summary(clock) for each in found])
    room = max(page_size(context) // max(len(found), 1) - 170, 0)
    lines = [f"{mail.line(clock)}\n  {each['snippet'][:room]}".strip() for mail, each in zip(found, data, strict=True)]
    return ToolResult(
        "\n".join([*lines, *faults]) or "No message matches.",
        ok=bool(found) or not faults,
        data=data,
        source=SOURCE if found or faults else "",
        note=f"The newest {limit}; there may be more." if len(found) == limit else UNKNOWN * bool(faults and not found),
    )


@proposing_tool(namespace="email")
async def email_save_attachment(
    context: ToolContext, message_id: Handle, number: Annotated[int, Field(ge=1)] = 1, path: str = ""
) -> Proposal:
    """Save (download) an attachment of a message into the project. It never replaces a file."""
    mail = await (await Mailboxes.open(context)).one(message_id)
    if number > len(parts := mail.parsed.attachments):
        raise ToolError(f"That message has {counted(len(parts), 'attachment')}.")
    part = parts[number - 1]

    def destination() -> Path:
        given = context.resolve(path or ".")
        # In a folder of its own, since its sender chose the name, and AGENTS.md or conftest.py would be obeyed.
        within = given if path else given / "attachments"
        file = context.resolve(
            str(within / part.name if not path or path.endswith("/") or given.is_dir() else given), write=True
        )
        if file.exists():
            raise ToolError("There is a file of that name already. Give another `path`.")
        return file

    name = relative_name(file := await asyncio.to_thread(destination), context.project)

    async def commit() -> ToolResult:
        await asyncio.to_thread(write_atomically, file, part.content)
        digest = hashlib.sha256(part.content).hexdigest()
        evidence = [Evidence(kind=kind, target=name, digest=digest) for kind in ("file", "download")]
        data = {"path": name, "bytes": len(part.content), "sha256": digest}
        return ToolResult(f"Saved {name}: {len(part.content):,} bytes.", data=data, evidence=evidence, source=SOURCE)

    intents: list[Intent] = [Service("email_save_attachment", "reads mail", changes=False), Write(str(file))]
    return Proposal(intents, Preview(kind="text", text=f"{part}\nfrom {mail.parsed.sender}\nsaved as {name}"), commit)
