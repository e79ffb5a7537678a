"""Recognising the commands that test or check a project, however they are launched."""

import os
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from threading import Event

from ...tools.code.roles import holds_tests, language_of
from ...tools.code.walk import walk
from ...tools.common.patterns import deferred
from ...tools.shell.script import read_script
from .command_steps import CommandStep, read_steps
from .invocation import Invocation, plain_command, recognise
from .model import Check
from .toolchains import known_runners

MAX_FILES_SEEN = 20_000

_BUILDS = deferred(r"(?:(?:go|cargo) build|(?:npm|pnpm|yarn)(?: run)? build|make(?: (?:build|all))?$)(?: |$)")
_LOOKS = deferred(r"(?:test|diff|cmp|grep|cd|head|tail)(?: |$)")


def invocations(command: str, project: Path | None = None) -> list[Invocation]:
    """The calls of known runners that stay in the project, and can be run again by themselves."""
    runs = filter(None, (recognise(step, known_runners()) for step in read_steps(command, project)))
    return [run for run in runs if run.step.understood and run.step.folder is not None and not run.leaves_project]


def checks_in(command: str, project: Path) -> list[Check]:
    """The test runs and lint checks of a command line, each by itself and as narrow as it was run."""
    return list(dict.fromkeys(run.check for run in invocations(command, project)))


def runs_tests(command: str, project: Path) -> bool:
    return any(check.kind == "tests" for check in checks_in(command, project))


def passed_whole(command: str, check: Check, project: Path) -> bool:
    """Whether the success of `command` shows that all of `check` passed."""
    if command.strip() == check.line:
        return True
    ran = [run for run in invocations(command, project) if run.step.decisive]
    ways = [_runs_of(check, project)]
    if [run.runner.name for run in ways[0]] == ["unittest"]:  # Where it is offered, pytest finds the same tests.
        ways += [_runs_of(Check(each, check.folder), project) for each in check.alternatives]
    return any(way and all(any(_covers(run, wanted, project) for run in ran) for wanted in way) for way in ways)


def same_check(a: Check, b: Check) -> bool:
    """Whether they run the same tests in the same folder, however they are launched and whatever they print."""
    first, second = ([_essence(run.step) for run in _runs_of(each)] for each in (a, b))
    return a.line == b.line or (bool(first) and first == second)


def is_check(command: str, *, testing: bool = False) -> bool:
    """Whether running `command` again does no more than find out. With `testing`, looking at files does not count."""
    steps = read_steps(command)
    checks = [step for step in steps if _only_checks(step)]
    looks = [step for step in steps if _LOOKS.match(plain_command(step))]
    is_plain = all(step.understood for step in steps) and "--fix" not in command
    return is_plain and len(checks) + len(looks) == len(steps) and bool(checks if testing else steps)


def contains(command: str, wanted: str, *, decisively: bool, exactly: bool) -> bool:
    """Whether running `command` amounts to running `wanted`. `exactly` leaves no room for more arguments."""
    if command.strip() == wanted.strip():
        return True
    sought = read_steps(wanted)
    if not sought or read_script(wanted).redirects or not all(step.decisive and step.understood for step in sought):
        return False
    ran = [step for step in read_steps(command) if step.decisive or not decisively]
    # More arguments, or a variable, could narrow a check.
    if decisively and (exactly or any(run.runner.kind == "tests" for run in invocations(wanted))):
        return set(map(_essence, sought)) <= set(map(_essence, ran))
    return all(any(_extends(step, each) for step in ran) for each in sought)


def _only_checks(step: CommandStep) -> bool:
    if not (run := recognise(step, known_runners())):
        return bool(_BUILDS.match(plain_command(step)))
    # A further word could be another target, such as `deploy`.
    is_make = run.runner.name.startswith(("make ", "just "))
    return not is_make or all(re.search(r"^-|=|^\d+$|^lint$", word.text) for word in run.arguments)


def _essence(step: CommandStep) -> tuple[str | None, str, frozenset[str]]:
    """A command's folder, name and options, without what launches it or only changes how much it prints."""
    if run := recognise(step, known_runners()):
        return run.step.folder, run.runner.name, run.selection | run.settings
    return step.folder, plain_command(step), frozenset()


def _extends(step: CommandStep, wanted: CommandStep) -> bool:
    _, name, options = _essence(step)
    _, wanted_name, wanted_options = _essence(wanted)
    return f"{name} ".startswith(f"{wanted_name} ") and wanted_options <= options


def _runs_of(check: Check, project: Path | None = None) -> list[Invocation]:
    """Nothing if it also does something that is not recognised."""
    runs = invocations(check.line, project)
    steps = read_steps(check.line, project)
    setup = {words for step in steps for words in step.setup}
    doing = [step for step in steps if step.words not in setup and step.argv[0] != "cd"]
    return runs if len(runs) == len(doing) else []


def _covers(run: Invocation, wanted: Invocation, project: Path) -> bool:
    if (run.runner.name, run.step.folder) != (wanted.runner.name, wanted.step.folder):
        return False
    if not wanted.settings <= run.settings:
        return False
    if run.selection == wanted.selection:
        return True
    if run.runner.name == "go test":
        return run.selection == {"..."} and not any(each.startswith(("-", "../")) for each in wanted.selection)
    if run.runner.name != "pytest" or any(not each.startswith("--ignore=") for each in wanted.selection):
        return False
    return not run.selection or _hold_all_tests(run.selection, project / (run.step.folder or ""))


def _hold_all_tests(paths: Collection[str], folder: Path) -> bool:
    if not all(os.path.exists(folder / path) for path in paths):  # noqa: PTH110
        return False
    names = list(islice(walk(folder, Event()), MAX_FILES_SEEN))
    tests = [name for name in names if holds_tests(name) and language_of(name) == "python"]
    inside = tuple(f"{path}/" for path in paths)
    return len(names) < MAX_FILES_SEEN and bool(tests) and all(f"{name}/".startswith(inside) for name in tests)
