"""Bytes to iCalendar components and back. What cannot be read is named and left out. It blocks."""

import re
import warnings
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import icalendar

from ..code.textfile import TextFile
from ..common.errors import ToolError
from ..common.text import one_line
from ..daily.dates import LAST_YEAR
from ..daily.repeats import RepeatRule
from .limits import check_series

MAX_LISTED_DATES = 10_000

Component = Any

_BLOCK = re.compile(r"^BEGIN:(VEVENT|VTIMEZONE|VFREEBUSY)\n(?:(?!(?:BEGIN|END):\1$).*\n)*+END:\1$", re.M | re.I)
_ESCAPE = re.compile(r"\\(.?)")

warnings.filterwarnings("ignore", module="icalendar")


class Parsed(NamedTuple):
    calendars: list[Component]
    faults: list[str]
    # As `TextFile.doubt`.
    doubt: str


def parse(data: bytes) -> Parsed:
    """Raises ToolError if it is no calendar."""
    # A fold may fall inside a character.
    file = TextFile.decode(re.sub(rb"\r?\n[ \t]", b"", data)) or TextFile()
    text = re.sub(r"\n[ \t]", "", file.text).strip()
    if not re.search(r"^BEGIN:(?:VCALENDAR|VEVENT)\b", text, re.MULTILINE | re.IGNORECASE):
        raise ToolError("it is not an iCalendar file")
    text = re.sub(r"(?im)^((?:BEGIN|END):\w+)[^\S\n]+$", r"\1", text)
    text, refusals = _within_limits(re.sub(r"(?m)^.*\\N.*", _with_paths_escaped, text))
    calendars, faults = _components(text)
    return Parsed(calendars, [*refusals, *faults], file.doubt)


def serialised(whole: Component) -> bytes:
    """Its texts are replaced, so pass a copy."""
    for part in whole.walk():
        for value in (each for name in part for each in listed(part, name)):
            for text in getattr(value, "cats", [value]):
                if type(text) is icalendar.vText:
                    text.__class__ = _Text
    return bytes(whole.to_ical())


class _Text(icalendar.vText):
    """icalendar writes the `\\N` of `C:\\Users\\Nina` as a line break."""

    __slots__ = ()

    def to_ical(self) -> bytes:
        return b"\\\\".join(icalendar.vText(piece).to_ical() for piece in self.split("\\"))


def listed(part: Component, name: str) -> list[Any]:
    value = part.get(name, [])
    return value if isinstance(value, list) else [value]


def _with_paths_escaped(line: re.Match[str]) -> str:
    """A backslash that escapes nothing shows that the writer left backslashes bare, so its `\\N` is no line break."""
    if all(letter and letter in '\\;,:nN"' for letter in _ESCAPE.findall(line[0])):
        return line[0]
    return _ESCAPE.sub(lambda escape: r"\\N" if escape[1] == "N" else escape[0], line[0])


def _within_limits(text: str) -> tuple[str, list[str]]:
    """Without the blocks that would take too long to parse, or to find a time's offset in."""
    refusals = []

    def kept(block: re.Match[str]) -> str:
        is_zone = block[1].upper() == "VTIMEZONE"
        if sum(1 + each.count(",") for each in _values(block[0], "RDATE|EXDATE")) > MAX_LISTED_DATES:
            reason = f"it lists more than the limit of {MAX_LISTED_DATES:,} dates"
        elif not (reason := _zone_fault(block[0]) if is_zone else ""):
            return block[0]
        name = one_line(next(iter(_values(block[0], "TZID" if is_zone else "SUMMARY")), "(no title)"), 60)
        refusals.append(f"the {'zone' if is_zone else 'event'} {name!r} cannot be read ({reason})")
        return ""

    return _BLOCK.sub(kept, text), refusals


@lru_cache(64)
def _zone_fault(block: str) -> str:
    """A zone's clock changes repeat by rules too."""
    end = datetime(LAST_YEAR, 1, 1)
    try:
        for period in re.split(r"(?im)^BEGIN:", block):
            if rules := list(map(RepeatRule.of, _values(period, "RRULE|EXRULE"))):
                first = datetime.fromisoformat(_values(period, "DTSTART")[0].strip()).replace(tzinfo=None)
                check_series(rules, (), first, (first, end), MAX_LISTED_DATES)
    except Exception as error:
        return one_line(str(error))
    return ""


def _values(block: str, names: str) -> list[str]:
    return re.findall(rf"(?im)^(?:{names})\b[^:\n]*:(.*)", block)


def _components(text: str) -> tuple[list[Component], list[str]]:
    is_whole = text[-30:].upper().endswith(("END:VCALENDAR", "END:VEVENT"))
    with suppress(Exception):  # The library fails in many ways, and then the parts are tried one by one.
        if is_whole and (calendars := icalendar.Calendar.from_ical(text.encode(), multiple=True)):
            return list(calendars), []
    salvaged, faults = icalendar.Calendar(), []
    for block in sorted(_BLOCK.finditer(text), key=lambda each: each[1].upper() != "VTIMEZONE"):
        try:
            salvaged.add_component(icalendar.Component.from_ical(block[0].encode()))
        except Exception as error:
            faults.append(f"a {block[1].upper()} cannot be read ({one_line(str(error))})")
    begun, ended = (len(re.findall(rf"(?im)^{word}:VEVENT$", text)) for word in ("BEGIN", "END"))
    return [salvaged], [*faults, *["an event is cut off"] * (begun > ended)]
