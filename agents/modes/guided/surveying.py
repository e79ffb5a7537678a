"""How a job begins: a bug with a run of the tests, and any other change with nothing. It blocks."""

from collections.abc import Sequence

from ....tools.code.roles import holds_tests
from ... import events as ev
from ...proof.model import Check
from ...repair.patch import Patch
from ...repair.survey import Lead, Survey
from .job import noted
from .situation import Situation
from .sources import identifiers_in
from .steps import Steps, survey_call


def first_survey(situation: Situation, checks: Sequence[Check]) -> Steps:
    reading, ledger, job = situation.reading, situation.state.ledger, situation.job
    is_forbidden = reading.tests == "forbidden" and not ledger.verify
    check = checks[0] if checks and not (is_forbidden or job.is_untestable) else None
    is_bug = reading.kind == "bug" or bool(job.function)
    names_tests = reading.tests == "failing" or ledger.verify_always or situation.progress.mends_tests
    if check and (is_bug or names_tests or _has_tests_waiting(situation)):
        return [survey_call(situation, Survey(check=check), _lead(situation))]
    suspects = situation.index.named(job.function) if job.function else situation.suspects if is_bug else []
    return [noted("survey", Survey(check=check, suspects=tuple(suspects)))]


def survey_of(situation: Situation, patch: Patch) -> ev.CheckCalled:
    """After a part of the bug has been mended."""
    last = situation.job.survey
    files = tuple(sorted({test.file for test in last.failing if test.file}))
    lead = _lead(situation).model_copy(update={"test_files": files, "any_failure": not files})
    return survey_call(situation, Survey(check=last.check, patch=patch), lead)


def _has_tests_waiting(situation: Situation) -> bool:
    """Whether the request names something that tests use and the source lacks."""
    sources = situation.sources
    new = [name for name in identifiers_in(situation.request) if not sources.mentioning([name], sources.code)]
    return bool(sources.mentioning(new, list(filter(holds_tests, sources.names))))


def _lead(situation: Situation) -> Lead:
    return Lead(
        request=situation.request,
        keywords=f"{situation.job.function} {situation.reading.keywords}".strip(),
        test_files=tuple(filter(holds_tests, situation.named_files)),
        any_failure=situation.reading.tests == "failing" or situation.state.ledger.verify_always,
    )
