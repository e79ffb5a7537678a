import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ....tools import ToolError
from ....tools.code.roles import is_test, language_of
from ....tools.text import one_line
from ....tools.threads import in_thread
from ... import events as ev
from ...ledger.judge import check_call
from ...ledger.ledger import Ledger
from ...ledger.verifier import Verifier
from ...messages import Call, Json, ToolSpec
from ...providers.base import Reply, Request, parse_call
from ...state import State
from ...toolbox import Toolbox
from ..base import Turn
from ..recovery import mend, recover_calls, split_thinking
from .actions import RULES, files_to_write, read_choice
from .attempts import is_content, is_failing, is_the_job, retreat
from .failures import trimmed
from .fences import Splicer, closed
from .inventions import invented
from .menus import menu_for, protects_tests
from .premises import lacking
from .progress import Progress
from .questions import stop_for, would_write_blind
from .renaming import renaming
from .sources import Sources
from .teller import Teller
from .wording import intent, records
from .wording.requests import read_request

# Under a schema a model can write white space without end.
MAX_CHOICE_TOKENS = 400
MAX_TEXT_TOKENS = 2000
# The same request would get the same reply, so each setback loosens the sampling.
TEMPERATURES = (0, 0.6, 0.8, 1.0)

_ASK_FOR_ANSWER = "Answer briefly, in plain words."
_ASK_FOR_REPORT = "Your first edit is saved. Tell the user in one short sentence what it does."


class GuidedMode:
    rules = RULES
    tools: Sequence[ToolSpec] = ()

    def __init__(self, toolbox: Toolbox, verifier: Verifier) -> None:
        self._toolbox, self._verifier = toolbox, verifier

    async def prepare(self, state: State) -> Sequence[ev.Event]:
        progress = Progress.of(state.run)
        if progress.asked:
            return ()
        if check := await self._check_due(state, progress):
            return [check]
        teller, attempt = Teller(self._toolbox, state, progress), progress.attempt
        if not progress.briefed and not attempt.retreating:
            return [await teller.opening()]
        if progress.waiting and (progress.reported or not is_failing(progress, state.ledger)):
            return [await teller.question()]
        if steps := await asyncio.to_thread(retreat, progress, state, Sources(self._toolbox.boundary)):
            return steps
        if progress.untold or not progress.reported:
            return [await teller.news()]
        if attempt.fruitless and is_content(progress, state.ledger):  # It finds nothing more to change.
            return [ev.RuntimeMessage(text=_ASK_FOR_REPORT, purpose="answer")]
        # What has been learnt or refused so far must not be forgotten with a later attempt.
        return [ev.RuntimeMessage(text="", purpose="context")] if attempt.binding and not attempt.edits else ()

    async def request(self, state: State) -> Request:
        assert state.epoch
        progress, system, messages = Progress.of(state.run), state.epoch.system, state.history.messages
        temperature = TEMPERATURES[min(state.run.failed_attempts + state.run.stumbles, len(TEMPERATURES) - 1)]
        if not is_the_job(progress.baseline, state.ledger):  # No check would catch a wild guess.
            temperature *= min(state.run.failed_attempts + state.run.stumbles, 4) / 4
        if not (asked := progress.asked):
            sources = await self._sources()
            schema = (await asyncio.to_thread(menu_for, sources, self._toolbox, state.ledger, progress)).schema()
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
            return await asyncio.to_thread(self._written, text, progress.asked.files[0], state, progress)
        if progress.asked:
            return Turn("answer", reply.text)
        if (choice := read_choice(reply.text)) and choice[0] == "rename":
            return await self._renamed(reply.text.strip(), choice[1])
        if choice and choice[0] == "blocked":
            return await self._blocked(reply.text.strip(), choice[1], state.ledger.request)
        if protects_tests(progress, state.ledger) and (tests := list(filter(is_test, files_to_write(reply.text)))):
            sources = Sources(self._toolbox.boundary)
            if await asyncio.to_thread(lambda: any(map(sources.read, tests))):
                return Turn("choice", then=Turn.retry("The tests must stay as they are. Change the code.").then)
        if choice:
            return _chosen(reply.text.strip(), *choice, progress)
        if calls := recover_calls(reply.text, registry.names).calls:
            return Turn("choice", reply.text, [mend(call, registry) for call in calls])
        return Turn("choice", reply.text.rstrip(), then=Turn.retry("Choose one action, as a JSON object.").then)

    def _written(self, text: str, path: str, state: State, progress: Progress) -> Turn:
        sources = Sources(self._toolbox.boundary)
        if would_write_blind(path, sources.read(path), state.history.messages):
            return Turn.retry(f"{path} has changed meanwhile, so nothing was written.", text)
        repairs = is_the_job(progress.baseline, state.ledger)
        failure = trimmed(progress.latest.output) if repairs and progress.latest and not progress.latest.ok else ""
        try:
            call = Splicer(sources, state.ledger.request, progress.known, failure).call_for(text, path)
        except ToolError as error:
            return Turn.retry(str(error), text)
        if not repairs and (values := _invented(call, state)):
            reason = (
                f"This needs a fact that is not in the request or the project. The model made up {values} for {path}, "
                "so nothing was written. Give the value and ask again."
            )
            return Turn("choice", text, [parse_call("", "blocked", {"reason": reason})])
        return Turn("work", text, [call])

    async def _renamed(self, text: str, arguments: Json) -> Turn:
        sources, old, new = await self._sources(), str(arguments.get("old")), str(arguments.get("new"))
        code = [name for name in sources.names if language_of(name)]
        try:
            return Turn("choice", text, await asyncio.to_thread(renaming, sources, code, old, new))
        except ToolError as error:
            return Turn("choice", text, then=Turn.retry(str(error)).then)

    async def _blocked(self, text: str, arguments: Json, request: str) -> Turn:
        """A small model's reason may be a bare name, so what Aries knows goes before it."""
        absent = await asyncio.to_thread(lacking, await self._sources(), request)
        facts, reason = [f"{name} does not exist." for name in absent], str(arguments.get("reason") or "").strip()
        reason = " ".join([*facts, "" if reason in absent else reason]).strip()
        return Turn("choice", text, [parse_call("", "blocked", {"reason": reason})])

    async def _check_due(self, state: State, progress: Progress) -> ev.CheckCalled | None:
        if progress.check_call:
            again = progress.latest and progress.unchecked and not progress.waiting and not progress.attempt.retreating
            return check_call(progress.command, by_user=progress.check_call.by_user) if again else None
        if not progress.briefed and not records.is_about_the_day(state.ledger.request):
            return await self._usual_check(state.ledger) if _starts_from_a_failure(state.ledger) else None
        if not progress.changed and any(map(language_of, progress.waiting)):
            # Without knowing how things stood, nobody could tell what the change did.
            return await self._usual_check(state.ledger)
        return None

    async def _usual_check(self, ledger: Ledger) -> ev.CheckCalled | None:
        if intent.excuses_testing(ledger.request) and not ledger.verify:
            return None
        return next(iter(await self._verifier.usual_checks(ledger)), None)

    async def _sources(self) -> Sources:
        return await in_thread(lambda stop: Sources.of(self._toolbox.boundary, stop))


def _starts_from_a_failure(ledger: Ledger) -> bool:
    """Whether the request is about a failing check, which the model should see before it starts."""
    wants_tests = any(each.kind == "tests" and not each.lenient for each in read_request(ledger.request).wanted)
    return not ledger.planning and (ledger.verify_always or wants_tests or intent.seeks_repair(ledger.request))


def _invented(call: Call, state: State) -> str:
    given, told = call.arguments, (each.text for each in state.history.messages if each.role != "assistant")
    before, after = given.get("search", ""), given.get("replace") or given.get("content", "")
    return one_line(", ".join(invented(given["path"], before, after, state.ledger.request, told)), 80)


def _chosen(text: str, action: str, arguments: Json, progress: Progress) -> Turn:
    if action in ("answer", "done"):
        answer = str(arguments.get("reply") or "").strip()
        asking = ev.RuntimeMessage(text=_ASK_FOR_ANSWER, purpose="answer")
        return Turn("answer", answer) if answer else Turn("choice", text, then=[asking])
    path = str(arguments.get("path") or "")
    if action == "read_file" and path in progress.in_view and not progress.reminded:
        reminder = f"{path} is shown above. Next action?"
        return Turn("choice", text, then=[ev.RuntimeMessage(text=reminder, purpose="reminder")])
    return Turn("choice", text, [] if files_to_write(text) else [parse_call("", action, arguments)])
