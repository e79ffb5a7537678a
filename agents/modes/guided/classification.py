"""The first call of a run, which turns a request in any language into its kind and some words to search by."""

import re
from collections.abc import Sequence

from ... import events as ev
from ...ledger.judge import is_question
from ...messages import Json
from .schemas import chosen, one_of, question

MAX_GIST_CHARACTERS = 80
CODE_KINDS = ("bug", "add", "change", "rename", "move", "remove")

# This is the system prompt, since a server keeps that cached from one run to the next. Given definitions instead of
# examples, or the kind before the gist and the topic, a 3B model takes most errands for questions about code.
RULES = """You are Aries, an agent in the user's project. Asked to classify a request, give its gist in English, its \
topic, what it wants, and what it says of tests. Examples:
"Warum ist parse_date so langsam?" {"gist":"why parse_date slow","topic":"code","wants":"answer","tests":"nothing"}
"npm test is red" {"gist":"tests fail","topic":"code","wants":"bug fix","tests":"they fail"}
"Let load() take a path, and commit. Skip the tests." \
{"gist":"load path argument","topic":"code","wants":"change","tests":"do not run","then":"command"}
"Total is 0 for one item. Sort it out." {"gist":"wrong total","topic":"code","wants":"bug fix","tests":"nothing"}
"提醒我明天交房租" {"gist":"add task pay rent","topic":"to-do list","wants":"addition","tests":"nothing"}
Topics: code, email, calendar, to-do list, other. \
Wants: answer, bug fix, addition, change, rename, move, removal, command."""

_PERSONAL = ("email", "calendar", "to-do list")
_TOPICS = ("code", *_PERSONAL, "other")
_KINDS = {
    "answer": "question",
    "bug fix": "bug",
    "addition": "add",
    "change": "change",
    "rename": "rename",
    "move": "move",
    "removal": "remove",
    "command": "other",
}
_TESTS = {"nothing": "unmentioned", "they fail": "failing", "do not run": "forbidden"}


def reading_question() -> ev.RuntimeMessage:
    return question(
        "reading",
        "Classify that request.",
        ["then"],
        gist={"type": "string", "maxLength": MAX_GIST_CHARACTERS},
        topic=one_of(_TOPICS),
        wants=one_of(list(_KINDS)),
        tests=one_of(list(_TESTS)),
        then=one_of(["command"]),
    )


def reading_of(answer: Json, events: Sequence[ev.Event]) -> ev.RequestRead:
    """A model that gives no usable reading is left to choose its own steps."""
    kind = next((_KINDS[each] for each in chosen(answer, "wants", list(_KINDS))), "other")
    # A 3B model takes "What do I write on the envelope?" for an addition. An example for that made errands worse.
    if chosen(answer, "topic", ["other"]) and _only_asks(events):
        kind = "question"
    facts = {
        "kind": kind,
        "personal": bool(chosen(answer, "topic", _PERSONAL)),
        "tests": next((_TESTS[each] for each in chosen(answer, "tests", list(_TESTS))), "unmentioned"),
        "command": answer.get("then") == "command",
        "keywords": str(answer.get("gist") or "")[:MAX_GIST_CHARACTERS],
    }
    # A later message in the run is read on its own, and need not say it again.
    if any(isinstance(each, ev.RequestRead) and each.tests == "forbidden" for each in events):
        facts["tests"] = "forbidden"
    return ev.RequestRead.model_validate(facts)


def _only_asks(events: Sequence[ev.Event]) -> bool:
    """Whether the user's last words end as a question does, and name no file or address."""
    starts = (each for each in reversed(events) if isinstance(each, ev.RunStarted | ev.UserMessage))
    said = next((each.prompt if isinstance(each, ev.RunStarted) else each.text for each in starts), "")
    return is_question(said) and not re.search(r"\w[./][A-Za-z]", said)
