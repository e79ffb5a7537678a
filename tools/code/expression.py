"""A search pattern: it means what `regex` takes it to mean, on one line at a time.

Asking line by line is slow, so two more forms are derived from it. Each only rules text out.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from threading import Event

import regex  # Unlike `re`, it can give up on a pattern that backtracks without end.

from ..common.errors import ToolError

MAX_LINE_SECONDS = 1
WINDOW_CHARACTERS = 200_000

# What is not here, such as a flag in the middle or a fuzzy match, leaves a pattern without the derived forms.
_TOKEN = re.compile(
    r"(?P<start>\^|\\A)|(?P<end>\$|\\[Zz])|(?P<edge>\\[bB])|(?P<reference>\\[1-9](?!\d)|\(\?P=\w+\))"
    r"|(?P<look>\(\?<?[=!])|(?P<open>\((?:\?(?:[:>]|P?<\w+>)|(?![?*])))|(?P<close>\))|(?P<bar>\|)"
    r"|(?P<repeat>(?:[*+?]|\{\d+(?:,\d*)?\})[?+]?)"
    r"|(?P<character>\\[pP]\{[\w=]+\}|\\x[0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}|\\[dDsSwWtnrfv]|\\[^0-9A-Za-z]"
    r"|\[\^?+\]?+(?:\[:\^?[a-z]+:\]|\\.|\[(?!:)|[^\[\]\\])*+\]|\{(?![\d,deis])|[^\\\[{(])"
)
_WITHOUT_NEWLINE = {r"\s": r"[^\S\n]", r"\W": r"[^\w\n]", r"\D": r"[^\d\n]"}
_ASCII = "".join(map(chr, range(128)))
_MAY_BE_FOREIGN = re.compile(r"^\.$|\\[A-Za-z]|\[[\^:]|[^\x00-\x7f]")
# One character beyond ASCII, in UTF-8 or in a legacy encoding, where its second byte may look like ASCII.
_FOREIGN = r"(?:[\x80-\xff].?){1,2}"
_IN_BYTES = {"open": "(?:", "close": ")", "bar": "|", "reference": "(?:.*)"}


class Expression:
    def __init__(self, pattern: str, *, ignore_case: bool = False) -> None:
        # Within one line, `m` and `s` change nothing.
        lead = found[0] if (found := re.match(r"\(\?[ims]+\)", pattern)) else ""
        self._flags = regex.IGNORECASE if ignore_case or "i" in lead else 0
        try:
            self._exact = regex.compile(pattern, self._flags)
        except (regex.error, RecursionError) as error:
            raise ToolError(f"The pattern is not a valid regular expression: {error}.") from None
        body = pattern.removeprefix(lead)
        tokens = [(found.lastgroup or "", found[0]) for found in _TOKEN.finditer(body)]
        self._tokens = tokens if "".join(text for _, text in tokens) == body else []

    def matches(self, text: str, stop: Event) -> Iterator[tuple[int, "regex.Match[str]"]]:
        """The index of each line that matches, and the match in it. Raises TimeoutError."""
        index = counted = 0
        for start, end in self._likely_lines(text, stop):
            if found := self._exact.search(text[start:end], timeout=MAX_LINE_SECONDS):
                index, counted = index + text.count("\n", counted, start), start
                yield index, found

    def _likely_lines(self, text: str, stop: Event) -> Iterator[tuple[int, int]]:
        start, last, too_slow_until = 0, len(text) - text.endswith("\n"), -1
        while text and start <= last and not stop.is_set():
            if self._across_lines and start > too_slow_until:
                end = _end_of_line(text, start + WINDOW_CHARACTERS, last)
                try:
                    found = self._across_lines.search(text, start, end, timeout=MAX_LINE_SECONDS)
                except TimeoutError:  # Each of these lines may still be quick enough.
                    too_slow_until = end
                    continue
                if not found:
                    start = end + 1
                    continue
                start = text.rfind("\n", 0, found.start()) + 1
            end = _end_of_line(text, start, last)
            yield start, end
            start = end + 1

    @cached_property
    def _across_lines(self) -> "regex.Pattern[str] | None":
        """For many lines at once. No part of it matches a newline, so each line is as good as alone."""
        pieces = [
            self._within_line(text) if kind == "character" else {"start": "^", "end": "$"}.get(kind, text)
            for kind, text in self._tokens
        ]
        return regex.compile("".join(pieces), self._flags | regex.MULTILINE) if pieces else None

    def _within_line(self, character: str) -> str:
        if not regex.match(character, "\n", self._flags):
            return character
        if re.match(r"\[\^[^\]-]", character):
            return rf"[^\n{character[2:]}"
        return _WITHOUT_NEWLINE.get(character, rf"(?:(?!\n){character})")

    @cached_property
    def for_bytes(self) -> str:
        """For ripgrep, or empty. It matches at least the same lines, in any encoding that extends ASCII.

        It spells out each set of bytes and omits assertions, so it does not depend on ripgrep's dialect or Unicode.
        """
        pieces: list[str] = []
        depth, looking_from = 0, 0
        kinds = ["bar", *(kind for kind, _ in self._tokens), "bar"]
        for (kind, text), before, after in zip(self._tokens, kinds, kinds[2:], strict=False):
            depth += (kind in ("open", "look")) - (kind == "close")
            if looking_from:
                looking_from *= depth >= looking_from
            elif kind == "character":
                pieces.append(self._as_bytes(text))
            elif kind == "repeat":
                pieces.append(text[0] + text[1:].rstrip("?+"))
            elif (kind, before, depth) == ("start", "bar", 0):
                pieces.append(r"(?:^(?:\xef\xbb\xbf)?)")
            elif (kind, after, depth) == ("end", "bar", 0):
                pieces.append(r"\r?$")
            else:
                pieces.append(_IN_BYTES.get(kind, "(?:)"))
                looking_from = depth if kind == "look" else 0
        return "".join(pieces)

    def _as_bytes(self, character: str) -> str:
        members = [each for each in regex.findall(character, _ASCII, self._flags) if each != "\n"]
        runs = ([*run] for _, run in groupby(enumerate(map(ord, members)), lambda each: each[1] - each[0]))
        options = ["[" + "".join(rf"\x{run[0][1]:02x}-\x{run[-1][1]:02x}" for run in runs) + "]"] if members else []
        # Only these three letters have cases beyond ASCII, such as the Kelvin sign.
        if not members or _MAY_BE_FOREIGN.search(character) or (self._flags and {*"iks"} & {*members}):
            options.append(_FOREIGN)
        return f"(?:{'|'.join(options)})"


def _end_of_line(text: str, position: int, last: int) -> int:
    end = text.find("\n", position)
    return last if end < 0 else end
