"""Keeping mail and global memory from a caller. The server's own runs cannot reach them, but other runs could."""

import asyncio
from collections.abc import Iterable, Sequence

from ...agents import events as ev
from ...agents.config import Config
from ...agents.config.layers import GLOBAL_MEMORY, MAIL
from ...agents.goals import briefing
from ...agents.memory.hook import MemoryHook, standing_rules_in
from ...agents.memory.model import GLOBAL
from ...agents.memory.recall import line_of, long_term_lines
from ...agents.memory.store import MemoryStore
from ...tools.email import mailboxes
from .failures import RefusedError

_NAMES = {MAIL: ("mail", "mail"), GLOBAL_MEMORY: ("global memory", "global_memory")}
_MAIL_SOURCES = frozenset({mailboxes.SOURCE, briefing.SOURCE})


def walled_off(part: str, cause: str = "That may hold") -> RefusedError:
    words, setting = _NAMES[part]
    way_out = f"Use the terminal, or set `server.{setting}` to true."
    return RefusedError("walled_off", f"{cause} {words}, which this server keeps from its callers. {way_out}")


class PrivacyFilter:
    """Reads one session's log from its start, and raises as soon as that holds something that is walled off."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._tools: dict[str, str] = {}
        self._has_mail = False
        self._memories: set[str] = set()

    async def check(self, events: Sequence[ev.Event]) -> None:
        await asyncio.to_thread(self._read, events)
        if self._has_mail and MAIL in self._config.closed:
            raise walled_off(MAIL)
        if self._memories and GLOBAL_MEMORY in self._config.closed and await self._has_foreign_memory():
            raise walled_off(GLOBAL_MEMORY)
        self._memories.clear()

    def _read(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            self._has_mail |= getattr(event, "source", "") in _MAIL_SOURCES
            match event:
                case ev.SubagentEvent():
                    self._read([event.event])
                case ev.ToolCalled():
                    self._tools[event.call_id] = event.unwrapped().name
                # A call to a tool that is out of reach gets to neither.
                case ev.ApprovalRequested() | ev.CallStarted():
                    self._has_mail |= self._tools.get(event.call_id, "").startswith("email_")
                case ev.ToolFinished() if self._tools.get(event.call_id) == "recall":
                    self._note(event.output)
                case ev.RuntimeMessage(purpose="memory"):
                    self._note(event.text)
                case ev.EpochStarted():
                    self._note(standing_rules_in(event))

    def _note(self, text: str) -> None:
        """Episodes are always a project's."""
        self._memories.update(long_term_lines(text))

    async def _has_foreign_memory(self) -> bool:
        """A log does not say where a memory came from, so any that the project does not have may be global."""

        def own(library: MemoryStore) -> set[str]:
            return set(map(line_of, library.listing(everything=True)))

        keeper = MemoryHook(self._config)
        try:
            return bool(await asyncio.to_thread(keeper.folder.stamp, GLOBAL) and self._memories - await keeper.use(own))
        finally:
            await keeper.close()
