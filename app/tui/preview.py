"""The end of the session that the app was started to resume, on screen before the agent has loaded.

The whole replay then draws the same end over it.
"""

import asyncio
from collections.abc import Sequence

from ...agents import events as ev
from ...agents.config import Config
from ...agents.session.rewinds import surviving
from ...agents.store.sessions import Store
from ...widgets import reply  # noqa: F401 (so that it loads in the thread that imports this)
from ...widgets.conversation import ConversationPane

EVENTS_READ = 100


async def show_end(conversation: ConversationPane, config: Config, session: str) -> None:
    async with await Store.open(config) as store:
        summary = await store.of_project(config.repository, session)
        events = surviving(await store.events(summary.id, last=EVENTS_READ))
    with conversation.app.batch_update(), conversation.guarded():
        for event in _screenful(events, conversation.app.size.height):
            await conversation.show(event)
        conversation.rest()
    drawn = asyncio.Event()
    conversation.call_after_refresh(drawn.set)
    await drawn.wait()


def _screenful(events: Sequence[ev.Event], lines: int) -> Sequence[ev.Event]:
    for start in reversed(range(len(events))):
        match events[start]:
            case ev.RunStarted(prompt=text) | ev.UserMessage(text=text) | ev.ModelReply(text=text) if text:
                lines -= text.count("\n") + 2
            case ev.CallMade():
                lines -= 1
        if lines <= 0:
            return events[start:]
    return events
