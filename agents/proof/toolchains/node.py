"""JavaScript and TypeScript: their packages, package managers and scripts, and the runners that those call."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial

from ....tools.common.patterns import deferred
from ..command_steps import read_steps
from ..invocation import JS_PRINTING, LINT_TASK, MANAGERS, KnownRunner, split_launcher
from ..layout import Lint, Package, ProjectLayout, Suite, is_sample, upwards
from ..model import Check
from ..recipes import MAX_LINES, Recipe
from ..reports.run_setup import RunSetup
from .toolchain import Toolchain

MAX_TESTS_READ = 20

_LOCKS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock",),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json",),
}
_TEST_SCRIPTS = ("test", "test:ci", "test:run", "test:once", "test:unit", "test-unit", "unit", "test:node", "tests")
_WATCH = deferred(r" --watch(?:All)?(?:=true)?(?= |$)|(?<=\bvitest) (?:watch|dev|-w)\b|(?<=\bmocha) -w\b")
_DELEGATES = deferred(
    r"(?:turbo|lerna|nx|wsrun|rush|moon) |yarn workspaces? "
    r"|(?:npm|pnpm|bun|yarn) (?:.* )?(?:-r|--recursive|-ws?|--workspaces?|--filter|-F|--prefix|-C|--cwd)(?:[ =]|$)"
)
_RUNS_SCRIPTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")

_RUNNERS = (
    KnownRunner("node", "node", r"node(?: --[\w=./-]+| --(?:import|require|loader) \S+)* --test", harmless=JS_PRINTING),
    KnownRunner("jest", "node", r"jest|react-scripts test", harmless=f"{JS_PRINTING}|-i"),
    KnownRunner("vitest", "node", r"vitest(?: run)?", harmless=JS_PRINTING),
    KnownRunner("mocha", "node", r"_?mocha", harmless=rf"{JS_PRINTING}|-R \S+"),
    *(KnownRunner(name, "node") for name in ("ava", "tap", "tape", "uvu", "jasmine", "borp", "bun test", "deno test")),
    *(KnownRunner(name, "node", kind="lint") for name in ("eslint", "tsc", "vue-tsc", "oxlint", "xo", "standard")),
    KnownRunner("biome", "node", "biome (?:check|lint|ci)", "lint"),
)


def is_package(layout: ProjectLayout, folder: str) -> bool:
    return not folder or (layout.has(folder, "package.json") and not is_sample(folder))


def _package(layout: ProjectLayout, folder: str) -> Package:
    kinds = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
    needs = frozenset(name for kind in kinds for name in layout.table(folder, "package.json", kind))
    return Package(str(layout.table(folder, "package.json").get("name", "")), needs)


def _suite(layout: ProjectLayout, folder: str) -> Suite | None:
    scripts = _Scripts(layout, folder)
    names = scripts.test_scripts()
    if not names and (not is_package(layout, folder) or any(map(partial(_has_tests, layout), upwards(folder)[1:]))):
        return None
    tests = layout.tests(folder, "node", partial(_has_tests, layout), limit=1 if names else MAX_TESTS_READ)
    if not names:
        is_native = any("node:test" in layout.text(folder, name) for name in tests)
        return Suite("node", (Check("node --test", folder),)) if is_native else None
    recipe = scripts.recipe(names[0])
    first, *rest = dict.fromkeys(command for name in names[:2] for command in scripts.commands(name))
    runs = [run.runner.name for run in recipe.runs if run.runner.kind == "tests" and run.step.folder == ""]
    direct = [name for name in runs if not name.startswith("script ")]
    goes_below = any(map(_DELEGATES.match, recipe.commands)) or any(step.folder != "" for step in recipe.steps)
    delegates = goes_below and not direct
    has_own_tests = not delegates and (bool(tests) or any(name.startswith("file ") for name in direct))
    lints = recipe.lints | {f"script {name}" for name in scripts.called_by(names[0])}
    return Suite("node", (Check(first, folder, alternatives=tuple(rest)),), has_own_tests, delegates, lints=lints)


def _lints(layout: ProjectLayout, folder: str) -> list[Lint]:
    scripts = _Scripts(layout, folder)
    found = []
    for name in scripts.table:
        if not (LINT_TASK.fullmatch(name) or (name == "check" and scripts.recipe(name).only_lints)):
            continue
        recipe = scripts.recipe(name)
        if scripts.can_work(name) and not recipe.rewrites and not scripts.watches(name):
            first, *rest = scripts.commands(name)
            # Two scripts may call `tsc` on different files, so only their names tell what they share.
            called = frozenset(f"script {each}" for each in scripts.called_by(name) if each != name)
            found.append((Check(first, folder, "lint", tuple(rest)), called))
    return found


def _has_tests(layout: ProjectLayout, folder: str) -> bool:
    return is_package(layout, folder) and bool(_Scripts(layout, folder).test_scripts())


@dataclass(frozen=True)
class _Scripts:
    layout: ProjectLayout
    folder: str

    @cached_property
    def table(self) -> dict[str, str]:
        declared = (
            self.layout.table(self.folder, "package.json", "scripts")
            if self.layout.has(self.folder, "package.json")
            else {}
        )
        return {name: script for name, script in declared.items() if isinstance(script, str)}

    def test_scripts(self) -> list[str]:
        """Best first."""
        names = [name for name in _TEST_SCRIPTS if name in self.table and not self._is_placeholder(name)]
        return sorted(
            names, key=lambda name: (not self.can_work(name), self.watches(name), self.recipe(name).only_lints)
        )

    def commands(self, name: str) -> list[str]:
        """The ways to run a script once, best first."""
        script = self.table[name]
        if _WATCH.search(script) and len(steps := read_steps(once := _WATCH.sub("", script))) == 1:
            launcher, words = split_launcher(steps[0].words)
            variables = [word.source for word in launcher if "=" in word.text and word.text[0] != "-"]
            local = [] if words and words[0].text == "node" else ["npx", "--no-install"]
            run = ["--run"] if "vitest" in once else []
            return [" ".join([*variables, *local, *(word.source for word in words), *run])]
        last = next(reversed(Recipe([script]).commands), "")
        option = "--run" if re.match(r"vitest(?!.* (?:--)?run\b)(?: |$)", last) else ""
        option = "--watchAll=false" if re.match(r"(?:react-scripts|craco) test", last) else option
        option = "--watch=false" if re.match(r"ng test(?!.*watch)", last) else option
        commands = []
        for manager in dict.fromkeys([self._manager(), "npm"]):
            call = "test" if name == "test" and manager != "bun" else f"run {shlex.quote(name)}"
            commands.append(
                " ".join(filter(None, [manager, call, "--" if option and manager == "npm" else "", option]))
            )
        return commands

    def recipe(self, name: str) -> Recipe:
        return Recipe([self.table[each] for each in self.called_by(name)], self.layout.runners)

    def called_by(self, name: str) -> list[str]:
        """The script itself, and those that run with it."""
        found = [name]
        for each in found:
            around = [f"pre{each}", f"post{each}", *self._named_in(self.table[each])]
            found += [other for other in dict.fromkeys(around) if other in self.table and other not in found]
            del found[MAX_LINES:]
        return found

    def can_work(self, name: str) -> bool:
        return self.recipe(name).can_work(self._is_installed)

    def watches(self, name: str) -> bool:
        return any(_WATCH.search(line) for line in self.recipe(name).lines)

    def _named_in(self, script: str) -> Iterator[str]:
        for command in Recipe([script]).commands:
            program, _, rest = command.partition(" ")
            words = [word for word in rest.split() if word != "run" and not word.startswith("-")]
            if program in (*MANAGERS, "node") and not _DELEGATES.match(command):
                yield from words[:1]
            elif program in _RUNS_SCRIPTS:
                yield from (
                    name for word in words for name in self.table if fnmatchcase(name, word.removeprefix("npm:"))
                )

    def _is_placeholder(self, name: str) -> bool:
        return all(re.match(r"(?:echo|exit|true)\b", each) for each in Recipe([self.table[name]]).commands)

    def _is_installed(self, program: str) -> bool:
        if "/" in program:
            return self.layout.has(self.folder, program)
        here = self.layout.project / self.folder
        names = (f"node_modules/.bin/{program}", ".pnp.cjs")
        is_local = any(os.path.exists(each / name) for each in (here, *here.parents) for name in names)  # noqa: PTH110
        return is_local or bool(self.layout.which(program))

    def _manager(self) -> str:
        for folder in upwards(self.folder):
            declared = str(self.layout.table(folder, "package.json").get("packageManager", "")).partition("@")[0]
            locked = (name for name, locks in _LOCKS.items() if self.layout.has(folder, *locks))
            if manager := declared if declared in MANAGERS else next(locked, ""):
                return manager if self.layout.which(manager) else "npm"
        return "npm"


def _prepare(setup: RunSetup) -> None:
    """The probe finds out which runner it is in, and writes records."""
    setup.prepend("NODE_OPTIONS", f"--require {json.dumps(str(setup.probes / 'node.cjs'), ensure_ascii=False)}")


NODE = Toolchain(
    _RUNNERS,
    settings_files=r"\.mocharc\.\w+|(jest|vitest)[\w.-]*\.(config|setup|workspace)\.\w+",
    is_package=is_package,
    suite=_suite,
    lints=_lints,
    package=_package,
    prepare=_prepare,
)
