"""The one writer of a session's log. An event is stored, then folded into the state, then shown."""

import asyncio
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...tools.common.text import one_line
from .. import events as ev
from ..cancellation import uninterrupted
from ..errors import StoreError
from ..messages import Json
from ..redaction import Redactor
from ..store import lease
from .state import State

if TYPE_CHECKING:
    from ..store.sessions import Store


def title_of(first: ev.RunStarted) -> str:
    return one_line(first.prompt, 80)


class Session:
    """A log in the store. Nothing is stored before its first event."""

    def __init__(
        self, store: "Store", project: Path, redactor: Redactor, publish: Callable[[ev.Event], None], name: str = ""
    ) -> None:
        self.id = name or secrets.token_hex(6)
        self.state = State()
        self.cost = 0.0
        self._store, self._project, self._redactor, self._publish = store, project, redactor, publish
        self._seq = 0
        # Whether the next message gives it its title.
        self._untitled = True
        self._unmasked: dict[str, Json] = {}
        self._holder = lease.new_holder()
        self._turn = asyncio.Lock()
        self._renewing: asyncio.Task[None] | None = None

    async def take_over(self, session_id: str) -> None:
        """Become the writer of a stored session, and rebuild its state."""
        summary = await self._store.acquire(session_id, self._holder)
        self.id, self.cost, self._untitled = summary.id, summary.cost, not summary.title
        self._renewing = asyncio.create_task(self._keep_lease())
        await self._replay(summary.resume_seq)

    @property
    def next_place(self) -> tuple[str, int]:
        return self.id, self._seq + 1

    async def reload(self) -> None:
        """Read the log again, after words have been erased from it."""
        if self._seq:
            summary = await self._store.find(self.id)
            self._untitled = not summary.title
            await self._replay(summary.resume_seq)

    async def record(self, *events: ev.Event) -> None:
        """Store `events`, all or none. Cancellation waits, so the state never lags behind the log."""
        if events:
            await uninterrupted(self._record(events))

    def show(self, event: ev.Event) -> None:
        """Publish an event without storing it."""
        self._publish(self._stamped(event, 0, self._redactor.quickly))

    def arguments_of(self, call: ev.CallMade) -> Json:
        return self._unmasked.get(call.call_id, call.arguments)

    async def close(self) -> None:
        if self._renewing:
            self._renewing.cancel()
            self._renewing = None
            with suppress(StoreError):  # The lease then lapses with this process.
                await self._store.release(self.id, self._holder)

    async def _replay(self, start: int) -> None:
        state = State()
        for event in await self._store.events(self.id, start=start):
            state.apply(event)
            self._seq = event.seq
        self.state = state

    async def _record(self, given: Sequence[ev.Event]) -> None:
        async with self._turn:
            events = await asyncio.to_thread(self._masked, given)
            summary = self._summary(events)
            await self._store.append(self._project, self._holder, events, summary)
            self._seq, self.cost = events[-1].seq, summary["cost"]
            self._untitled = self._untitled and "title" not in summary
            self._renewing = self._renewing or asyncio.create_task(self._keep_lease())
            for event in events:
                self.state.apply(event)
                self._publish(event)

    def _masked(self, given: Sequence[ev.Event]) -> list[ev.Event]:
        events = [self._stamped(event, self._seq + n) for n, event in enumerate(given, 1)]
        for event, masked in zip(given, events, strict=True):
            if isinstance(event, ev.ToolCalled) and isinstance(masked, ev.ToolCalled):
                self._unmasked.pop(event.call_id, None)
                if event.arguments != masked.arguments:
                    self._unmasked[event.call_id] = self._redactor.data(
                        event.arguments, self._redactor.without_own_keys
                    )
        return events

    def _stamped(self, event: ev.Event, seq: int, mask: Callable[[str], str] | None = None) -> ev.Event:
        return event.model_validate(self._redactor.data(event.model_dump(), mask) | {"session": self.id, "seq": seq})

    def _summary(self, events: Sequence[ev.Event]) -> dict[str, Any]:
        summary: dict[str, Any] = {"cost": self.cost, "resume_seq": self.state.resume_seq}
        for event in events:
            match event:
                case ev.RunStarted() if self._untitled:
                    summary |= {"title": title_of(event), "status": "running"}
                case ev.RunStarted() | ev.Approval() | ev.Resumed():
                    summary["status"] = "running"
                case ev.ApprovalRequested() | ev.HandedOver():
                    summary["status"] = "waiting"
                case ev.RunFinished():
                    summary |= {"status": event.status, "unproven": event.unproven}
                case ev.Rewound():
                    summary["status"] = "rewound"
                case ev.EpochStarted():
                    summary["model"] = event.model
                case _ if used := ev.spending(event):
                    summary["cost"] += used.cost or 0
        return summary

    async def _keep_lease(self) -> None:
        while True:
            await asyncio.sleep(lease.RENEW_SECONDS)
            with suppress(StoreError):  # The next event to be stored reports it.
                await self._store.renew(self.id, self._holder)
