"""Recognising the commands that test or check a project, however they are launched."""

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from threading import Event

from ...tools.code.roles import holds_tests, language_of
from ...tools.code.walk import walk
from ...tools.shell.script import Part, read_script
from .invocation import Invocation, invocations, plain_command, recognise
from .model import Check
from .steps import Step, read_steps

MAX_FILES_SEEN = 20_000

_LAUNCHERS = re.compile(
    r"(?:(?:uv|poetry|pipenv|pdm|hatch|coverage) run(?: -m)?|python -m|npx|pnpm exec"
    r"|bundle exec|env|time|nice|nohup|timeout \S+"
    r"|\w+=\S*) "
)
_QUIET = re.compile(r"-[qvsxB]+|--(?:quiet|verbose|silent|no-header|exitfirst|tb=\w+|color=\w+)|-r[a-zA-Z]|-count=1")
# How each runner is called, its language, and the arguments that still leave the whole suite.
_RUNNERS = (
    (r"pytest|py\.test", "python", r"(?: (?:\.|(?:\./)?tests?/?|-n ?\w+|--cov\S*|--maxfail=\d+|-p \S+|-W ?\S+))*"),
    (r"unittest", "python", r"(?: (?:discover|-s|-t|-b|-f|\.|tests?/?))*"),
    (r"tox|nox|python manage\.py test", "python", ""),
    (
        r"(?:npm|pnpm|yarn|bun)(?: run)? test|npm t|node --test|jest|vitest(?: run)?|mocha",
        "node",
        r"(?: --(?:run|ci|coverage)?)*",
    ),
    (r"go test", "go", r"(?: -(?:race|cover))* \./\.\.\."),
    (r"cargo (?:test|nextest run)", "rust", r"(?: --(?:all|workspace|all-features|offline|release))*"),
    (r"(?:make|just) (?:tests?|check)|ctest|(?:mvnw?|gradlew?|dotnet|mix|swift) test|rspec|phpunit", "any", ""),
)
_BUILDS = re.compile(
    r"(?:ruff check|mypy|pyright|flake8|pylint|eslint|tsc|shellcheck|go (?:vet|build)|cargo (?:check|clippy|build)"
    r"|(?:npm|pnpm|yarn)(?: run)? (?:lint|build|typecheck|check)|make(?: (?:lint|build|all))?$)(?: |$)"
)
_LOOKS = re.compile(r"(?:test|diff|cmp|grep|cd|head|tail)(?: |$)")
_ASKS = re.compile(
    r"(?:test|\[|diff|cmp|grep|rg|ls|which|command|type|stat|find|pgrep|head|git (?:diff|status|log|grep))(?: |$)"
)
_RUNNER_VARIABLE = re.compile(r"PYTEST|MAKEFLAGS|GOFLAGS|NODE_OPTIONS|npm_config")


@dataclass(frozen=True)
class TestRun:
    __test__ = False

    language: str
    whole: bool
    # Whether the script's exit status is the runner's own.
    decisive: bool
    argv: Sequence[str]
    # Where a `cd` had taken it, and the folder of tests that it was pointed at.
    folder: str = ""
    scope: str = ""


def essence(argv: Sequence[str]) -> str:
    """A command without what launches it or only changes how much it prints."""
    if not argv:
        return ""
    program = re.sub(r"^python[\d.]*$", "python", PurePosixPath(argv[0]).name)
    kept = [word for word in argv[1:] if not _QUIET.fullmatch(word)]
    text = " ".join([program, *kept])
    if launcher := _LAUNCHERS.match(text):
        return essence(text[launcher.end() :].split(" "))
    # Elsewhere those flags may mean anything.
    return text if _is_runner(text) else " ".join([program, *argv[1:]])


def test_runs(command: str) -> list[TestRun]:
    runs, folder, altered = [], "", False
    for part in read_script(command).parts:
        text = essence(part.argv)
        if text.startswith("cd ") and text != "cd .":
            folder = posixpath.normpath(posixpath.join(folder, part.argv[-1])).removesuffix(".")
        narrowing = _may_narrow(part)
        altered |= narrowing and not part.words
        for call, language, whole in _RUNNERS:
            if re.match(rf"(?:{call})(?: |$)", text) and not re.search(r" --(?:co|collect-only|version|help)\b", text):
                is_whole = bool(re.fullmatch(rf"(?:{call}){whole}", text)) and not (narrowing or altered)
                scope = re.search(r"(?<!manage\.py) (?:\./)?(tests?)/?(?: |$)", text) if language == "python" else None
                runs.append(TestRun(language, is_whole, part.decisive, part.argv, folder, scope[1] if scope else ""))
                break
        else:
            if re.fullmatch(r"(?:python|node) \S*(?:test_\w+|_test|\.test|tests?)\.\w+.*", text):
                runs.append(TestRun("any", False, part.decisive, part.argv, folder))
    return runs


def _may_narrow(part: Part) -> bool:
    return any(map(_RUNNER_VARIABLE.match, [*part.assignments, *(word for word in part.argv if "=" in word)]))


def may_run_tests(command: str) -> bool:
    texts = (essence(part.argv) for part in read_script(command).parts)
    return any(not _LOOKS.match(text) and (not _BUILDS.match(text) or text == "make") for text in texts)


def _is_runner(text: str) -> bool:
    return any(re.match(rf"(?:{call})(?: |$)", text) for call, *_ in _RUNNERS)


def checks_in(command: str, project: Path) -> list[Check]:
    """The test runs and lint checks of a command line, each by itself and as narrow as it was run."""
    return list(dict.fromkeys(run.check for run in invocations(command, project)))


def passed_whole(command: str, check: Check, project: Path) -> bool:
    """Whether exit 0 from `command`, under `pipefail`, shows that all of `check` passed."""
    if command.strip() == check.line:
        return True
    ran = [run for run in invocations(command, project) if run.step.decisive]
    ways = [_runs_of(check, project)]
    if [run.runner.name for run in ways[0]] == ["unittest"]:  # Where it is offered, pytest finds the same tests.
        ways += [_runs_of(Check(each, check.folder), project) for each in check.alternatives]
    return any(way and all(any(_covers(run, wanted, project) for run in ran) for wanted in way) for way in ways)


def same_check(a: Check, b: Check) -> bool:
    """Whether they run the same tests in the same folder, however they are launched and whatever they print."""
    first, second = ([(run.step.folder, run.runner.name, run.selection) for run in _runs_of(each)] for each in (a, b))
    return a.line == b.line or (bool(first) and first == second)


def is_check(command: str, *, testing: bool = False) -> bool:
    """Whether running `command` again does no more than find out. With `testing`, looking at files does not count."""
    steps = read_steps(command)
    checks = [step for step in steps if _only_checks(step)]
    looks = [step for step in steps if _LOOKS.match(plain_command(step))]
    is_plain = all(step.understood for step in steps) and "--fix" not in command
    return is_plain and len(checks) + len(looks) == len(steps) and bool(checks if testing else steps)


def only_looks(command: str) -> bool:
    """Whether a failure of `command` may just be its way of saying no."""
    return any(_ASKS.match(plain_command(step)) for step in read_steps(command)[-1:])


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
        return {(step.folder, _essence(step)) for step in sought} <= {(step.folder, _essence(step)) for step in ran}
    return all(any(_extends(step, each) for step in ran) for each in sought)


def _only_checks(step: Step) -> bool:
    if not (run := recognise(step)):
        return bool(_BUILDS.match(plain_command(step)))
    # A further word could be another target, such as `deploy`.
    is_make = run.runner.name.startswith(("make ", "just "))
    return not is_make or all(re.search(r"^-|=|^\d+$|^lint$", word.text) for word in run.arguments)


def _essence(step: Step) -> tuple[str, frozenset[str]]:
    """A command without what launches it or only changes how much it prints."""
    run = recognise(step)
    return (run.runner.name, run.selection) if run else (plain_command(step), frozenset())


def _extends(step: Step, wanted: Step) -> bool:
    name, selection = _essence(step)
    wanted_name, wanted_selection = _essence(wanted)
    return f"{name} ".startswith(f"{wanted_name} ") and wanted_selection <= selection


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
