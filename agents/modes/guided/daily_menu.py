"""A request about the user's day, for a small model. It blocks.

Left to itself it makes up ids and dates, fills in every optional argument, and calls the same tool again and again.
So it chooses among a few tools, with only the ids that it has seen and the dates that the user wrote.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from ....tools import Tool, ToolError
from ....tools.common.terms import stems
from ....tools.daily.dates import PARTS_OF_DAY, Clock
from ....tools.daily.repeats import RepeatRule
from ....tools.registry import Registry
from ... import events as ev
from ...messages import Json
from .context import Situation
from .schemas import object_of, question

MAX_SHOWN = 3
MAX_CALLS = 6
MAX_IDS = 40
MAX_DATE_WORDS = 8
MAX_READ_CHARACTERS = 2000
# A tool that fits the request less than this share of the best one is left to `find_tools`.
LEAST_FIT = 0.6

# Each argument that takes an id: how those look, and the tool that lists them.
_IDS = {
    "task_id": (r"(?m)(?:^|Added )#(\d+) ", "tasks_list"),
    "event_id": (r"\b(e[0-9a-f]{7,12})\b", "calendar_list_events"),
    "message_id": (r"\b(m[0-9a-f]{7,12})\b", "email_search"),
    "message_ids": (r"\b(m[0-9a-f]{7,12})\b", "email_search"),
}
_DATES = ("due", "due_by", "start", "end", "day", "since", "remind")
_ADDRESSES = ("attendees", "people")
_NAMED = ("project", "cc", "location", "folder", "sender", "subject")
# They are free text that narrows a search, so the model may fill them in or not.
_FREE = ("query",)
_DURATION = re.compile(r"\b(?:min(?:ute)?s?|hours?)\b", re.IGNORECASE)

# If this share of the gist's words is in the request, that is in English too.
ENGLISH_SHARE = 0.3

_TRANSLATE = 'Translate into English: "{request}" {{"english":...}}'
_SECOND_CLAUSE = re.compile(r"[.,;!?]\s+\S|[\n\u3001\u3002\uff0c\uff1b].")


@dataclass(frozen=True)
class _Narrowed(Tool):
    schema: Json = field(default_factory=dict)

    @property
    def parameters(self) -> Json:
        return self.schema


@dataclass(frozen=True)
class DailyMenu:
    # All that it is told of, and those that make sense now.
    described: Sequence[Tool]
    open: Sequence[Tool]
    may_answer: bool
    may_find: bool = False


def errand_question(situation: Situation) -> ev.RuntimeMessage | None:
    """Tools are described in English, and dates are read in it."""
    said, gist = situation.request[:MAX_READ_CHARACTERS], stems(situation.reading.keywords)
    is_english = said.isascii() and len(gist & stems(said)) >= ENGLISH_SHARE * len(gist)
    if is_english or not _is_errand(situation) or "errand" in situation.progress.answers:
        return None
    return question(
        "errand", _TRANSLATE.format(request=said), english={"type": "string", "maxLength": 4 * len(said) + 40}
    )


def errand_for(situation: Situation) -> DailyMenu | None:
    if not _is_errand(situation):
        return None
    registry, progress, said = situation.toolbox.registry, situation.progress, situation.request[:MAX_READ_CHARACTERS]
    english, asks = str(progress.answers.get("errand", {}).get("english") or said), situation.reading.kind == "question"
    request = f"{english}\n{said}"
    dates = _grounded(_phrases_in(english, _is_date), said) or _phrases_in(said, _is_date)
    tools = _fitting(registry, f"{english} {situation.reading.keywords}", asks=asks)
    tools += [found for query in progress.searches_for_tools for found in registry.search(query)]
    needed = [name for each in tools for name in each.parameters.get("required", ()) if name in _IDS]
    needed = [name for name in needed if _IDS[name][1] in registry.names]
    tools = list({each.name: each for each in [*(registry[_IDS[name][1]] for name in needed), *tools]}.values())
    seen = "\n".join(result.output for _, result in progress.results if result.ok)
    narrowed = [_narrowed(each, request, dates, seen, asks=asks) for each in tools]
    done = [call.name for call, result in progress.results if result.ok]
    changed = any(
        each.kind in ("record", "sent", "nothing") for _, result in progress.results for each in result.evidence
    )
    if progress.denied or len(progress.results) >= MAX_CALLS or (changed and not _SECOND_CLAUSE.search(said.strip())):
        return DailyMenu(narrowed, (), True)
    has_ids = any(re.search(pattern, seen) for pattern, _ in _IDS.values())
    usable = [
        each
        for each in narrowed
        if all(shape.get("items", shape).get("enum", True) for shape in each.parameters["properties"].values())
        and done.count(each.name)
        < (3 if each.proposes else 1 + ("query" in each.parameters["properties"] and not has_ids))
    ]
    if asks and has_ids:  # It has its list. Offered more lists of the same things, it asks for each in turn.
        listed = [registry.group_of(name) for name in done]
        usable = [each for each in usable if registry.group_of(each.name) not in listed or _takes_an_id(each)]
    failed = any(not result.ok for _, result in progress.results)
    owes_change = not asks and not changed and any(each.proposes for each in usable)
    may_find = bool(usable) and not (changed or progress.searches_for_tools or (asks and has_ids))
    return DailyMenu(narrowed, usable, failed or (bool(done) and not owes_change), may_find)


def _is_errand(situation: Situation) -> bool:
    registry = situation.toolbox.registry
    has_tools = registry.has_at_hand("find_tools") and any(each.is_daily for each in registry.groups)
    return has_tools and situation.reading.personal


def _fitting(registry: Registry, request: str, *, asks: bool) -> list[Tool]:
    words = re.sub(r"(?i)\b(?:e-?)?mail(s?)\b", r"email\1 mail", request)
    groups = [each for each in registry.groups if each.is_daily]
    named = [each for each in groups if stems(words) & stems(each.topics)] or groups
    candidates = [each for each in registry if registry.group_of(each.name) in named and not (asks and each.proposes)]
    # A tool that only lists folders, calendars or projects shares a word with every request, and answers hardly any.
    candidates = [each for each in candidates if not _lists_holders(each) or _is_named(each.name.split("_")[-1], words)]
    scored = registry.scored(words, candidates)
    best = [each for score, each in scored[:MAX_SHOWN] if score >= scored[0][0] * LEAST_FIT]
    leads = [each for group in named for name in group.leads for each in candidates if each.name == name]
    # One tool alone would be no choice.
    return best + [each for each in leads if each not in best][: max((MAX_SHOWN if asks else 2) - len(best), 0)]


def _narrowed(tool: Tool, request: str, dates: list[str], seen: str, *, asks: bool) -> Tool:
    arguments: Json = {}
    for name, shape in tool.parameters["properties"].items():
        required = name in tool.parameters.get("required", ())
        # In "mark it as done", that word is no filter for the list in which the task is to be found.
        is_filter = not (asks or tool.proposes) and "enum" in shape
        if not (required or name in _FREE or (not is_filter and _is_given(name, shape, request, dates, seen))):
            continue
        if name in _IDS:
            ids = list(dict.fromkeys(re.findall(_IDS[name][0], seen)))[:MAX_IDS]
            choice = {"enum": list(map(int, ids)) if name == "task_id" else ids}
            shape = (
                {"type": "array", "items": choice, "minItems": 1, "maxItems": MAX_IDS} if name.endswith("s") else choice
            )
        elif name in _DATES and dates:
            whole_days = [each for each in dates if not re.search(r":|\d ?[ap]m|noon", each)]
            shape = {"enum": dates if tool.proposes else whole_days or dates}
        elif name == "repeat":
            shape = {"enum": _phrases_in(request, _is_repeat)}
        arguments[name] = shape
    optional = set(_FREE).difference(tool.parameters.get("required", ()))
    return _Narrowed(tool.function, tool.namespace, proposes=tool.proposes, schema=object_of(arguments, optional))


def _is_given(name: str, shape: Json, request: str, dates: list[str], seen: str) -> bool:
    """Whether the request has a value for an optional argument, or names it."""
    if name in _DATES:
        return len(dates) > (name == "end") and (name not in ("since", "remind") or _is_named(name, request))
    if name in _ADDRESSES:
        return "@" in request
    if name == "repeat":
        return bool(_phrases_in(request, _is_repeat))
    if name == "minutes":
        return bool(_DURATION.search(request))
    if name == "scope" and "repeats" in seen:
        return True
    is_choice = shape.get("type") == "boolean" or "enum" in shape
    if name not in _IDS and (is_choice or name in _NAMED):
        return any(_is_named(str(each), request) for each in (name.rpartition("_")[2], *shape.get("enum", ())))
    return False


def _is_named(word: str, request: str) -> bool:
    return word.removesuffix("s").removesuffix("red") in {each.removesuffix("red") for each in stems(request)}


def _takes_an_id(tool: Tool) -> bool:
    return not _IDS.keys().isdisjoint(tool.parameters["properties"])


def _lists_holders(tool: Tool) -> bool:
    return not tool.parameters["properties"] and tool.name.endswith("s")


def _grounded(dates: list[str], said: str) -> list[str]:
    """Without those whose numbers the translation has made up."""
    numbers = {int(each) for each in re.findall(r"\d{1,9}", said)}
    allowed = {0, *numbers, *(each + 12 for each in numbers), *(each - 12 for each in numbers)}
    return [each for each in dates if not numbers or allowed.issuperset(map(int, re.findall(r"\d{1,9}", each)))]


def _phrases_in(request: str, fits: Callable[[str, Clock], object]) -> list[str]:
    """The longest runs of words that a parser takes."""
    clock, words, found, start = Clock(UTC, "dmy", datetime.now(UTC)), request.split(), [], 0

    def is_taken(text: str) -> bool:
        try:
            return bool(fits(text, clock))
        except ToolError:
            return False

    while start < len(words):
        runs = (" ".join(words[start : start + n]).strip(",.?!") for n in range(MAX_DATE_WORDS, 0, -1))
        phrase = next(filter(is_taken, runs), "")
        found += [re.sub(r"^(?:(?:on|at|by|due|the) )+|(?: (?:on|at|by|due|the|of))+$", "", phrase)] if phrase else []
        start += len(phrase.split()) or 1
    return list(dict.fromkeys(found))


def _is_date(text: str, clock: Clock) -> object:
    """In "the evening class", that word is no date."""
    return text.lower().removeprefix("the ") not in PARTS_OF_DAY and clock.read(text)


def _is_repeat(text: str, clock: Clock) -> object:
    return RepeatRule.read(text, clock.today, clock)
