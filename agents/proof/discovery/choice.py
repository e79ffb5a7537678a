"""Preferring the way in which the model has already got the tests to run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..command_steps import Token, enter, relative
from ..commands import same_check
from ..invocation import Invocation, invocations
from ..model import Check

MAX_ADOPTED = 5


@dataclass(frozen=True)
class CommandRun:
    """A command line that the model ran."""

    command: str
    ok: bool
    # The runner really ran tests, though some may have failed.
    started: bool


def choose_checks(found: Sequence[Check], ran: Sequence[CommandRun], project: Path) -> list[Check]:
    """`found`, each launched as the model launched it. `ran` is newest first.

    `project` lets a command be understood that names the project by its absolute path.
    """
    runs = [(each, run) for each in ran for run in invocations(each.command, project)]
    passed = [run for each, run in runs if each.ok and run.step.decisive]
    worked = [*passed, *(run for each, run in runs if each.started and run.runner.kind == "tests")]
    chosen = list(dict.fromkeys(_relaunched(check, worked, passed) for check in found))
    if any(check.kind == "tests" for check in found):
        return chosen
    adopted: list[Check] = []
    for run in worked:
        if run.runner.kind == "tests" and not any(same_check(run.check, each) for each in adopted):
            is_part = run.selection and any(_is_same_suite(run, other) and not other.selection for other in worked)
            adopted += [] if is_part else [run.check]
    return [*adopted[:MAX_ADOPTED], *chosen]


def _relaunched(check: Check, worked: Sequence[Invocation], passed: Sequence[Invocation]) -> Check:
    commands = (check.command, *check.alternatives)
    ways = [runs[0] for each in commands if len(runs := invocations(replace(check, command=each).line)) == 1]
    if not ways or ways[0].check.command != check.command:
        return check
    ours = ways[0]
    # A target may do more than call the runner, so once it has worked it stays.
    is_target = ours.runner.name.startswith("make ")
    for run in sorted(worked, key=lambda run: is_target and not _is_same_suite(run, ours)):
        way = next((each for each in ways if each.runner.name == run.runner.name), None)
        if not way or not _may_replace(run, ours, is_whole=run in passed and run.selection <= way.selection):
            continue
        if run.step.folder == check.folder:
            command = run.with_arguments(way.arguments)
            return replace(check, command=command, alternatives=tuple(each for each in commands if each != command))
        if _is_aimed_at(run, check.folder) and run.has_own_environment and not way.selection:
            below = relative(check.folder, run.step.folder or "")
            command = run.with_arguments((*way.arguments, Token.of(below)))
            return Check(
                command, run.step.folder or "", alternatives=tuple(Check(each, below).line for each in commands)
            )
    return check


def _may_replace(run: Invocation, ours: Invocation, *, is_whole: bool) -> bool:
    if run.runner.name == ours.runner.name or (ours.runner.name, run.runner.name) == ("unittest", "pytest"):
        # That a few tests ran without the project's environment does not show that all can.
        return is_whole or run.has_own_environment or not ours.has_own_environment
    return ours.runner.name.startswith("make ") and run.has_own_environment and run.runner.name != "unittest"


def _is_same_suite(a: Invocation, b: Invocation) -> bool:
    return (a.runner.name, a.step.folder) == (b.runner.name, b.step.folder)


def _is_aimed_at(run: Invocation, folder: str) -> bool:
    """Whether pytest was pointed at a package from a folder above it."""
    paths = (enter(run.step.folder, each) for each in run.selection)
    is_above = not relative(folder, run.step.folder or "").startswith("..")
    return run.runner.name == "pytest" and is_above and any(f"{path}/".startswith(f"{folder}/") for path in paths)
