import asyncio
import json
from collections.abc import Sequence

from ....tools import ToolError
from ....tools.code.roles import is_prose, is_test
from ....tools.text import clip, fenced
from ....tools.threads import in_thread
from ... import events as ev
from ...ledger.inspector import Inspector, check_call
from ...ledger.wording.intent import permits_test_changes
from ...messages import Json, ToolSpec
from ...providers.base import Reply, Request, parse_call
from ...state import State
from ...toolbox import Toolbox
from ..base import Turn
from ..recovery import recover_calls
from .actions import RULES, choice_schema, read_choice
from .briefing import Sources
from .fences import call_for, what_to_write
from .progress import Progress

MAX_FILES_LISTED = 30
# Under a schema a model can write white space without end.
MAX_CHOICE_TOKENS = 300
MAX_TEXT_TOKENS = 2000

_LISTING = "The project's files:"


class GuidedMode:
    rules = RULES
    tools: Sequence[ToolSpec] = ()

    def __init__(self, toolbox: Toolbox, inspector: Inspector) -> None:
        self._toolbox, self._inspector = toolbox, inspector

    async def prepare(self, state: State) -> Sequence[ev.Event]:
        progress, ledger = Progress.of(state.run), state.ledger
        if progress.asked:
            return ()
        if progress.check_call and progress.failing and progress.edited_since_check:
            return [check_call(progress.command, by_user=progress.check_call.by_user)]
        if not progress.check_call and not progress.briefed and (first := await self._inspector.first_check(ledger)):
            return [first]
        if progress.briefed and (progress.check is None or progress.check_reported):
            return ()
        return [await in_thread(lambda stop: self._brief(Sources.of(self._toolbox.boundary, stop), state, progress))]

    async def request(self, state: State) -> Request:
        assert state.epoch
        progress, system, messages = Progress.of(state.run), state.epoch.system, state.history.messages
        # Each setback loosens the sampling, since the same request would get the same reply.
        temperature = min(0.3 * (max(progress.failed_checks - 1, 0) + state.run.stumbles), 0.9)
        if progress.asked:
            return Request(system, messages, max_tokens=MAX_TEXT_TOKENS, temperature=temperature)
        names = (await in_thread(lambda stop: Sources.of(self._toolbox.boundary, stop))).names
        schema = choice_schema(
            # A model that is refused the file it wants takes any other, so those that it has seen stay on offer.
            readable=[] if progress.reminded else names,
            editable=_editable(names, progress, state.ledger.request),
            may_answer=not progress.failing or progress.denied,
        )
        return Request(system, messages, schema=schema, max_tokens=MAX_CHOICE_TOKENS, temperature=temperature)

    async def interpret(self, reply: Reply, state: State) -> Turn:
        progress = Progress.of(state.run)
        if not reply.text.strip():
            return Turn.retry("Your reply was empty.")
        if progress.asked and progress.asked.purpose == "write":
            return await asyncio.to_thread(self._written, reply.text, progress.asked.files[0])
        if progress.asked:
            return Turn("answer", reply.text)
        if choice := read_choice(reply.text):
            return await asyncio.to_thread(self._chosen, *choice, progress)
        if calls := recover_calls(reply.text, {each.name for each in self._toolbox.registry}).calls:
            return Turn("choice", reply.text, calls)
        return Turn("choice", reply.text.rstrip(), then=Turn.retry("Choose one action, as a JSON object.").then)

    def _brief(self, sources: Sources, state: State, progress: Progress) -> ev.RuntimeMessage:
        parts, names = [], []
        if not progress.briefed:
            names = sources.named_in(state.ledger.request)
            if not any(message.text.startswith(_LISTING) for message in state.history.messages):
                more = ", ..." if sources.names[MAX_FILES_LISTED:] else ""
                parts.append(f"{_LISTING} {', '.join(sources.names[:MAX_FILES_LISTED]) or 'none'}{more}")
        if progress.check and progress.failing:
            parts.append(f"`{progress.command}` fails:\n{sources.trim(progress.check.output)}")
            names += sources.behind(progress.check.output)
        elif progress.check and progress.check.ok:
            parts.append(f"`{progress.command}` passes{' now' if progress.failed_checks else ''}.")
        quoted = sources.quote(
            [name for name in names if name not in progress.current], self._toolbox.output_limit // 2
        )
        return ev.RuntimeMessage(
            text="\n\n".join([*parts, *quoted.values(), "Choose the next action."]),
            purpose="context",
            summary=f"Showed the model {', '.join(quoted)}" if quoted else "",
            files=tuple(quoted),
        )

    def _chosen(self, action: str, arguments: Json, progress: Progress) -> Turn:
        text = json.dumps({"action": action} | arguments, ensure_ascii=False, separators=(",", ":"))
        if action == "answer":
            ask = "Now give the user your answer, briefly and in plain words."
            return Turn("choice", text, then=[ev.RuntimeMessage(text=ask, purpose="answer")])
        path = str(arguments.get("path") or "")
        if action == "read_file" and path in progress.current and not progress.reminded:
            reminder = f"{path} is shown above. Choose the next action."
            return Turn("choice", text, then=[ev.RuntimeMessage(text=reminder, purpose="reminder")])
        if action not in ("edit", "create"):
            return Turn("choice", text, [parse_call("", action, arguments)])
        source = Sources(self._toolbox.boundary, ()).read(path)
        unseen = source is not None and path not in progress.current
        shown = [f"{path}:\n{fenced(clip(source or '', self._toolbox.output_limit))}"] if unseen else []
        ask = "\n\n".join([*shown, what_to_write(path, source)])
        return Turn("choice", text, then=[ev.RuntimeMessage(text=ask, purpose="write", files=(path,))])

    def _written(self, text: str, path: str) -> Turn:
        try:
            call = call_for(text, path, Sources(self._toolbox.boundary, ()).read(path))
        except ToolError as error:
            return Turn.retry(str(error), text)
        return Turn("work", text, [call])


def _editable(names: Sequence[str], progress: Progress, request: str) -> list[str]:
    """While a check fails, its tests are not on offer: a small model would mend those instead of the code."""
    if not progress.failing or permits_test_changes(request):
        return list(names)
    code = [name for name in names if not is_test(name)]
    suspects = [name for name in code if name in progress.supplied or (name in progress.seen and not is_prose(name))]
    return suspects or code
