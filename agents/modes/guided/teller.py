"""The messages in which Aries tells a guided model how things stand, and asks it for code."""

import asyncio
from collections.abc import Collection

from ....tools.threads import in_thread
from ... import events as ev
from ...state import State
from ...toolbox import Toolbox
from . import wishes
from .actions import RENAMING, describe_tools
from .attempts import Fate, fate, is_failing, is_the_job
from .briefing import Briefing
from .errands import errand_for
from .extras import Extras, extras_for
from .premises import lacking
from .progress import Progress
from .questions import Questions, would_write_blind
from .sources import MAX_FILES_SEARCHED, Sources

MAX_FILES_LISTED = 12
MAP_TOKENS = 150
MAX_REPEATED = 400

_GO_ON = "Next action?"
_GO_ON_OR_END = "If nothing is left to do, tell the user in one short sentence what your edit does."


class Teller:
    def __init__(self, toolbox: Toolbox, state: State, progress: Progress) -> None:
        self._toolbox, self._state, self._progress = toolbox, state, progress
        self._request = state.ledger.request

    async def opening(self) -> ev.RuntimeMessage:
        """What the request and the failing check point to."""
        if errand := await asyncio.to_thread(errand_for, self._toolbox.registry, self._request, self._progress):
            return _message([describe_tools(errand.described, more=True)], ()).model_copy(update={"leads": True})
        briefing = await self._briefing()
        absent = [] if briefing.failure else await asyncio.to_thread(lacking, briefing.sources, self._request)
        extras = await asyncio.to_thread(extras_for, self._toolbox, briefing.sources, self._request, self._progress)
        quoted = {} if absent else await self._quote(briefing, guessing=not extras.is_errand)
        parts = [
            *await self._surroundings(briefing.sources, quoted, extras),
            *quoted.values(),
            await self._failure(briefing),
        ]
        parts += [f"The job needs {name}, which does not exist." for name in absent]
        return _message(parts, quoted).model_copy(update={"leads": not absent})

    async def news(self) -> ev.RuntimeMessage:
        """What the check says of the changes, and what has not been touched."""
        briefing, progress, ledger = await self._briefing(), self._progress, self._state.ledger
        if briefing.failure:
            quoted = await self._quote(briefing)
            message = _message([*quoted.values(), await self._failure(briefing), _GO_ON], quoted)
            return message if fate(progress, ledger) is Fate.STANDS else message.model_copy(update={"purpose": "check"})
        if not progress.changed:
            return _message([], ())
        parts = []
        if progress.latest:
            parts.append("The check passes." if progress.latest.ok else "The check has no new failure.")
        if not is_the_job(progress.baseline, ledger):
            left = [name for name in await asyncio.to_thread(briefing.subjects) if name not in progress.changed]
            parts += [f"Not changed so far: {', '.join(left[:MAX_FILES_LISTED])}."] if left else []
        return _message([*parts, _GO_ON_OR_END], ())

    async def question(self) -> ev.RuntimeMessage:
        """The question that gets the code for the next of the files that the model chose."""
        briefing, progress = await self._briefing(), self._progress
        failure, setbacks = await self._failure(briefing), self._state.run.failed_attempts
        questions = Questions(briefing.sources, self._request, progress.known, failure, setbacks)

        def ask() -> ev.RuntimeMessage:
            path = questions.first_of(progress.waiting)
            source = briefing.sources.read(path)
            blind = would_write_blind(path, source, self._state.history.messages)
            unseen = source is not None and (blind or path not in progress.in_view)
            shown = [briefing.excerpt(path, source or "", self._toolbox.output_limit)] if unseen else []
            return ev.RuntimeMessage(
                text="\n".join([*self._memories(), *shown, questions.about(path)]), purpose="write", files=(path,)
            )

        return await asyncio.to_thread(ask)

    def _memories(self) -> list[str]:
        """A small model forgets a rule within two messages. They go first, where the mark of a private one is kept."""
        messages = (each for each in self._state.run.events if isinstance(each, ev.RuntimeMessage))
        return [each.text for each in messages if each.purpose == "memory" and 0 < len(each.text) <= MAX_REPEATED][-1:]

    async def _briefing(self) -> Briefing:
        sources, latest = await in_thread(lambda stop: Sources.of(self._toolbox.boundary, stop)), self._progress.latest
        candidates = sources.names
        if len(candidates) > MAX_FILES_SEARCHED:
            candidates = (await self._toolbox.repo_map.ranked(self._request))[:MAX_FILES_SEARCHED]
        failure = latest.output if latest and is_failing(self._progress, self._state.ledger) else ""
        return Briefing(sources, self._request, candidates, failure)

    async def _quote(self, briefing: Briefing, *, guessing: bool = True) -> dict[str, str]:
        names = await asyncio.to_thread(
            lambda: briefing.files(question=wishes.only_asks(self._request), guessing=guessing)
        )
        unseen = [name for name in names if name not in self._progress.in_view]
        return await asyncio.to_thread(briefing.quote, unseen, self._toolbox.output_limit // 2)

    async def _failure(self, briefing: Briefing) -> str:
        return await asyncio.to_thread(briefing.report, self._progress.command) if briefing.failure else ""

    async def _surroundings(self, sources: Sources, shown: Collection[str], extras: Extras) -> list[str]:
        others = [name for name in sources.names if name not in shown and not name.endswith("__init__.py")]
        if len(others) > MAX_FILES_LISTED:
            listing = await self._toolbox.repo_map.render(self._request, MAP_TOKENS)
        else:
            listing = "" if shown else f"Files: {', '.join(others) or 'none'}"
        tools, earlier = describe_tools(extras.tools, more=extras.may_find), self._state.history.messages
        parts = (listing, tools, RENAMING if wishes.renames(self._request) else "")
        return [text for text in parts if all(text not in each.text for each in earlier)]


def _message(parts: list[str], files: Collection[str]) -> ev.RuntimeMessage:
    summary = f"Showed the model {', '.join(files)}" if files else ""
    text = "\n".join(filter(None, parts))
    return ev.RuntimeMessage(text=text, purpose="context", summary=summary, files=tuple(files))
