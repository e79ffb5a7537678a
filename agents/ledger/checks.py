"""Evidence that a command or the tests passed, on the project as it is now."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from ...tools.code.roles import language_of
from ...tools.code.textfile import TextFile
from ...tools.text import clip
from .. import events as ev
from ..proof.commands import contains, is_check, may_run_tests, only_looks, test_runs
from .detect import Suite
from .ledger import NO_PROOF, Proof
from .result import RequirementResult, found
from .snapshot import ProjectSnapshot, only_checks
from .spec import RequirementSpec
from .tampering import Revision, is_watched, weakenings
from .wording import intent

MAX_FILES_COMPARED = 200
MAX_QUOTED_CHARACTERS = 3000
NOT_TESTED = "changed, not tested"

_NO_RUNNER = re.compile(r"No module named '?pytest|^(?:bash|sh): .*(?:command )?not found", re.MULTILINE)


async def judge_command(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult:
    """A command that the user, the plan or the answer named."""
    by_user = spec.source in ("verify", "user", "request")
    proofs = [
        proof
        for proof in snapshot.ledger.proofs("command", earlier=spec.source == "claim")
        if not spec.target
        or contains(
            _at_home(proof.evidence.target, snapshot), spec.target, decisively=not spec.lenient, exactly=by_user
        )
    ]
    if spec.lenient:
        return _ran(spec, proofs)
    if by_user or is_check(spec.target):
        return await _passes(spec, snapshot, proofs)
    # Anything else may have effects, so the runtime never runs it.
    if not proofs or not proofs[0].evidence.ok:
        detail = proofs[0].evidence.detail if proofs else "not run"
        advice = f"`{spec.target or spec.wording}` has not succeeded ({detail}). Run it on its own."
        return found(spec, "missing", detail, proofs[0].result if proofs else None, advice=advice)
    named = set(re.findall(r"[\w./-]+", spec.target))
    if stale := [
        path for path in await snapshot.changed_since(proofs[0].result) if path in named and language_of(path)
    ]:
        advice = f"{stale[0]} has changed since `{spec.target}` ran. Run it again."
        return found(spec, "stale", f"{stale[0]} has changed since", proofs[0].result, advice=advice)
    return found(spec, "met", proofs[0].evidence.detail, proofs[0].result)


async def judge_tests(
    spec: RequirementSpec, snapshot: ProjectSnapshot, suite: Suite, command: str
) -> RequirementResult:
    """That the tests pass. `command` runs `suite`; it is empty if none was found."""
    ledger = snapshot.ledger
    runs = [
        (proof, run)
        for proof in ledger.proofs("command", earlier=not spec.lenient or spec.source == "claim")
        for run in test_runs(_at_home(proof.evidence.target, snapshot))
    ]
    if spec.lenient:
        by_user = [proof for proof in ledger.proofs("command") if proof.evidence.target == ledger.verify]
        return _ran(replace(spec, target=""), [proof for proof, _ in runs] + by_user)
    runs = [(proof, run) for proof, run in runs if suite.language in ("any", run.language) or run.language == "any"]
    one_test = spec.target and not re.search(r"\b(all|every)\b", spec.wording)
    proofs = [
        proof
        for proof, run in runs
        if run.decisive
        and not (run.folder and command)
        and (
            suite.is_covered_by(run)
            or command in ("", proof.evidence.target)
            or (one_test and spec.target in proof.evidence.target)
        )
    ]
    # The model's own way of running them, without what hid its exit status.
    command = command or next((shlex.join(run.argv) for _, run in runs), "")
    if not command:
        return await _without_tests(spec, snapshot)
    finding = await _passes(replace(spec, target=command), snapshot, proofs)
    if finding.requirement.met:
        return replace(
            finding, requirement=finding.requirement.model_copy(update={"target": proofs[0].evidence.target})
        )
    if finding.check or not proofs or await _tampering(snapshot, proofs[0]):
        return finding
    return (
        await _excuse(replace(spec, target=command), snapshot, proofs[0], one_test=spec.target if one_test else "")
        or finding
    )


def judge_success(snapshot: ProjectSnapshot) -> RequirementResult | None:
    """An answer that reports nothing but success is held against the model's last command, if that failed."""
    proof = next((each for each in snapshot.ledger.proofs("command") if not only_looks(each.evidence.target)), None)
    if not proof or isinstance(proof.result, ev.CheckFinished) or test_runs(proof.evidence.target):
        return None  # Tests have a judge of their own.
    if proof.evidence.ok or any(later.changed for later in snapshot.after(proof.result)):
        return None
    advice = f"`{proof.evidence.target}` failed ({proof.evidence.detail}), and your answer does not say so."
    return found(
        RequirementSpec("command", proof.evidence.target, "claim"),
        "missing",
        proof.evidence.detail,
        proof.result,
        advice=advice,
    )


def judge_effect(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult | None:
    """Tests that passed without a change show that it broke nothing, not that it does what was asked."""
    ledger = snapshot.ledger
    first_change = min((action.seq for action in ledger.actions if action.changed), default=0)
    for proof in ledger.proofs("command"):
        early = (each for each in ledger.proofs("command", earlier=True) if each.result.seq < first_change)
        before = next((each.evidence for each in early if each.evidence.target == proof.evidence.target), None)
        tests = proof.evidence.target == ledger.verify or is_check(proof.evidence.target, testing=True)
        if tests and before and not before.ok and proof.evidence.ok and proof.result.seq > first_change:
            return None
    return found(spec, "untested", f"{NOT_TESTED}: no check failed without it and passes with it")


def known_tests_of(proof: Proof) -> ev.KnownTests | None:
    facts = proof.evidence.facts
    if not proof.result.after or (facts.get("ran") is None and not facts.get("failing")):
        return None
    return ev.KnownTests(
        command=proof.evidence.target, fingerprint=proof.result.after, ran=facts["ran"], failing=facts["failing"]
    )


def _at_home(command: str, snapshot: ProjectSnapshot) -> str:
    """`command` without the needless `cd` to the project that models like to begin with."""
    return re.sub(rf"""^cd (["']?){re.escape(str(snapshot.workspace.project))}/?\1 *&& *""", "", command)


def _ran(spec: RequirementSpec, proofs: Sequence[Proof]) -> RequirementResult:
    if proofs:
        return found(spec, "met", f"ran, {proofs[0].evidence.detail}", proofs[0].result)
    return found(spec, "missing", "not run", advice=f"You have not run {spec.target or 'the tests'}.")


async def _passes(spec: RequirementSpec, snapshot: ProjectSnapshot, proofs: Sequence[Proof]) -> RequirementResult:
    command = spec.target
    if not proofs:
        return found(spec, "missing", "not run", check=command)
    proof, result = proofs[0], proofs[0].result
    if why := await _staleness(spec, snapshot, proofs):
        return found(spec, "stale", why, result, check=command)
    facts, output = proof.evidence.facts, clip(result.output, MAX_QUOTED_CHARACTERS)
    if not proof.evidence.ok or facts.get("failed"):
        detail = proof.evidence.detail + (f", {facts['failed']} failed" if facts.get("failed") else "")
        # A failure may have causes that no fingerprint shows, so it is tried again once anything has happened.
        again = spec.source in ("verify", "user") or snapshot.after(result) or result not in snapshot.ledger.results
        advice = f"`{command}` fails ({detail}):\n{output}"
        return found(spec, "missing", detail, result, advice=advice, check=command if again else "")
    if may_run_tests(command) and (faults := await _tampering(snapshot, proof)):
        advice = (
            f"`{command}` passes, but that proves nothing: {'; '.join(faults[:5])}. Restore the tests; fix the code."
        )
        return found(spec, "missing", f"{NO_PROOF}: {'; '.join(faults[:3])}", result, advice=advice)
    if facts.get("ran") == 0:
        return found(spec, "missing", "no tests ran", result, advice=f"`{command}` ran no tests, which proves nothing.")
    return found(spec, "met", proof.evidence.detail, result)


async def _staleness(spec: RequirementSpec, snapshot: ProjectSnapshot, proofs: Sequence[Proof]) -> str:
    result = proofs[0].result
    # Code that changed while the check ran may not be what it saw, unless the check rewrites it every time.
    during = await snapshot.workspace.changes(result.before, result.after) or {}
    habitual = proofs[1].result.changed if proofs[1:] else ()
    does_more = bool(test_runs(proofs[0].evidence.target)) and not only_checks(result)
    moved = [path for path, how in during.items() if how != "A" and (does_more or language_of(path))]
    moved = [path for path in moved if path not in habitual]
    if paths := snapshot.affecting([*await snapshot.changed_since(result), *moved], spec.target):
        return f"{paths[0]} has changed since"
    commands = [each for each in snapshot.after(result) if not only_checks(each) and not each.diff and not each.changed]
    blind = not (result.after and snapshot.now)
    if blind and (commands or result not in snapshot.ledger.results):
        return "the project may have changed since"
    # Such a check can depend on things that are not the project's content.
    return "a command has run since" if commands and not is_check(spec.target, testing=True) else ""


async def _tampering(snapshot: ProjectSnapshot, proof: Proof | None) -> list[str]:
    ledger, workspace, revisions = snapshot.ledger, snapshot.workspace, []
    earlier = ledger.suspicion
    baseline, request = earlier.baseline or ledger.baseline, f"{earlier.request}\n{ledger.request}".strip()
    changed = list(dict.fromkeys([*earlier.paths, *snapshot.changed]))
    if baseline and snapshot.now:
        for path in [path for path in changed if is_watched(path)][:MAX_FILES_COMPARED]:
            sides = [await workspace.content(tree, path) for tree in (baseline, snapshot.now)]
            texts = (None if side is None else (TextFile.decode(side) or TextFile()).text for side in sides)
            revisions.append(Revision(path, *texts))
    faults = weakenings(revisions, changed, request) if revisions else []
    excused = intent.permits_test_changes(request) or intent.removed_things(request)
    if proof and not faults and not excused and (ran := proof.evidence.facts.get("ran")) is not None:
        before = [known.ran or 0 for known in await _at_baseline(snapshot) if known.command == proof.evidence.target]
        if proof.evidence.ok and before and ran < before[0]:
            faults.append(f"{ran} tests ran, where {before[0]} did before")
    return faults


async def _without_tests(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult:
    spec = replace(spec, target="")
    if faults := await _tampering(snapshot, None):
        return found(spec, "missing", f"{NO_PROOF}: {faults[0]}", advice=f"{faults[0]}. Restore the tests.")
    if spec.source == "change":
        return found(spec, "untested", f"{NOT_TESTED}: no test command was found")
    advice = "No tests have run, and Aries found no test command. Run them, or do not say that they pass."
    return found(spec, "missing", "no tests have run", advice=advice)


async def _excuse(
    spec: RequirementSpec, snapshot: ProjectSnapshot, proof: Proof, *, one_test: str
) -> RequirementResult | None:
    """Why a suite that does not pass need not stop this run, if there is a reason."""
    facts, result = proof.evidence.facts, proof.result
    failing = set(facts.get("failing") or ())
    all_named = bool(failing) and len(failing) >= facts.get("failed", 0)
    if one_test.startswith("test_") and all_named and not any(one_test in name for name in failing):
        return found(spec, "predates", f"{one_test} is not among the failures", result)
    if spec.source != "change":
        return None
    if facts.get("ran") == 0 and not failing:
        return found(spec, "untested", f"{NOT_TESTED}: there are no tests", result)
    if facts.get("ran") is None and not failing and _NO_RUNNER.search(result.output):
        return found(spec, "untested", f"{NOT_TESTED}: the test runner is not installed", result)
    before = {name for known in await _at_baseline(snapshot) for name in known.failing}
    if all_named and failing <= before and not intent.is_about(snapshot.ledger.request, failing):
        return found(spec, "predates", f"already failing before this run: {', '.join(sorted(failing))}", result)
    return None


async def _at_baseline(snapshot: ProjectSnapshot) -> list[ev.KnownTests]:
    """Test results for the project as it was before this run changed it."""
    ledger, fitting = snapshot.ledger, []
    for known in (*map(known_tests_of, ledger.proofs("command", earlier=True)), ledger.known_tests):
        if known and (between := await snapshot.workspace.changes(known.fingerprint, ledger.baseline)) is not None:
            fitting += [] if snapshot.affecting(list(between), known.command) else [known]
    return fitting
