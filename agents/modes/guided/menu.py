"""Outside a job the model chooses its own steps: what it is told first, and which actions make sense now. It blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ....tools import Tool
from ....tools.code.roles import is_test
from ....tools.common.terms import stems
from ....tools.registry import Registry, ToolGroup
from ... import events as ev
from ...toolbox.toolbox import OFFERED
from .classification import CODE_KINDS
from .context import MAX_REPEATED_CHARACTERS, Situation
from .daily_menu import errand_for, errand_question
from .excerpts import opening_files
from .schemas import CHANGING, ENDING, HOW_TO_CHOOSE, LOOKING, REPORTING, Menu, describe_tools
from .sources import identifiers_in
from .steps import Steps

MAX_FILES_LISTED = 12
CALLS_BEFORE_GIVING_UP = 3

ASK_FOR_ANSWER = "Answer briefly, in plain words."


def opening(situation: Situation) -> Steps:
    if question := errand_question(situation):
        return [question]
    if errand := errand_for(situation):
        return [_briefing(situation, [HOW_TO_CHOOSE, describe_tools(errand.described, more=True), ENDING], [])]
    progress, reading, extras = situation.progress, situation.reading, extras_for(situation)
    quoted = {} if progress.changed else opening_files(situation, guessing=not extras.is_errand)
    is_plain = reading.kind == "question" and not (reading.command or extras.tools or progress.results)
    # With all that it names in view, there is nothing to choose.
    if is_plain and situation.subjects and {*quoted, *progress.in_view}.issuperset(situation.subjects):
        text = "\n".join([*quoted.values(), *situation.reminders(of_request=True), ASK_FOR_ANSWER])
        return [ev.RuntimeMessage(text=text, purpose="answer", summary=_summary(list(quoted)), files=tuple(quoted))]
    others = [name for name in situation.sources.names if name not in quoted and not name.endswith("__init__.py")]
    listing = f"Files: {', '.join(others) or 'none'}" if not quoted and len(others) <= MAX_FILES_LISTED else ""
    actions = [
        HOW_TO_CHOOSE,
        CHANGING * _may_change(situation),
        LOOKING,
        describe_tools(extras.tools, more=extras.may_find),
    ]
    parts = [*actions, REPORTING * _may_change(situation), ENDING, listing, *quoted.values()]
    return [_briefing(situation, parts, list(quoted))]


def forced_answer(situation: Situation) -> Steps:
    """If nothing else is left to choose."""
    errand = errand_for(situation)
    is_forced = errand and errand.may_answer and not errand.open and not _is_stuck(situation)
    return [ev.RuntimeMessage(text=ASK_FOR_ANSWER, purpose="answer")] if is_forced else ()


def menu_for(situation: Situation) -> Menu:
    progress = situation.progress
    if errand := errand_for(situation):
        return Menu(
            may_answer=errand.may_answer, others=errand.open, may_find=errand.may_find, may_give_up=_is_stuck(situation)
        )
    extras, names, may_change = extras_for(situation), situation.sources.names, _may_change(situation)
    # A small model says that the work is done before it has begun, or what a page holds without having opened it.
    is_work = (may_change and situation.reading.kind in CODE_KINDS) or (extras.is_errand and "://" in situation.request)
    return Menu(
        # A model that is refused the file it wants takes any other, so those that it has seen stay on offer.
        readable=[] if progress.reminded else names,
        editable=[name for name in names if may_change and not is_protected(situation, name)],
        may_create=may_change,
        may_answer=bool(progress.results) or not is_work,
        reports=bool(progress.changed),
        may_run=situation.toolbox.registry.has_at_hand("bash"),
        may_search=True,
        others=extras.tools,
        may_find=extras.may_find,
        may_give_up=_is_stuck(situation) or situation.reading.kind == "other",
    )


def is_protected(situation: Situation, path: str) -> bool:
    """When the job is a failing test, a small model would mend the test instead of the code."""
    return situation.progress.mends_tests and is_test(path) and situation.sources.saved(path) is not None


def may_write(situation: Situation) -> bool:
    return situation.toolbox.registry.has_at_hand("edit_file") and not situation.state.ledger.planning


def _is_stuck(situation: Situation) -> bool:
    """Offered `blocked` any sooner, a small model chooses it in place of its answer."""
    results = [result for _, result in situation.progress.results]
    return (
        (len(results) >= CALLS_BEFORE_GIVING_UP and not situation.reading.personal)
        or bool(situation.state.run.sent_back)
        or situation.progress.has_unmade_edit
        or not all(each.ok for each in results)
    )


def _may_change(situation: Situation) -> bool:
    return may_write(situation) and situation.reading.kind != "question"


def _briefing(situation: Situation, parts: list[str], files: list[str]) -> ev.RuntimeMessage:
    """A short request is worth reading again, after it: a small model heeds what it reads last."""
    return ev.RuntimeMessage(
        text="\n".join(filter(None, parts)),
        purpose="context",
        summary=_summary(files),
        files=tuple(files),
        leads=len(situation.request) <= MAX_REPEATED_CHARACTERS,
        facts={"actions": True},
    )


def _summary(files: list[str]) -> str:
    return f"Showed the model {', '.join(files)}" if files else ""


MAX_SHOWN = 7

# Aries recalls unasked, so these tools are shown only to a request that names them.
_ONLY_BY_NAME = ("memory", "goals")
# NOTES.md says nothing about notes.
_FILE_NAME = re.compile(r"(?<!\S)(?!https?:|www\.)\S+\.\w{1,4}\b")
_ADDRESS = re.compile(r"https?://\S+|\S+@\S+", re.IGNORECASE)


@dataclass(frozen=True)
class Extras:
    tools: Sequence[Tool] = ()
    may_find: bool = False
    # The request speaks of something that is not the project, such as the web.
    is_errand: bool = False


def extras_for(situation: Situation) -> Extras:
    toolbox, progress, registry = situation.toolbox, situation.progress, situation.toolbox.registry
    request = f"{situation.reading.keywords} {situation.request}"
    if not registry.has_at_hand("find_tools"):
        return Extras()
    words = stems(_FILE_NAME.sub(" ", request[:2000]))
    everything = [each for each in registry if each.name not in OFFERED]
    named = set(re.findall(r"\w+", request[:2000].lower()))
    # The user's own tools are few, and are there because they are wanted.
    own = [each for each in everything if not _topics(registry, each) and each.namespace not in _ONLY_BY_NAME]
    bare = _ADDRESS.sub(" ", request[:2000])
    about_code = situation.reading.kind in CODE_KINDS or bool(situation.named_files or identifiers_in(bare))
    groups = [each for each in registry.groups if words & stems(each.topics) and ("://" in request or not about_code)]
    shown = [
        *(found for query in progress.searches_for_tools for found in registry.search(query, everything)),
        *(each for each in everything if each.name in named and (each.namespace in _ONLY_BY_NAME or "_" in each.name)),
        *(each for each in own if each.name == "use_skill"),
        *registry.search(request, own),
        *_of_groups(registry, groups, bare),
    ]
    may_find = bool(own or toolbox.config.settings.mcp or groups)
    return Extras(list({each.name: each for each in shown}.values()), may_find, bool(groups) and not about_code)


def _topics(registry: Registry, tool: Tool) -> str:
    return group.topics if (group := registry.group_of(tool.name)) else ""


def _of_groups(registry: Registry, groups: Sequence[ToolGroup], request: str) -> list[Tool]:
    leads = [registry[name] for group in groups for name in group.leads if name in registry.names]
    others = [each for each in registry if registry.group_of(each.name) in groups and each not in leads]
    return [*leads, *registry.search(request, others)][:MAX_SHOWN]
