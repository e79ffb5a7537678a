"""A candidate can pass a test by doing less: by no longer storing a value, or no longer making a call."""

import re

from .excerpt import bare_lines

_STORED = re.compile(r"^\s*([\w$]+(?:\.[\w$]+)+)(?:\[.*\])?\s*(?:[-+*/|&]?=(?!=)|\+\+|--)")
_TOKEN = re.compile(r"[\w$]+|\S")
_CALLED = re.compile(r"[\w$.]*[\w$](?=\()")


def lost_effects(path: str, before: str, after: str) -> tuple[str, ...]:
    """A line for each attribute that the new text sets in fewer places, with none set in its stead. It blocks."""
    old, new = (
        [found[1] for line in bare_lines(path, each) if (found := _STORED.match(line))] for each in (before, after)
    )
    lost = dict.fromkeys(name for name in old if new.count(name) < old.count(name)) if len(new) < len(old) else {}
    return tuple(f"`{name}` was set before, and no longer is" for name in lost)


def dropped_call(path: str, before: str, after: str) -> str:
    """What was called in the one stretch that the new text lacks, if it adds nothing. It blocks."""
    old_text, new_text = ("\n".join(bare_lines(path, each)) for each in (before, after))
    tokens = list(_TOKEN.finditer(old_text))
    old, new = [each[0] for each in tokens], _TOKEN.findall(new_text)
    start = next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), len(new))
    end = start + len(old) - len(new)
    if end <= start or old[end:] != new[start:]:
        return ""
    called = _CALLED.search(old_text, tokens[start].start(), tokens[end - 1].end())
    return called[0] if called else ""
