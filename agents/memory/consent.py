"""Whether the user said what a model wants remembered. Only their own sentence is ever kept without their answer."""

from collections.abc import Sequence

from .. import events as ev
from ..messages import Message
from .runs import calls_of, has_read_outside, words_of_user
from .statements import MAX_STATEMENT_CHARACTERS, Statement, sentences_in, share

# Their results hold nobody else's words.
_OWN_TOOLS = ("remember", "find_tools", "plan")


def has_read_anything(run: Sequence[ev.Event], conversation: Sequence[Message]) -> bool:
    """A file, a command's output or an attachment, in this run or before it."""
    own = sum(call.name in _OWN_TOOLS for call, _ in calls_of(run))
    read = sum(each.role == "tool" or each.origin in ("output", "checkpoint") for each in conversation)
    return read > own or len(calls_of(run)) > own


def said_by_user(text: str, run: Sequence[ev.Event], *, strictly: bool) -> tuple[Statement, ev.Event] | None:
    """The sentence of this run that `text` retells. Strictly, it must add nothing and be most of what that says."""
    is_delegated = any(isinstance(each, ev.RunStarted) and each.delegated for each in run)
    if is_delegated or has_read_outside(run) or any(isinstance(e, ev.RuntimeMessage) and e.source for e in run):
        return None
    found = []
    for said in words_of_user(run):
        own = [each.text for each in sentences_in(said.typed) if not each.may_be_pasted]
        rows = (own[n : n + size] for size in (1, 2, 3) for n in range(len(own)))
        spans = (" ".join(row) for row in rows if all(share(each, text) for each in row))
        found += [(Statement(each), said.event) for each in spans if len(each) <= MAX_STATEMENT_CHARACTERS]
    if not (best := max(found, key=lambda each: share(text, each[0].text), default=None)):
        return None
    sentence = best[0].bare
    if strictly:
        asks = sentence.endswith(("?", "\uff1f", "\u061f"))
        return best if share(text, sentence) == 1 and share(sentence, text) >= 0.6 and not asks else None
    return best if share(text, sentence) >= 0.5 else None
