"""A job's attempts. Each is tried in a scratch tree, and forgotten if it fails: a small model repeats what it sees.

It blocks.
"""

from ....tools import ToolError
from ....tools.code.roles import is_test
from ....tools.common.text import counted, one_line
from ... import events as ev
from ...locating.units import units_in
from ...repair.patch import Patch, call_for, fingerprint, paths_in, size_of, without
from ...repair.trial import TrialResult
from ..base import MAX_ATTEMPTS
from .bug_fix import ask_for_repair, ask_to_mend, is_reproduced, is_users_example, pick, reproduce, reproduction_in
from .context import Situation
from .fact_checks import check_values
from .file_changes import Plan, ask_for_file
from .progress import Attempt, noted
from .refactor import plan_change
from .schemas import chosen, one_of, question
from .sources import identifiers_in, unique
from .steps import Steps, answer, can_test, end_of_job, own_call, survey_of, trial_call

# A passing candidate of more lines than this has to wait for one more attempt, which may be smaller.
SMALL_CHANGE = 6
MAX_HUNKS_TRIED_ALONE = 3
# Attempts that a candidate with a new crash waits for, and that a guessed example or an untested function gets.
PATIENCE = 2
PATIENCE_WITH_A_PART = 3
WEIGHT_OF_A_LINE = 0.25
# If this many attempts at a wanted change all break tests, it is the tests that the request outdates.
MAX_BREAKING_ATTEMPTS = 3


def next_step(situation: Situation) -> Steps:
    job = situation.job
    if job.attempt:
        return _go_on(situation, job.attempt)
    if best := _good_enough(situation):
        return _winner(situation, best)
    if part := _waiting_part(situation):
        return [survey_of(situation, part.patch)]
    if steps := _give_up_reproduction(situation):
        return steps
    if _is_repair(situation):
        return pick(situation) or reproduce(situation) or ask_for_repair(situation)
    if not isinstance(plan := plan_change(situation), Plan):
        return plan
    return ask_for_file(situation, plan, plan.paths, job.survey.patch) if plan.paths else end_of_job()


def _is_repair(situation: Situation) -> bool:
    """Whether to ask for one function at a time."""
    job, survey = situation.job, situation.job.survey
    if job.paths or not survey.suspects or not (situation.reading.kind == "bug" or job.function):
        return False
    # The bug may be in no function: in a name that is missing, a script, a comment or a file of data.
    is_missing = any(test.missing_name or not test.path for test in survey.failing) and len(job.attempts) % 4 < 2
    named = [name for name in situation.named_files if not is_test(name)]
    is_elsewhere = bool(named) and all(each.path not in named for each in survey.suspects) and not survey.failing
    return not (is_missing or is_elsewhere or (not survey.failing and len(job.attempts) > PATIENCE))


def _go_on(situation: Situation, attempt: Attempt) -> Steps:
    job, target, draft = situation.job, attempt.target, attempt.draft
    if not draft:
        return [_dropped(attempt, "That came to nothing")]
    if attempt.result:
        return _judge(situation, attempt, attempt.result)
    # A file that needs no change does not void those before it.
    candidates = draft.candidates or ((target.patch,) if target.patch != job.survey.patch else ())
    if target.then and isinstance(plan := plan_change(situation), Plan):
        return ask_for_file(situation, plan, target.then, candidates[0] if candidates else target.patch)
    if not candidates:
        return [_dropped(attempt, draft.problem)]
    if not (fresh := _untried(situation, candidates, splits=bool(target.function) and not target.site)):
        return [_dropped(attempt, "That has been tried")]
    if not job.survey.failing and (steps := check_values(situation, fresh[0])):
        return steps
    if not can_test(situation, fresh[0]):
        return [noted("trial", TrialResult(patch=fresh[0]))]
    # What a reproduction does not need, the user may still have asked for.
    trim = bool(target.function) and not reproduction_in(situation)
    function = (target.path, target.function) if target.function else None
    return [trial_call(situation, fresh, trim=trim, function=function)]


def _untried(situation: Situation, candidates: tuple[Patch, ...], *, splits: bool) -> list[Patch]:
    """A rewritten function often has the right change beside a wrong one, so with `splits` each is tried alone too."""
    survey, patches = situation.job.survey, list(candidates)
    own = [each for each in patches[0] if each not in survey.patch]
    if splits and survey.failing and not reproduction_in(situation) and 1 < len(own) <= MAX_HUNKS_TRIED_ALONE:
        patches += [tuple(each for each in patches[0] if each == hunk or each not in own) for hunk in own]
    patches = patches if survey.failing else patches[:1]
    return [
        patch for key, patch in {fingerprint(each): each for each in patches}.items() if key not in situation.job.tried
    ]


def _judge(situation: Situation, attempt: Attempt, result: TrialResult) -> Steps:
    job, is_repair = situation.job, bool(attempt.target.function)
    if result.passes and result.faults and not attempt.is_mending:
        return ask_to_mend(situation)
    if result.broken and not (is_repair or attempt.is_mending) and isinstance(plan := plan_change(situation), Plan):
        path = next(iter(result.files), attempt.written[0])
        return ask_for_file(situation, plan, [path], result.patch, f"With that change:\n{result.failure}")
    if (best := _good_enough(situation)) is result:
        return _winner(situation, result)
    if best or result.passes:
        return [_dropped(attempt, _why_it_waits(result))]
    if not result.broken and result.unfixed < len(job.survey.failing):
        mended = f"That mends {len(job.survey.failing) - result.unfixed} of {counted(len(job.survey.failing), 'test')}"
        if result.disturbs and is_repair:
            return [_dropped(attempt, f"{mended}, but changes how the others fail")]
        return [
            ev.AttemptDropped(to=attempt.start, reason=f"{mended}, and is kept"),
            survey_of(situation, result.patch),
        ]
    return [_dropped(attempt, "That breaks other tests" if result.broken else "That did not help")]


def _waiting_part(situation: Situation) -> TrialResult | None:
    """A doubtful part of a fix is built on only when later attempts have found nothing better."""
    job = situation.job
    results = [(n, each.result) for n, each in enumerate(job.attempts, 1) if each.result and not each.result.broken]
    parts = [(n, result) for n, result in results if result.unfixed < len(job.survey.failing)]
    if not parts or job.is_untestable or any(result.passes for _, result in parts):
        return None
    is_due = len(job.attempts) - parts[0][0] >= PATIENCE_WITH_A_PART or _is_last(situation)
    return min((result for _, result in parts), key=lambda each: each.rank) if is_due else None


def _is_last(situation: Situation) -> bool:
    """The loop gives up at its limit, so what has been gained is made good before that."""
    return situation.state.run.failed_attempts >= MAX_ATTEMPTS - 2


def _why_it_waits(result: TrialResult) -> str:
    if result.faults:
        return "That may bring a new fault"
    return "That only takes code away" if result.dropped else f"That changes {counted(size_of(result.patch), 'line')}"


def _good_enough(situation: Situation) -> TrialResult | None:
    """The best candidate so far, unless another attempt is likely to do better."""
    job, survey = situation.job, situation.job.survey
    best = min(job.results, key=lambda each: each.rank, default=None)
    is_last = _is_last(situation)
    if best and best.passes:
        since = len(job.attempts) - next((n for n, each in enumerate(job.attempts, 1) if _has_passed(each)), 0)
        is_large = (
            bool(survey.failing)
            and _is_repair(situation)
            and size_of(best.patch) - size_of(survey.patch) > SMALL_CHANGE
        )
        return best if is_last or since >= (PATIENCE if best.faults else is_large or bool(best.dropped)) else None
    is_wanted = not survey.failing and situation.reading.kind != "bug"
    if best and is_wanted and (is_last or len(job.attempts) >= MAX_BREAKING_ATTEMPTS):
        return best
    is_kept = bool(without(survey.patch, reproduction_in(situation)))
    return (
        TrialResult(patch=survey.patch, unfixed=len(survey.failing))
        if is_kept and (is_last or not survey.failing)
        else None
    )


def _has_passed(attempt: Attempt) -> bool:
    return attempt.is_mending or bool(attempt.result and attempt.result.passes)


def _give_up_reproduction(situation: Situation) -> Steps:
    """If it does not fail; or if it is the model's own guess, and no attempt meets it."""
    job = situation.job
    if not (test := reproduction_in(situation)):
        return ()
    if is_reproduced(job.survey) and (len(job.attempts) < PATIENCE or is_users_example(situation)):
        return ()
    plain = noted("survey", job.surveys[0])
    drafts = (each.draft.candidates[0] for each in job.attempts if each.draft and each.draft.candidates)
    if not (first := without(next(drafts, ()), test)):
        return [plain]
    if not job.surveys[0].check:
        return [plain, noted("trial", TrialResult(patch=first))]
    return [plain, trial_call(situation, [first], survey=job.surveys[0])]


def _winner(situation: Situation, result: TrialResult) -> Steps:
    guess = test if (test := reproduction_in(situation)) and not is_users_example(situation) else []
    winner = TrialResult(patch=without(result.patch, guess))
    # Those of an earlier job are in the project now, so no comparison finds them again.
    earlier = situation.state.ledger.doubt.faults if situation.progress.changed else ()
    faults = tuple(dict.fromkeys([*earlier, *situation.job.faults, *result.faults]))
    return [ev.Doubted(unfixed=result.unfixed, faults=faults), noted("winner", winner)]


def _dropped(attempt: Attempt, reason: str) -> ev.AttemptDropped:
    weight = WEIGHT_OF_A_LINE if attempt.target.site else 1
    return ev.AttemptDropped(to=attempt.start, reason=f"{reason}, so the model starts afresh", weight=weight)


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
