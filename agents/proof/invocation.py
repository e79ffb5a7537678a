"""A command that runs tests or a linter, taken apart into how it is launched, what it calls and what it selects."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from ...tools.code.roles import holds_tests
from ...tools.common.patterns import deferred
from .command_steps import CommandStep, Token, moved
from .model import Check

Words = tuple[Token, ...]

LINT_TASK = deferred(
    r"lint|(?:test[:_-])?type[:_-]?check|(?:check|test)[:_-]?types|lint[:_-](?:types|check)|tsc|mypy|pyright"
    r"|ruff|flake8|eslint|vet|clippy"
)
MANAGERS = ("npm", "pnpm", "yarn", "bun")

_ASSIGNMENT = deferred(r"[A-Za-z_]\w*=")
# These read words that are joined by NUL, so that a blank inside a word parts nothing.
_WORD = r"[^\0]+\0"
_WRAPPER = rf"(?:time|nice|nohup|command|env)\0|timeout\0(?:-[ks]\0{_WORD}|-{_WORD})*\d[\d.]*[smh]?\0"
_LAUNCHER = deferred(
    rf"(?P<wrapper>{_WRAPPER})|(?:uv|poetry|pipenv|pdm|hatch|rye|pixi|conda|mamba|micromamba)\0run\0"
    rf"(?:(?:--(?:with|extra|group|python|package|name|prefix|env-file)|-[npe])\0{_WORD}|-{_WORD})*"
    rf"|coverage\0run\0(?:--{_WORD})*-m\0|python\0(?:-[WX]\0{_WORD}|-[BuIsEb]+\0|-[WX]{_WORD})*-m\0"
    rf"|(?:npx|bunx|uvx|(?:npm|pnpm|yarn|bundle)\0exec)\0(?:-[^\0]*\0)*|(?:xvfb-run|cross-env|corepack|c8|nyc)\0(?:-{_WORD})*"
    r"|(?:pnpm|yarn)\0(?=(?:jest|vitest|mocha)\0)"
)
_FOLDER_OPTIONS = {"npm": "--prefix", "pnpm": "-C --dir", "yarn": "--cwd", "make": "-C --directory", "go": "-C"}
_WORKSPACE_OPTIONS = ("--filter", "-F", "--workspace", "-w", "workspace")
_TEST_TASK = deferred(r"t|check|unit|(?:tests?|unit-?tests?)(?:[:_-](?!.*(?:watch|update|debug)).+)?")
_TEST_SCRIPT = deferred(r"(?:^|[/_.-])(?:run)?(?:tests?|checks?|verify)(?:[_.-][^/]*)?\.(?:py|[cm]?[jt]s|sh)$")
_INTERPRETERS = ("python", "node", "sh", "bash", "tsx", "ts-node")
_RUNS_NOTHING = deferred(r"--(?:co|collect-?only|version|help|list|listTests|fixtures|markers|no-run|dry-run)|-h|-list")
# With one of these it changes files, or never ends.
_DOES_MORE = deferred(
    r"--(?:fix|write|apply|add-noqa|watch|watchAll|update(?:-snapshots?|Snapshot)?|snapshot-update)(?:-only|=true)?"
)
# Variables that can choose among the tests, or change what counts as passing.
_NARROWING = deferred(
    r"(?:PYTEST_\w+|MAKEFLAGS|npm_config_\w+|PYTHONOPTIMIZE|TESTS?|\w*(?:ARGS|SKIP|ONLY|FILTER|GREP|UPDATE|BLESS)\w*)="
    r"|GOFLAGS=.*-(?:run|skip|short|list|exec)|NODE_OPTIONS=.*--test-"
)
_PRINTING = r"--(?:quiet|verbose|silent|no-colou?r|colou?rs?(?:=\w+)?)"
JS_PRINTING = (
    r"--(?:run|ci|bail|coverage|no-coverage|runInBand|watch(?:All)?=false|no-watch)|--(?:test-)?reporters?[= ]\S+"
)


@dataclass(frozen=True)
class KnownRunner:
    """A test runner or a linter as it appears on a command line. `call`, `harmless` and `needed` are patterns."""

    name: str
    language: str
    # How it is called, if not by its name.
    call: str = ""
    kind: Literal["tests", "lint"] = "tests"
    # Options that leave the same tests: those that only change the printing or the pace, and those it may need.
    harmless: str = ""
    needed: str = ""


@dataclass(frozen=True)
class Invocation:
    """One call of a known runner."""

    runner: KnownRunner
    step: CommandStep
    # Assignments, and programs such as `poetry run` or `.venv/bin/python -m`.
    launcher: Words
    call: Words
    arguments: Words

    @property
    def check(self) -> Check:
        """Exactly as narrow as it was run."""
        return Check(_line(*self.step.setup, self.step.words), self.step.folder or "", self.runner.kind)

    @property
    def selection(self) -> frozenset[str]:
        """Whatever may make it run less than everything."""
        surroundings = [word for words in (*self.step.setup, self.launcher) for word in words]
        variables = [word.text for word in surroundings if _NARROWING.match(word.text)]
        options = [_text(words) for role, words in self._options() if role == "selects"]
        return frozenset([*variables, *(each.removeprefix("./").rstrip("/") for each in options)])

    @property
    def settings(self) -> frozenset[str]:
        """The options that change how the tests are built or loaded."""
        return frozenset(_text(words) for role, words in self._options() if role == "needed")

    @property
    def has_own_environment(self) -> bool:
        """Whether it takes more than what is on the PATH."""
        words = [word.text for word in (*self.launcher, self.call[0])]
        return bool(self.step.setup) or any(re.search(r"/|=|^run$", word) for word in words)

    @property
    def leaves_project(self) -> bool:
        """Whether it is pointed at tests outside the project."""
        is_file = self.runner.name.startswith("file ")
        words = [word.text for word in (self.call[-1:] if is_file else (self.call[-1], *self.arguments))]
        values = {value for option, value in pairwise(words) if re.fullmatch(r"--[\w-]+", option)}
        paths = [posixpath.join(self.step.folder or "", word) for word in words[not is_file :] if word not in values]
        return any(f"{posixpath.normpath(path)}/".startswith(("/", "../", "~")) for path in paths)

    def with_arguments(self, arguments: Words) -> str:
        """Launched in the same way, but with these arguments in place of its own selection."""
        setup = [words for words in self.step.setup if not any(_NARROWING.match(word.text) for word in words)]
        launcher = [word for word in self.launcher if not _NARROWING.match(word.text)]
        needed = [word for role, words in self._options() if role == "needed" for word in words]
        added = [*needed, *arguments]
        if self.call[0].text == "npm" and added:
            added.insert(0, Token.of("--"))
        return _line(*setup, [*launcher, *self.call, *added])

    def _options(self) -> Iterator[tuple[str, Words]]:
        roles = {"harmless": f"{_PRINTING}|{self.runner.harmless or '--'}", "needed": self.runner.needed or "--"}
        rest = self.arguments
        while rest:
            known = (
                (role, rest[:length])
                for length in (2, 1)
                for role, pattern in roles.items()
                if re.fullmatch(pattern, _text(rest[:length]))
            )
            has_value = re.fullmatch(r"-[^= ]+ [^-].*", _text(rest[:2]))
            role, words = next(known, ("selects", rest[: 2 if has_value else 1]))
            yield role, words
            rest = rest[len(words) :]


def recognise(step: CommandStep, runners: Sequence[KnownRunner]) -> Invocation | None:
    step = _in_own_folder(step)
    launcher, words = split_launcher(step.words)
    if not words or any(_RUNS_NOTHING.fullmatch(word.text) or _DOES_MORE.fullmatch(word.text) for word in words):
        return None
    names = [program_name(words[0].text), *(word.text for word in words[1:])]
    if not (found := _known_runner(names, runners) or _task(names) or _script([word.text for word in words])):
        return None
    runner, called = found
    if runner.language == "node" and "-u" in names:  # It would rewrite the snapshots.
        return None
    call = tuple(word for index, word in enumerate(words) if index in called)
    arguments = tuple(word for index, word in enumerate(words) if index not in called and word.text != "--")
    return Invocation(runner, step, launcher, call, arguments)


def split_launcher(words: Words) -> tuple[Words, Words]:
    """What launches a command, less wrappers such as `timeout 60`, and the command itself."""
    launcher: Words = ()
    while words:
        text = "\0".join([program_name(words[0].text), *(word.text for word in words[1:]), ""])
        if _ASSIGNMENT.match(words[0].source):
            launcher += words[:1]
            words = words[1:]
        elif match := _LAUNCHER.match(text):
            length = match[0].count("\0")
            launcher += () if match["wrapper"] else words[:length]
            words = words[length:]
        else:
            break
    return launcher, words


def plain_command(step: CommandStep) -> str:
    """Without its launcher, its quotes and the folder of its program."""
    words = split_launcher(step.words)[1]
    return " ".join([program_name(words[0].text), *(word.text for word in words[1:])]) if words else ""


def program_name(path: str) -> str:
    return re.sub(r"^(?:python|pypy)[\d.]*$", "python", posixpath.basename(path))


def _known_runner(names: Sequence[str], runners: Sequence[KnownRunner]) -> tuple[KnownRunner, Sequence[int]] | None:
    for runner in runners:
        for length in range(min(len(names), 6), 0, -1):
            if re.fullmatch(runner.call or runner.name, " ".join(names[:length])):
                return runner, range(length)
    return None


def _task(names: Sequence[str]) -> tuple[KnownRunner, Sequence[int]] | None:
    """A package's script, or a target of make."""
    is_script = names[0] in MANAGERS
    if not is_script and names[0] not in ("make", "just"):
        return None
    called = [0]
    for index, name in enumerate(names[1:], 1):
        if name in ("run", "run-script") and is_script:
            called.append(index)
        elif not (re.search(r"^-|=|^\d+$|^workspace$", name) or names[index - 1] in _WORKSPACE_OPTIONS):
            if not (LINT_TASK.fullmatch(name) or _TEST_TASK.fullmatch(name)):
                return None
            runner = KnownRunner(
                f"{'script' if is_script else names[0]} {'test' if name == 't' else name}",
                "node" if is_script else "other",
                kind="lint" if LINT_TASK.fullmatch(name) else "tests",
                harmless=f"-s|{JS_PRINTING}" if is_script else r"-[sBk]|-j ?\d*|--no-print-directory",
            )
            return runner, [*called, index]
    return None


def _script(argv: Sequence[str]) -> tuple[KnownRunner, Sequence[int]] | None:
    """A file that is a test by its name, run as a program."""
    is_interpreted = program_name(argv[0]) in _INTERPRETERS
    index = next((at for at, word in enumerate(argv) if at and word not in ("-u", "-B", "-e")), 0) * is_interpreted
    path = posixpath.normpath(argv[index])
    if (
        (is_interpreted or "/" in argv[0])
        and not path.startswith("-")
        and (holds_tests(path) or _TEST_SCRIPT.search(path))
    ):
        return KnownRunner(f"file {path}", "other", harmless="-[qv]"), range(index + 1)
    return None


def _in_own_folder(step: CommandStep) -> CommandStep:
    """`make -C lib test` as `cd lib && make test`."""
    options = _FOLDER_OPTIONS.get(step.argv[0], "").split()
    for index, word in enumerate(step.argv):
        name, equals, value = word.partition("=")
        if name in options and (equals or index + 1 < len(step.words)):
            rest = step.words[:index] + step.words[index + (1 if equals else 2) :]
            return moved(replace(step, words=rest), value if equals else step.argv[index + 1])
    return step


def _text(words: Sequence[Token]) -> str:
    return " ".join(word.text for word in words)


def _line(*commands: Sequence[Token]) -> str:
    return " && ".join(" ".join(word.source for word in words) for words in commands)
