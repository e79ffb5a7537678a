"""Thinking that a server has left in the reply's text."""

import re
from collections.abc import Collection

from .dialects import ANSWER_CLOSERS, ANSWER_OPENERS, THOUGHTS, one_of
from .scanner import Scanner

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
