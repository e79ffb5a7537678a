"""Bytes to iCalendar components and back. What cannot be read is named and left out. It blocks.

A series past a limit is refused before it is expanded, since an expansion cannot be stopped halfway.
"""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from itertools import chain, takewhile
from typing import Any, NamedTuple

import icalendar

from ..code.textfile import TextFile
from ..common.errors import ToolError
from ..common.text import one_line
from ..daily.dates import LAST_YEAR
from ..daily.repeats import RepeatRule
from .model import wall

MAX_RULES = 10
MAX_TIMES_A_DAY = 96
MAX_POSITIONS = 31
# A rule is always followed from its first date, however late the time that is asked about.
MAX_FOLLOWED = 100_000
FIRST_YEAR = 1600
MAX_LISTED_DATES = 10_000

Component = Any

_BLOCK = re.compile(r"^BEGIN:(VEVENT|VTIMEZONE|VFREEBUSY)\n(?:(?!(?:BEGIN|END):\1$).*\n)*+END:\1$", re.M | re.I)
_ESCAPE = re.compile(r"\\(.?)")


def check_series(
    rules: Sequence[RepeatRule], dates: Sequence[datetime], first: datetime, span: tuple[datetime, datetime], most: int
) -> None:
    """Raises ValueError with the reason. `span` may hold `most` occurrences. All times are without a zone."""
    if len(rules) > MAX_RULES:
        raise ValueError(f"it has more than the limit of {MAX_RULES} rules")
    for rule in rules:
        _check_rule(rule, first)
    start, end = span
    a_day = sum(map(_times_a_day, rules))
    if a_day * (end - first).days < MAX_FOLLOWED and a_day * ((end - start).days + 2) + len(dates) <= most:
        return  # Counting would double the cost of every ordinary series.
    followed = (takewhile(lambda each: each <= end, map(wall, rule.starts(first))) for rule in rules)
    inside = 0
    for number, each in enumerate(chain(dates, *followed), 1):
        inside += start <= each <= end
        if inside > most:
            raise ValueError(f"it repeats more than {most:,} times in that time; ask for a shorter one")
        if number > MAX_FOLLOWED:
            raise ValueError(f"it has repeated more than the limit of {MAX_FOLLOWED:,} times by then")


def _check_rule(rule: RepeatRule, first: datetime) -> None:
    frequency = rule.parts.get("FREQ")
    if frequency in ("SECONDLY", "MINUTELY"):
        raise ValueError("it repeats by the minute or the second")
    if int(rule.parts.get("INTERVAL", 1)) < 1:
        raise ValueError("its rule has an interval below 1")
    if (times := _times_a_day(rule)) > MAX_TIMES_A_DAY:
        raise ValueError(f"it repeats up to {times:,} times a day, and the limit is {MAX_TIMES_A_DAY}")
    if len(rule.values("BYSETPOS")) > MAX_POSITIONS:
        raise ValueError(f"its rule picks more than the limit of {MAX_POSITIONS} positions")
    if first.year < FIRST_YEAR and frequency != "YEARLY":
        raise ValueError(f"it has repeated since before the year {FIRST_YEAR}")
    if not rule.comes_round(first):
        raise ValueError("its rule never comes round")


def _times_a_day(rule: RepeatRule) -> int:
    hours = len(rule.values("BYHOUR")) or (24 if rule.parts.get("FREQ") == "HOURLY" else 1)
    return hours * rule.times_an_hour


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
