"""A day such as "next Tuesday", written as the date that it meant when it was said."""

import re
from datetime import UTC, datetime, tzinfo

from ...tools.common.errors import ToolError

_WEEKDAY = r"(?:next|this|coming|last) (?:mon|tues|wednes|thurs|fri|satur|sun)day"
_NEAR = r"(?:the )?day after tomorrow|tomorrow|today|tonight|yesterday|in \w+ (?:day|week)s?|\w+ (?:day|week)s? ago"
# "The last Friday of the month" and "tomorrow's meetings" name no one day, and nor does what stands in code.
_RELATIVE = re.compile(
    rf"""(?<!the )(?<!every )(?<![\w"'`./-])(?:({_WEEKDAY})|{_NEAR})(?![\w'\u2019`(/-]|\.\w| of\b| \(\w+ \d)""", re.I
)


def with_dates(text: str, said_at: float, zone: tzinfo | None, in_english: str = "", *, is_rule: bool = False) -> str:
    """`in_english` is a model's translation of the day that a text in another language names.

    A rule's "tomorrow" is another day each time, but its "next Tuesday" is one day.
    """

    def dated(found: re.Match[str]) -> str:
        day = _day(found[0], said_at, zone) if found[1] or not is_rule else ""
        return found[0] if not day else day if found[1] else f"{found[0]} ({day})"

    if (changed := _RELATIVE.sub(dated, text)) != text or not (named := _RELATIVE.fullmatch(in_english)):
        return changed
    return f"{text} ({day})" if (named[1] or not is_rule) and (day := _day(in_english, said_at, zone)) else text


def _day(words: str, said_at: float, zone: tzinfo | None) -> str:
    from ...tools.daily.dates import Clock

    now = datetime.fromtimestamp(said_at, UTC).astimezone(zone)
    try:
        return f"{Clock(now.tzinfo or UTC, None, now).read(words):%A %Y-%m-%d}"
    except ToolError:
        return ""
