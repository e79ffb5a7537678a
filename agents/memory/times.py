"""Times as they stand in files, and the periods that a query speaks of."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo

from ...tools.common.terms import MONTH, MONTHS

DAY = 86_400

_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_WRITTEN = re.compile(rf"\b(?:{_DAY} (?:of )?)?({MONTH})\b\.?(?: {_DAY}\b)?,?(?: (?:of )?((?:19|20)\d\d)\b)?")
_NUMERIC = re.compile(r"\b((?:19|20)\d\d)-(\d\d)(?:-(\d\d))?\b")
_YEAR = re.compile(r"\b(?:in|during|of) ((?:19|20)\d\d)\b")
# How many days ago the period began, and its length.
_RELATIVE = {"today": (0, 1), "yesterday": (1, 1), "this week": (7, 8), "last week": (14, 13), "last month": (60, 55)}

Period = tuple[float, float]


def written(seconds: float, *, exact: bool = False) -> str:
    text = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="microseconds" if exact else "seconds")
    return text.replace("+00:00", "Z")


def read_time(text: str, zone: tzinfo | None = None) -> float:
    """An ISO time; without an offset it is in `zone`, or else local. Raises ValueError."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).timestamp()
        written(seconds)
    except (ValueError, OverflowError, OSError):
        raise ValueError(f"{text[:40]!r} is not an ISO time such as 2027-03-01T09:30") from None
    return seconds


def periods_in(query: str, now: datetime) -> list[Period]:
    text, midnight = query.lower(), now.replace(hour=0, minute=0, second=0, microsecond=0)
    spans = [
        (midnight - timedelta(ago), timedelta(days))
        for words, (ago, days) in _RELATIVE.items()
        if re.search(rf"\b{words}\b", text)
    ]
    for year, month, day in _dates(text):
        with suppress(ValueError):
            start = midnight.replace(year=year or now.year, month=month or 1, day=day or 1)
            start = start.replace(year=start.year - 1) if not year and start > now else start
            spans.append((start, timedelta(1 if day else 31 if month else 365)))
    return [(start.timestamp(), (start + length).timestamp()) for start, length in spans]


def _dates(text: str) -> Iterator[tuple[int, int, int]]:
    """Year, month and day, each 0 where it is not given."""
    found = [(int(year), int(month), int(day or 0)) for year, month, day in _NUMERIC.findall(text)]
    for each in _WRITTEN.finditer(text):
        day, year = each[1] or each[3], each[4]
        # Alone, "may" and "march" are verbs.
        if day or year or text.endswith(("in ", "during "), 0, each.start()):
            month = next(number for number, name in enumerate(MONTHS, 1) if name.startswith(each[2]))
            found.append((int(year or 0), month, int(day or 0)))
    yield from found or ((int(year), 0, 0) for year in _YEAR.findall(text))
