"""A session as Markdown for a person to read: what was said, with a line for each call."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from ...tools.code.textfile import plain
from ...tools.common.text import fenced, strip_controls
from .. import events as ev
from ..session.rewinds import surviving
from . import describe


def transcript_of(log: Sequence[ev.Event]) -> str:
    heading = f"# Aries session {log[0].session}, {datetime.fromtimestamp(log[0].time):%Y-%m-%d %H:%M}"
    return "\n\n".join(strip_controls(plain(part)) for part in (heading, *_parts(surviving(log)))) + "\n"


def _parts(log: Sequence[ev.Event]) -> Iterator[str]:
    calls: dict[str, str] = {}
    draft = ""
    for event in log:
        match event:
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text):
                # The user's words are not Markdown, which would turn `__init__.py` into a bold "init".
                yield f"## You\n\n{fenced(text)}\n\n## Aries"
            case ev.ModelReply(kind="answer" | "work") if event.text.strip():
                yield event.text.strip()
            case ev.RuntimeMessage(purpose="attachment" | "shell"):
                yield fenced(event.summary)
            case ev.CallMade():
                calls[event.call_id] = describe.call_line(event)
            case ev.CallEnded():
                yield fenced(
                    f"{describe.call_mark(event)} {calls.get(event.call_id, event.name)}  {describe.outcome(event)}"
                )
                yield from [fenced(event.diff).replace("\n", "diff\n", 1)] if event.diff else ()
            case ev.RunFinished():
                yield from [draft] if draft.strip() else ()
                yield fenced("\n".join(describe.receipt(event)))
        if isinstance(event, ev.ReplyDraft):
            draft += event.text
        elif isinstance(event, ev.ModelReply | ev.ModelRetry | ev.RunFinished):
            draft = ""
