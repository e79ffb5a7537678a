import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from ....tools import Tool, ToolError
from ....tools.code.roles import is_prose, is_test, language_of
from ....tools.threads import in_thread
from ... import events as ev
from ...ledger.inspector import Inspector, check_call
from ...ledger.wording.intent import permits_test_changes
from ...messages import Json, ToolSpec
from ...providers.base import Reply, Request, parse_call
from ...state import State
from ...toolbox import OFFERED, Toolbox
from ..base import Turn
from ..recovery import mend, recover_calls, split_thinking
from . import wishes
from .actions import RENAMING, RULES, Menu, describe_tools, files_to_write, read_choice
from .attempts import Fate, fate, is_failing, is_the_job, taking_back
from .briefing import Briefing
from .fences import Splicer, closed
from .progress import Progress
from .questions import Questions, stop_for
from .renaming import renaming
from .sources import MAX_FILES_SEARCHED, Sources

MAX_FILES_LISTED = 12
MAP_TOKENS = 150
# Under a schema a model can write white space without end.
MAX_CHOICE_TOKENS = 400
MAX_TEXT_TOKENS = 2000
# The same request would get the same reply, so each setback loosens the sampling.
TEMPERATURES = (0, 0.6, 0.8, 1.0)

_ASK_FOR_ANSWER = ev.RuntimeMessage(text="Answer briefly, in plain words.", purpose="answer")


class GuidedMode:
    rules = RULES
    tools: Sequence[ToolSpec] = ()

    def __init__(self, toolbox: Toolbox, inspector: Inspector) -> None:
        self._toolbox, self._inspector = toolbox, inspector

    async def prepare(self, state: State) -> Sequence[ev.Event]:
        progress = Progress.of(state.run)
        if progress.asked:
            return ()
        if check := await self._check_due(state, progress):
            return [check]
        if progress.waiting and (progress.reported or not is_failing(progress, state.ledger)):
            return [await self._ask_for_code(state, progress)]
        if retreat := _retreat(state, progress):
            return retreat
        if not progress.briefed or progress.untold or not (progress.reported or _is_no_news(progress)):
            return [await self._brief(state, progress)]
        return ()

    async def request(self, state: State) -> Request:
        assert state.epoch
        progress, system, messages = Progress.of(state.run), state.epoch.system, state.history.messages
        temperature = TEMPERATURES[min(state.run.failed_attempts + state.run.stumbles, len(TEMPERATURES) - 1)]
        if not (asked := progress.asked):
            schema = (await asyncio.to_thread(self._menu, await self._sources(), state, progress)).schema()
            return Request(system, messages, schema=schema, max_tokens=MAX_CHOICE_TOKENS, temperature=temperature / 2)
        stop = None
        if asked.files and not progress.stops_early:
            path = asked.files[0]
            stop = await asyncio.to_thread(lambda: stop_for(path, Sources(self._toolbox.boundary).read(path)))
        return Request(system, messages, max_tokens=MAX_TEXT_TOKENS, temperature=temperature, stop=stop)

    async def interpret(self, reply: Reply, state: State) -> Turn:
        progress = Progress.of(state.run)
        registry = self._toolbox.registry
        reply = replace(reply, text=split_thinking(reply.text, ())[1])
        if not reply.text.strip():
            return Turn.retry("Your reply was empty.")
        if progress.asked and progress.asked.purpose == "write":
            text = reply.text if reply.cut_off else closed(reply.text)
            splicer = Splicer(Sources(self._toolbox.boundary), state.ledger.request, progress.known)
            try:
                return Turn("work", text, [await asyncio.to_thread(splicer.call_for, text, progress.asked.files[0])])
            except ToolError as error:
                return Turn.retry(str(error), text)
        if progress.asked:
            return Turn("answer", reply.text)
        if (choice := read_choice(reply.text)) and choice[0] == "rename":
            return await self._renamed(reply.text.strip(), choice[1])
        if choice:
            return _chosen(reply.text.strip(), *choice, progress)
        if calls := recover_calls(reply.text, {each.name for each in registry}).calls:
            return Turn("choice", reply.text, [mend(call, registry) for call in calls])
        return Turn("choice", reply.text.rstrip(), then=Turn.retry("Choose one action, as a JSON object.").then)

    async def _renamed(self, text: str, arguments: Json) -> Turn:
        sources, old, new = await self._sources(), str(arguments.get("old")), str(arguments.get("new"))
        code = [name for name in sources.names if language_of(name)]
        if new.isidentifier() and (calls := await asyncio.to_thread(renaming, sources, code, old, new)):
            return Turn("choice", text, calls)
        return Turn("choice", text, then=Turn.retry(f"No code has the name {old}.").then)

    async def _check_due(self, state: State, progress: Progress) -> ev.CheckCalled | None:
        if progress.check_call:
            again = progress.latest and progress.unchecked and not progress.waiting
            return check_call(progress.command, by_user=progress.check_call.by_user) if again else None
        if not progress.briefed:
            return await self._inspector.first_check(state.ledger)
        if not progress.changed and any(map(language_of, progress.waiting)):
            # Without knowing how things stood, nobody could tell what the change did.
            return await self._inspector.usual_check(state.ledger)
        return None

    async def _sources(self) -> Sources:
        return await in_thread(lambda stop: Sources.of(self._toolbox.boundary, stop))

    async def _briefing(self, state: State, progress: Progress) -> Briefing:
        sources, request = await self._sources(), state.ledger.request
        few = len(sources.names) <= MAX_FILES_SEARCHED
        candidates = sources.names if few else (await self._toolbox.repo_map.ranked(request))[:MAX_FILES_SEARCHED]
        failure = progress.latest.output if progress.latest and is_failing(progress, state.ledger) else ""
        return Briefing(sources, request, candidates, failure)

    async def _brief(self, state: State, progress: Progress) -> ev.RuntimeMessage:
        briefing, room = await self._briefing(state, progress), self._toolbox.output_limit // 2
        parts, quoted = [], {}
        lacking = [] if progress.briefed else await asyncio.to_thread(briefing.sources.lacking, briefing.request)
        if briefing.failure or not (progress.briefed or lacking):
            names = await asyncio.to_thread(briefing.files, question=wishes.only_asks(state.ledger.request))
            names = [name for name in names if name not in progress.in_view]
            quoted = await asyncio.to_thread(briefing.quote, names, room)
        if not progress.briefed:
            parts += await self._surroundings(briefing, state, progress, quoted)
        parts += quoted.values()
        if briefing.failure:
            parts.append(await asyncio.to_thread(briefing.report, progress.command))
        elif progress.latest and progress.changed:
            parts.append("The check passes." if progress.latest.ok else "The check has no new failure.")
        if progress.changed and not briefing.failure and not is_the_job(progress.baseline, state.ledger):
            left = [name for name in await asyncio.to_thread(briefing.subjects) if name not in progress.changed]
            parts += [f"Not changed so far: {', '.join(left[:MAX_FILES_LISTED])}."] if left else []
        parts += [f"The job needs {name}, which does not exist." for name in lacking]
        stands = not progress.briefed or fate(progress, state.ledger) is Fate.STANDS
        return ev.RuntimeMessage(
            text="\n".join(filter(None, [*parts, "Next action?" if progress.briefed else ""])),
            leads=not progress.briefed and not lacking,
            purpose="context" if stands else "check",
            summary=f"Showed the model {', '.join(quoted)}" if quoted else "",
            files=tuple(quoted),
        )

    async def _surroundings(self, briefing: Briefing, state: State, progress: Progress, shown: Json) -> list[str]:
        sources, request = briefing.sources, state.ledger.request
        others = [name for name in sources.names if name not in shown and not name.endswith("__init__.py")]
        if len(others) > MAX_FILES_LISTED:
            listing = await self._toolbox.repo_map.render(request, MAP_TOKENS)
        else:
            listing = f"Files: {', '.join(others) or 'none'}" if not shown else ""
        tools = describe_tools(self._other_tools(state, progress), more=self._has_other_tools)
        told = [text for text in (listing, tools) if all(text not in each.text for each in state.history.messages)]
        return [*told, RENAMING if wishes.renames(request) else ""]

    async def _ask_for_code(self, state: State, progress: Progress) -> ev.RuntimeMessage:
        briefing, path = await self._briefing(state, progress), progress.waiting[0]

        def question() -> str:
            source = briefing.sources.read(path)
            unseen = source is not None and path not in progress.in_view
            shown = [briefing.excerpt(path, source or "", self._toolbox.output_limit)] if unseen else []
            failure = briefing.report(progress.command) if briefing.failure else ""
            questions = Questions(
                briefing.sources, briefing.request, progress.known, failure, state.run.failed_attempts
            )
            return "\n".join([*shown, questions.about(path)])

        return ev.RuntimeMessage(text=await asyncio.to_thread(question), purpose="write", files=(path,))

    def _menu(self, sources: Sources, state: State, progress: Progress) -> Menu:
        request, failing = state.ledger.request, is_failing(progress, state.ledger)
        # Given the chance, a small model invents what is missing, or changes something else in its place.
        lacking = sources.lacking(request)
        may_change = not (state.ledger.planning or wishes.only_asks(request) or lacking)
        # And it says that the work is done before it has begun.
        idle = bool(progress.supplied or lacking) and not (progress.changed or progress.has_acted)
        owes_work = failing or (idle and (bool(lacking) or wishes.asks_for_work(request)))
        old_names, new_names = _renamings(sources, progress, request) if may_change else ([], [])
        return Menu(
            # A model that is refused the file it wants takes any other, so those that it has seen stay on offer.
            readable=[] if progress.reminded else sources.names,
            editable=_editable(sources.names, progress, state) if may_change else [],
            may_create=may_change,
            may_answer=not owes_work or progress.denied or state.ledger.planning or (failing and not may_change),
            old_names=old_names,
            new_names=new_names,
            reports=bool(progress.changed),
            others=self._other_tools(state, progress),
            may_find=self._has_other_tools,
        )

    @property
    def _has_other_tools(self) -> bool:
        return any(each.name not in OFFERED for each in self._toolbox.registry)

    def _other_tools(self, state: State, progress: Progress) -> list[Tool]:
        queries = (state.ledger.request, *progress.searches_for_tools)
        found = {each.name: each for query in queries for each in self._toolbox.registry.search(query)}
        return [each for name, each in found.items() if name not in OFFERED]


def _chosen(text: str, action: str, arguments: Json, progress: Progress) -> Turn:
    if action in ("answer", "done"):
        answer = str(arguments.get("reply") or "").strip()
        return Turn("answer", answer) if answer else Turn("choice", text, then=[_ASK_FOR_ANSWER])
    path = str(arguments.get("path") or "")
    if action == "read_file" and path in progress.in_view and not progress.reminded:
        reminder = f"{path} is shown above. Next action?"
        return Turn("choice", text, then=[ev.RuntimeMessage(text=reminder, purpose="reminder")])
    return Turn("choice", text, [] if files_to_write(text) else [parse_call("", action, arguments)])


def _retreat(state: State, progress: Progress) -> list[ev.Event]:
    """The next step in taking a failed attempt back, if it has failed."""
    attempt = progress.attempt
    verdict = fate(progress, state.ledger)
    gave_out = progress.reported and attempt.fruitless and verdict is Fate.MAY_MEND
    failed = attempt.retreating or gave_out or (not progress.reported and verdict is Fate.FAILED)
    if failed and attempt.edits:
        return [taking_back(attempt.edits[-1])]
    stuck = attempt.fruitless and not attempt.edits and not attempt.binding
    if failed or (stuck and state.history.can_go_back_to(attempt.start)):
        return [ev.AttemptDropped(to=attempt.start, reason="That did not help, so the model starts afresh")]
    return []


def _is_no_news(progress: Progress) -> bool:
    return not progress.changed and bool(progress.latest and progress.latest.ok)


def _renamings(sources: Sources, progress: Progress, request: str) -> tuple[list[str], list[str]]:
    if not wishes.renames(request):
        return [], []
    in_code = {word for name in progress.known for word in re.findall(r"\w+", sources.read(name) or "")}
    words = wishes.words_in(request)
    return [word for word in words if word in in_code], [word for word in words if word not in in_code]


def _editable(names: Sequence[str], progress: Progress, state: State) -> list[str]:
    """While a check fails, its tests are not on offer: a small model would mend those instead of the code."""
    request = state.ledger.request
    if not is_the_job(progress.baseline, state.ledger) or permits_test_changes(request):
        return list(names)
    code = [name for name in names if not is_test(name)]
    known = progress.supplied | {name for name in progress.in_view if not is_prose(name)}
    return [name for name in code if name in known] or code if is_failing(progress, state.ledger) else code
