"""A candidate can pass a test of what a function returns by no longer storing it."""

import re

from .excerpt import bare_lines

_STORED = re.compile(r"^\s*([\w$]+(?:\.[\w$]+)+)(?:\[.*\])?\s*(?:[-+*/|&]?=(?!=)|\+\+|--)")


def lost_effects(path: str, before: str, after: str) -> tuple[str, ...]:
    """A line for each attribute that the new text sets in fewer places, with none set in its stead. It blocks."""
    old, new = (
        [found[1] for line in bare_lines(path, each) if (found := _STORED.match(line))] for each in (before, after)
    )
    lost = dict.fromkeys(name for name in old if new.count(name) < old.count(name)) if len(new) < len(old) else {}
    return tuple(f"`{name}` was set before, and no longer is" for name in lost)
