"""Recognising the commands that test or check a project, however they are launched."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from ...tools.shell.script import Part, read_script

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
_TEST_SCRIPT = re.compile(r"(?:(?:python|node|sh|bash) )?\S*(?:test|check|verify)\S*\.(?:py|[cm]?js|sh)(?: |$)")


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


def is_check(command: str, *, testing: bool = False) -> bool:
    """Whether running `command` again does no more than find out. With `testing`, looking at files does not count."""
    texts = [essence(part.argv) for part in read_script(command).parts]
    checks = [text for text in texts if _is_runner(text) or _TEST_SCRIPT.match(text) or _BUILDS.match(text)]
    looks = [text for text in texts if text not in checks and _LOOKS.match(text)]
    return len(checks) + len(looks) == len(texts) and bool(checks if testing else texts) and "--fix" not in command


def only_looks(command: str) -> bool:
    """Whether a failure of `command` may just be its way of saying no."""
    return any(_ASKS.match(essence(part.argv)) for part in read_script(command).parts[-1:])


def may_run_tests(command: str) -> bool:
    texts = (essence(part.argv) for part in read_script(command).parts)
    return any(not _LOOKS.match(text) and (not _BUILDS.match(text) or text == "make") for text in texts)


def _is_runner(text: str) -> bool:
    return any(re.match(rf"(?:{call})(?: |$)", text) for call, *_ in _RUNNERS)


def contains(command: str, wanted: str, *, decisively: bool, exactly: bool) -> bool:
    """Whether running `command` amounts to running `wanted`. `exactly` leaves no room for more arguments."""
    if command.strip() == wanted.strip():
        return True
    script, sought = read_script(command), read_script(wanted)
    if not sought.understood or not sought.parts or sought.redirects or not all(p.decisive for p in sought.parts):
        return False
    ran = [essence(part.argv) for part in script.parts if part.decisive or not decisively]
    if decisively and (exactly or test_runs(wanted)):  # More arguments, or a variable, could narrow a check.
        narrowed = any(map(_may_narrow, script.parts)) and not any(map(_may_narrow, sought.parts))
        return (
            not narrowed
            and _moves(script.parts) == _moves(sought.parts)
            and all(essence(p.argv) in ran for p in sought.parts)
        )
    return all(any(f"{text} ".startswith(f"{essence(part.argv)} ") for text in ran) for part in sought.parts)


def _moves(parts: Sequence[Part]) -> list[list[str]]:
    return [part.argv for part in parts if part.argv[:1] in (["cd"], ["pushd"]) and part.argv[1:] != ["."]]
