"""Refusing a series before it is expanded, since an expansion cannot be stopped halfway. It blocks."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain, takewhile

from ..daily.repeats import RepeatRule
from .model import wall

MAX_RULES = 10
MAX_TIMES_A_DAY = 96
MAX_POSITIONS = 31
# A rule is always followed from its first date, however late the time that is asked about.
MAX_FOLLOWED = 100_000
FIRST_YEAR = 1600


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
