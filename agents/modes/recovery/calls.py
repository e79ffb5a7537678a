"""Reading a reply's text: its thinking, and the calls in it that are meant to run, mended where need be."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import zip_longest

from ....tools import ToolError
from ....tools.registry import Registry
from ....tools.repair import bare_name, repair_call
from ...messages import Call
from ...providers.base import parse_call
from . import blocks
from .dialects import ANSWER_CLOSERS, ANSWER_OPENERS, THOUGHTS, one_of
from .examples import REACH, is_disowned, is_example
from .scanner import CUT_OFF, CallSpan, Scanner


def mend(call: Call, registry: Registry) -> Call:
    """The call as it was meant, or with a fault that says why that is in doubt. It keeps its id."""
    try:
        name, arguments = repair_call(call.name, call.arguments, registry)
    except (ToolError, RecursionError) as error:
        fault = str(error) if isinstance(error, ToolError) else "The arguments are nested too deep."
        # The call goes back in the next request, and hosts refuse any other kind of name.
        name = re.sub(r"[^A-Za-z0-9_-]", "_", bare_name(call.name))[:64] or "unknown"
        return call.model_copy(update={"name": name, "fault": call.fault or fault})
    return call.model_copy(update={"name": name}) if call.fault else parse_call(call.id, name, arguments)


MAX_REPLY_CHARACTERS = 5_000_000

_LATER_THOUGHT = re.compile(r"^<think>", re.MULTILINE)
_AND_ANOTHER = re.compile(r"\s*+(?:(?:or|and|(?:and |or )?another)[:,]?\s*+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Recovered:
    # The reply without its thinking and its calls.
    text: str
    calls: list[Call] = field(default_factory=list)
    # Why nothing can run, in words for the model.
    fault: str = ""

    @property
    def cut_off(self) -> bool:
        return self.fault == CUT_OFF


def recover_calls(reply: str, tools: Collection[str], exists: blocks.Exists | None = None) -> Recovered:
    """The calls in a reply, not yet mended: all of them, or none if one is broken.

    `exists` says whether a path is taken. Without it, no SEARCH/REPLACE block makes a new file.
    """
    if len(reply) > MAX_REPLY_CHARACTERS:
        return Recovered("", fault=f"Your reply has over {MAX_REPLY_CHARACTERS:,} characters. Write less at once.")
    _, text = split_thinking(reply, tools)
    calls: list[Call] = []
    prose: list[str] = []
    position = 0
    for span in _meant(text, list(Scanner(text, tools, exists)), exists):
        prose.append(text[position : span.start])
        position = span.end
        if span.fault:
            return Recovered(_joined(prose), fault=span.fault)
        calls += span.calls
        if span.block:
            try:
                calls.append(blocks.call_for(span.block, span.file, prose[-1][-REACH:], calls, exists))
            except ToolError as error:
                return Recovered(text, fault=str(error))
    return Recovered(_joined([*prose, text[position:]]), calls) if calls else Recovered(text)


def _meant(text: str, spans: list[CallSpan], exists: blocks.Exists | None) -> list[CallSpan]:
    meant: list[CallSpan] = []
    position, shown, thinking = 0, False, False
    for span, following in zip_longest(spans, spans[1:]):
        before, position = text[position : span.start], span.end
        thinking = not span.ends_thought and (thinking or bool(_LATER_THOUGHT.search(before)))
        if span.ends_thought or thinking:
            continue
        # Calls in a row share one introduction.
        shown = (shown and bool(_AND_ANOTHER.fullmatch(before))) or is_example(before, marked=span.marked)
        if is_disowned(text[span.end : following.start if following else None], edit=bool(span.block)):
            shown, meant = True, []
        if not shown and not blocks.is_stand_in(span.file, exists):
            meant.append(span)
    # A model that has made a call waits for its result. One that talks on was showing something.
    if meant and not meant[-1].marked and not text[meant[-1].end :].strip():
        return meant
    return [span for span in meant if span.marked or span.fault]


def _joined(prose: list[str]) -> str:
    return "\n".join(filter(None, (part.strip() for part in prose)))


_THOUGHT = re.compile(rf"\s*+{one_of(*ANSWER_OPENERS)}?({one_of(*THOUGHTS)})")
_ANSWER = re.compile(rf"\s*+{one_of(*ANSWER_OPENERS)}{{1,2}}+(?! to=|<\|channel)")


def split_thinking(reply: str, tools: Collection[str]) -> tuple[str, str]:
    """The thoughts with which the reply starts, and the rest of it."""
    thoughts, position = [], 0
    while opening := _THOUGHT.match(reply, position):
        closer = THOUGHTS[opening[1]]
        if (end := reply.find(closer, opening.end())) < 0:
            end = len(reply)
        thoughts.append(reply[opening.end() : end])
        position = min(end + len(closer), len(reply))
    if not thoughts and "</think>" in reply:  # Some templates put the opening tag in the prompt.
        closing = next((span for span in Scanner(reply, tools) if span.ends_thought), None)
        if closing and reply.find("<think>", 0, closing.start) < 0:
            thoughts, position = [reply[: closing.start]], closing.end
    if answer := _ANSWER.match(reply, position):
        position = answer.end()
    rest = reply[position:].strip() if position else reply
    for closer in ANSWER_CLOSERS:
        rest = rest.removesuffix(closer)
    return "\n".join(thoughts).strip(), rest
