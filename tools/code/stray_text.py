"""What a model writes about a file, and must not end up in it: line numbers, edit markers and placeholders."""

import re
from collections import Counter

from ..common.patterns import deferred
from .diff import stretches
from .lexer import dialect_of, scan
from .notebook import HEADING, is_notebook
from .outcomes import EditRefusedError
from .roles import is_prose, language_of
from .textfile import plain, split_lines

# A bare `...` is also a real body in Python, so it takes more than this many lost lines to doubt it.
MAX_STUBBED_LINES = 4

_GUTTER = deferred(r"^ *(\d{1,9}) \|(?: |(?=\r?$))", re.MULTILINE)
_TABLES = (".csv", ".tsv", ".psv", ".dat")
_DIVIDER = "======="
_MARKER = deferred(
    r"^[ \t]*(?:[<>+-]{3,9} ?(?:SEARCH|REPLACE|ORIGINAL|UPDATED)>?|<{7}(?: .*)?|>{7}(?: .*)?|={7}"
    r"|\*\*\* (?:Begin Patch|End Patch|Update File: .*))[ \t]*$",
    re.MULTILINE,
)
_TITLE = deferred(r"[^=;{}]*\w[^=;{}]*")
_ASIDE = deferred(r"""(?:^|(?<=\s))(?:#+|//+|\{?/\*+|<!--|--|;+|%+)(.*)|^(?:\"\"\"|[\[(<*]|(?=\.\.\.|…))(.*)""")
_ELLIPSIS = deferred(r"^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$")
_THINGS = (
    r"(?:code|file|functions?|methods?|class(?:es)?|implementations?|imports|logic|contents?|lines|tests|body|module"
    r"|script|config\w*|settings|styles|routes|components?|fields|cases|sections?|document|text|definitions|helpers)"
)
_KEPT = r"(?:unchanged|unmodified|untouched|omitted|(?:the )?same(?: as (?:before|above))?|as (?:before|is|it was))"
_ENDING = rf"(?: (?:is|are|remains?|stays?|goes|go|continues?|follows?|left|kept|here|below|above|{_KEPT}))*"
_OTHERS = r"(?:existing|remaining|previous|original|other|unchanged|same)"
# With no ellipsis beside them, the words must be the whole comment: "the rest of the file is parsed later" is real.
_STANDS_IN = deferred(
    r"(?:(?:todo|keep|leave|insert|the|your|all|and) )*"
    rf"(?:rest(?: of(?: \w+){{1,4}}?)?|{_OTHERS}(?: \w+){{0,2}}? {_THINGS}"
    rf"|everything else){_ENDING}|(?:\w+ ){{0,6}}(?:remains?|stays?) {_KEPT}|(?:\w+ ){{0,3}}{_THINGS} {_KEPT}"
    rf"|{_KEPT}|no changes?(?: here| below| above| needed)?|(?:\w+ ){{0,6}}for brevity|snip|truncated"
)
_HINTS = deferred(rf"^$|\b(?:rest|more|etc|so on|remainder|snip|truncated|{_OTHERS}|{_KEPT})\b|其余|省略|不变")


def edit_without_gutter(name: str, text: str, search: str, replacement: str) -> tuple[str, str]:
    """Without the `7 | ` that a model copies from an excerpt. Data of that shape is left alone."""
    if not _GUTTER.search(f"{search}\n{replacement}") or _could_be_data(name, text) or _is_quoted(text, search):
        return search, replacement
    if _numbered_lines(search):
        if _GUTTER.search(replacement) and not _numbered_lines(replacement):
            raise EditRefusedError("gutter", "they are not part of the file. Send `search` and `replace` without them.")
        return _GUTTER.sub("", search), _GUTTER.sub("", replacement)
    return search, _GUTTER.sub("", replacement) if _numbered_lines(replacement) > 1 else replacement


def content_without_gutter(name: str, text: str, content: str) -> str:
    if _numbered_lines(content) < 2 or _could_be_data(name, text):
        return content
    bare = _GUTTER.sub("", content)
    copied = any(line.strip() for line in set(split_lines(plain(bare))) & set(split_lines(text)))
    return bare if copied or language_of(name) else content


def _is_quoted(text: str, search: str) -> bool:
    """`1 | 2` may be an expression in the middle of a line."""
    return bool(_GUTTER.match(search)) and plain(search) in text


def _could_be_data(name: str, text: str) -> bool:
    if language_of(name):
        return bool(_GUTTER.search(text))
    return name.lower().endswith(_TABLES) or " | " in text or bool(_GUTTER.search(text))


def _numbered_lines(text: str) -> int:
    """How many lines there are, if all are numbered and each follows the last; else 0."""
    found = [_GUTTER.match(line) for line in split_lines(plain(text).strip("\n"))]
    offsets = {int(each[1]) - n if each else None for n, each in enumerate(found)}
    return len(found) if len(offsets) == 1 and None not in offsets else 0


def refuse_markers(name: str, before: str, after: str) -> None:
    """Markers that were there already, as in a merge conflict, may stay."""
    if is_notebook(name) and HEADING.search(after) and not HEADING.search(before):
        raise EditRefusedError("markers", "a notebook is JSON. Write that, or change its cells with edit_file.")
    if len(_MARKER.findall(after)) <= len(_MARKER.findall(before)):
        return
    if len(leaked := _leaked(name, after)) > len(_leaked(name, before)):
        raise EditRefusedError(
            "markers", f"the new text has the line {leaked[-1][:60]!r}. Send only what the file is to contain."
        )


def _leaked(name: str, text: str) -> list[str]:
    lines = split_lines(text)
    found, fenced, prose = [], False, is_prose(name)
    for n, line in enumerate(scan(lines, dialect_of(name))):
        fenced ^= prose and line.text.lstrip().startswith(("```", "~~~"))
        is_example = fenced or line.in_string or line.in_docstring or line.in_block or (prose and line.indent)
        if _MARKER.match(line.text) and not is_example and not _adorns_a_title(name, lines, n):
            found.append(line.text.strip())
    return found


def _adorns_a_title(name: str, lines: list[str], n: int) -> bool:
    def at(offset: int) -> str:
        return lines[n + offset].strip() if 0 <= n + offset < len(lines) else ""

    if at(0) != _DIVIDER or language_of(name):
        return False
    if not at(-1):
        return is_prose(name) and not at(1) if at(2) != _DIVIDER else bool(_TITLE.fullmatch(at(1)))
    stands_apart = not at(-2) or (at(-2) == _DIVIDER and not at(-3))
    looks_meant = is_prose(name) or not at(1) or len(at(-1)) == len(_DIVIDER)
    return bool(_TITLE.fullmatch(at(-1))) and stands_apart and looks_meant


def refuse_placeholders(before: str, after: str) -> None:
    """A change must not put "the rest of the file" where the rest of the file was."""
    old, new = ([stripped for line in text.split("\n") if (stripped := line.strip())] for text in (before, after))
    lost, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    suspects = {line for line in added if len(line) < 200 and (line in ("...", "…") or _is_placeholder(line))}
    if not lost or not suspects:
        return
    shrunk = len(new) - sum(added[line] for line in suspects) < len(old)
    for equal, was, now in stretches(old, new):
        gone = 0 if equal else sum(old[n] in lost for n in was)
        for line in () if equal else (new[n] for n in now if new[n] in suspects):
            if gone - len(now) > MAX_STUBBED_LINES if line in ("...", "…") else gone or shrunk:
                raise EditRefusedError(
                    "placeholder",
                    f"{line!r} would be written in place of real lines. "
                    "Write them out in full, or use edit_file on only the lines that change.",
                )


def _is_placeholder(line: str) -> bool:
    if not (found := _ASIDE.search(line)):
        return False
    aside = found[1] or found[2] or ""
    words = " ".join(re.findall(r"\w+", aside.lower()))
    code = line[: found.start()].strip()
    if code and code not in ("pass", "...", "{", "}") and not _ELLIPSIS.search(aside):
        return False  # A remark on the code beside it.
    if re.match(r"[\[(]?\.\.\.\w", line) and " " not in line:
        return False  # JavaScript's `...rest`.
    return bool(_STANDS_IN.fullmatch(words) or (_ELLIPSIS.search(aside) and _HINTS.search(words)))
