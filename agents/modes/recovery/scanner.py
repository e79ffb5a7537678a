"""One pass over a reply, for everything that has the form of a call. What is inside one is never read as another."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from ....tools.common.patterns import deferred
from ....tools.repair import respelt
from ...messages import Call
from . import blocks
from .dialects import CALL_FENCES, CLOSERS, DIALECTS, OPENERS, CallDialect, one_of
from .examples import REACH
from .readers import ARGUMENT_KEYS, NAME_KEYS, Cursor, UnreadableError

MAX_CANDIDATES = 500

CUT_OFF = "Your reply was cut off in a tool call, so nothing ran. Write less in one call."
_MALFORMED = "Your tool call is malformed, so nothing ran. Check its quotes and brackets, and make it again."
_TOO_MANY = f"Your reply has over {MAX_CANDIDATES} calls, so nothing ran. Make fewer at once."

_DIALECTS = {f"dialect{n}": dialect for n, dialect in enumerate(DIALECTS.values())}
_KINDS = {kind: dialect.opening for kind, dialect in _DIALECTS.items()} | {
    "block": blocks.OPENING,
    "fence": r"^[ \t]{0,12}+(?P<ticks>`{3,9}+|~{3,9}+)(?P<info>[^`\n]{0,200}+)$",
    # Not where a sentence or a string only mentions it.
    "thought": r"""(?<![`"' ])</think>(?![`"'])|</think>$""",
}
_PATTERNS = {kind: deferred(pattern, re.MULTILINE) for kind, pattern in _KINDS.items()}
_ANY = "|".join(f"(?P<{kind}>{re.sub(r'[(][?]P<[a-z]+>', '(?:', pattern)})" for kind, pattern in _KINDS.items())
_TOKEN = deferred(rf"(?:^(?!\n)|(?=[<\[]))(?:{_ANY})", re.MULTILINE)
_OPENERS = deferred(rf"(?:{one_of(*OPENERS)}\s*)+\Z")
_CLOSERS = deferred(rf"(?:\s*+{one_of(*CLOSERS)})*+")
_FENCE_END = deferred(r"\s*+(?:`{3,}+|~{3,}+)(?!\w)")
_IN_SENTENCE = deferred(r"""(?:[^\s.!?:>}\]] +|[`"'(])\Z""")
_CLOSING_TAG = deferred(one_of(*(closer for closer in CLOSERS if closer.startswith("<"))))
_PROSE = deferred(r"[\s.,:;`)]*+[^\W\d]++[ ,]++\w")
_WORD = deferred(r"[\w.-]+")
_NAMED = deferred(
    rf"""["']{one_of(*NAME_KEYS)}["']\s*:\s*["']([\w.-]+)["']\s*(?:,\s*["']{one_of(*ARGUMENT_KEYS)}|,?\s*"?\w*\Z)"""
    r"|\A\[([\w.]+)\("
)


@dataclass
class CallSpan:
    """A stretch of the reply, with the wrappers and the fence around it."""

    start: int
    end: int
    calls: Sequence[Call] = ()
    block: blocks.Block | None = None
    file: str = ""
    fault: str = ""
    # Whether its form alone says that it is meant to run.
    marked: bool = True
    ends_thought: bool = False


class Scanner:
    def __init__(self, text: str, tools: Collection[str], exists: blocks.Exists | None = None) -> None:
        self._text, self._tools, self._exists = text, tools, exists
        self._position = self._prose_start = 0
        self._fence: re.Match[str] | None = None

    def __iter__(self) -> Iterator[CallSpan]:
        candidates = 0
        while candidates <= MAX_CANDIDATES and (token := _TOKEN.search(self._text, self._position)):
            kind = token.lastgroup or ""
            opening = _PATTERNS[kind].match(self._text, token.start())
            assert opening
            self._position = max(opening.end(), opening.start() + 1)
            if kind == "fence":
                self._pass_fence(opening)
            elif kind == "thought":
                if not self._fence:
                    yield CallSpan(*opening.span(), ends_thought=True)
            else:
                candidates += 1
                if span := self._block(opening) if kind == "block" else self._call(_DIALECTS[kind], opening):
                    yield self._closed(span, own_fence="```" in opening[0])
        if candidates > MAX_CANDIDATES and self._prose_start:
            yield CallSpan(self._prose_start, len(self._text), fault=_TOO_MANY)

    def _pass_fence(self, line: re.Match[str]) -> None:
        if not self._fence:
            self._fence = line
        elif line["ticks"].startswith(self._fence["ticks"]) and not line["info"].strip():
            self._fence = None

    def _call(self, dialect: CallDialect, opening: re.Match[str]) -> CallSpan | None:
        start, cursor = opening.start(), Cursor(self._text, opening.end())
        if wrapper := _OPENERS.search(self._text, self._reach(start), start):
            start = wrapper.start()
        in_sentence = bool(_IN_SENTENCE.search(self._text, self._reach(start), start))
        span = CallSpan(start, start, marked=dialect.marked and not in_sentence and not self._fence)
        name = opening.groupdict().get("name", "")
        try:
            span.calls, span.end = dialect.read(cursor, name), cursor.position
            names = [call.name for call in span.calls]
        except UnreadableError as error:
            span.fault, span.end = CUT_OFF if error.cut_off else _MALFORMED, error.position
            named = _NAMED.search(self._text[opening.end() : opening.end() + REACH])
            names = [name or ((named[1] or named[2]) if named else "")]
        self._position = max(self._position, span.end)
        if not span.calls and not span.fault and span.marked:
            span.fault = _MALFORMED
        known = names and all(respelt(each, self._tools) for each in names)
        if not (known or span.marked) or (in_sentence and span.fault == _MALFORMED):
            return None
        if span.fault == _MALFORMED and not known and self._is_talked_about(span):
            return None
        if self._fence and (self._fence["info"].strip().lower() not in CALL_FENCES or not self._take_fence(span)):
            return None
        return span

    def _is_talked_about(self, span: CallSpan) -> bool:
        """Whether a broken call names no tool and has prose after it, as in an account of the tags."""
        closing = _CLOSING_TAG.search(self._text, span.end, span.end + REACH)
        end = self._after(_CLOSERS, closing.start()) if closing else span.end
        words = _WORD.findall(self._text, span.start, min(end, span.start + REACH))
        follows = any(_PROSE.match(self._text, place, place + REACH) for place in (span.end, end))
        return follows and not any(word in self._tools for word in words)

    def _block(self, opening: re.Match[str]) -> CallSpan | None:
        span = CallSpan(opening.start(), len(self._text), file=blocks.name_on(opening["file"] or "", self._exists))
        try:
            span.block, span.end = blocks.read_block(self._text, opening)
        except UnreadableError:
            span.fault = CUT_OFF
        self._position = span.end
        self._take_name(span)
        if fence := self._fence:
            if not self._take_fence(span):
                return None
            if not span.file and len(names := blocks.names_in(fence["info"])) == 1:
                span.file = names[0]
            self._take_name(span)
        return span

    def _take_name(self, span: CallSpan) -> None:
        reach = self._reach(span.start)
        above, newline, line = self._text[reach : span.start].rstrip().rpartition("\n")
        name = blocks.name_on(line, self._exists) if newline or reach == self._prose_start else ""
        if name and span.file in ("", name):
            span.start, span.file = reach + len(above), name

    def _take_fence(self, span: CallSpan) -> bool:
        """Whether the fence holds only calls so far. Amid other lines, a call is part of what they show."""
        assert self._fence
        inside = max(self._fence.end(), self._prose_start)
        if span.start - inside > REACH or self._text[inside : span.start].strip():
            return False
        span.start = max(self._fence.start(), self._prose_start)
        return True

    def _closed(self, span: CallSpan, *, own_fence: bool) -> CallSpan:
        span.end = self._after(_CLOSERS, span.end)
        if (self._fence or own_fence) and (end := self._after(_FENCE_END, span.end)) > span.end:
            span.end, self._fence = self._after(_CLOSERS, end), None
        self._position = self._prose_start = max(span.end, self._position)
        return span

    def _after(self, pattern: re.Pattern[str], position: int) -> int:
        return found.end() if (found := pattern.match(self._text, position)) else position

    def _reach(self, position: int) -> int:
        return max(self._prose_start, position - REACH)
