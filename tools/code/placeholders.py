"""Refusing a change that puts "the rest of the file" where the rest of the file was."""

import re
from collections import Counter

from .diff import stretches
from .outcomes import EditRefusedError

# A bare `...` is also a real body in Python, so it takes more than this many lost lines to doubt it.
MAX_STUBBED_LINES = 4

_ASIDE = re.compile(r"""(?:^|(?<=\s))(?:#+|//+|\{?/\*+|<!--|--|;+|%+)(.*)|^(?:\"\"\"|[\[(<*]|(?=\.\.\.|…))(.*)""")
_ELLIPSIS = re.compile(r"^\W*(?:\.\.\.|…)|(?:\.\.\.|…)\W*$")
_THINGS = (
    r"(?:code|file|functions?|methods?|class(?:es)?|implementations?|imports|logic|contents?|lines|tests|body|module"
    r"|script|config\w*|settings|styles|routes|components?|fields|cases|sections?|document|text|definitions|helpers)"
)
_KEPT = r"(?:unchanged|unmodified|untouched|omitted|(?:the )?same(?: as (?:before|above))?|as (?:before|is|it was))"
_ENDING = rf"(?: (?:is|are|remains?|stays?|goes|go|continues?|follows?|left|kept|here|below|above|{_KEPT}))*"
_OTHERS = r"(?:existing|remaining|previous|original|other|unchanged|same)"
# With no ellipsis beside them, the words must be the whole comment: "the rest of the file is parsed later" is real.
_STANDS_IN = re.compile(
    r"(?:(?:todo|keep|leave|insert|the|your|all|and) )*"
    rf"(?:rest(?: of(?: \w+){{1,4}}?)?|{_OTHERS}(?: \w+){{0,2}}? {_THINGS}"
    rf"|everything else){_ENDING}|(?:\w+ ){{0,6}}(?:remains?|stays?) {_KEPT}|(?:\w+ ){{0,3}}{_THINGS} {_KEPT}"
    rf"|{_KEPT}|no changes?(?: here| below| above| needed)?|(?:\w+ ){{0,6}}for brevity|snip|truncated"
)
_HINTS = re.compile(rf"^$|\b(?:rest|more|etc|so on|remainder|snip|truncated|{_OTHERS}|{_KEPT})\b|其余|省略|不变")


def refuse_placeholders(before: str, after: str) -> None:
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
