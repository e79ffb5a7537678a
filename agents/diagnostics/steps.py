"""What a live check asks, and how each reply is judged. Every word that is sent is in this file or in the review."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...tools.common.text import counted, one_line
from .. import events as ev
from ..ledger import review
from ..ledger.doubts import Finish
from ..ledger.ledger import Ledger
from ..loop.model_reviewer import LOCAL_REPLY_TOKENS
from ..messages import Call, Json, Message, ToolSpec, new_call_id
from ..modes.recovery import recover_calls, split_thinking
from ..proof.change import FileChange
from ..proof.model import File
from ..providers.base import ModelInfo, Reply, Request
from .report import StepOutcome

GUIDED_REPLY_TOKENS = 200
REVIEW_CHARACTERS = 1600
# A server may count a few tokens for a reply that is truly empty.
EMPTY_REPLY_TOKENS = 5
# The prompts of the first three steps are about as long as each other, and in any form the tool adds more than this.
MIN_TOOL_TOKENS = 20

_SYSTEM = "This is a test of a connection. Do exactly what you are asked, in as few words as you can."
_TOOL = ToolSpec(
    name="look_up",
    description="Give the number of a colour.",
    parameters={"type": "object", "properties": {"colour": {"type": "string"}}, "required": ["colour"]},
)
_NUMBER_OF_FIRST_CALL = 4711
_SCHEMA: Json = {
    "type": "object",
    "properties": {"colour": {"type": "string", "enum": ["red", "blue"]}},
    "required": ["colour"],
    "additionalProperties": False,
}


@dataclass
class CheckState:
    """What later steps build on. Each request here ends with the model's own turn."""

    info: ModelInfo
    guided: bool
    called: Request | None = None
    answered: Request | None = None
    # What the server counted for the first prompt, which has no tool.
    plain_tokens: int = 0
    # The pieces of text that the reply in hand came in.
    pieces: list[str] = field(default_factory=list)

    def note(self, request: Request, reply: Reply) -> None:
        if not (self.plain_tokens or request.tools or request.schema) and len(request.messages) == 1:
            self.plain_tokens = reply.usage.input
        turn = _turn_of(reply)
        continued = replace(request, messages=[*request.messages, turn])
        if turn.calls and not any(call.fault for call in turn.calls):
            if not self.called or len(turn.calls) > len(self.called.messages[-1].calls):
                self.called = continued
        elif turn.text and not turn.calls and not request.schema:
            self.answered = continued


@dataclass(frozen=True)
class CheckStep:
    name: str
    # The request, or why there is none.
    ask: Callable[[CheckState], Request | str]
    judge: Callable[[CheckState, Reply], StepOutcome]
    needs_tools: bool = False
    only_guided: bool = False


def _streaming(state: CheckState) -> Request:
    return _plain(state, "Count from one to twelve in digits, with commas between the numbers.")


def _judge_streaming(state: CheckState, reply: Reply) -> StepOutcome:
    if not _turn_of(reply).text:
        return _not_done(reply, "answer")
    if not state.pieces:
        return StepOutcome(status="failed", cause="reply", detail="The reply had text, but none of it was streamed.")
    return _ok(f"The text came in {counted(len(state.pieces), 'piece')}.")


def _schema(state: CheckState) -> Request:
    question = 'Is the sky red or blue? Reply with a JSON object, such as {"colour": "red"}.'
    return replace(_plain(state, question), schema=_SCHEMA)


def _judge_schema(state: CheckState, reply: Reply) -> StepOutcome:
    text = _turn_of(reply).text
    try:
        fits = json.loads(text) in ({"colour": "red"}, {"colour": "blue"})
    except (ValueError, RecursionError):
        fits = False
    if fits:
        return _ok("The reply fits the schema.")
    if state.info.local and text and not reply.cut_off:
        detail = f"The server did not hold the reply to the schema: {one_line(text, 200)}"
        return StepOutcome(status="failed", cause="request", detail=detail)
    return _not_done(reply, "fill the schema")


def _call(_: CheckState) -> Request:
    return _with_tool("Use look_up to find the number of red, then tell me the number.")


def _judge_call(state: CheckState, reply: Reply) -> StepOutcome:
    calls, counts = _turn_of(reply).calls, (reply.usage.input, state.plain_tokens)
    if not calls and all(counts) and max(counts) - min(counts) < MIN_TOOL_TOKENS:
        detail = (
            "The server counted no tokens for the tool, so the model never saw it. "
            'If its chat template has no place for tools, set `tool_mode = "guided"`.'
        )
        return StepOutcome(status="failed", cause="request", detail=detail)
    if not calls or not all(map(_is_sound, calls)):
        return _not_done(reply, "make a sound call")
    return _ok(f"{_shown(calls)}{'' if reply.calls else ', read from its text'}.")


def _parallel_calls(_: CheckState) -> Request:
    return _with_tool("Call look_up for red and for blue, both at once in one turn. Then tell me the two numbers.")


def _judge_parallel_calls(state: CheckState, reply: Reply) -> StepOutcome:
    outcome = _judge_call(state, reply)
    if outcome.status == "ok" and len(_turn_of(reply).calls) == 1:
        return StepOutcome(
            status="skipped", cause="model", detail="The model made one call at a time, which is enough."
        )
    return outcome


def _results(state: CheckState) -> Request | str:
    if not (called := state.called):
        return "The model made no call to answer."
    results = (
        Message(role="tool", call_id=call.id, name=call.name, text=str(number))
        for number, call in enumerate(called.messages[-1].calls, _NUMBER_OF_FIRST_CALL)
    )
    return replace(called, messages=[*called.messages, *results])


def _judge_results(state: CheckState, reply: Reply) -> StepOutcome:
    assert state.called
    turn = _turn_of(reply)
    if not turn.calls and str(_NUMBER_OF_FIRST_CALL) not in turn.text.replace(",", ""):
        return _not_done(reply, f"give the result, {_NUMBER_OF_FIRST_CALL}")
    with_reasoning = state.called.messages[-1].replay
    return _ok("The results and the reasoning went back." if with_reasoning else "The results went back.")


def _next_prompt(state: CheckState) -> Request | str:
    if not (answered := state.answered):
        return "The model gave no answer to follow."
    return replace(answered, messages=[*answered.messages, Message(role="user", text="Thanks. Now say goodbye.")])


def _judge_next_prompt(_: CheckState, reply: Reply) -> StepOutcome:
    turn = _turn_of(reply)
    return _ok("The conversation went on after an answer.") if turn.text or turn.calls else _not_done(reply, "answer")


def _review(state: CheckState) -> Request:
    ledger = Ledger(ev.RunStarted(prompt="Write hello.txt, with the word hello in it."))
    change = {"hello.txt": FileChange(None, File(b"hello\n"))}
    finish, info = Finish(ledger, "I wrote hello.txt.", Path(), change, None), state.info
    question = (review.small_question if info.is_small else review.finish_question)(finish, REVIEW_CHARACTERS)
    assert question
    request = Request(question.system, [Message(role="user", text=question.prompt)], schema=question.schema)
    return replace(request, max_tokens=LOCAL_REPLY_TOKENS, temperature=0) if info.local else request


def _judge_review(_: CheckState, reply: Reply) -> StepOutcome:
    if not (found := review.read(reply.text, "finish")):
        return _not_done(reply, "write a review that can be read")
    return _ok(f"The review was read, with {counted(len(found.requirements), 'requirement')}.")


STEPS = (
    CheckStep("streaming", _streaming, _judge_streaming),
    CheckStep("call", _call, _judge_call, needs_tools=True),
    CheckStep("parallel calls", _parallel_calls, _judge_parallel_calls, needs_tools=True),
    CheckStep("results", _results, _judge_results, needs_tools=True),
    CheckStep("next prompt", _next_prompt, _judge_next_prompt),
    CheckStep("schema", _schema, _judge_schema, only_guided=True),
    CheckStep("review", _review, _judge_review),
)


def _plain(state: CheckState, text: str) -> Request:
    """Capped for a guided model, as its requests are in a run."""
    request = Request(_SYSTEM, [Message(role="user", text=text)])
    return replace(request, max_tokens=GUIDED_REPLY_TOKENS, temperature=0) if state.guided else request


def _with_tool(text: str) -> Request:
    return Request(_SYSTEM, [Message(role="user", text=text)], [_TOOL])


def _turn_of(reply: Reply) -> Message:
    """The reply as a run would keep it, where calls that are written as text count too."""
    text, calls, replay = split_thinking(reply.text, [_TOOL.name])[1], reply.calls, reply.replay
    if not calls and (written := recover_calls(reply.text, [_TOOL.name])).calls:
        text, calls, replay = written.text, list(written.calls), None
    by_id: dict[str, Call] = {}
    for call in calls:
        call_id = call.id if call.id and call.id not in by_id else new_call_id()
        by_id[call_id] = call.model_copy(update={"id": call_id})
    return Message(role="assistant", text=text.strip(), calls=tuple(by_id.values()), replay=replay, phase=reply.phase)


def _is_sound(call: Call) -> bool:
    return call.name == _TOOL.name and isinstance(call.arguments.get("colour"), str)


def _shown(calls: tuple[Call, ...]) -> str:
    shown = (f"{call.name}({'broken arguments' if call.fault else json.dumps(call.arguments)})" for call in calls)
    return one_line(", ".join(shown), 200)


def _ok(detail: str) -> StepOutcome:
    return StepOutcome(status="ok", detail=detail)


def _not_done(reply: Reply, asked: str) -> StepOutcome:
    turn = _turn_of(reply)
    if turn.calls or turn.text:
        instead = f"It replied: {_shown(turn.calls) or one_line(turn.text, 200)}"
    elif reply.thinking or reply.text:
        instead = "It only thought."
    elif reply.usage.output > EMPTY_REPLY_TOKENS and not reply.cut_off:
        detail = f"The server counted {reply.usage.output:,} tokens of reply, but Aries found no text and no call."
        return StepOutcome(status="failed", cause="reply", detail=detail)
    else:
        instead = "Its reply was empty."
    limit = ", and was cut off at its length limit" if reply.cut_off else ""
    return StepOutcome(status="failed", cause="model", detail=f"The model did not {asked}{limit}. {instead}")
