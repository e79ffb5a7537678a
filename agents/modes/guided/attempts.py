"""What becomes of an attempt once the check has spoken: it stands, gets one more try, or is taken back."""

import re
import shlex
from enum import Enum, auto

from ... import events as ev
from ...ledger.ledger import Ledger
from ...messages import new_call_id
from ...state import State
from .failures import Outcome
from .progress import Progress
from .sources import Sources
from .wording import intent

MAX_CHECKS_IN_ATTEMPT = 2

_STANDS = "The check still fails. Next action?"
_TAKEN_BACK = "Your last changes did not help, and have been taken back. Try something else."


class Fate(Enum):
    STANDS = auto()
    MAY_MEND = auto()
    FAILED = auto()


def is_the_job(outcome: Outcome | None, ledger: Ledger) -> bool:
    """Whether a check that failed before any change is what the request is about."""
    if outcome is None or outcome.ok or (outcome.passed == 0 and not outcome.failing):
        return False
    if ledger.verify or not outcome.failing:
        return bool(ledger.verify) or intent.seeks_repair(ledger.request)
    # A sentence's first word is its verb: "Add a flag" is not about test_add.
    words = intent.words_of(re.sub(r"(?i)(?:^|(?<=[.!?] )|(?<=please )|(?<=you ))\w+", "", ledger.request))
    return intent.is_about(ledger.request, outcome.failing) or any(words & intent.words_of(n) for n in outcome.failing)


def is_failing(progress: Progress, ledger: Ledger) -> bool:
    """Whether the check stands between the run and its end."""
    latest, baseline = progress.latest, progress.baseline
    if latest is None or latest.ok:
        return False
    if baseline and not baseline.ok and not is_the_job(baseline, ledger):
        return latest.is_worse_than(baseline)
    return True


def fate(progress: Progress, ledger: Ledger) -> Fate:
    attempt, latest = progress.attempt, progress.latest
    before = attempt.before
    if not (latest and before and attempt.edits and is_failing(progress, ledger)) or attempt.binding:
        return Fate.STANDS
    if latest.is_better_than(before):
        return Fate.STANDS
    # What passed may break for a moment when a change has several parts. A failed repair, though, is only repeated.
    return Fate.MAY_MEND if before.ok and attempt.checks < MAX_CHECKS_IN_ATTEMPT else Fate.FAILED


def is_content(progress: Progress, ledger: Ledger) -> bool:
    return bool(progress.changed) and not is_failing(progress, ledger)


def retreat(progress: Progress, state: State, sources: Sources) -> list[ev.Event]:
    """The next step in taking the attempt back, if it has failed. It blocks."""
    attempt, verdict = progress.attempt, fate(progress, state.ledger)
    gave_out = progress.reported and attempt.fruitless and verdict is Fate.MAY_MEND
    failed = attempt.retreating or gave_out or (not progress.reported and verdict is Fate.FAILED)
    if failed and attempt.edits:
        edit = attempt.edits[-1]
        if edit.name == "write_file" and sources.read(edit.arguments["path"]) != edit.arguments["content"]:
            return [ev.RuntimeMessage(text=_STANDS, purpose="context")]  # Someone has added to it.
        return [_taking_back(edit, made=edit.call_id in attempt.creations)]
    dropped = ev.AttemptDropped(to=attempt.start, reason="That did not help, so the model starts afresh")
    if not state.history.can_go_back_to(attempt.start):  # A compaction has rewritten the conversation.
        return [dropped, ev.RuntimeMessage(text=_TAKEN_BACK, purpose="context")] if failed else []
    stuck = attempt.fruitless and not (attempt.edits or attempt.binding or is_content(progress, state.ledger))
    return [dropped] if failed or stuck else []


def _taking_back(edit: ev.ToolCalled, *, made: bool) -> ev.ToolCalled:
    """An ordinary call, which the gate judges like any other."""
    given = edit.arguments
    if edit.name == "edit_file":
        name, arguments = edit.name, given | {"search": given["replace"], "replace": given["search"]}
    elif not made:
        name, arguments = edit.name, given | {"content": ""}
    else:
        name, arguments = "bash", {"command": f"rm -- {shlex.quote(given['path'])}"}
    return ev.ToolCalled(call_id=new_call_id(), name=name, arguments=arguments, takes_back=edit.call_id)
