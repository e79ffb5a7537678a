"""Outside a job the model chooses its own steps: what it is told first, and which actions make sense now. It blocks."""

from ....tools.code.roles import is_test
from ... import events as ev
from .actions import CHANGING, ENDING, HOW_TO_CHOOSE, LOOKING, REPORTING, Menu, describe_tools
from .briefing import opening_files
from .daily_menu import errand_for, errand_question
from .extras import extras_for
from .reading import CODE_KINDS
from .situation import MAX_REPEATED_CHARACTERS, Situation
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
