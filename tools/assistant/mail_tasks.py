"""Mail as tasks. English patterns find the requests, and each message in which they find none is named."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import Field

from ..common.errors import ToolError
from ..common.terms import MONTH
from ..common.text import counted, one_line
from ..contract import Evidence, Preview, Proposal, Service, ToolContext, ToolResult
from ..daily.dates import WEEKDAY, Clock, Moment
from ..daily.handles import Handle
from ..definition import proposing_tool
from ..email.mailboxes import SOURCE, Mail, Mailboxes
from ..email.reading import MAX_FOUND
from ..research.passages import passages_of
from ..tasks.board import Board, Task
from ..tasks.service import looking, recorded

MAX_ACTIONS = 5
MAX_READ_CHARACTERS = 5000
MAX_NAMED = 20

_ASKS = (
    r"^(?:(?:hi|hello|hey|dear) \w+, |also,? |and |oh,? |\w+, |(?:no|ok|hi)[.!] )?"
    r"(?:(?:can|could|would|will) you(?: please)?|please,?|kindly|(?:don't|do not) forget to|remember to"
    r"|make sure (?:to|you)|(?:i|we) need you to|you (?:need|have) to|you must"
    r"|action(?: item| required| needed)?:|to-?do:|reminder:|\[ \]) (?:also )?(?P<what>.{3,})"
)
_PLEASANTRY = (
    r"(?:find|see|note|feel free|do not|don't|ignore|disregard|consider the env|accept (?:my|our)|enjoy|believe|imagine"
    r"|be (?:aware|advised))\b|.*\bif you have any (?:questions|concerns)"
)
_DAY = (
    rf"(?:(?:next|this) )?(?:{WEEKDAY})\b|today|tonight|tomorrow|eod"
    r"|(?:the )?end of (?:the |this |next )?(?:day|week|month)"
    rf"|\d{{4}}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{{2,4}}|\d\d?(?:st|nd|rd|th)? (?:of )?(?:{MONTH})\b(?:,? \d{{4}})?"
    rf"|(?:{MONTH})\.? \d\d?(?:st|nd|rd|th)?\b(?:,? \d{{4}})?"
)
_DEADLINE = (
    rf"\b(?:by|before|until|due(?: on| by)?|deadline(?: is|:)?|no later than) "
    r"(?:noon |\d\d?(?::\d\d)? ?[ap]m )?(?:on )?"
    rf"(?:(?:{WEEKDAY}),? (?=\d|{MONTH}))?({_DAY})|\b(today|tonight|tomorrow)\b"
)


@dataclass(frozen=True)
class Action:
    title: str
    due: Moment | None


def _actions_in(mail: Mail, clock: Clock) -> tuple[Action, ...]:
    """It blocks."""
    if mail.parsed.is_bulk and not mail.stored.starred:
        return ()
    words = mail.parsed.own_words[:MAX_READ_CHARACTERS].replace("\u2019", "'").replace("\xa0", " ")
    return _actions(mail.parsed.subject, words, replace(clock, now=mail.date.astimezone(clock.zone)))


def _actions(subject: str, words: str, clock: Clock) -> tuple[Action, ...]:
    sentences = passages_of(words)
    actions = {}
    for sentence, following in zip(sentences, [*sentences[1:], ""], strict=False):
        if what := _asked(sentence):
            due = _deadline(sentence, clock) or (
                None if _asked(following) else _deadline(following, clock, plainly=True)
            )
            actions[what] = Action(what, due or _deadline(subject, clock, plainly=True))
    if (
        not actions
        and (due := _deadline(f"{subject}. {words}", clock, plainly=True))
        and re.search(r"(?i)\bdue\b|deadline", f"{subject} {words}")
    ):
        return (Action(one_line(subject, 120) or "Answer a message", due),)
    if not actions and (what := _asked(subject)):
        return (Action(what, _deadline(subject, clock)),)
    return tuple(actions.values())[:MAX_ACTIONS]


def _asked(sentence: str) -> str:
    found = re.match(_ASKS, sentence.lstrip("*• "), re.IGNORECASE)
    if not found or re.match(_PLEASANTRY, found["what"], re.IGNORECASE):
        return ""
    what = one_line(re.sub(r"(?i),? (?:please|thanks)$", "", found["what"].rstrip(" .?!")), 120)
    return what[:1].upper() + what[1:]


def _deadline(text: str, clock: Clock, *, plainly: bool = False) -> Moment | None:
    """As of the day that the message was written. A date that could be two is left out."""
    for found in re.finditer(_DEADLINE, text, re.IGNORECASE):
        with suppress(ToolError):
            if found[1] or not plainly:
                return clock.read(found[1] or found[2])
    return None


@proposing_tool(namespace="email")
async def email_to_tasks(
    context: ToolContext, message_ids: Annotated[tuple[Handle, ...], Field(max_length=MAX_FOUND)] = ()
) -> Proposal:
    """Turn unread email, or these messages, into tasks: make one for each action that they ask for."""
    mailboxes = await Mailboxes.open(context)
    faults: list[str] = []
    if message_ids:
        mails = await mailboxes.fetch(message_ids, whole=False)
    else:
        mails, faults = await mailboxes.unread(limit=MAX_FOUND)
    judged = await asyncio.to_thread(lambda: [(each, _actions_in(each, mailboxes.clock)) for each in mails[::-1]])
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
        added = await context.transact(lambda connection: add(Board(connection, mailboxes.clock)))
        asking, new = {each.email for each in wanted}, {each.email for each in added}
        passed = [mail for mail in mails if mail.id not in asking]
        passed.sort(key=lambda each: each.parsed.is_bulk)
        lines = [
            f"Added {counted(len(added), 'task')} from {counted(len(judged), 'message')}.",
            *(each.line(mailboxes.clock) for each in added),
            *[f"{counted(len(asking - new), 'message')} had tasks already."] * bool(asking - new),
            *(f"No request found in {each.line(mailboxes.clock)}" for each in passed[:MAX_NAMED]),
            *[f"Nor in {len(passed) - MAX_NAMED:,} more."] * (len(passed) > MAX_NAMED),
            *faults,
        ]
        made = [recorded(each, "created", mailboxes.clock) for each in added]
        evidence = made or [Evidence(kind="nothing", target="tasks from mail")]
        return ToolResult("\n".join(lines), data=added, evidence=evidence, source=SOURCE)

    foreseen = await looking(context, add)
    text = "\n".join(each.line(mailboxes.clock) for each in foreseen)
    intent = Service("email_to_tasks", f"adds {counted(len(foreseen), 'task')}", changes=bool(foreseen))
    return Proposal([intent], Preview(kind="text", text=text), commit)


def _tasks_of(mail: Mail, actions: tuple[Action, ...], *, chosen: bool) -> list[Task]:
    """A message that was picked by its id gets a task even if no request is found in it."""
    subject = one_line(mail.parsed.subject, 200)
    notes = f"From {mail.parsed.sender}, {mail.date:%Y-%m-%d}: {subject}"
    task = Task(title=subject or "Answer a message", notes=notes, email=mail.id)
    task = task.model_copy(update={"priority": "high"} if mail.stored.starred else {})
    tasks = [
        task.model_copy(update={"title": action.title, "due": action.due and action.due.isoformat()})
        for action in actions
    ]
    return tasks or ([task] if chosen and not mail.stored.fault else [])
