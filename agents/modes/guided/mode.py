import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from ....tools import ToolError
from ....tools.code.roles import is_prose
from ....tools.common.threads import in_thread
from ... import events as ev
from ...ledger.verifier import Verifier
from ...messages import Json, ToolSpec
from ...providers.base import Reply, Request, parse_call
from ...session.state import State
from ...toolbox.toolbox import Toolbox
from ..base import ParsedReply
from ..recovery import mend, recover_calls, split_thinking
from .attempts import apply_winner, next_step
from .bug_fix import corrections_schema, reproduction_in
from .classification import RULES, reading_of, reading_question
from .context import Situation
from .fact_checks import check_premises
from .file_changes import neighbours_of
from .menu import ASK_FOR_ANSWER, forced_answer, is_protected, may_write, menu_for, opening
from .progress import EditTarget, Progress, noted
from .reply_reader import END_OF_CODE, ReplyReader, closed, takes_two_fences
from .schemas import files_to_write, read_choice, read_object
from .steps import Steps, end_of_job, first_survey

MAX_CHOICE_TOKENS = 800
MAX_TEXT_TOKENS = 2000
# The same request would get the same reply, so each unusable one loosens the sampling.
STUMBLE_TEMPERATURE = 0.2

_T = TypeVar("_T")


class GuidedMode:
    rules = RULES
    tools: Sequence[ToolSpec] = ()

    def __init__(self, toolbox: Toolbox, verifier: Verifier) -> None:
        self._toolbox, self._verifier = toolbox, verifier

    async def prepare(self, state: State) -> Steps:
        progress = Progress.of(state.run)
        if progress.asked:
            return ()
        if not progress.reading:
            return [reading_question()]
        steps = await self._next_steps(state, progress)
        return steps if _is_repairing(progress, steps) else [*_deferred_instructions(state, progress), *steps]

    async def _next_steps(self, state: State, progress: Progress) -> Steps:
        if not (job := progress.job):
            return await self._decide(state, forced_answer if progress.briefed else opening)
        if steps := await self._decide(state, _step_of_job):
            return steps
        paths = list(job.paths) or await self._decide(state, lambda situation: situation.subjects)
        checks = await self._verifier.usual_checks(state.ledger, paths)
        return await self._decide(state, lambda situation: first_survey(situation, checks))

    async def request(self, state: State) -> Request:
        assert state.epoch
        asked, looser = Progress.of(state.run).asked, state.run.bad_replies * STUMBLE_TEMPERATURE
        request = Request(state.epoch.system, state.history.messages, max_tokens=MAX_TEXT_TOKENS, temperature=looser)
        if asked and asked.purpose == "answer":
            return replace(request, enough=repeats_itself)
        if asked and asked.purpose == "write":
            return await self._decide(state, lambda situation: _for_code(situation, request, _target_of(asked)))
        schema = asked.facts["schema"] if asked else (await self._decide(state, menu_for)).schema()
        return replace(request, schema=schema, max_tokens=MAX_CHOICE_TOKENS, enough=is_past_its_object)

    async def interpret(self, reply: Reply, state: State) -> ParsedReply:
        asked, text = Progress.of(state.run).asked, split_thinking(reply.text, ())[1]
        if asked and asked.purpose == "question":
            read = [reading_of(read_object(text), state.run.events)] if asked.facts["topic"] == "reading" else []
            return ParsedReply("choice", text.strip(), then=read)
        if not text.strip():
            return ParsedReply.retry("Your reply was empty.")
        if asked and asked.purpose == "write":
            text = _whole_part(text, _target_of(asked), is_cut_off=reply.cut_off or repeats_itself(text))
            return await self._decide(state, lambda situation: _written(situation, text, _target_of(asked)))
        if asked:
            return ParsedReply("answer", text)
        return await self._decide(state, lambda situation: _chosen(situation, text.strip()))

    async def _decide(self, state: State, step: Callable[[Situation], _T]) -> _T:
        is_sandboxed = (await self._toolbox.sandbox.status()).active
        return await in_thread(
            lambda stop: step(Situation(self._toolbox, state, Progress.of(state.run), stop, is_sandboxed))
        )


def _is_repairing(progress: Progress, steps: Steps) -> bool:
    """Aries picks the lines of a repair and the tests judge it, which leaves a project's instructions little to say."""
    asks = (each for each in steps if isinstance(each, ev.RuntimeMessage) and each.purpose == "write")
    is_bug = progress.job and progress.reading and progress.reading.kind == "bug"
    return bool(is_bug) and all(_target_of(each).function for each in asks)


def _deferred_instructions(state: State, progress: Progress) -> Steps:
    assert state.epoch
    text = state.epoch.deferred
    if not text or progress.instructed or any(each.origin == "instructions" for each in state.history.messages):
        return ()
    summary = "Gave the model the project's instructions"
    return [ev.RuntimeMessage(text=text, purpose="context", summary=summary, leads=True, facts={"instructions": True})]


def _step_of_job(situation: Situation) -> Steps:
    """Nothing, if it is time for its first survey."""
    job = situation.job
    if not may_write(situation):
        return end_of_job()
    try:
        if job.winner is not None:
            return apply_winner(situation, job.winner)
        return next_step(situation) if job.surveys else check_premises(situation)
    except ToolError as error:  # Somebody has saved a file that a draft was made for.
        again = ev.Noted(topic="job", facts={"paths": job.paths, "function": job.function})
        return [ev.AttemptDropped(to=job.attempt.start if job.attempt else 0, reason=str(error)), again]


def _target_of(message: ev.RuntimeMessage) -> EditTarget:
    return EditTarget.model_validate(message.facts)


def _for_code(situation: Situation, request: Request, target: EditTarget) -> Request:
    if target.site:
        return replace(
            request,
            schema=corrections_schema(target),
            temperature=target.temperature,
            enough=is_past_its_object,
        )
    has_several = is_prose(target.path) or takes_two_fences(target.path, situation.sources.saved(target.path) or "")
    # It may first quote the old code, and be stopped there.
    attempts = situation.job.attempts[:-1] if situation.progress.job else []
    has_several |= not target.function and any(each.draft and not each.draft.candidates for each in attempts)
    return replace(
        request,
        max_tokens=target.max_tokens or MAX_TEXT_TOKENS,
        temperature=target.temperature,
        stop=None if has_several else END_OF_CODE,
        enough=rambles,
    )


def _whole_part(text: str, target: EditTarget, *, is_cut_off: bool) -> str:
    """Of a repair that was cut off, the lines so far can still be placed. Half a file must not be written."""
    if not is_cut_off:
        return closed(text)
    return closed(text.rpartition("\n")[0]) if target.function and not target.site else text


def _written(situation: Situation, text: str, target: EditTarget) -> ParsedReply:
    sources, neighbours = situation.sources.with_patch(target.patch), neighbours_of(situation, target.patch)
    may_shorten, splits = situation.reading.kind == "remove", not reproduction_in(situation)
    reader = ReplyReader(sources, target, neighbours, may_shorten, splits)
    return ParsedReply("choice" if target.site else "work", text, then=[noted("draft", reader.draft(text))])


def _chosen(situation: Situation, text: str) -> ParsedReply:
    registry, paths = situation.toolbox.registry, files_to_write(text)
    if paths and not may_write(situation):
        return _refused("Nothing can be changed now. Choose another action.")
    if any(is_protected(situation, path) for path in paths):
        return _refused("The tests must stay as they are. Change the code.")
    if choice := read_choice(text):
        return ParsedReply("choice", text) if paths else _action(situation.progress, text, *choice)
    if calls := recover_calls(text, registry.names).calls:
        return ParsedReply("choice", text, [mend(call, registry) for call in calls])
    return replace(_refused("Choose one action, as a JSON object."), text=text)


def _refused(advice: str) -> ParsedReply:
    return ParsedReply("choice", then=ParsedReply.retry(advice).then)


def _action(progress: Progress, text: str, action: str, arguments: Json) -> ParsedReply:
    # It would make the same task again.
    is_repeated = any(
        (call.name, call.arguments) == (action, arguments) and result.ok for call, result in progress.results[-1:]
    )
    if action in ("answer", "done") or (is_repeated and progress.reading and progress.reading.personal):
        answer = str(arguments.get("reply") or "").strip()
        asking = ev.RuntimeMessage(text=ASK_FOR_ANSWER, purpose="answer")
        return ParsedReply("answer", answer) if answer else ParsedReply("choice", text, then=[asking])
    path = str(arguments.get("path") or "")
    if action == "read_file" and path in progress.in_view and not progress.reminded:
        reminder = f"{path} is shown above. Next action?"
        return ParsedReply("choice", text, then=[ev.RuntimeMessage(text=reminder, purpose="reminder")])
    return ParsedReply("choice", text, [parse_call("", action, arguments)])


MAX_EXPLANATION_WORDS = 70
# A reply is stuck once this much of its end is one stretch, three times over or more.
STUCK_CHARACTERS = 300
MAX_PERIOD = 400


def is_past_its_object(text: str) -> bool:
    """Under a schema a model can go on with white space."""
    return text[-1:].isspace() and (text[-20:].isspace() or (text.rstrip().endswith("}") and bool(read_object(text))))


def repeats_itself(text: str) -> bool:
    for period in range(1, min(len(text) // 3, MAX_PERIOD) + 1):
        span = max(3 * period, STUCK_CHARACTERS)
        if text[-1] == text[-1 - period] and len(text) >= span and text[-span:-period] == text[period - span :]:
            return True
    return False


def rambles(text: str) -> bool:
    """Of a reply that was to be code."""
    has_no_code = "```" not in text and len(re.findall(r"\S+", text)) > MAX_EXPLANATION_WORDS
    return has_no_code or repeats_itself(text)
