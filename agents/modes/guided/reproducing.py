"""Where no test fails, the model gives one call and the value that it should have. That becomes a test. It blocks."""

import re

from ....tools.code.roles import language_of
from ...repair.patch import patch_between
from ...repair.reproduction import Reproduction, literals_of, reproduction_test
from ...repair.survey import Lead, Survey
from .forms import question
from .repairing import shown, suspects_of
from .situation import Situation
from .steps import Steps, survey_call

MAX_CODE_CHARACTERS = 160

_TOPIC = "example"
_QUESTION = (
    "Give one call that shows the bug, and the value that it should return once fixed, both as code. "
    'Use the user\'s example, if they gave one. {"call":...,"expected":...}'
)


def reproduce(situation: Situation) -> Steps:
    """Nothing, once that has been tried or if it cannot be."""
    job, suspect = situation.job, suspects_of(situation)[0]
    is_possible = language_of(suspect.path) in ("python", "node", "go") and situation.reading.tests != "forbidden"
    if len(job.surveys) > 1 or job.survey.failing or job.is_untestable or job.attempts or not is_possible:
        return ()
    if _TOPIC not in job.answers:
        code = {"type": "string", "maxLength": MAX_CODE_CHARACTERS}
        text = f"{shown(suspect, situation.sources.read(suspect.path) or '')}\n{_QUESTION}"
        return [question(_TOPIC, text, call=code, expected=code)]
    if not (test := _test(situation)):
        return ()
    start = Survey(check=test.check, patch=patch_between(test.path, None, test.content), online=job.survey.online)
    lead = Lead(request=situation.request, keywords=situation.reading.keywords, test_files=(test.path,))
    return [survey_call(situation, start, lead)]


def reproduction_in(situation: Situation) -> list[str]:
    """The file of the test, while the job has one."""
    surveys = situation.job.surveys
    is_made = _TOPIC in situation.job.answers and len(surveys) > 1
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
    answer = situation.job.answers[_TOPIC]
    return str(answer.get("call", "")).strip(), re.sub(r"^\s*(?:[=>]+|->)", "", str(answer.get("expected", ""))).strip()


def _test(situation: Situation) -> Reproduction | None:
    suspect, project = suspects_of(situation)[0], situation.toolbox.boundary.project
    return reproduction_test(project, situation.job.survey.check, suspect.path, suspect.name, *_example(situation))
