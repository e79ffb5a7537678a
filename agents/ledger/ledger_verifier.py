"""Holding every requirement against the evidence."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from ...tools import Run
from ...tools.code.roles import language_of
from ...tools.files import write_atomically
from ...tools.threads import in_thread
from .. import events as ev
from ..config import Config
from ..gate.gate import Gate
from ..gate.verdict import Decision
from ..messages import new_call_id
from ..proof.commands import test_runs
from ..workspace.folder import project_folder
from ..workspace.workspace import Workspace
from .checks import NOT_TESTED, judge_command, judge_effect, judge_success, judge_tests, known_tests_of
from .derive import derive
from .detect import Suite, find_suites
from .files import judge_file
from .ledger import Ledger
from .outside import judge_download, judge_output, judge_outside, judge_silence
from .result import ANY, RequirementResult, found
from .snapshot import ProjectSnapshot
from .spec import RequirementSpec
from .wording import intent
from .wording.requests import read_request


def check_call(command: str, *, by_user: bool) -> ev.CheckCalled:
    return ev.CheckCalled(call_id=new_call_id(), name="bash", arguments={"command": command}, by_user=by_user)


class LedgerVerifier:
    def __init__(self, config: Config, workspace: Workspace, gate: Gate) -> None:
        self._config, self._workspace, self._gate = config, workspace, gate
        self._known_file = project_folder(config) / "last-tests.json"
        self._suites: tuple[str, list[Suite]] = ("", [])

    async def inspect(self, ledger: Ledger, answer: str) -> list[RequirementResult]:
        """One finding for each thing that is required; where two sources want the same, the stricter."""
        snapshot = await ProjectSnapshot.of(ledger, self._workspace)
        findings: dict[tuple[str, str], RequirementResult] = {}
        for spec in await asyncio.to_thread(lambda: list(dict.fromkeys(derive(snapshot, answer)))):
            for judged in await self._judge(spec, snapshot):
                if spec.doubtful and judged.blocks and await _is_only_content(spec, snapshot):
                    continue
                finding = _set_aside(judged, spec, ledger)
                key = finding.requirement.kind, finding.requirement.target
                if key not in findings or _weight(finding) > _weight(findings[key]):
                    findings[key] = finding
        # "A download" says nothing beside the download that met it.
        named = {each.requirement.call_id for (kind, target), each in findings.items() if target != ANY.get(kind)}
        return [
            each
            for (kind, target), each in findings.items()
            if not (target == ANY.get(kind) and each.requirement.met and each.requirement.call_id in named)
        ]

    async def changed(self, ledger: Ledger) -> list[str]:
        return (await ProjectSnapshot.of(ledger, self._workspace)).changed if ledger.actions else []

    async def first_check(self, ledger: Ledger) -> ev.CheckCalled | None:
        """The check whose failure a request is about, for a model that should see that before it starts."""
        wants_tests = any(each.kind == "tests" and not each.lenient for each in read_request(ledger.request).wanted)
        if ledger.planning or not (ledger.verify_always or wants_tests or intent.seeks_repair(ledger.request)):
            return None
        return await self.usual_check(ledger)

    async def usual_check(self, ledger: Ledger) -> ev.CheckCalled | None:
        if intent.excuses_testing(ledger.request) and not ledger.verify:
            return None
        if ledger.verify:
            return check_call(ledger.verify, by_user=not ledger.delegated)
        suites = await self._find_suites("")
        return check_call(await self._command_of(suites[0]), by_user=False) if suites else None

    async def known_tests(self) -> ev.KnownTests | None:
        """How the tests did when any session last ran them."""
        try:
            return ev.KnownTests.model_validate_json(await asyncio.to_thread(self._known_file.read_bytes))
        except (OSError, ValueError):
            return None

    async def keep_known_tests(self, ledger: Ledger) -> None:
        if known := next(filter(None, map(known_tests_of, ledger.proofs("command"))), None):
            with suppress(OSError):  # It only ever spares a later run some nagging.
                data = known.model_dump_json().encode()
                await asyncio.to_thread(write_atomically, self._known_file, data, new_mode=0o600)

    async def _judge(self, spec: RequirementSpec, snapshot: ProjectSnapshot) -> list[RequirementResult]:
        match spec.kind:
            case "file":
                return [finding] if (finding := await judge_file(spec, snapshot)) else []
            case "command":
                return [await judge_command(spec, snapshot)]
            case "tests":
                return await self._judge_tests(spec, snapshot)
            case "output":
                return [judge_output(spec, snapshot.ledger)]
            case "change":  # That something changed proves too little to be listed as met.
                if snapshot.may_have_changed or any(result.changed for result in snapshot.ledger.earlier):
                    return []
                return [found(spec, "missing", "nothing was changed", advice="No file has been changed.")]
            case "effect":
                return [finding] if (finding := judge_effect(spec, snapshot)) else []
            case "success":
                finding = judge_silence(spec, snapshot.ledger) if spec.target else judge_success(snapshot)
                return [finding] if finding else []
            case "download":
                return [await judge_download(spec, snapshot)]
            case _:
                return [judge_outside(spec, snapshot.ledger)]

    async def _judge_tests(self, spec: RequirementSpec, snapshot: ProjectSnapshot) -> list[RequirementResult]:
        ledger = snapshot.ledger
        if spec.source == "change" and (why := intent.excuses_testing(ledger.request)):
            return [found(spec, "untested", f"{NOT_TESTED}: {why}")]
        suites = [] if spec.lenient or test_runs(ledger.verify) else await self._find_suites(snapshot.now)
        if ledger.verify and not suites and not spec.lenient:
            return [await judge_command(replace(spec, kind="command", target=ledger.verify, source="verify"), snapshot)]
        languages = {"any", *map(language_of, snapshot.changed)}
        concerned = [suite for suite in suites if suite.language in languages or "other" in languages]
        if spec.source != "change":
            concerned = concerned or suites
        if not concerned:
            return [await judge_tests(spec, snapshot, Suite("any", ()), "")]
        return [await judge_tests(spec, snapshot, each, await self._command_of(each)) for each in concerned]

    async def _find_suites(self, fingerprint: str) -> list[Suite]:
        if not fingerprint or fingerprint != self._suites[0]:
            project, path = self._config.project, self._config.environment.get("PATH", "")
            self._suites = fingerprint, await in_thread(lambda stop: find_suites(project, path, stop))
        return self._suites[1]

    async def _command_of(self, suite: Suite) -> str:
        """The first way of running it that the user has allowed, or else the best."""
        allowed = (each for each in suite.commands if self._gate.judge([Run(each)]).decision is Decision.ALLOW)
        return await asyncio.to_thread(next, allowed, suite.commands[0])


async def _is_only_content(spec: RequirementSpec, snapshot: ProjectSnapshot) -> bool:
    return bool(snapshot.ledger.texts) if not spec.target else await snapshot.wrote_about(spec.target)


def _weight(finding: RequirementResult) -> tuple[bool, bool]:
    return finding.blocks, finding.requirement.counts


def _set_aside(finding: RequirementResult, spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    """Take account of what the user waived or refused, and of what the model dropped."""
    requirement = finding.requirement

    def as_(state: str, detail: str) -> RequirementResult:
        return RequirementResult(requirement.model_copy(update={"state": state, "met": False, "detail": detail}))

    if not finding.blocks:
        return finding
    untested = f"{NOT_TESTED}: " if spec.source == "change" else ""
    if (requirement.kind, requirement.target) in ledger.waived:
        return as_("waived", f"{untested}waived by you")
    if spec.dropped:
        return as_("dropped", f"dropped: {spec.dropped}")
    for call, answer in ledger.refused:
        if isinstance(call, ev.CheckCalled) and call.arguments["command"] == finding.check:
            if untested and answer.by == "user":
                return as_("waived", f"{untested}you declined the check")
            return as_(requirement.state, f"{untested}the check was not allowed to run")
        # Sending the model back to what was refused would only press the user again.
        concerns = spec.target and spec.target in str(call.arguments) and not finding.check
        if concerns and spec.source != "claim":
            return as_(requirement.state, f"{requirement.detail}; the call was denied")
    if spec.source == "claim" and not ledger.tools_called and not finding.check and not requirement.call_id:
        return replace(
            as_(requirement.state, f"{requirement.detail}; no tool ran"), advice=f"{finding.advice} No tool has run."
        )
    return finding
