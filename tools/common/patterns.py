"""Regular expressions that are compiled on first use, which keeps the launch quick, and the braces of a glob."""

import re
from collections.abc import Iterator
from typing import Any, cast


class _Deferred:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        found = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return found


def deferred(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """It has a pattern's methods, but is not the `re` of its matches, and cannot be passed to that module."""
    return cast("re.Pattern[str]", _Deferred(pattern, flags))


def expand_braces(pattern: str) -> Iterator[str]:
    if not (group := re.search(r"\{([^{}]*,[^{}]*)\}", pattern)):
        yield pattern
        return
    for choice in group[1].split(","):
        yield from expand_braces(pattern[: group.start()] + choice + pattern[group.end() :])
