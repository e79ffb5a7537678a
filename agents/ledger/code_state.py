"""How a run's code stands: what the experiments have found, what is still to be tried, and what that amounts to."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ...tools.code.roles import is_artefact, is_prose, is_settings, is_test, language_of
from ...tools.common.text import clip, counted
from .. import events as ev
from ..proof.change import Change, FileChange
from ..proof.model import Check
from ..proof.summary import proof_summary
from ..proof.verdict import NO_TESTS, combined, verdict_of, with_syntax_errors
from .check_planner import CheckPlan, CheckPlanner, passes_now, proof_in
from .ledger import Ledger, Observation
from .proof_tool import label_of
from .result import RequirementResult, RequirementSpec, found
from .snapshot import ProjectSnapshot, only_checks

MAX_FAILURES_QUOTED = 5
MAX_QUOTED_CHARACTERS = 700

_OTHER_CODE = (".sql", ".dart", ".r", ".R", ".jl", ".clj", ".erl", ".ml", ".m", ".ps1", ".tf", ".gradle", "Dockerfile")


@dataclass(frozen=True)
class CodeState:
    """The results of a plan's checks on the project as it is now."""

    plan: CheckPlan
    # Whether code has changed. If not, the checks are due only because the tests are said to pass.
    is_changed: bool
    proof: ev.Proof
    # The checks that have no fresh result, and why the last result no longer holds, if there was one.
    due: Sequence[Check] = ()
    stale: str = ""
    by: ev.CallEnded | None = None

    @classmethod
    async def of(
        cls, snapshot: ProjectSnapshot, planner: CheckPlanner, plan: CheckPlan, change: Change | None
    ) -> "CodeState":
        latest = {each.evidence.target: each for each in reversed(list(snapshot.ledger.proofs("proof")))}
        proofs, due, stale, by = [], [], "", None
        for round_ in (plan.checks, plan.reserves):
            for check in round_:
                seen = latest.get(check.line)
                why = await _staleness(seen, snapshot) if seen else ""
                by, stale = seen.result if seen else by, stale or why
                if seen and not why:
                    proofs.append(proof_in(seen))
                elif change is None and await passes_now(check, runs := planner.runs_of(check), snapshot):
                    proofs.append(ev.Proof(checks=(check.line,), passing=runs[0].evidence.facts.get("ran") or 0))
                    by = runs[0].result
                else:
                    due.append(check)
            proof = combined(proofs)
            if due or change is None or proof.shown_by or proof.broken or proof.bent:
                break
        proof = combined([proof, ev.Proof(faults=snapshot.ledger.doubt.faults)])
        proof = await asyncio.to_thread(with_syntax_errors, proof, change or {})
        return cls(plan, change is not None, proof, due, stale, by)

    @property
    def label(self) -> str:
        return label_of(self.plan.checks)

    def judge(self, ledger: Ledger, *, accepted: bool) -> RequirementResult:
        """The change itself. `accepted` says that the check which the user gave for it has passed."""
        spec, proof = RequirementSpec("tests", self.label, "change"), self.proof
        may_change = bool(ledger.permissions and ledger.permissions.tests_may_change)
        verdict = verdict_of(proof, tests_may_change=may_change, accepted=accepted)
        if verdict == "unverified":
            return found(spec, "missing", proof_summary(proof), self.by, advice=_advice(proof, may_change=may_change))
        if self.due:
            return found(spec, "stale" if self.stale else "missing", self.stale or "not run", self.by)
        failing = [*(() if ledger.verify_shared else proof.already_failing), *proof.added_failing]
        if failing and not (proof.shown_by or accepted or ledger.review):  # Nobody can say that they are not the job.
            return found(spec, "missing", proof_summary(proof), self.by, advice=_still_failing(failing, proof.details))
        if failing and ledger.doubt.unfixed:
            return found(spec, "missing", proof_summary(proof), self.by)
        if verdict == "verified" and not self.plan.narrowed:
            return found(spec, "met", proof_summary(proof) if proof.shown_by else "passes, and nothing broke", self.by)
        has_tests = any(check.kind == "tests" for check in self.plan.checks)
        summary = [proof_summary(proof)] * has_tests
        return found(spec, "untested", "; ".join([*summary, *filter(None, [self.plan.narrowed])]) or NO_TESTS, self.by)

    def judge_passing(self, spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
        """That the tests pass: those that `spec` names, or else all."""
        proof, named = self.proof, spec.target
        spec = RequirementSpec("tests", self.label, spec.source)
        if self.due:
            return found(spec, "stale" if self.stale else "missing", self.stale or "not run", self.by)
        failing = [*proof.broken, *proof.already_failing, *proof.added_failing]
        if named and named not in self.label and _names_tests(named):
            failing = [each for each in failing if _is_among(each, named)]
        if failing and ledger.verify_shared and set(failing) <= set(proof.already_failing):
            return found(spec, "untested", "what fails did so before, and may be a teammate's part", self.by)
        if failing:
            advice = _still_failing(failing, proof.details)
            return found(spec, "missing", f"{counted(len(failing), 'failure')}", self.by, advice=advice)
        if not proof.checks or proof.unknown:
            why = proof.unknown[0] if proof.unknown else self.plan.narrowed or NO_TESTS
            if self.plan.narrowed or spec.source == "request":
                return found(spec, "untested", why, self.by)
            return found(spec, "missing", why, advice=f"No tests have run: {why}. Run them, or do not say they pass.")
        return found(spec, "met", f"{proof.passing:,} pass" if proof.passing else "passes", self.by)


async def _staleness(seen: Observation, snapshot: ProjectSnapshot) -> str:
    result = seen.result
    during = await snapshot.workspace.changes(result.before, result.after) or ()
    if paths := snapshot.affecting([*await snapshot.changed_since(result), *during], seen.evidence.target):
        return f"{paths[0]} has changed since"
    # A failure may have causes that no fingerprint shows, such as a package that has been installed since.
    proof = proof_in(seen)
    has_failed = proof.broken or proof.already_failing or proof.unknown
    commands = (each for each in snapshot.after(result) if not only_checks(each) and not each.diff)
    return "a command has run since" if has_failed and any(commands) else ""


def _names_tests(target: str) -> bool:
    """Whether it is a test, or a file or folder of them, rather than source or words about the tests."""
    is_function = "::" in target or bool(re.fullmatch(r"test_\w+|Test[A-Z_]\w*", target))
    return " " not in target and (is_function or is_test(target) or is_test(f"{target.rstrip('/')}/"))


def _is_among(failure: str, named: str) -> bool:
    return named.removeprefix("./") in failure or named.rpartition("/")[2].rpartition(".")[0] in failure.split(".")


def _advice(proof: ev.Proof, *, may_change: bool) -> str:
    parts = [f"Your change broke these:\n{_quoted(proof.broken, proof.details)}"] * bool(proof.broken)
    if proof.bent and not may_change:
        parts.append(
            "These failed at the start and still fail as they were written, so changing them proves nothing. "
            f"Restore them, and fix the code:\n{_quoted(proof.bent, proof.details)}"
        )
    return "\n".join(parts)


def _still_failing(names: Sequence[str], details: Mapping[str, str]) -> str:
    return f"These fail:\n{_quoted(names, details)}"


def _quoted(names: Sequence[str], details: Mapping[str, str]) -> str:
    lines = [f"  {name}: {clip(details.get(name, 'fails'), MAX_QUOTED_CHARACTERS)}" for name in names]
    rest = len(lines) - MAX_FAILURES_QUOTED
    return "\n".join([*lines[:MAX_FAILURES_QUOTED], *[f"  and {rest:,} more"] * (rest > 0)])


def role_of(path: str, sides: FileChange | None) -> Literal["code", "data", "prose"]:
    """Code always needs proof, and data where there are tests that could read it."""
    is_new = sides is not None and sides.old is None
    if is_prose(path) or is_artefact(path) or (is_new and path.endswith(".txt") and not is_test(path)):
        return "prose"
    is_script = bool(sides and sides.new and sides.new.content.startswith(b"#!"))
    is_code = language_of(path) or is_script or path.endswith(_OTHER_CODE) or (is_settings(path) and not is_new)
    return "code" if is_code else "data"
