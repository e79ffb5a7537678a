"""Sending once. A send whose outcome is unknown is remembered, so that the next to those people always asks."""

import asyncio
from collections.abc import Sequence

from sqlalchemy import Connection, delete, insert, select
from sqlmodel import col

from ..accounts.rest import UnsureError
from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Evidence, ToolContext, ToolResult
from ..daily.handles import handles_for
from ..daily.tables import DoubtRow
from .compose import Draft
from .model import Mailbox


async def doubt_about(context: ToolContext, recipients: Sequence[str]) -> str:
    query = select(DoubtRow).where(col(DoubtRow.recipient).in_([each.lower() for each in recipients]))
    row = await context.transact(lambda connection: connection.execute(query).first())
    return (
        f"An earlier message to {row.recipient}, “{one_line(row.subject, 60)}”, may have gone out already."
        if row
        else ""
    )


async def deliver(context: ToolContext, mailbox: Mailbox, draft: Draft) -> ToolResult:
    message, to = await asyncio.to_thread(draft.build), ", ".join(draft.recipients)
    rows = [{"recipient": each.lower(), "subject": draft.subject} for each in draft.recipients]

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
