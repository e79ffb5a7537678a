"""The one line of a test's failure that says what went wrong. No status rests on it."""

import re

from ...tools.common.text import one_line, strip_controls

MAX_READ_CHARACTERS = 10_000
MAX_VALUES = 2

# What runners and compilers print around a failure: frames, places, banners and legends.
_FRAMING = re.compile(
    r'Traceback \(|File ".*", line \d|at \S.*:\d+|panicked at |Error Trace:|\S+:\d+:$|[#>$] |(?:===|---) [A-Z]'
    r"|\+ actual - expected|[\W_]*$"
)
_EXCEPTION = re.compile(r"(?:E +)?((?:\w+\.)*\w*(?:Error|Exception|Exit|Failed)\b(?: \[\w+\])?(?::.*)?)$")
_ERROR = re.compile(r"(?:error(?:\[\w+\])?|panic|fatal error): |\S+:\d+(?::\d+)?: \S|\S+\(\d+,\d+\): \S|assertion ")
_VALUE = re.compile(r"(?:expected|received|actual|left|right)[\w ]{0,12}: ", re.IGNORECASE)
_DIFFERENCE = re.compile(r"[-+] +\S")
_TRACEBACK = re.compile(r"^(?:Traceback\b|E   )", re.MULTILINE)


def failure_line(message: str, limit: int = 160) -> str:
    text = strip_controls(message[:MAX_READ_CHARACTERS])
    lines = [line for line in map(str.strip, text.split("\n")) if not _FRAMING.match(line)]
    if not lines:
        return one_line(text, limit)
    raised = [n for n, line in enumerate(lines) if _EXCEPTION.match(line)]
    if raised and _TRACEBACK.search(text):  # Python names the error last.
        start = raised[-1]
    else:
        named = [*raised, *(n for n, line in enumerate(lines) if _ERROR.match(line))]
        start = min(named, default=0 if len(lines) <= 1 + MAX_VALUES else len(lines) - 1)
    head = found[1] if (found := _EXCEPTION.match(lines[start])) else lines[start]
    return one_line(_with_values(head, lines[start + 1 :]), limit)


def _with_values(head: str, following: list[str]) -> str:
    """Several runners put what was compared on lines of their own."""
    if values := [line for line in following[: 2 * MAX_VALUES] if _VALUE.match(line)]:
        return ", ".join(values[:MAX_VALUES])
    if head.endswith(":"):
        differences = [line for line in following if _DIFFERENCE.match(line)]
        return " ".join([head, *(differences[:MAX_VALUES] or following[:1])])
    return head
