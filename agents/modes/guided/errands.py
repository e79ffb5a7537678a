"""A request about the user's day, for a small model. It blocks.

Left to itself it makes up ids and dates, fills in every optional argument, and calls the same tool again and again.
So it chooses among a few tools, with only the ids that it has seen and the dates that the user wrote.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ....tools import Tool, ToolError
from ....tools.daily.dates import Clock
from ....tools.registry import Registry, stems
from ...messages import Json
from . import wishes
from .progress import Progress
from .wording import records

MAX_SHOWN = 3
MAX_CALLS = 6
MAX_IDS = 40
MAX_DATE_WORDS = 8
# A tool that fits the request less than this share of the best one is left to `find_tools`.
LEAST_FIT = 0.6

# Each argument that takes an id: how those look, and the tool that lists them.
_IDS = {
    "task_id": (r"(?m)(?:^|Added )#(\d+) ", "tasks_list"),
    "event_id": (r"\b(e[0-9a-f]{7,12})\b", "calendar_list_events"),
    "message_id": (r"\b(m[0-9a-f]{7,12})\b", "email_search"),
    "message_ids": (r"\b(m[0-9a-f]{7,12})\b", "email_search"),
}
_DATES = ("due", "due_by", "start", "end", "day", "since")
# An optional argument is on offer only if the request has words for it.
_CUES = {
    "repeat": r"\b(?:every|daily|weekly|monthly|yearly)\b",
    "minutes": r"\b(?:min(?:ute)?s?|hours?)\b",
    "attendees": "@",
    "people": "@",
    "end": r"\b(?:until|between)\b|\bfrom\b.*\d.*\bto\b",
    "query": r"\b(?:about|regarding|mention)",
    "sender": r"\bmails? from\b|\bemails? from\b",
    "scope": r"\b(?:series|occurrences?|only|all|following)\b",
    "unread": r"\b(?:unread|new)\b",
    "starred": r"star|flag",
    "read": r"\b(?:un)?read\b",
    "status": r"\b(?:have I|did I|finished|completed)\b",
    "reply_all": r"\b(?:all|everyone)\b",
    **{name: rf"\b{name}" for name in ("priority", "project", "draft", "cc", "location", "folder")},
    **dict.fromkeys(("due", "due_by", "start", "day"), ""),
    "since": r"\bsince\b",
}
# Their names fit every request, and they answer hardly any.
_ONLY_FOR = {
    "email_folders": "folder|label|account",
    "calendar_list_calendars": "calendars",
    "tasks_projects": "project",
}


@dataclass(frozen=True)
class _Narrowed(Tool):
    arguments: Json = field(default_factory=dict)

    @property
    def parameters(self) -> Json:
        shape = {"type": "object", "properties": self.arguments, "required": list(self.arguments)}
        return shape | {"additionalProperties": False}


@dataclass(frozen=True)
class Errand:
    # All that it is told of, and those that make sense now.
    described: Sequence[Tool]
    open: Sequence[Tool]
    may_answer: bool


def errand_for(registry: Registry, request: str, progress: Progress) -> Errand | None:
    if not registry.has_at_hand("find_tools") or progress.baseline or not records.is_about_the_day(request):
        return None
    asks, dates = wishes.only_asks(request), _dates_in(request)
    tools = _fitting(registry, request, asks=asks)
    tools += [found for query in progress.searches_for_tools for found in registry.search(query)]
    needed = [name for each in tools for name in each.parameters.get("required", ()) if name in _IDS]
    needed = [name for name in needed if _IDS[name][1] in registry.names]
    tools = list({each.name: each for each in [*(registry[_IDS[name][1]] for name in needed), *tools]}.values())
    seen = "\n".join(result.output for _, result in progress.results if result.ok)
    narrowed = [_narrowed(each, request, dates, seen) for each in tools]
    done = [call.name for call, result in progress.results if result.ok]
    changed = any(
        each.kind in ("record", "sent", "nothing") for _, result in progress.results for each in result.evidence
    )
    if progress.denied or len(progress.results) >= MAX_CALLS or (changed and records.is_one_order(request)):
        return Errand(narrowed, (), True)
    usable = [
        each
        for each in narrowed
        if all(shape.get("items", shape).get("enum", True) for shape in each.parameters["properties"].values())
        and done.count(each.name) < (3 if each.proposes else 1)
    ]
    failed = any(not result.ok for _, result in progress.results)
    owes_change = not asks and not changed and any(each.proposes for each in usable)
    return Errand(narrowed, usable, failed or (bool(done) and not owes_change))


def _fitting(registry: Registry, request: str, *, asks: bool) -> list[Tool]:
    words = re.sub(r"(?i)\b(?:e-?)?mail(s?)\b", r"email\1 mail", request[:2000])
    shelves = [each for each in registry.shelves if each.is_daily]
    named = [each for each in shelves if stems(words) & stems(each.topics)] or shelves
    candidates = [each for each in registry if registry.shelf_of(each.name) in named and not (asks and each.proposes)]
    candidates = [each for each in candidates if re.search(_ONLY_FOR.get(each.name, ""), words, re.IGNORECASE)]
    scored = registry.scored(words, candidates)
    best = [each for score, each in scored[:MAX_SHOWN] if score >= scored[0][0] * LEAST_FIT]
    leads = [each for shelf in named for name in shelf.leads for each in candidates if each.name == name]
    # One tool alone would be no choice.
    return best + [each for each in leads if each not in best][: max((MAX_SHOWN if asks else 2) - len(best), 0)]


def _narrowed(tool: Tool, request: str, dates: list[str], seen: str) -> Tool:
    arguments: Json = {}
    for name, shape in tool.parameters["properties"].items():
        required = name in tool.parameters.get("required", ())
        cued = name in _CUES and re.search(_CUES[name], request, re.IGNORECASE) and (name not in _DATES or dates)
        if not (required or cued or (name == "scope" and "repeats" in seen)):
            continue
        if name in _IDS:
            ids = list(dict.fromkeys(re.findall(_IDS[name][0], seen)))[:MAX_IDS]
            choice = {"enum": _tasks_named(request, seen) or list(map(int, ids)) if name == "task_id" else ids}
            shape = (
                {"type": "array", "items": choice, "minItems": 1, "maxItems": MAX_IDS} if name.endswith("s") else choice
            )
        elif name in _DATES and dates:
            whole_days = [each for each in dates if not re.search(r":|\d ?[ap]m|noon", each)]
            shape = {"enum": dates if tool.proposes else whole_days or dates}
        arguments[name] = shape
    return _Narrowed(tool.function, tool.namespace, proposes=tool.proposes, arguments=arguments)


def _tasks_named(request: str, seen: str) -> list[int]:
    """Those whose whole title is in the request. Given all, it tends to take the first."""
    if re.search(r"(?i)\b(?:all|every|other|except|but|not|and)\b|n't|\d", request):
        return []
    listed = ((int(number), stems(title)) for number, title in re.findall(r"(?m)^#(\d+) ([^(\n]+)", seen))
    said = stems(request)
    return [n for n, title in listed if title and all(any(word.startswith(each) for word in said) for each in title)]


def _dates_in(request: str) -> list[str]:
    """The longest runs of words that are dates. An ambiguous one counts, so that the tool can ask about it."""
    clock, words, found, start = Clock(UTC, "dmy", datetime.now(UTC)), request[:2000].split(), [], 0

    def is_date(text: str) -> bool:
        try:
            return bool(clock.read(text))
        except ToolError:
            return False

    while start < len(words):
        runs = (" ".join(words[start : start + n]).strip(",.?!") for n in range(MAX_DATE_WORDS, 0, -1))
        phrase = next((each for each in runs if is_date(each)), "")
        found += [re.sub(r"^(?:(?:on|at|by|due|the) )+|(?: (?:on|at|by|due|the|of))+$", "", phrase)] if phrase else []
        start += len(phrase.split()) or 1
    return list(dict.fromkeys(found))
