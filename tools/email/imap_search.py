"""Searching an IMAP folder of any size. Everything here blocks."""

from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta
from heapq import nlargest
from typing import Any

from .model import MailQuery

# An answer is one line, which imaplib limits to a million bytes, and a UID takes up to eleven.
MAX_RANGE = 50_000
FIRST_RANGE = 5000
# How many arrival times are read one by one where the server, which knows only days, can narrow no further.
MAX_SORTED = 5000
DATES_AT_ONCE = 500


class FolderSearch:
    """In the selected folder, which has `size` messages."""

    def __init__(self, client: Any, size: int) -> None:
        self._client, self._size = client, size

    def matching(self, criteria: Sequence[Any]) -> Iterator[list[int]]:
        """UIDs in batches, from the highest down."""
        for positions in self._ranges():
            yield self._search([*positions, *criteria])[::-1]

    def newest(self, criteria: Sequence[Any], query: MailQuery) -> list[int]:
        """By arrival. An old message that is moved here gets the highest UID, so UIDs alone do not tell.

        The times of a sample show from which day on a message can be among the newest, and the server drops the rest.
        """
        times: dict[int, float] = {}
        allowance = MAX_SORTED
        for positions in self._ranges():
            since = _first_day(times, query)
            waiting = self._undated([*positions, *criteria], since, times)
            while len(waiting) > DATES_AT_ONCE:
                half = DATES_AT_ONCE // 2
                times |= self._times([*waiting[-half:], *waiting[: -half : len(waiting) // half]])
                if since == (since := _first_day(times, query)):
                    break
                waiting = self._undated([*positions, *criteria], since, times)
            last = [uid for uid in waiting if uid not in times][-max(allowance, DATES_AT_ONCE) :]
            allowance -= len(last)
            times |= self._times(last)
        return _newest(times, query)

    def _ranges(self) -> Iterator[list[str]]:
        """Of positions, since UIDs may have any gaps. A deletion meanwhile can repeat a message, but hides none."""
        if self._size <= FIRST_RANGE:
            yield []
            return
        yield [f"{self._size - FIRST_RANGE + 1}:{self._size}"]
        for last in range(self._size - FIRST_RANGE, 0, -MAX_RANGE):
            yield [f"{max(last - MAX_RANGE + 1, 1)}:{last}"]

    def _undated(self, criteria: Sequence[Any], since: date | None, times: dict[int, float]) -> list[int]:
        return [uid for uid in self._search([*criteria, *(["SINCE", since] if since else [])]) if uid not in times]

    def _search(self, criteria: Sequence[Any]) -> list[int]:
        # Some servers know no character set but ASCII.
        return sorted(self._client.search(criteria, None if str(criteria).isascii() else "UTF-8"))

    def _times(self, uids: Sequence[int]) -> dict[int, float]:
        times = {}
        for start in range(0, len(uids), DATES_AT_ONCE):
            for uid, fetched in self._client.fetch(uids[start : start + DATES_AT_ONCE], ["INTERNALDATE"]).items():
                times[uid] = when.timestamp() if (when := fetched.get(b"INTERNALDATE")) else 0
        return times


def _newest(times: dict[int, float], query: MailQuery) -> list[int]:
    first = query.since.timestamp() if query.since else float("-inf")
    last = query.before.timestamp() if query.before else float("inf")
    return [uid for _, uid in nlargest(query.limit, ((at, uid) for uid, at in times.items() if first <= at < last))]


def _first_day(times: dict[int, float], query: MailQuery) -> date | None:
    """Before which no message can be among the newest. The server's days may begin in any zone."""
    if len(newest := _newest(times, query)) < query.limit:
        return None
    return (datetime.fromtimestamp(times[newest[-1]], UTC) - timedelta(hours=12)).date()
