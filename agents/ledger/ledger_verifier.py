"""Holding every requirement against the evidence, and finding out what the evidence does not yet say."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from ...tools import Run
from ...tools.code.roles import language_of
from ...tools.common.threads import in_thread
from ...tools.shell.network import needs_network
from .. import events as ev
from ..config import Config
from ..gate.gate import Gate
from ..gate.verdict import Decision
from ..proof.change import Change
from ..proof.commands import checks_in, runs_tests, same_check
from ..proof.discovery import find_checks
from ..proof.model import Check
from ..proof.syntax import syntax_errors
from ..workspace.workspace import Workspace
from .check_planner import CheckPlanner, trial_of
from .citations import citations_of
from .code_state import CodeState, role_of
from .commands import judge_command, placed
from .doubts import Finish
from .downloads import judge_download, judge_downloads
from .external import judge_output, judge_outside
from .files import judge_file
from .judge import MAX_SENT_BACK, is_question, next_check, without_lost_checks
from .ledger import Ledger
from .proof_tool import change_between, proof_call
from .records import judge_records
from .requirement_sources import required_specs
from .result import ANY, RequirementResult, RequirementSpec, found
from .snapshot import ProjectSnapshot
from .verifier import Assessment, RunSoFar

# For one proposed finish: the checks, their reserves, what the review asks for, and one more if the project moves.
MAX_EXPERIMENTS = 4


class Reviewer(Protocol):
    """Has a model read the run's words. However that fails, the result is events that say so."""

    async def read_request(self) -> Sequence[ev.Event]:
        """What the user's words alone permit."""

    async def read_finish(self, finish: Finish) -> Sequence[ev.Event]:
        """Nothing if there is nothing to ask."""


@dataclass(frozen=True)
class _FullAssessment(Assessment):
    """An assessment, with what is needed to carry it further."""

    snapshot: ProjectSnapshot | None = None
    change: Change | None = None
    code: CodeState | None = None


class LedgerVerifier:
    """The verifier of a session's own runs. Without a reviewer it goes by the evidence alone."""

    def __init__(self, config: Config, workspace: Workspace, gate: Gate, reviewer: Reviewer | None = None) -> None:
        self._config = config
        self._workspace = workspace
        self._gate = gate
        self._reviewer = reviewer
        self._found: tuple[object, list[Check]] = (None, [])

    async def assess(self, ledger: Ledger, answer: str) -> Assessment:
        snapshot = await ProjectSnapshot.of(ledger, self._workspace)
        folder = self._config.subfolder
        specs = await asyncio.to_thread(
            lambda: [placed(each, folder, ledger) for each in required_specs(snapshot, answer)]
        )
        change = await change_between(self._workspace, *_compared(snapshot))
        code = await self._code_state(snapshot, change, specs)
        results = [*await self._judge_all(specs, snapshot, code), *await judge_downloads(snapshot)]
        unproven = False
        if code and code.is_changed:
            verdict = await self._judge_change(code, results, snapshot)
            unproven = not verdict.requirement.met
            results.append(verdict)
        elif reverted := await _reverted(snapshot):
            results.append(reverted)
        citations = await citations_of(snapshot, answer, ledger.review.dead_links if ledger.review else ())
        proof = code.proof if code and code.is_changed else None
        return _FullAssessment(_merged(results), proof, unproven, citations, snapshot, change, code)

    async def investigate(self, ledger: Ledger, run: RunSoFar, assessment: Assessment) -> Sequence[ev.Event]:
        assert isinstance(assessment, _FullAssessment)
        proposed = max((each.seq for each in run.events if each.type in ("model_reply", "tool_result")), default=0)
        since = without_lost_checks([event for event in run.events if event.seq > proposed], ledger)
        if check := next_check(assessment.results, ledger, since):
            is_unasked = not check.by_user and runs_tests(check.arguments["command"], self._config.project)
            if self._reviewer and is_unasked and not ledger.permissions:
                return await self._reviewer.read_request()
            is_allowed = check.by_user or await asyncio.to_thread(self._was_tried, check.command, ledger)
            return [check.model_copy(update={"by_user": is_allowed})]
        # While the user's own check fails, nothing else can change the outcome; but the last receipt is a full one.
        is_failing = any(each.blocks and each.requirement.source == "verify" for each in assessment.results)
        if is_failing and run.sent_back < MAX_SENT_BACK:
            return ()
        if events := await self._experiment(ledger, assessment, since):
            return events
        is_broken = is_failing or bool(assessment.proof and assessment.proof.broken)
        if not self._reviewer or not run.proposal or is_broken or ledger.review_asked > proposed:
            return ()
        if (is_question(ledger.request) or ledger.kind == "question") and not ledger.tools_called:
            return ()
        finish = Finish(ledger, run.proposal.text, self._config.project, assessment.change or {}, assessment.proof)
        return await self._reviewer.read_finish(finish)

    async def changed(self, ledger: Ledger) -> list[str]:
        return (await ProjectSnapshot.of(ledger, self._workspace)).changed if ledger.actions else []

    async def usual_checks(self, ledger: Ledger, paths: Sequence[str] = ()) -> list[Check]:
        planner = self._planner(ledger)
        if ledger.verify:
            return [await asyncio.to_thread(planner.users_check)]
        plan = await asyncio.to_thread(planner.plan, await self._find_checks(paths, ""), paths)
        return [check for check in plan.checks if check.kind == "tests"]

    async def _experiment(self, ledger: Ledger, case: _FullAssessment, since: Sequence[ev.Event]) -> Sequence[ev.Event]:
        code, snapshot = case.code, case.snapshot
        if not code or not snapshot:
            return ()
        is_awaited = any(each.blocks and each.requirement.target == code.label for each in case.results)
        is_due = bool(code.due) and is_awaited and (not code.is_changed or bool(snapshot.now))
        if (
            self._reviewer
            and not ledger.permissions
            and (code.proof.changed_tests or (is_due and code.plan.goes_further))
        ):
            return await self._reviewer.read_request()
        calls = [event for event in since if isinstance(event, ev.CheckCalled) and event.name == ev.PROVE]
        if not is_due or len(calls) >= MAX_EXPERIMENTS:
            return ()
        planner = self._planner(ledger)
        trials = [await trial_of(check, code.plan, planner, snapshot) for check in code.due]
        cleared = await asyncio.to_thread(lambda: all(map(planner.is_cleared, code.due)))
        baseline, _, paths = _compared(snapshot)
        call = proof_call(trials, baseline, sorted(paths), cleared=cleared)
        ended = {event.call_id for event in since if isinstance(event, ev.CheckFinished) and event.evidence}
        has_come_to_nothing = any(each.arguments == call.arguments and each.call_id not in ended for each in calls)
        return () if has_come_to_nothing else [call]

    async def _code_state(
        self, snapshot: ProjectSnapshot, change: Change, specs: Sequence[RequirementSpec]
    ) -> CodeState | None:
        """None if no code has changed, and nobody says that the tests pass."""
        ledger = snapshot.ledger
        downloaded = {path for each in ledger.proofs("download") for path in each.result.changed}
        is_claimed = any(spec.kind == "tests" for spec in specs)
        paths = [*snapshot.changed, *(change if snapshot.changed or is_claimed else ())]
        inside = (path for path in dict.fromkeys(paths) if path not in downloaded and not path.startswith("/"))
        roles = {path: role_of(path, change.get(path)) for path in inside}
        paths = [path for path, role in roles.items() if role != "prose"]
        if not paths and not is_claimed:
            return None
        planner, found_checks = self._planner(ledger), await self._find_checks(paths, snapshot.now)
        required = [spec.target for spec in specs if spec.kind == "command" and spec.source in ("user", "request")]
        plan = await asyncio.to_thread(planner.plan, found_checks, paths, required)
        has_suite = any(check.kind == "tests" for check in found_checks)
        is_changed = "code" in roles.values() or (bool(paths) and has_suite)
        data = {path: change[path] for path in paths if path in change}
        is_changed = is_changed or bool(await asyncio.to_thread(syntax_errors, data, trust_grammars=True))
        if not is_changed and not is_claimed:
            return None
        return await CodeState.of(snapshot, planner, plan, change if is_changed else None)

    async def _judge_change(
        self, code: CodeState, others: Sequence[RequirementResult], snapshot: ProjectSnapshot
    ) -> RequirementResult:
        ledger = snapshot.ledger
        spec = RequirementSpec("command", code.label, "change")
        accepted = ledger.verify_always and any(
            each.requirement.source == "verify" and each.requirement.met for each in others
        )
        if snapshot.now or not code.due:
            return _set_aside(code.judge(ledger, accepted=accepted), spec, ledger)
        # Without checkpoints there is no old code, so the first check just runs in the project.
        spec = replace(spec, target=code.due[0].line)
        result = await judge_command(spec, snapshot)
        if result.requirement.met and not accepted:
            return found(spec, "untested", "it passes, but there is no checkpoint of the old code to compare with")
        return _set_aside(result, spec, ledger)

    async def _judge_all(
        self, specs: Sequence[RequirementSpec], snapshot: ProjectSnapshot, code: CodeState | None
    ) -> list[RequirementResult]:
        ledger = snapshot.ledger
        records = iter(
            await asyncio.to_thread(judge_records, [spec for spec in specs if spec.kind == "record"], ledger)
        )
        results = [next(records) if spec.kind == "record" else await _judge(spec, snapshot, code) for spec in specs]
        return [_set_aside(result, spec, ledger) for spec, result in zip(specs, results, strict=True)]

    async def _find_checks(self, paths: Sequence[str], fingerprint: str) -> list[Check]:
        key = fingerprint, tuple(paths)
        if not fingerprint or key != self._found[0]:
            project, environment = self._config.project, self._config.environment
            self._found = key, await in_thread(lambda stop: find_checks(project, paths, environment, stop))
        return self._found[1]

    def _was_tried(self, command: str, ledger: Ledger) -> bool:
        """Whether this run's experiment was let run it, perhaps through a launcher. Nobody is asked twice. Blocks."""
        tried = (each.evidence.target for each in ledger.proofs("proof"))
        is_same = any(line.endswith(command) and same_check(Check(line), Check(command)) for line in tried)
        return is_same and not needs_network(command) and self._gate.judge([Run(command)]).decision <= Decision.ASK

    def _planner(self, ledger: Ledger) -> CheckPlanner:
        return CheckPlanner(
            ledger, self._config.project, lambda line: self._gate.judge([Run(line)]).decision is Decision.ALLOW
        )


def _compared(snapshot: ProjectSnapshot) -> tuple[str, str, set[str]]:
    """The old and the new state, and the paths that are put back. Tests that an earlier run bent are among them."""
    ledger, earlier = snapshot.ledger, snapshot.ledger.suspicion
    return earlier.baseline or ledger.baseline, snapshot.now, {*earlier.paths, *snapshot.changed}


async def _judge(spec: RequirementSpec, snapshot: ProjectSnapshot, code: CodeState | None) -> RequirementResult:
    match spec.kind:
        case "file":
            return await judge_file(spec, snapshot)
        case "command":
            return await _judge_named(spec, snapshot, code)
        case "tests":
            assert code
            return code.judge_passing(spec, snapshot.ledger)
        case "output":
            return judge_output(spec, snapshot.ledger)
        case "download":
            return await judge_download(spec, snapshot)
        case "work" if spec.target:
            advice = f"The changes and the evidence do not show this to be really done: “{spec.target}”"
            return found(spec, "missing", "the review finds it not done", advice=advice)
        case "work":
            return found(spec, "missing", "nothing was done", advice="Nothing has been done yet. Use the tools.")
        case _:
            return judge_outside(spec, snapshot.ledger)


async def _judge_named(spec: RequirementSpec, snapshot: ProjectSnapshot, code: CodeState | None) -> RequirementResult:
    """A command is not run beside the experiment that runs it, nor against the user's words."""
    result, ledger = await judge_command(spec, snapshot), snapshot.ledger
    if not result.check or spec.source in ("verify", "user"):
        return result
    named = checks_in(spec.target, snapshot.workspace.project)
    planned = [check for check in code.plan.checks if check.kind == "tests"] if code else []
    if code and named and all(any(same_check(each, check) for check in planned) for each in named):
        return code.judge_passing(replace(spec, target=""), ledger)
    if (
        ledger.permissions
        and ledger.permissions.suite_forbidden
        and runs_tests(spec.target, snapshot.workspace.project)
    ):
        return found(spec, "untested", "not run, since you ruled out more tests")
    return result


async def _reverted(snapshot: ProjectSnapshot) -> RequirementResult | None:
    """A change to code that the model had finished, and that is no longer there."""
    ledger, tried = snapshot.ledger, next(snapshot.ledger.proofs("proof"), None)
    if snapshot.changed or not ledger.actions:
        return None
    last = tried.result if tried else ledger.actions[-1]
    then = await snapshot.workspace.changes(ledger.baseline, last.after) or {}
    if not any(path in then and language_of(path) for action in ledger.actions for path in action.changed):
        return None
    spec = RequirementSpec("tests", tried.evidence.target if tried else "", "change")
    return found(spec, "stale", "the change was reverted", last)


def _merged(results: Sequence[RequirementResult]) -> list[RequirementResult]:
    """One result for each thing that is required; where two sources want the same, the stricter."""
    kept: dict[object, RequirementResult] = {}
    seen: Counter[object] = Counter()
    for result in results:
        each = result.requirement
        seen[each.source, each.target] += each.kind == "record"  # Two records may go by the same words.
        key = each.kind, each.target, seen[each.source, each.target]
        if key not in kept or _weight(result) > _weight(kept[key]):
            kept[key] = result
    # "A download" says nothing beside the download that met it, nor "the work" beside the parts that are missing.
    vague = [each for each in kept.values() if each.requirement.target == ANY.get(each.requirement.kind)]
    named = [each for each in kept.values() if each not in vague]
    calls = {each.requirement.call_id for each in named}
    is_blocked = any(each.blocks for each in named)
    return [
        each
        for each in kept.values()
        if each in named
        or not (
            is_blocked
            if each.requirement.kind == "work"
            else each.requirement.met and each.requirement.call_id in calls
        )
    ]


def _weight(result: RequirementResult) -> tuple[bool, bool, bool]:
    """What the experiment found says more than that the same command passed."""
    each = result.requirement
    return result.blocks, each.source == "change" and not result.blocks, each.counts


def _set_aside(result: RequirementResult, spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    """Take account of what the user waived or refused, and of what the model dropped."""
    requirement = result.requirement

    def as_(state: str, detail: str) -> RequirementResult:
        return RequirementResult(requirement.model_copy(update={"state": state, "met": False, "detail": detail}))

    if not result.blocks:
        return result
    if (requirement.kind, requirement.target) in ledger.waived:
        return as_("waived", "waived by you")
    if spec.dropped:
        return as_("dropped", f"dropped: {spec.dropped}")
    for call, answer in ledger.refused:
        is_check = isinstance(call, ev.CheckCalled)
        if is_check and call.arguments["command"] == requirement.target and (result.check or not result.advice):
            if spec.source == "change" and answer.by == "user":
                return as_("waived", "you declined the check")
            return as_(requirement.state, "the check was not allowed to run")
        # Sending the model back to what was refused would only press the user again.
        concerns = spec.kind == "work" or (spec.target and spec.target in str(call.arguments) and not result.check)
        if concerns and not is_check and spec.source not in ("claim", "change"):
            return as_(requirement.state, f"{requirement.detail}; the call was denied")
    if spec.source == "claim" and not ledger.tools_called and result.advice and not requirement.call_id:
        unsupported = as_(requirement.state, f"{requirement.detail}; no tool ran")
        return replace(unsupported, advice=f"{result.advice} No tool has run.")
    return result
