"""Mending a bug: which function or line to ask about, and in which words. It blocks."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

from ....tools.code.roles import language_of
from ....tools.common.text import one_line
from ...locating.model import Suspect
from ...messages import Json
from ...repair.corrections import pattern_for
from ...repair.excerpt import purpose_of, rendered, rows_to_show
from ...repair.patch import digest_of, patch_between
from ...repair.reproduction import Reproduction, literals_of, reproduction_test
from ...repair.sites import MAX_CHARACTERS, Site, line_of
from ...repair.survey import Lead, Survey
from .context import Situation
from .excerpts import fence
from .progress import EditTarget
from .schemas import chosen, object_of, one_of, question
from .steps import Steps, code_request, survey_call

# Differences in score are about twice the logarithm of the odds.
SCORE_SCALE = 2
# The first is not in doubt if the second scores this much less. The model's own pick gains as much.
CLEAR_LEAD = 1
# The attempts of one round are shared out among the suspects. Each takes its share at one go, since going to another
# function costs as much reading as three attempts cost writing.
ROUND, LEAST_SHARE = 6, 3
# What no failing test is known to have run needs this chance to have a share.
LEAST_CHANCE = 0.08
# Up to this many rows, a whole function takes hardly longer to write than three corrections of one line.
SHORT_FUNCTION = 12
RETRY_TEMPERATURE = 0.8
# Asked for a line, it often goes on to copy the whole function.
TOKENS_FOR_A_ROW, SPARE_TOKENS = 16, 110
# A file as short as this is shown whole: what a function needs is often beside it, and all suspects share the prefix.
SHORT_FILE = 1000
# Of a long function, this many lines are asked about before the model is left to find its own.
FIRST_SITES = 3

_PICK_TOPIC = "pick"
# Asked for one correction, a model gives the old line back. Asked for three, it has to change something.
_CORRECT = 'This line is wrong:\n{line}\nGive three different small corrections of it. {{"lines":[...]}}'
_WHICH_LINE = "Which line of `{name}` is wrong? Answer in one sentence, then write the corrected line in a code fence."
_WHOLE = "Fix the bug in `{name}`. Reply with only the fixed code of `{name}`, without comments, in a code fence."
_EXPLAINED = "Say in one sentence why `{name}` fails. Then write its fixed code, without comments, in a code fence."
_MEND = "With `{change}`, {fault}. Mend that too. Reply with only the fixed code of `{name}`, in a code fence."


def suspects_of(situation: Situation) -> list[Suspect]:
    """Likeliest first."""
    job = situation.job
    suspects = list(job.survey.suspects)
    if job.function:
        return [each for each in suspects if each.name.rpartition(".")[2] == job.function] or suspects
    named = [each for each in suspects if each.path in situation.named_files]
    suspects = suspects if job.survey.failing else named or suspects
    picked = chosen(job.answers.get(_PICK_TOPIC, {}), "function", [each.name for each in suspects])
    weighed = (replace(each, score=each.score + CLEAR_LEAD * (each.name in picked)) for each in suspects)
    return sorted(weighed, key=lambda each: -each.score)


def pick(situation: Situation) -> Steps:
    """Nothing, if the evidence leaves no choice. Nor beside a failing test, which points better than a small model."""
    if situation.job.survey.failing:
        return ()
    suspects = suspects_of(situation)
    near = [each for each in suspects if suspects[0].score - each.score < CLEAR_LEAD]
    if _PICK_TOPIC in situation.job.answers or len(names := list(dict.fromkeys(each.name for each in near))) < 2:
        return ()
    listing = [f"{each.name}: {each.signature}" if "." in each.name else each.signature for each in near]
    source = _source_of(situation, near[0])
    if len(source) <= SHORT_FILE and all(each.path == near[0].path for each in near):
        listing = [shown(near[0], source), ", ".join(names)]
    text = "\n".join([*listing, 'Which of these has the bug? {"function":...}'])
    return [question(_PICK_TOPIC, text, function=one_of(names))]


def ask_for_repair(situation: Situation) -> Steps:
    survey, attempts = situation.job.survey, situation.job.attempts
    # A fix that only takes code away is asked for once more, with that code to be kept.
    last = attempts[-1].result if attempts else None
    dropped = last.dropped if last and last.passes else ""
    suspect, ask, is_repeated = _ask_number(situation, len(attempts) - bool(dropped))
    source = _source_of(situation, suspect)
    rows = rows_to_show(source, suspect)
    target = EditTarget(
        path=suspect.path,
        digest=digest_of(source),
        function=suspect.name,
        rows=tuple(rows),
        site=ask if isinstance(ask, Site) else None,
        line=line_of(suspect.path, source, ask) if isinstance(ask, Site) else "",
        patch=survey.patch,
        max_tokens=_room_for(rows[:1] if ask == _WHICH_LINE else rows),
        temperature=RETRY_TEMPERATURE if is_repeated else 0,
    )
    if isinstance(ask, Site):
        ask = _CORRECT.format(line=target.line)
    else:
        ask = ask.format(name=suspect.name.rpartition(".")[2])
    ask = f"Keep `{dropped}`. {ask}" if dropped else ask
    # The question comes last, so that all before it is cached for the next attempt.
    parts = [survey.failure, shown(suspect, source), *situation.reminders(of_request=not survey.failure), ask]
    return code_request(situation, parts, target)


def corrections_schema(target: EditTarget) -> Json:
    line = {"type": "string", "pattern": pattern_for(target.line, MAX_CHARACTERS)}
    return object_of({"lines": {"type": "array", "items": line, "minItems": 3, "maxItems": 3}})


def ask_to_mend(situation: Situation) -> Steps:
    """Show the model the crash or hang that its candidate brings."""
    attempt = situation.job.attempt
    assert attempt and attempt.result
    target, result = attempt.target, attempt.result
    change = one_line(" ".join(each.text for each in result.patch if each not in target.patch), MAX_CHARACTERS)
    ask = _MEND.format(change=change, fault=result.faults[0].rstrip("."), name=target.function.rpartition(".")[2])
    return code_request(
        situation, [ask], target.model_copy(update={"site": None, "max_tokens": _room_for(target.rows)})
    )


def shown(suspect: Suspect, source: str) -> str:
    if len(source) <= SHORT_FILE:
        return f"{suspect.path}:\n{fence(suspect.path, source.strip())}"
    code, purpose = rendered(suspect.path, source, rows_to_show(source, suspect)), purpose_of(source, suspect)
    return f"{suspect.name} in {suspect.path}{f' ({purpose})' * bool(purpose)}:\n{fence(suspect.path, code)}"


def _ask_number(situation: Situation, done: int) -> tuple[Suspect, Site | str, bool]:
    """And whether it has been asked before."""
    suspects = suspects_of(situation)
    odds = [math.exp((each.score - suspects[0].score) / SCORE_SCALE) for each in suspects]
    plans = [_asks(situation, each) for each in suspects]
    shares: list[int] = []
    for odd, plan in zip(odds, plans, strict=True):
        chance, sites = odd / sum(odds), sum(isinstance(each, Site) for each in plan)
        # The first is right only half the time, so whatever a failing test ran has a share. One line needs few,
        # but the first also gets as far as explaining, since no correction of a line can add a missing one.
        share = min(max(round(ROUND * chance), LEAST_SHARE), len(plan), 1 + max(sites, 1 if shares else 2))
        shares.append(share if sites or chance >= LEAST_CHANCE or not shares else 0)
    turns = [n for n, share in enumerate(shares) for _ in range(share)]
    rounds, place = divmod(done, len(turns))
    plan = plans[which := turns[place]]
    earlier = rounds * shares[which] + turns[:place].count(which)
    return suspects[which], plan[earlier % len(plan)], earlier >= len(plan)


def _asks(situation: Situation, suspect: Suspect) -> Sequence[Site | str]:
    """In order. A line is asked about only where a test can tell a right correction from a wrong one."""
    survey, rows = situation.job.survey, rows_to_show(source := _source_of(situation, suspect), suspect)
    own = (
        each
        for other, each in zip(survey.suspects, survey.sites, strict=False)
        if (other.path, other.start) == (suspect.path, suspect.start)
    )
    sites = [site for site in next(own, ()) if site.row in rows and site.digest == digest_of(source)]
    if len(rows) <= SHORT_FUNCTION:
        return [_WHOLE, *sites[:1], _EXPLAINED, *sites[1:], _WHICH_LINE]
    return [*sites[:FIRST_SITES], _WHICH_LINE, _WHOLE, *sites[FIRST_SITES:]] if sites else [_WHOLE, _WHICH_LINE]


def _room_for(rows: Sequence[int]) -> int:
    return SPARE_TOKENS + TOKENS_FOR_A_ROW * len(rows)


def _source_of(situation: Situation, suspect: Suspect) -> str:
    return situation.sources.with_patch(situation.job.survey.patch).read(suspect.path) or ""


MAX_CODE_CHARACTERS = 160

_EXAMPLE_TOPIC = "example"
_ASK_FOR_EXAMPLE = (
    "Give one call that shows the bug, and the value that it should return once fixed, both as code. "
    'Use the user\'s example, if they gave one. {"call":...,"expected":...}'
)


def reproduce(situation: Situation) -> Steps:
    """Nothing, once that has been tried or if it cannot be."""
    job, suspect = situation.job, suspects_of(situation)[0]
    is_possible = language_of(suspect.path) in ("python", "node", "go") and situation.reading.tests != "forbidden"
    if len(job.surveys) > 1 or job.survey.failing or job.is_untestable or job.attempts or not is_possible:
        return ()
    if _EXAMPLE_TOPIC not in job.answers:
        code = {"type": "string", "maxLength": MAX_CODE_CHARACTERS}
        text = f"{shown(suspect, situation.sources.read(suspect.path) or '')}\n{_ASK_FOR_EXAMPLE}"
        return [question(_EXAMPLE_TOPIC, text, call=code, expected=code)]
    if not (test := _test(situation)):
        return ()
    start = Survey(check=test.check, patch=patch_between(test.path, None, test.content), online=job.survey.online)
    lead = Lead(request=situation.request, keywords=situation.reading.keywords, test_files=(test.path,))
    return [survey_call(situation, start, lead)]


def reproduction_in(situation: Situation) -> list[str]:
    """The file of the test, while the job has one."""
    surveys = situation.job.surveys
    is_made = _EXAMPLE_TOPIC in situation.job.answers and len(surveys) > 1
    return [each.path for each in surveys[-1].patch if not each.digest] if is_made else []


def is_users_example(situation: Situation) -> bool:
    """Whether every value in it is in the request. A test of the model's own guess proves nothing."""
    call, expected = _example(situation)
    path = situation.job.surveys[0].suspects[0].path
    values = [*literals_of(path, call), *(literals_of(path, expected) or [expected])]
    # In "it gives -16", 16 is not a value of the user's.
    signed = (f"-{each}" if f"-{each}" in f"{call} {expected}" else each for each in values)
    return all(re.search(rf"(?<![\w.-]){re.escape(each)}(?!\w|\.\d)", situation.request, re.ASCII) for each in signed)


def is_reproduced(survey: Survey) -> bool:
    """A call that cannot even be made shows no bug."""
    return bool(survey.failing) and all(test.path and not test.missing_name for test in survey.failing)


def _example(situation: Situation) -> tuple[str, str]:
    answer = situation.job.answers[_EXAMPLE_TOPIC]
    return str(answer.get("call", "")).strip(), re.sub(r"^\s*(?:[=>]+|->)", "", str(answer.get("expected", ""))).strip()


def _test(situation: Situation) -> Reproduction | None:
    suspect, project = suspects_of(situation)[0], situation.toolbox.boundary.project
    return reproduction_test(project, situation.job.survey.check, suspect.path, suspect.name, *_example(situation))
