"""Episodes, many to a Markdown file: a heading with the time, a comment with the details, and the text."""

import json
import re
from collections.abc import Callable, Iterable

from .model import BrokenFileError, Memory, id_from
from .times import read_time, written

_HEADING = re.compile(r"^## +(.*)\n?", re.MULTILINE)
_DETAILS = re.compile(r"\s*<!--(.*)-->[ \t]*$", re.MULTILINE)
_STATED = {"id", "source", "importance", "private", "events", "files", "tools"}


def is_journal(path: str) -> bool:
    return "episodes" in path.split("/")[:-1]


def parse(path: str, content: str) -> list[Memory]:
    """Raises BrokenFileError."""
    before, *parts = _HEADING.split(content)
    if before.strip():
        raise BrokenFileError("it must begin with an episode's heading, such as `## 2027-03-01T09:30:00Z`")
    episodes = []
    for heading, body in zip(parts[::2], parts[1::2], strict=True):
        found = _DETAILS.match(body)
        if not found and body.lstrip().startswith("<!--"):
            raise BrokenFileError(f"the comment under {heading[:40]} must end on its line")
        text = re.sub(r"^\\(?=\\*## )", "", body[found.end() if found else 0 :].strip(), flags=re.MULTILINE)
        try:
            details = {"id": id_from(path, heading, text)} | (json.loads(found[1]) if found else {})
            fixed = {"text": text, "kind": "episode", "path": path, "time": read_time(heading), "pinned": False}
            episodes.append(Memory.model_validate(details | fixed))
        except (ValueError, TypeError, RecursionError):
            raise BrokenFileError(f"the heading {heading[:40]!r}, or the comment under it, cannot be read") from None
    return [each for each in episodes if each.text]


def without(content: str, goes: Callable[[str], bool]) -> str:
    """Less the episodes whose details `goes` accepts. It works on a journal that cannot be parsed, too."""
    entries = re.split(r"(?m)^(?=## )", content)
    return "".join(each for each in entries if not ((found := _DETAILS.search(each)) and goes(found[1])))


def render(episodes: Iterable[Memory]) -> str:
    entries = []
    for each in episodes:
        details = json.dumps(each.model_dump(include=_STATED, exclude_defaults=True), ensure_ascii=False)
        text = re.sub(r"^(?=\\*## )", r"\\", each.text, flags=re.MULTILINE)
        entries.append(f"## {written(each.time)}\n<!-- {details} -->\n{text}\n\n")
    return "".join(entries)
