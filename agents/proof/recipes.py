"""What a Makefile's target or a package's script would run, and whether that can work here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...tools.common.patterns import deferred
from .command_steps import CommandStep, read_steps
from .invocation import Invocation, KnownRunner, plain_command, recognise

MAX_LINES = 100

_BUILT_IN = deferred(
    r"[.:\[]|cd|echo|printf|export|set|unset|source|test|true|false|exit|exec|eval|trap|pushd|popd|read|wait|type|local"
)
_INSTALLS = deferred(
    r"(?:(?:uv )?pip3?|npm|pnpm|yarn|bun|poetry|pdm|pipenv|uv|go|cargo|bundle|conda|apt(?:-get)?|brew|playwright)"
    r" (?:install|i|ci|sync|add|get|mod download)(?: |$)|(?:tox|nox|pre-commit|venv|virtualenv|curl|wget)(?: |$)|yarn$"
    r"|go run \S+@"
)
_REWRITES = deferred(
    r"(?!.* --(?:check|diff))(?:black|isort|ruff format|go fmt|cargo fmt)(?: |$)|(?:gofmt|goimports|prettier).* -w\b"
    r"|.* --(?:fix|write|apply)(?:-only)?(?: |$)"
)


@dataclass(frozen=True)
class Recipe:
    """Lines of shell, with those of the targets or scripts that they call."""

    lines: Sequence[str]
    runners: Sequence[KnownRunner] = ()

    @cached_property
    def steps(self) -> list[CommandStep]:
        return [step for line in self.lines[:MAX_LINES] for step in read_steps(line)]

    @cached_property
    def runs(self) -> list[Invocation]:
        return [run for step in self.steps if (run := recognise(step, self.runners))]

    @cached_property
    def commands(self) -> list[str]:
        """Without their launchers."""
        return list(filter(None, map(plain_command, self.steps)))

    @cached_property
    def programs(self) -> list[str]:
        """What must be installed. A program in a condition or in another folder may not be needed, or not be here."""
        steps = (step for step in self.steps if step.understood and step.folder == "")
        firsts = (next((word for word in step.argv if "=" not in word), ":") for step in steps)
        return [name for name in firsts if not _BUILT_IN.fullmatch(name) and "$" not in name]

    @property
    def lints(self) -> frozenset[str]:
        return frozenset(run.runner.name for run in self.runs if run.runner.kind == "lint")

    @property
    def only_lints(self) -> bool:
        runs = [run for run in self.runs if not run.runner.name.startswith(("script ", "make "))]
        return bool(runs) and all(run.runner.kind == "lint" for run in runs)

    @property
    def rewrites(self) -> bool:
        return any(map(_REWRITES.match, self.commands))

    def can_work(self, is_installed: Callable[[str], bool]) -> bool:
        """Offline, and with what is here."""
        return all(map(is_installed, self.programs)) and not any(map(_INSTALLS.match, self.commands))
