"""The events of the steps that Aries takes in the model's place."""

import json
from collections.abc import Sequence

from ....tools.code.roles import holds_tests, language_of
from ....tools.shell.network import needs_network
from ... import events as ev
from ...messages import Call, Json, new_call_id
from ...proof.model import Check
from ...repair.patch import Patch, paths_in
from ...repair.survey import Lead, Survey
from .context import Situation
from .progress import EditTarget, noted
from .sources import identifiers_in

Steps = Sequence[ev.Event]


def end_of_job(*then: ev.Event) -> Steps:
    return [ev.Noted(topic="end"), *then]


def answer(text: str) -> ev.ModelReply:
    return ev.ModelReply(model="", kind="answer", text=text, cost=0)


def own_call(situation: Situation, call: Call) -> Steps:
    """It is gated, counted and shown like one of the model's."""
    call = call.model_copy(update={"id": new_call_id()})
    # So that the conversation says what its result is the result of.
    choice = {"action": call.name} | {name: value for name, value in call.arguments.items() if name == "path"}
    reply = ev.ModelReply(model="", kind="choice", text=json.dumps(choice), calls=(call,), cost=0)
    if situation.state.run.calls >= situation.toolbox.config.settings.max_calls:
        return [reply]
    return [reply, ev.ToolCalled(call_id=call.id, name=call.name, arguments=call.arguments)]


def blocked(situation: Situation, reason: str) -> Steps:
    return own_call(situation, Call(id="", name="blocked", arguments={"reason": reason}))


def code_request(situation: Situation, parts: Sequence[str], target: EditTarget) -> Steps:
    """An attempt begins with a mark to go back to."""
    facts = target.model_dump(mode="json", exclude_defaults=True)
    text, subject = "\n".join(filter(None, parts)), f"{target.function} in " * bool(target.function) + target.path
    message = ev.RuntimeMessage(
        text=text, purpose="write", summary=f"Asked for {subject}", files=(target.path,), facts=facts
    )
    return [message] if situation.job.attempt else [ev.RuntimeMessage(text="", purpose="context"), message]


def can_test(situation: Situation, patch: Patch) -> bool:
    job, paths = situation.job, paths_in(patch)
    is_inside = not any(path.startswith(("/", "..", "~")) for path in paths)
    matters = bool(job.survey.failing) or any(map(language_of, paths))
    return bool(job.survey.check) and not job.is_untestable and is_inside and matters


def survey_call(situation: Situation, start: Survey, lead: Lead) -> ev.CheckCalled:
    return _scratch_call(situation, ev.SURVEY, start, {"lead": lead.model_dump(mode="json", exclude_defaults=True)})


def trial_call(
    situation: Situation,
    candidates: Sequence[Patch],
    *,
    survey: Survey | None = None,
    trim: bool = False,
    function: tuple[str, str] | None = None,
) -> ev.CheckCalled:
    patches = [[each.model_dump() for each in patch] for patch in candidates]
    start = (survey or situation.job.survey).model_copy(update={"suspects": (), "sites": (), "failure": ""})
    return _scratch_call(situation, ev.TRIAL, start, {"candidates": patches, "trim": trim, "function": function})


def _scratch_call(situation: Situation, name: str, start: Survey, arguments: Json) -> ev.CheckCalled:
    """Tests that have been allowed once need no second question, unless they would run the model's code unconfined."""
    assert start.check
    line, ledger = start.check.line, situation.state.ledger
    confined = situation.is_sandboxed and not needs_network(line)
    is_allowed = ledger.is_users_own(line) or any(each.evidence.target == line for each in ledger.proofs("trial"))
    runs_new_code = name == ev.TRIAL or bool(start.patch)
    arguments |= {"command": line, "start": start.model_dump(mode="json", exclude_defaults=True), "confined": confined}
    by_user = is_allowed and (confined or not runs_new_code)
    return ev.CheckCalled(call_id=new_call_id(), name=name, arguments=arguments, by_user=by_user)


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
