import asyncio
from typing import Annotated

from pydantic import Field

from ..common.errors import ToolError
from ..common.text import counted, one_line
from ..contract import Evidence, Preview, Proposal, Service, ToolContext, ToolResult
from ..daily.handles import Handle
from ..definition import private_read, proposing_tool
from ..email.mailboxes import SOURCE, Mail, Mailboxes
from ..email.model import MailQuery
from ..email.reading import MAX_FOUND, AccountName
from ..tasks.board import PRIORITIES, Board, Task
from ..tasks.service import looking, recorded
from .urgency import Judgement, judge

USUAL_LIMIT = 50


async def triaged(
    post: Mailboxes, limit: int = USUAL_LIMIT, account: str = ""
) -> tuple[list[tuple[Mail, Judgement]], list[str]]:
    """The inbox's unread messages, the most urgent first, and what is missing from that."""
    mails, faults = await post.search(MailQuery(folder="inbox", unread=True, limit=limit), account)
    judged = await asyncio.to_thread(lambda: [(each, judge(each, post.clock)) for each in mails])
    faults += [f"Only the newest {limit} unread messages were looked at."] * (len(mails) == limit)
    return sorted(judged, key=lambda pair: PRIORITIES.index(pair[1].urgency)), faults


@private_read(namespace="email")
async def email_triage(
    context: ToolContext, limit: Annotated[int, Field(ge=1, le=MAX_FOUND)] = USUAL_LIMIT, account: AccountName = ""
) -> ToolResult:
    """Sum up the unread email in the inbox by urgency (what is important), with what each message asks for."""
    post = await Mailboxes.open(context)
    judged, faults = await triaged(post, limit, account)
    lines, data = [], []
    for mail, found in judged:
        reasons = f" [{'; '.join(found.reasons)}]" if found.reasons else ""
        lines += [
            f"{found.urgency}: {mail.line(post.clock)}{reasons}",
            *(f"  to do: {each.title}" for each in found.actions),
        ]
        data.append(
            mail.summary(post.clock) | {"urgency": found.urgency, "reasons": found.reasons, "actions": found.actions}
        )
    return ToolResult(
        "\n".join([*lines, *faults]) or "There is no unread mail.",
        ok=bool(judged) or not faults,
        data=data,
        source=SOURCE if judged or faults else "",
    )


@proposing_tool(namespace="email")
async def email_to_tasks(
    context: ToolContext, message_ids: Annotated[tuple[Handle, ...], Field(max_length=MAX_FOUND)] = ()
) -> Proposal:
    """Turn unread email, or these messages, into tasks: make one for each action that they ask for."""
    post = await Mailboxes.open(context)
    faults: list[str] = []
    if message_ids:
        mails = await post.fetch(message_ids, whole=False)
        judged = await asyncio.to_thread(lambda: [(each, judge(each, post.clock)) for each in mails])
    else:
        judged, faults = await triaged(post, MAX_FOUND)
    if faults and not judged:
        raise ToolError(" ".join(faults))
    wanted = [task for mail, found in judged for task in _tasks_of(mail, found, chosen=bool(message_ids))]

    def add(board: Board) -> list[Task]:
        """A message that has a task already, even a finished one, gets no second."""
        served = {each.email for each in board.tasks.values()}
        # One that another program has moved comes with a new id.
        made = {(each.title, each.notes) for each in board.tasks.values() if each.email}
        return [
            board.save(each) for each in wanted if each.email not in served and (each.title, each.notes) not in made
        ]

    async def commit() -> ToolResult:
        added = await context.transact(lambda connection: add(Board(connection, post.clock)))
        asking, new = {each.email for each in wanted}, {each.email for each in added}
        passed = [mail for mail, _ in judged if mail.id not in asking]
        lines = [
            f"Added {counted(len(added), 'task')} from {counted(len(judged), 'message')}.",
            *(each.line(post.clock) for each in added),
            *[f"{counted(len(asking - new), 'message')} had tasks already."] * bool(asking - new),
            *(f"No request found in {each.line(post.clock)}" for each in passed[:20]),
            *faults,
        ]
        made = [recorded(each, "created", post.clock) for each in added]
        evidence = made or [Evidence(kind="nothing", target="tasks from mail")]
        return ToolResult("\n".join(lines), data=added, evidence=evidence, source=SOURCE)

    foreseen = await looking(context, add)
    text = "\n".join(each.line(post.clock) for each in foreseen)
    intent = Service("email_to_tasks", f"adds {counted(len(foreseen), 'task')}", changes=bool(foreseen))
    return Proposal([intent], Preview(kind="text", text=text), commit)


def _tasks_of(mail: Mail, found: Judgement, *, chosen: bool) -> list[Task]:
    """A message that was picked by its id gets a task even if no request is found in it."""
    subject = one_line(mail.letter.subject, 200)
    notes = f"From {mail.letter.sender}, {mail.date:%Y-%m-%d}: {subject}"
    task = Task(title=subject or "Answer a message", notes=notes, email=mail.id)
    task = task.model_copy(update={"priority": "high"} if found.urgency == "urgent" else {})
    tasks = [
        task.model_copy(update={"title": each.title, "due": each.due and each.due.isoformat()})
        for each in found.actions
    ]
    return tasks or ([task] if (chosen or found.urgency == "urgent") and not mail.stored.fault else [])
