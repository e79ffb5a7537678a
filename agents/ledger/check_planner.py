"""Which checks a run's change is held to, and what the log already says of each."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ...tools.code.roles import holds_tests
from .. import events as ev
from ..proof.commands import checks_in, is_check, passed_whole, same_check
from ..proof.discovery import CommandRun, choose_checks
from ..proof.model import Check
from .commands import has_passed, staleness
from .ledger import Ledger, Observation
from .proof_tool import CheckTrial
from .snapshot import ProjectSnapshot

MAX_OWN_CHECKS = 3
MAX_MILESTONES = 3
MAX_SUSPECTS = 20


@dataclass(frozen=True)
class CheckPlan:
    checks: Sequence[Check] = ()
    # They are only what the model itself ran, for this reason.
    narrowed: str = ""
    # To try as well, if those show nothing.
    reserves: Sequence[Check] = ()
    # One of them runs more tests than the user's check or the model has.
    goes_further: bool = False


class CheckPlanner:
    """Its methods block."""

    def __init__(self, ledger: Ledger, project: Path, allows: Callable[[str], bool]) -> None:
        self._ledger = ledger
        self._project = project
        self._allows = allows
        self._runs = list(ledger.proofs("command", earlier=True))

    def plan(self, found: Sequence[Check], changed: Sequence[str], required: Sequence[str] = ()) -> CheckPlan:
        """`found` are the project's own checks for the `changed` paths, and `required` the commands that must pass."""
        ledger = self._ledger
        ran = [
            CommandRun(run.evidence.target, has_passed(run), bool(run.evidence.facts.get("ran"))) for run in self._runs
        ]
        chosen = [self._easiest(check) for check in choose_checks(found, ran, self._project)]
        own = self._own()
        users = [self.users_check()] if ledger.verify else []
        suites = [check for check in chosen if check.kind == "tests"]
        # Another agent's check stands in for the tests only if it runs some.
        if users and (not ledger.delegated or ledger.verify_shared or checks_in(ledger.verify, self._project)):
            # The setting takes the suite's place. Beside the flag, the suite runs if that needs no question.
            suites = [check for check in suites if ledger.verify_always and self.is_cleared(check)]
        # Nobody is asked about a lint check alone.
        is_asking = not all(map(self.is_cleared, suites))
        lints = [check for check in (*chosen, *own) if check.kind == "lint" and (is_asking or self.is_cleared(check))]
        own_tests = [check for check in own if check.kind == "tests"][:MAX_OWN_CHECKS]
        if why := self._why_narrowed(suites, own_tests):
            return CheckPlan(_distinct([*users, *own_tests, *filter(self.is_cleared, lints)]), narrowed=why)
        checks = _distinct([*users, *suites, *lints])
        reserves = [check for check in own_tests if self._has_failed(check) or _names_one_of(check, changed)]
        asked = (check for command in required for check in checks_in(command, self._project))
        reserves += [replace(check, kind="tests") for check in asked if self._has_failed(check)]
        reserves = [check for check in _distinct(reserves) if check not in checks]
        is_known = (self.runs_of(check) or any(same_check(check, each) for each in (*own, *users)) for check in suites)
        return CheckPlan(checks, reserves=reserves, goes_further=not all(is_known))

    def is_cleared(self, check: Check) -> bool:
        """Whether it can run without a question: it is the user's own, has been allowed once, or a rule covers it."""
        if self._ledger.verify and not self._ledger.delegated and check == self.users_check():
            return True
        ran = (each for run in self._runs for each in checks_in(run.evidence.target, self._project))
        if any(_same_words(check, each) for each in ran) or any(
            run.evidence.target == check.line for run in self._runs
        ):
            return True
        tried = (each.evidence.target for each in self._ledger.proofs("proof", "trial"))
        return check.line in tried or self._allows(check.line)

    def runs_of(self, check: Check) -> list[Observation]:
        """Those whose success would show that all of it passed, newest first."""
        return [run for run in self._runs if run.evidence.target == check.line or self._covers(run, check)]

    def suspects(self) -> tuple[str, ...]:
        """The test files that the run has seen fail."""
        names = (name for run in self._ledger.proofs("command") for name in run.evidence.facts.get("failing", ()))
        paths = (name.partition("::")[0].partition(" > ")[0] for name in names)
        files = (path for path in dict.fromkeys(paths) if holds_tests(path) and (self._project / path).is_file())
        return tuple(files)[:MAX_SUSPECTS]

    def milestones(self) -> tuple[str, ...]:
        """The states of the project in which the run has run tests, newest first."""
        runs = (run for run in self._ledger.proofs("command") if checks_in(run.evidence.target, self._project))
        states = (run.result.before for run in runs if run.result.before not in ("", self._ledger.baseline))
        return tuple(dict.fromkeys(states))[: MAX_MILESTONES + 1]

    def _covers(self, run: Observation, check: Check) -> bool:
        """A line that does more, such as `git stash && pytest && git stash pop`, may have tested other code."""
        return is_check(run.evidence.target) and passed_whole(run.evidence.target, check, self._project)

    def _own(self) -> list[Check]:
        runs = (run for run in self._ledger.proofs("command") if isinstance(run.result, ev.ToolFinished))
        return _distinct([check for run in runs for check in checks_in(run.evidence.target, self._project)])

    def users_check(self) -> Check:
        verify = self._ledger.verify
        return next((each for each in checks_in(verify, self._project) if each.line == verify), Check(verify))

    def _easiest(self, check: Check) -> Check:
        """The first way of running it that needs no question, or else the best."""
        ways = [replace(check, command=each, alternatives=()) for each in (check.command, *check.alternatives)]
        first, *others = list(filter(self.is_cleared, ways)) or ways[:1]
        return replace(first, alternatives=tuple(each.command for each in others))

    def _why_narrowed(self, suites: Sequence[Check], own: Sequence[Check]) -> str:
        ledger = self._ledger
        if ledger.permissions and ledger.permissions.suite_forbidden:
            return "you ruled out the rest of the tests"
        is_refused = any(call.name == ev.PROVE for call, _ in ledger.refused) and not all(map(self.is_cleared, suites))
        return "the rest of the tests were not allowed to run" if own and is_refused else ""

    def _has_failed(self, check: Check) -> bool:
        failed = (run for run in self._ledger.proofs("command") if not has_passed(run))
        return any(_same_words(check, each) for run in failed for each in checks_in(run.evidence.target, self._project))


async def trial_of(check: Check, plan: CheckPlan, planner: CheckPlanner, snapshot: ProjectSnapshot) -> CheckTrial:
    runs, suspects, milestones = await asyncio.to_thread(
        lambda: (planner.runs_of(check), planner.suspects(), planner.milestones())
    )
    return CheckTrial(
        check=check,
        passes=await passes_now(check, runs, snapshot),
        suspects=suspects,
        milestones=milestones,
        exact=bool(plan.narrowed),
    )


async def passes_now(check: Check, runs: Sequence[Observation], snapshot: ProjectSnapshot) -> bool:
    return bool(runs) and has_passed(runs[0]) and not await staleness(check.line, snapshot, runs)


def proof_in(observation: Observation) -> ev.Proof:
    return ev.Proof.model_validate(observation.evidence.facts)


def _same_words(first: Check, second: Check) -> bool:
    """The same tests, by the same program."""
    return same_check(first, second) and first.command.split()[:1] == second.command.split()[:1]


def _distinct(checks: Sequence[Check]) -> list[Check]:
    kept: list[Check] = []
    for check in checks:
        if not any(check.line == each.line or same_check(check, each) for each in kept):
            kept.append(check)
    return kept


def _names_one_of(check: Check, paths: Sequence[str]) -> bool:
    words = {Path(check.folder, word) for word in re.findall(r"[\w./-]+", check.command)}
    return any(Path(path) in words for path in paths)
