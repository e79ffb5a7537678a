"""After a reply's edits, telling the model the errors that they brought, as a language server finds them."""

import asyncio
from collections.abc import Coroutine, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any

from ...tools.code.textfile import TextFile
from ...tools.common.text import counted, one_line
from ...tools.language.errors import Check, NewError, beyond, warm
from ...tools.language.pool import Pool
from ...tools.language.servers import Place, language_for, place_of
from ...tools.language.sources import MAX_SOURCE_BYTES
from .. import events as ev
from ..session.extensions import Hook
from ..session.state import State
from ..toolbox.toolbox import CallContext, Toolbox
from ..workspace.workspace import Workspace

WAIT_SECONDS = 1.0
# A server that has owed an answer for this long is not waited for.
BEHIND_SECONDS = 3.0
# More than this is a checkout or a generator's work.
MAX_CHANGED_FILES = 30
MAX_ERRORS = 10
MAX_LINE_CHARACTERS = 400


@dataclass
class _Pending:
    """Changes in one place whose errors have not all been told."""

    # By file, the first call that changed it.
    calls: dict[Path, ev.ToolFinished] = field(default_factory=dict)
    told: list[NewError] = field(default_factory=list)
    check: Check | None = None
    task: asyncio.Task[None] | None = None

    async def is_outdated(self) -> bool:
        return bool(self.check and await asyncio.to_thread(self.check.is_outdated))

    def stop(self) -> None:
        if self.task:
            self.task.cancel()


class EditErrors(Hook):
    """A check that outlasts its wait goes on behind the run, and starts again if the files change meanwhile."""

    def __init__(self, toolbox: Toolbox, workspace: Workspace) -> None:
        self._workspace, self._config = workspace, toolbox.config
        self._context = CallContext(toolbox, toolbox.config.subfolder)
        self._pool = self._context.shared(Pool)
        self._run: ev.Event | None = None
        self._seen = 0
        self._pending: dict[Place, _Pending] = {}
        self._warmed: set[Place] = set()
        self._notices: list[ev.Event] = []
        self._has_complained = False

    async def before_request(self, state: State, window: int) -> Sequence[ev.Event]:
        if not state.epoch or state.epoch.mode != "native" or not state.run.events:
            return ()
        results = self._new_results(state.run.events)
        await self._note(results)
        # A change to any file, such as a setting, may have mended an error.
        has_changed, waits = any(each.changed for each in results), []
        for place, pending in self._pending.items():
            if has_changed or await pending.is_outdated():
                task = self._restart(place, pending)
                waits += [task] if self._pool.silence(place) < BEHIND_SECONDS else []
        if waits:
            await asyncio.wait(waits, timeout=WAIT_SECONDS)
        errors, notices, self._notices = self._take_errors(), self._notices, []
        return [*notices, self._message(errors)] if errors else notices

    async def before_end(self, state: State, end: ev.RunFinished) -> Sequence[ev.Event]:
        """What came too late for the model is told to the user."""
        is_outdated = any([await each.is_outdated() for each in self._pending.values()])
        errors = [] if is_outdated else self._take_errors()
        self._drop_pending()
        return [ev.Notice(text=f"The language server finds {self._summary(errors)}.")] if errors else []

    def _new_results(self, events: Sequence[ev.Event]) -> list[ev.ToolFinished]:
        """Only those of the last reply, since a resumed run has been told of the others."""
        if events[0] is not self._run:
            self._drop_pending()
            self._run, self._seen = events[0], 0
        new, self._seen = events[self._seen :], len(events)
        recent = takewhile(lambda event: not isinstance(event, ev.ModelReply), reversed(new))
        return [each for each in recent if isinstance(each, ev.ToolFinished)][::-1]

    async def _note(self, results: Sequence[ev.ToolFinished]) -> None:
        for result in results:
            for path, place in await self._served(result.changed):
                self._pending.setdefault(place, _Pending()).calls.setdefault(path, result)
                self._warmed.add(place)
        read = (each.target for result in results for each in result.evidence if each.kind == "read")
        for path, place in await self._served(read):
            if place not in self._warmed:
                self._warmed.add(place)
                self._spawn(self._pool.ask(self._context, place, partial(warm, self._context, path)))

    async def _served(self, names: Iterable[str]) -> list[tuple[Path, Place]]:
        """Those of the files for which there is a server."""
        project = self._config.project
        if not (paths := [project / name for name in names if language_for(name)]):
            return []
        placed = await asyncio.to_thread(lambda: [(path, place_of(path, project)) for path in paths])
        served = {
            each for each in {place for _, place in placed} if each and await self._pool.programs(self._context, each)
        }
        return [(path, place) for path, place in placed if place and place in served]

    def _restart(self, place: Place, pending: _Pending) -> asyncio.Task[None]:
        pending.stop()
        pending.check, pending.task = None, self._spawn(self._check(place, pending))
        return pending.task

    async def _check(self, place: Place, pending: _Pending) -> None:
        if len(pending.calls) <= MAX_CHANGED_FILES:
            texts = {path: await self._text_before(path, call) for path, call in list(pending.calls.items())}
            if before := {path: text for path, text in texts.items() if text is not None}:
                pending.check = Check(self._context, before)
                await self._pool.ask(self._context, place, pending.check.run)

    async def _text_before(self, path: Path, call: ev.ToolFinished) -> str | None:
        """From the checkpoint, so that a command's edits count too. None if it has no such file, as if ignored."""
        name = str(path.relative_to(self._config.project))
        kind = (await self._workspace.changes(call.before, call.after) or {}).get(name)
        if kind == "A":
            return ""
        data = await self._workspace.content(call.before, name) if kind else None
        if data is None or len(data) > MAX_SOURCE_BYTES:
            return None
        file = await asyncio.to_thread(TextFile.decode, data)
        return file.text if file else None

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._pool.spawn(self._context, work)
        task.add_done_callback(self._complain)
        return task

    def _complain(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) and not self._has_complained:
            self._has_complained = True
            self._notices.append(ev.Notice(text=f"Edits go unchecked, since {one_line(str(error), 400).rstrip('.')}."))

    def _take_errors(self) -> list[NewError]:
        errors = []
        for place, pending in list(self._pending.items()):
            new = beyond(pending.check.found, pending.told) if pending.check else []
            pending.told += new
            errors += new
            if not pending.task or pending.task.done():
                del self._pending[place]
        return errors

    def _message(self, errors: Sequence[NewError]) -> ev.RuntimeMessage:
        lines = [f"The language server finds {counted(len(errors), 'new error')} after your edits:"]
        for each in errors[:MAX_ERRORS]:
            lines.append(one_line(f"{self._context.shown(each.path)}:{each.line}: {each.message}", MAX_LINE_CHARACTERS))
        lines += [f"[And {len(errors) - MAX_ERRORS:,} more.]"] if len(errors) > MAX_ERRORS else []
        return ev.RuntimeMessage(text="\n".join(lines), purpose="errors", summary=self._summary(errors))

    def _summary(self, errors: Sequence[NewError]) -> str:
        first, *others = dict.fromkeys(each.path for each in errors)
        more = f" and {counted(len(others), 'other file')}" if others else ""
        return f"{counted(len(errors), 'new error')} in {one_line(self._context.shown(first))}{more}"

    def _drop_pending(self) -> None:
        for pending in self._pending.values():
            pending.stop()
        self._pending = {}
