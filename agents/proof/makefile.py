"""The test and lint targets of a Makefile."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ...tools.common.patterns import deferred
from .invocation import LINT_TASK
from .layout import Lint, ProjectLayout, Suite
from .model import Check
from .recipes import Recipe
from .toolchains.python import environments, lacks_module

MAKEFILE_NAMES = ("GNUmakefile", "makefile", "Makefile")
MAX_EXPANSIONS = 5
MAX_LINE_CHARS = 10_000

_VARIABLE = deferred(r"(?:export +|override +)?([\w.-]+)\s*([:?+!]*)=\s*(.*)")
_RULE = deferred(r"([^\s:=#][^:=#]*)::?([^;#]*)(?:;(.*))?(?:#.*)?")
_REFERENCE = deferred(r"\$\$|\$[({]([\w.-]+)[)}]")
_FUNCTION = deferred(r"\$\$|\$\([^()]*\)|\$[@<^*?]")
_PYTHON_PROGRAM = deferred(r"python[\d.]*|py\.?test|coverage")


@dataclass
class Makefile:
    variables: dict[str, str] = field(default_factory=lambda: {"MAKE": "make", "CURDIR": ".", "PWD": ".", "CC": "cc"})
    prerequisites: dict[str, list[str]] = field(default_factory=dict)
    recipes: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def parse(cls, text: str) -> "Makefile":
        """Both sides of a condition are read, and functions are not evaluated."""
        made = cls()
        targets: list[str] = []
        for whole in text.replace("\\\n", " ").split("\n"):
            line = whole[:MAX_LINE_CHARS]
            if line.startswith("\t"):
                made._add(targets, [], [line])
            elif variable := _VARIABLE.fullmatch(line.strip()):
                name, operator, value = variable.groups()
                if "+" not in operator:
                    made.variables.setdefault(name, "$(shell )" if "!" in operator else value.split("#")[0].strip())
            elif (rule := _RULE.fullmatch(line)) and "=" not in rule[2]:
                targets = made.expand(rule[1]).split()
                made._add(targets, made.expand(rule[2]).split(), [rule[3]] if rule[3] else [])
        return made

    def _add(self, targets: Sequence[str], prerequisites: Sequence[str], lines: Sequence[str]) -> None:
        for target in targets:
            self.prerequisites.setdefault(target, []).extend(prerequisites)
            self.recipes.setdefault(target, []).extend(lines)

    def expand(self, text: str) -> str:
        """What cannot be worked out becomes a variable of the shell."""
        for _ in range(MAX_EXPANSIONS):
            text = _REFERENCE.sub(lambda each: self.variables.get(each[1], "") if each[1] else "$$", text)
            text = text[:MAX_LINE_CHARS]
        for _ in range(MAX_EXPANSIONS):
            text = _FUNCTION.sub(lambda each: "$$" if each[0] == "$$" else "$$UNKNOWN", text)
        return text.replace("$$", "$")

    def is_phony(self, target: str) -> bool:
        return target in self.prerequisites.get(".PHONY", ())


@dataclass(frozen=True)
class Targets:
    layout: ProjectLayout
    folder: str
    makefile: Makefile

    @classmethod
    def of(cls, layout: ProjectLayout, folder: str) -> "Targets":
        text = (
            next(filter(None, (layout.text(folder, name) for name in MAKEFILE_NAMES)), "")
            if layout.which("make")
            else ""
        )
        included = [layout.text(folder, name) for name in re.findall(r"^-?include +([\w./-]+) *$", text, re.MULTILINE)]
        return cls(layout, folder, Makefile.parse("\n".join([text, *included])))

    def applied_to(self, suites: list[Suite]) -> list[Suite]:
        """The folder's suites, with `make test` in the place of those that it runs."""
        target = next((name for name in ("test", "tests", "check") if name in self.makefile.recipes), "")
        recipe = self._recipe(target)
        tests = [run for run in recipe.runs if run.runner.kind == "tests" and not run.runner.name.startswith("make ")]
        if not target or (target == "check" and not tests and (suites or recipe.lints)):
            return suites
        if suites and not (recipe.lines and self._can_work(recipe)):
            return suites
        languages = {run.runner.language for run in tests if run.step.folder == ""}
        # A recipe that only goes into other folders says nothing of the tests in this one.
        delegates = bool(recipe.runs) and all(run.step.folder != "" for run in recipe.runs)
        replaced = (
            [] if delegates else [each for each in suites if each.language in languages or languages <= {"other"}]
        )
        own = replaced[0].checks if len(replaced) == 1 else ()
        alternatives = (own[0].command, *own[0].alternatives) if len(own) == 1 else ()
        check = Check(self._command(target), self.folder, alternatives=alternatives)
        made = [replace(each, checks=(check,), lints=recipe.lints) for each in replaced]
        made = made or [Suite("other", (check,), not delegates, delegates, lints=recipe.lints)]
        return [*made, *(each for each in suites if each not in replaced)]

    def lints(self) -> list[Lint]:
        recipes = {name: self._recipe(name) for name in self.makefile.recipes if LINT_TASK.fullmatch(name)}
        if not recipes and (check := self._recipe("check")).only_lints:
            recipes["check"] = check
        return [
            (Check(self._command(name), self.folder, "lint"), recipe.lints)
            for name, recipe in recipes.items()
            if recipe.lines and self._can_work(recipe) and not recipe.rewrites
        ]

    def _command(self, target: str) -> str:
        # A folder of the target's name would make it "up to date".
        is_shadowed = self.layout.has(self.folder, target) and not self.makefile.is_phony(target)
        return f"make -B {target}" if is_shadowed else f"make {target}"

    def _recipe(self, target: str) -> Recipe:
        return Recipe(list(self._lines(target, set())), self.layout.runners)

    def _lines(self, target: str, seen: set[str]) -> Iterator[str]:
        if target in seen or len(seen) > 100:
            return
        seen.add(target)
        for name in self.makefile.prerequisites.get(target, ()):
            if self.makefile.is_phony(name) or not self.layout.has(self.folder, name):
                yield from self._lines(name, seen)
        for raw in self.makefile.recipes.get(target, ()):
            line = self.makefile.expand(raw).lstrip("\t @+-")
            if again := re.fullmatch(r"make((?: +[\w:-]+)+) *", line):
                yield from (each for name in again[1].split() for each in self._lines(name, seen))
            if line:
                yield line

    def _can_work(self, recipe: Recipe) -> bool:
        own = [each for each in environments(self.layout, self.folder) if each.is_in_project]
        # It would miss the project's environment, or have uv bring that up to date over the network.
        if own and any(name == "uv" or self._misses(name, own[0].home) for name in recipe.programs):
            return False
        if any(lacks_module(self.layout, step.argv) for step in recipe.steps):
            return False
        built = self.makefile.recipes
        return recipe.can_work(
            lambda name: (
                bool(self.layout.which(name))
                or ("/" in name and (self.layout.has(self.folder, name) or name.removeprefix("./") in built))
            )
        )

    def _misses(self, program: str, home: str) -> bool:
        if "PATH" in self.makefile.variables or not _PYTHON_PROGRAM.fullmatch(program):
            return False
        return not (self.layout.which(program) or "").startswith(f"{self.layout.project / home}/")
