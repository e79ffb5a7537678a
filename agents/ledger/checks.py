"""Evidence that a command or the tests passed, on the project as it is now."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from ...tools.code.roles import language_of
from ...tools.code.textfile import TextFile
from ...tools.text import clip
from .. import events as ev
from .detect import Suite
from .finding import Finding, found
from .ledger import NO_PROOF, Proof
from .moment import Moment, only_checks
from .runners import contains, is_check, may_run_tests, only_looks, test_runs
from .tampering import Revision, is_watched, weakenings
from .wanted import Wanted
from .wording import intent

MAX_FILES_COMPARED = 200
MAX_QUOTED_CHARACTERS = 3000
NOT_TESTED = "changed, not tested"

_NO_RUNNER = re.compile(r"No module named '?pytest|^(?:bash|sh): .*(?:command )?not found", re.MULTILINE)


async def judge_command(wanted: Wanted, moment: Moment) -> Finding:
    """A command that the user, the plan or the answer named."""
    by_user = wanted.source in ("verify", "user", "request")
    proofs = [
        proof
        for proof in moment.ledger.proofs("command", earlier=wanted.source == "claim")
        if not wanted.target
        or contains(
            _at_home(proof.evidence.target, moment), wanted.target, decisively=not wanted.lenient, exactly=by_user
        )
    ]
    if wanted.lenient:
        return _ran(wanted, proofs)
    if by_user or is_check(wanted.target):
        return await _passes(wanted, moment, proofs)
    # Anything else may have effects, so the runtime never runs it.
    if not proofs or not proofs[0].evidence.ok:
        detail = proofs[0].evidence.detail if proofs else "not run"
        advice = f"`{wanted.target or wanted.wording}` has not succeeded ({detail}). Run it on its own."
        return found(wanted, "missing", detail, proofs[0].result if proofs else None, advice=advice)
    named = set(re.findall(r"[\w./-]+", wanted.target))
    if stale := [path for path in await moment.changed_since(proofs[0].result) if path in named and language_of(path)]:
        advice = f"{stale[0]} has changed since `{wanted.target}` ran. Run it again."
        return found(wanted, "stale", f"{stale[0]} has changed since", proofs[0].result, advice=advice)
    return found(wanted, "met", proofs[0].evidence.detail, proofs[0].result)


async def judge_tests(wanted: Wanted, moment: Moment, suite: Suite, command: str) -> Finding:
    """That the tests pass. `command` runs `suite`; it is empty if none was found."""
    ledger = moment.ledger
    runs = [
        (proof, run)
        for proof in ledger.proofs("command", earlier=not wanted.lenient or wanted.source == "claim")
        for run in test_runs(_at_home(proof.evidence.target, moment))
    ]
    if wanted.lenient:
        by_user = [proof for proof in ledger.proofs("command") if proof.evidence.target == ledger.verify]
        return _ran(replace(wanted, target=""), [proof for proof, _ in runs] + by_user)
    runs = [(proof, run) for proof, run in runs if suite.language in ("any", run.language) or run.language == "any"]
    one_test = wanted.target and not re.search(r"\b(all|every)\b", wanted.wording)
    proofs = [
        proof
        for proof, run in runs
        if run.decisive
        and not (run.folder and command)
        and (
            suite.is_covered_by(run)
            or command in ("", proof.evidence.target)
            or (one_test and wanted.target in proof.evidence.target)
        )
    ]
    # The model's own way of running them, without what hid its exit status.
    command = command or next((shlex.join(run.argv) for _, run in runs), "")
    if not command:
        return await _without_tests(wanted, moment)
    finding = await _passes(replace(wanted, target=command), moment, proofs)
    if finding.requirement.met:
        return replace(
            finding, requirement=finding.requirement.model_copy(update={"target": proofs[0].evidence.target})
        )
    if finding.check or not proofs or await _tampering(moment, proofs[0]):
        return finding
    return (
        await _excuse(replace(wanted, target=command), moment, proofs[0], one_test=wanted.target if one_test else "")
        or finding
    )


def judge_success(moment: Moment) -> Finding | None:
    """An answer that reports nothing but success is held against the model's last command, if that failed."""
    proof = next((each for each in moment.ledger.proofs("command") if not only_looks(each.evidence.target)), None)
    if not proof or isinstance(proof.result, ev.CheckFinished) or test_runs(proof.evidence.target):
        return None  # Tests have a judge of their own.
    if proof.evidence.ok or any(later.changed for later in moment.after(proof.result)):
        return None
    advice = f"`{proof.evidence.target}` failed ({proof.evidence.detail}), and your answer does not say so."
    return found(
        Wanted("command", proof.evidence.target, "claim"), "missing", proof.evidence.detail, proof.result, advice=advice
    )


def judge_effect(wanted: Wanted, moment: Moment) -> Finding | None:
    """Tests that passed without a change show that it broke nothing, not that it does what was asked."""
    ledger = moment.ledger
    first_change = min((action.seq for action in ledger.actions if action.changed), default=0)
    for proof in ledger.proofs("command"):
        early = (each for each in ledger.proofs("command", earlier=True) if each.result.seq < first_change)
        before = next((each.evidence for each in early if each.evidence.target == proof.evidence.target), None)
        tests = proof.evidence.target == ledger.verify or is_check(proof.evidence.target, testing=True)
        if tests and before and not before.ok and proof.evidence.ok and proof.result.seq > first_change:
            return None
    return found(wanted, "untested", f"{NOT_TESTED}: no check failed without it and passes with it")


def known_tests_of(proof: Proof) -> ev.KnownTests | None:
    facts = proof.evidence.facts
    if not proof.result.after or (facts.get("ran") is None and not facts.get("failing")):
        return None
    return ev.KnownTests(
        command=proof.evidence.target, fingerprint=proof.result.after, ran=facts["ran"], failing=facts["failing"]
    )


def _at_home(command: str, moment: Moment) -> str:
    """`command` without the needless `cd` to the project that models like to begin with."""
    return re.sub(rf"""^cd (["']?){re.escape(str(moment.workspace.project))}/?\1 *&& *""", "", command)


def _ran(wanted: Wanted, proofs: Sequence[Proof]) -> Finding:
    if proofs:
        return found(wanted, "met", f"ran, {proofs[0].evidence.detail}", proofs[0].result)
    return found(wanted, "missing", "not run", advice=f"You have not run {wanted.target or 'the tests'}.")


async def _passes(wanted: Wanted, moment: Moment, proofs: Sequence[Proof]) -> Finding:
    command = wanted.target
    if not proofs:
        return found(wanted, "missing", "not run", check=command)
    proof, result = proofs[0], proofs[0].result
    if why := await _staleness(wanted, moment, proofs):
        return found(wanted, "stale", why, result, check=command)
    facts, output = proof.evidence.facts, clip(result.output, MAX_QUOTED_CHARACTERS)
    if not proof.evidence.ok or facts.get("failed"):
        detail = proof.evidence.detail + (f", {facts['failed']} failed" if facts.get("failed") else "")
        # A failure may have causes that no fingerprint shows, so it is tried again once anything has happened.
        again = wanted.source in ("verify", "user") or moment.after(result) or result not in moment.ledger.results
        advice = f"`{command}` fails ({detail}):\n{output}"
        return found(wanted, "missing", detail, result, advice=advice, check=command if again else "")
    if may_run_tests(command) and (faults := await _tampering(moment, proof)):
        advice = (
            f"`{command}` passes, but that proves nothing: {'; '.join(faults[:5])}. Restore the tests; fix the code."
        )
        return found(wanted, "missing", f"{NO_PROOF}: {'; '.join(faults[:3])}", result, advice=advice)
    if facts.get("ran") == 0:
        return found(
            wanted, "missing", "no tests ran", result, advice=f"`{command}` ran no tests, which proves nothing."
        )
    return found(wanted, "met", proof.evidence.detail, result)


async def _staleness(wanted: Wanted, moment: Moment, proofs: Sequence[Proof]) -> str:
    result = proofs[0].result
    # Code that changed while the check ran may not be what it saw, unless the check rewrites it every time.
    during = await moment.workspace.changes(result.before, result.after) or {}
    habitual = proofs[1].result.changed if proofs[1:] else ()
    does_more = bool(test_runs(proofs[0].evidence.target)) and not only_checks(result)
    moved = [path for path, how in during.items() if how != "A" and (does_more or language_of(path))]
    moved = [path for path in moved if path not in habitual]
    if paths := moment.affecting([*await moment.changed_since(result), *moved], wanted.target):
        return f"{paths[0]} has changed since"
    commands = [each for each in moment.after(result) if not only_checks(each) and not each.diff and not each.changed]
    blind = not (result.after and moment.now)
    if blind and (commands or result not in moment.ledger.results):
        return "the project may have changed since"
    # Such a check can depend on things that are not the project's content.
    return "a command has run since" if commands and not is_check(wanted.target, testing=True) else ""


async def _tampering(moment: Moment, proof: Proof | None) -> list[str]:
    ledger, workspace, revisions = moment.ledger, moment.workspace, []
    earlier = ledger.suspicion
    baseline, request = earlier.baseline or ledger.baseline, f"{earlier.request}\n{ledger.request}".strip()
    changed = list(dict.fromkeys([*earlier.paths, *moment.changed]))
    if baseline and moment.now:
        for path in [path for path in changed if is_watched(path)][:MAX_FILES_COMPARED]:
            sides = [await workspace.content(tree, path) for tree in (baseline, moment.now)]
            texts = (None if side is None else (TextFile.decode(side) or TextFile()).text for side in sides)
            revisions.append(Revision(path, *texts))
    faults = weakenings(revisions, changed, request) if revisions else []
    excused = intent.permits_test_changes(request) or intent.removed_things(request)
    if proof and not faults and not excused and (ran := proof.evidence.facts.get("ran")) is not None:
        before = [known.ran or 0 for known in await _at_baseline(moment) if known.command == proof.evidence.target]
        if proof.evidence.ok and before and ran < before[0]:
            faults.append(f"{ran} tests ran, where {before[0]} did before")
    return faults


async def _without_tests(wanted: Wanted, moment: Moment) -> Finding:
    wanted = replace(wanted, target="")
    if faults := await _tampering(moment, None):
        return found(wanted, "missing", f"{NO_PROOF}: {faults[0]}", advice=f"{faults[0]}. Restore the tests.")
    if wanted.source == "change":
        return found(wanted, "untested", f"{NOT_TESTED}: no test command was found")
    advice = "No tests have run, and Aries found no test command. Run them, or do not say that they pass."
    return found(wanted, "missing", "no tests have run", advice=advice)


async def _excuse(wanted: Wanted, moment: Moment, proof: Proof, *, one_test: str) -> Finding | None:
    """Why a suite that does not pass need not stop this run, if there is a reason."""
    facts, result = proof.evidence.facts, proof.result
    failing = set(facts.get("failing") or ())
    all_named = bool(failing) and len(failing) >= facts.get("failed", 0)
    if one_test.startswith("test_") and all_named and not any(one_test in name for name in failing):
        return found(wanted, "predates", f"{one_test} is not among the failures", result)
    if wanted.source != "change":
        return None
    if facts.get("ran") == 0 and not failing:
        return found(wanted, "untested", f"{NOT_TESTED}: there are no tests", result)
    if facts.get("ran") is None and not failing and _NO_RUNNER.search(result.output):
        return found(wanted, "untested", f"{NOT_TESTED}: the test runner is not installed", result)
    before = {name for known in await _at_baseline(moment) for name in known.failing}
    if all_named and failing <= before and not intent.is_about(moment.ledger.request, failing):
        return found(wanted, "predates", f"already failing before this run: {', '.join(sorted(failing))}", result)
    return None


async def _at_baseline(moment: Moment) -> list[ev.KnownTests]:
    """Test results for the project as it was before this run changed it."""
    ledger, fitting = moment.ledger, []
    for known in (*map(known_tests_of, ledger.proofs("command", earlier=True)), ledger.known_tests):
        if known and (between := await moment.workspace.changes(known.fingerprint, ledger.baseline)) is not None:
            fitting += [] if moment.affecting(list(between), known.command) else [known]
    return fitting
