"""What a run's calls do to files: kept for undo beforehand, and logged with their results afterwards."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from ...tools.code.roles import language_of
from ...tools.common.text import one_line
from ...tools.definition import BoundCall
from .. import events as ev
from ..gate.boundary import Boundary
from ..gate.footprint import footprint_of
from ..gate.verdict import Decision, Verdict
from ..session.log import Log
from ..workspace.footprint import Footprint
from ..workspace.journal import RunChanges
from ..workspace.recorder import Recorder, Recording

MAX_CHANGES_LOGGED = 2000

_WRECKED = "That command destroyed git's history. `aries undo` brings it back."


class CallEffects:
    def __init__(self, session: Log, recorder: Recorder, boundary: Boundary) -> None:
        self._session = session
        self._recorder = recorder
        self._workspace = recorder.workspace
        self._boundary = boundary
        self._entries: dict[str, Recording] = {}

    async def minding_losses(self, call: BoundCall, verdict: Verdict) -> Verdict:
        """What cannot be kept for undo is asked about, whatever the rules allow."""
        lost = await asyncio.to_thread(lambda: self._recorder.copies.beyond_keeping(self._footprint(call)))
        if not lost:
            return verdict
        warning = f"{verdict.warning} Undo cannot restore {one_line(', '.join(lost[:50]), 150)}.".strip()
        if verdict.decision is Decision.ALLOW:
            return replace(verdict, decision=Decision.ASK, reason="destroys what cannot be kept", warning=warning)
        return replace(verdict, warning=warning)

    async def begin(self, call_id: str, call: BoundCall) -> str:
        """Keep what the call could destroy, and say so first if undo will miss something. Returns the fingerprint."""
        state = self._session.state
        if call_id not in self._entries:
            title = one_line(state.ledger.request, 80)
            run = RunChanges(session=self._session.id, seq=state.run.events[0].seq, title=title)
            self._entries[call_id] = await self._recorder.begin(run, await asyncio.to_thread(self._footprint, call))
        entry = self._entries[call_id]
        is_told = any(isinstance(each, ev.Notice) and each.text == entry.warning for each in state.run.events)
        if entry.warning and not is_told:
            await self._session.record(ev.Notice(text=entry.warning))
        return entry.change.before

    async def end(self, ended: ev.CallEnded, jobs: Collection[asyncio.Task[None]] = ()) -> list[ev.Event]:
        """The end of a call with what it changed, and what the user must know of that. It has left `jobs` running."""
        if not (entry := self._entries.pop(ended.call_id, None)):
            return [await self.with_changes(ended, ended.before) if ended.before else ended]
        try:
            change = await self._recorder.end(entry, _written(ended), jobs)
        except OSError as error:
            notice = ev.Notice(text=f"This change cannot be undone yet: {error.strerror}.")
            return [notice, await self.with_changes(ended, entry.change.before)]
        notices = [ev.Notice(text=_WRECKED)] if change.repository else []
        return [*notices, await self.with_changes(ended, change.before, change.after)]

    async def with_changes(self, ended: ev.CallEnded, before: str, after: str = "") -> ev.CallEnded:
        after = after or (await self._workspace.fingerprint() if before else "")
        changed = list(dict.fromkeys([*_written(ended), *(await self._workspace.changes(before, after) or ())]))
        changed.sort(key=lambda path: language_of(path) is None)  # So that the limit never hides a change to code.
        effects = {"acted": True, "before": before, "after": after, "changed": tuple(changed[:MAX_CHANGES_LOGGED])}
        return ended.model_copy(update=effects)

    def _footprint(self, call: BoundCall) -> Footprint:
        is_elsewhere = call.tool.namespace == "core" and call.tool.name in ev.IN_SCRATCH_TREES
        return Footprint() if is_elsewhere else footprint_of(call.intents, self._boundary)


def _written(ended: ev.CallEnded) -> list[str]:
    return [each.target for each in ended.evidence if each.kind == "file" and not each.facts.get("unchanged")]
