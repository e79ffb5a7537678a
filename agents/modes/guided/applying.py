"""Making the winner's edits, each as an ordinary call, and what follows them. It blocks."""

from ....tools import ToolError
from ....tools.code.roles import is_test
from ....tools.common.text import one_line
from ... import events as ev
from ...locating.units import units_in
from ...repair.patch import Patch, call_for, paths_in
from .forms import chosen, one_of, question
from .situation import Situation
from .sources import identifiers_in, unique
from .steps import Steps, answer, end_of_job, own_call

MAX_LEFT_OFFERED = 6
NOTHING = "nothing"

_WHAT_IS_LEFT = (
    '{done} Does the request also ask for a change to {left}? {{"change":...}} with that name, or "nothing".'
)


def apply_winner(situation: Situation, patch: Patch) -> Steps:
    job, paths = situation.job, paths_in(patch)
    if job.edits and not job.edits[-1].ok:
        return _after_refusal(situation, job.edits[-1])
    if len(job.edits) < len(paths):
        try:
            return own_call(situation, call_for(patch, paths[len(job.edits)], situation.toolbox.boundary))
        except (ToolError, OSError) as error:
            # No call is made, so only as an unusable reply does it count towards a limit.
            text = f"The edit was not made. {error}"
            return end_of_job(ev.RuntimeMessage(text=text, purpose="retry", summary=text, facts={"unmade": True}))
    # A model that chose this edit itself goes on choosing.
    if situation.progress.briefed or situation.reading.command:
        return end_of_job()
    done, left = _report(situation, patch), _untouched(situation, patch)
    if left and "left" not in job.answers:
        text = _WHAT_IS_LEFT.format(done=done, left=" or ".join(left))
        return [question("left", text, change=one_of([NOTHING, *left]))]
    if more := chosen(job.answers.get("left", {}), "change", left):
        facts = {"function": more[0]} if more[0] in situation.definitions else {"paths": more}
        return [ev.Noted(topic="job", facts=facts)]
    return end_of_job(answer(done))


def _after_refusal(situation: Situation, edit: ev.ToolFinished) -> Steps:
    """The model has the result before it. A bare no leaves it nothing to go by."""
    _, refusal = situation.state.ledger.refused[-1] if edit.outcome == "denied" else (None, None)
    if refusal and not refusal.words:
        return end_of_job(answer(f"The edit was not made. {one_line(refusal.reason, 300)}"))
    return end_of_job()


def _untouched(situation: Situation, patch: Patch) -> list[str]:
    """What the request names and no job has been about."""
    progress, sources = situation.progress, situation.sources
    if situation.reading.kind == "bug":
        done = {name.rpartition(".")[2] for name in (*progress.mended, *_functions(situation, patch))}
        names = [name for name in identifiers_in(situation.request) if name in situation.definitions]
        return [name for name in names if name not in done][:MAX_LEFT_OFFERED] if len(names) > 1 else []
    files = [*situation.named_files, *sources.absent_in(situation.request)]
    left = [name for name in files if name not in progress.changed and not (progress.mends_tests and is_test(name))]
    return left[:MAX_LEFT_OFFERED]


def _report(situation: Situation, patch: Patch) -> str:
    """What was done needs no model to say it, and the receipt says what is proved."""
    results = [result for _, result in situation.progress.results if result.ok]
    files = [
        (each.target, each.facts.get("level")) for result in results for each in result.evidence if each.kind == "file"
    ]
    created = unique(name for name, level in files if level == "create")
    changed = unique(name for name, _ in files if name not in created)
    names = _functions(situation, patch) if len(changed) == 1 and len(files) == len(paths_in(patch)) else []
    where = f"{' and '.join(f'`{name}`' for name in names)} in " if 0 < len(names) <= 2 else ""
    parts = [f"Changed {where}{', '.join(changed)}."] * bool(changed) + [f"Created {', '.join(created)}."] * bool(
        created
    )
    return " ".join(parts) or "Nothing had to change."


def _functions(situation: Situation, patch: Patch) -> list[str]:
    """Those that the edits are in, now that they are made."""
    found = []
    for path in unique(each.path for each in patch if each.digest):
        units, shift = units_in(path, situation.sources.read(path) or ""), 0
        for splice in (each for each in patch if each.path == path):
            start, height = splice.start + shift, splice.text.count("\n")
            found += [each.full_name for each in units if each.start < start + max(height, 1) and start < each.end]
            shift += height - (splice.end - splice.start)
    return unique(found)
