"""Marking and moving messages, in batches that can be taken back."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection, delete, insert, select, update
from sqlmodel import col

from ..common.errors import ToolError
from ..common.text import counted, one_line
from ..contract import Preview, Proposal, Service, ToolContext, ToolResult
from ..daily.handles import Handle, note_moves
from ..daily.records import record_evidence
from ..daily.tables import BatchRow
from ..definition import proposing_tool
from .mailboxes import Mail, Mailboxes
from .model import GONE, Mailbox, MailChange
from .reading import MAX_FOUND, Words

BATCHES_KEPT = 1000

Handles = Annotated[tuple[Handle, ...], Field(min_length=1, max_length=MAX_FOUND)]

# Where a Gmail message can be. A move takes it out of these, and leaves its other labels.
_PLACES = ("INBOX", "TRASH", "SPAM")
_TO_TRASH = "Move to the trash"


@proposing_tool(namespace="email")
async def email_mark(
    context: ToolContext, message_ids: Handles, read: bool | None = None, starred: bool | None = None
) -> Proposal:
    """Mark email messages as read or unread, and star (flag) or unstar them."""
    if read is None and starred is None:
        raise ToolError("Say what to set: `read`, `starred` or both.")
    marks = {"read": read, "unread": read is False, "starred": starred, "not starred": starred is False}

    async def marking(_: Mail) -> MailChange:
        return MailChange(None if read is None else not read, starred)

    return await _filing(
        context, "email_mark", f"Mark as {' and '.join(each for each in marks if marks[each])}", message_ids, marking
    )


@proposing_tool(namespace="email")
async def email_archive(context: ToolContext, message_ids: Handles) -> Proposal:
    """Archive email messages, which takes them out of the inbox."""
    return await _moving(context, "email_archive", "Archive", message_ids, "archive")


@proposing_tool(namespace="email")
async def email_trash(context: ToolContext, message_ids: Handles) -> Proposal:
    """Delete email messages by moving them to the trash."""
    return await _moving(context, "email_trash", _TO_TRASH, message_ids, "trash")


@proposing_tool(namespace="email")
async def email_move(context: ToolContext, message_ids: Handles, folder: Words) -> Proposal:
    """Move (file) email messages to a folder, which is made if need be."""
    return await _moving(context, "email_move", f"Move to {one_line(folder)}", message_ids, folder)


@proposing_tool(namespace="email")
async def email_label(context: ToolContext, message_ids: Handles, label: Words, remove: bool = False) -> Proposal:
    """Add a label to Gmail messages, or take it off."""

    async def labelling(mail: Mail) -> MailChange:
        if not mail.mailbox.has_labels:
            raise ToolError(f"{mail.mailbox.name} has folders, not labels. Use email_move.")
        if (name := await mail.mailbox.folder(label)) in ("", "TRASH", "SPAM"):
            raise ToolError("That is a place, not a label. Use email_move.")
        return MailChange(remove=(name,)) if remove else MailChange(add=(name,))

    return await _filing(
        context, "email_label", f"{'Take off' if remove else 'Add'} the label {one_line(label)}", message_ids, labelling
    )


@proposing_tool(namespace="email")
async def email_undo(context: ToolContext, batch: Annotated[int, Field(ge=0, lt=2**31)] = 0) -> Proposal:
    """Undo the last marking, archiving, moving or trashing of email messages, or an earlier batch."""
    query = select(BatchRow).order_by(col(BatchRow.id).desc()).limit(1)
    row = await context.transact(
        lambda link: link.execute(query.where(col(BatchRow.id) == batch) if batch else query).first()
    )
    if not row:
        raise ToolError("There is no such batch to undo.")
    mailboxes = await Mailboxes.open(context)
    mails = await mailboxes.fetch(list(row.reversal), whole=False)
    changes = {mail.id: _restoring(mail, row.reversal[mail.id]) for mail in mails}

    async def commit() -> ToolResult:
        faults = await _apply(context, mails, changes)
        left = {handle: row.reversal[handle] for handle in faults if faults[handle] != GONE}
        this = col(BatchRow.id) == row.id
        await context.transact(
            lambda link: link.execute(
                update(BatchRow).where(this).values(reversal=left) if left else delete(BatchRow).where(this)
            )
        )
        touched = [each for each in mails if each.id in faults or changes[each.id] != MailChange()]
        return _outcome(mailboxes, f"Undid batch {row.id} ({row.summary})", touched, faults, {"batch": row.id})

    return _proposal(mailboxes, "email_undo", f"Undo batch {row.id} ({row.summary})", mails, commit)


async def _moving(context: ToolContext, name: str, summary: str, handles: Sequence[str], to: str) -> Proposal:
    mailboxes = await Mailboxes.open(context)
    mails = {mail.id: mail for mail in await mailboxes.fetch(handles, whole=False)}
    changes = {}
    for mailbox in dict.fromkeys(mail.mailbox for mail in mails.values()):
        folder = await mailbox.folder(to)
        own = [mail for mail in mails.values() if mail.mailbox is mailbox]
        for mail, stored in zip(own, await mailbox.movable([mail.stored for mail in own], folder), strict=True):
            mails[mail.id] = replace(mail, stored=stored)
            changes[mail.id] = _move(mails[mail.id], folder).on(stored)
    return _batch(mailboxes, name, summary, list(mails.values()), changes)


def _move(mail: Mail, folder: str) -> MailChange:
    held = mail.stored.folders
    if not mail.mailbox.has_labels:
        return MailChange(add=(folder,), remove=held)
    return MailChange(add=(folder,) if folder else (), remove=tuple(each for each in held if each in _PLACES))


def _restoring(mail: Mail, saved: Mapping[str, Any]) -> MailChange:
    change = MailChange(saved["unread"], saved["starred"], tuple(saved["add"]), tuple(saved["remove"]))
    return change.on(mail.stored) if mail.stored.folders or not mail.stored.fault else MailChange()


async def _filing(
    context: ToolContext,
    name: str,
    summary: str,
    handles: Sequence[str],
    wanted: Callable[[Mail], Awaitable[MailChange]],
) -> Proposal:
    mailboxes = await Mailboxes.open(context)
    mails = await mailboxes.fetch(handles, whole=False)
    return _batch(mailboxes, name, summary, mails, {mail.id: (await wanted(mail)).on(mail.stored) for mail in mails})


def _batch(
    mailboxes: Mailboxes, name: str, summary: str, mails: Sequence[Mail], changes: Mapping[str, MailChange]
) -> Proposal:
    context = mailboxes.context

    async def commit() -> ToolResult:
        reversal = {handle: asdict(change.reverse) for handle, change in changes.items() if change != MailChange()}

        def note(connection: Connection) -> int:
            adding = insert(BatchRow).values(summary=summary, reversal=reversal).returning(col(BatchRow.id))
            number: int = connection.execute(adding).scalar_one()  # type: ignore[assignment]
            connection.execute(delete(BatchRow).where(col(BatchRow.id) <= number - BATCHES_KEPT))
            return number

        batch = await context.transact(note) if reversal else None  # First, so that half a batch can be undone too.
        faults = await _apply(context, mails, changes)
        if batch and faults.keys() >= reversal.keys() and await _as_they_were(mailboxes, mails):
            await context.transact(lambda link: link.execute(delete(BatchRow).where(col(BatchRow.id) == batch)))
            batch = None
        undoing = f". email_undo takes batch {batch} back" if batch else ""
        return _outcome(mailboxes, summary, mails, faults, {"batch": batch}, undoing)

    return _proposal(mailboxes, name, summary, mails, commit)


async def _as_they_were(mailboxes: Mailboxes, mails: Sequence[Mail]) -> bool:
    """A change that was reported as failed may have been made all the same."""
    with suppress(ToolError):
        now = await mailboxes.fetch([mail.id for mail in mails], whole=False)
        return [each.stored for each in now] == [mail.stored for mail in mails]
    return False


def _proposal(
    mailboxes: Mailboxes, name: str, summary: str, mails: Sequence[Mail], commit: Callable[[], Awaitable[ToolResult]]
) -> Proposal:
    text = "\n".join([f"{summary}:", *(mail.line(mailboxes.clock) for mail in mails)])
    return Proposal(
        [Service(name, f"changes {counted(len(mails), 'message')}")], Preview(kind="text", text=text), commit
    )


async def _apply(context: ToolContext, mails: Sequence[Mail], changes: Mapping[str, MailChange]) -> dict[str, str]:
    """Returns why some could not be changed. One that is there but unreadable can still be filed."""
    faults = {mail.id: mail.stored.fault for mail in mails if mail.stored.fault and not mail.stored.folders}

    async def within(mailbox: Mailbox) -> None:
        own = {
            mail.stored.key: mail.id
            for mail in mails
            if mail.mailbox is mailbox and mail.id not in faults and changes[mail.id] != MailChange()
        }
        try:
            outcomes = await mailbox.change({key: changes[handle] for key, handle in own.items()}) if own else {}
        except ToolError as error:
            faults.update(dict.fromkeys(own.values(), str(error)))
            return
        faults.update({own[key]: each.fault for key, each in outcomes.items() if each.fault})
        await note_moves(
            context, "m", {own[key]: (mailbox.name, each.key) for key, each in outcomes.items() if each.key != key}
        )

    # To its end even if the run is stopped, or the messages that have moved would lose their ids.
    working = asyncio.gather(*map(within, dict.fromkeys(mail.mailbox for mail in mails)))
    try:
        await asyncio.shield(working)
    finally:
        await working
    return faults


def _outcome(
    mailboxes: Mailboxes,
    summary: str,
    mails: Sequence[Mail],
    faults: Mapping[str, str],
    data: dict[str, Any],
    more: str = "",
) -> ToolResult:
    done = [mail.id for mail in mails if mail.id not in faults]
    lines = [
        f"{summary}: {counted(len(done), 'message')}{more}.",
        *(f"{handle} was left: {why}" for handle, why in faults.items()),
    ]
    # Each filing of a message is a record, since "mark it as read and archive it" asks for two.
    evidence = [
        record_evidence(
            "deleted" if summary == _TO_TRASH else "changed",
            f"mail ({summary}):",
            f"mail {mail.id} {summary}",
            mail.parsed.subject,
            "" if mail.stored.fault else mailboxes.clock.shown(mail.date),
            about=f"{summary} {mail.parsed.sender}",
            ok=not faults,
        )
        for mail in mails
    ]
    return ToolResult(
        "\n".join(lines), ok=not faults, data=data | {"changed": done, "failed": dict(faults)}, evidence=evidence
    )
