"""The commands that judge a project, found by reading its files. Everything here blocks, and nothing is run."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event

from ...tools.code.roles import is_artefact, is_prose, is_test
from .command_steps import Token, enter, relative
from .commands import invocations, same_check
from .invocation import Invocation
from .layout import Lint, Package, ProjectLayout, Suite, above, is_sample, upwards
from .makefile import MAKEFILE_NAMES, Targets
from .model import Check
from .toolchains import TOOLCHAINS, known_runners, toolchain_of

# With no suite at the root, how many packages are named at the start, and how deep they are sought.
MAX_USUAL_PACKAGES = 4
MAX_USUAL_DEPTH = 2
# How many packages are tested because they depend on a changed one, and how deep they are sought.
MAX_DEPENDENTS = 12
MAX_PACKAGE_DEPTH = 4
# Where no tests are found, how many of the model's own commands become checks.
MAX_ADOPTED = 5


def find_checks(project: Path, changed: Collection[str], environment: Mapping[str, str], stop: Event) -> list[Check]:
    """The checks that bear on the changed paths, tests first. With no paths, the project's usual checks."""
    code = sorted(path for path in changed if not is_prose(path) and not is_artefact(path))
    search = _CheckSearch(ProjectLayout(project, code, environment, stop, known_runners()))
    if changed:
        places = dict.fromkeys((above(path)[0], toolchain_of(path), is_test(path)) for path in code)
        suites = [suite for place in places if not stop.is_set() for suite in search.suites_for(*place)]
        lints = [
            lint for folder, language, _ in places if not stop.is_set() for lint in search.lints_for(folder, language)
        ]
    else:
        suites = search.usual_suites()
        lints = search.lints_for("", "other")
    tests = [check for suite in suites for check in suite.checks]
    return list(dict.fromkeys([*tests, *_not_yet_run(lints, suites)]))


def _not_yet_run(lints: Iterable[Lint], suites: Sequence[Suite]) -> list[Check]:
    """Without those that a test script or another of them runs anyway."""
    done = {(suite.checks[0].folder, name) for suite in suites for name in suite.lints}
    kept = []
    for check, parts in sorted(dict.fromkeys(lints), key=lambda lint: -len(lint[1])):
        own = {(check.folder, run.runner.name) for run in invocations(check.command)}
        inner = {(check.folder, name) for name in parts}
        if not (own & done or (inner and inner <= done)):
            kept.append(check)
            done |= own | inner
    return kept


@dataclass
class _CheckSearch:
    layout: ProjectLayout
    _suites: dict[str, list[Suite]] = field(default_factory=dict)
    _lints: dict[tuple[str, str], list[Lint]] = field(default_factory=dict)
    _packages: dict[str, dict[str, Package]] = field(default_factory=dict)

    def usual_suites(self) -> list[Suite]:
        own = self._suites_in("")
        if not all(suite.delegates and suite.language != "other" for suite in own):
            return own
        others = [name for name in TOOLCHAINS if all(suite.language != name for suite in own)]
        folders = self._folders(1 if own else MAX_USUAL_DEPTH)
        if own:
            below = (suite for each in folders for name in others for suite in self._suites_of(each, name))
        else:
            below = (suite for each in folders for suite in self._suites_in(each))
        return [*own, *islice(below, MAX_USUAL_PACKAGES)]

    def suites_for(self, folder: str, language: str, is_test_file: bool) -> list[Suite]:
        """For a file of this language in this folder."""
        held = [suites for each in upwards(folder) if (suites := self._suites_in(each))]
        speaking = ([suite for suite in suites if suite.language in (language, "other")] for suites in held)
        nearest = next(filter(None, speaking), []) if language in TOOLCHAINS else []
        # What no suite of its own language tests is data to the package that holds it.
        nearest = nearest or next(iter(held), [])
        languages = {language, *(suite.language for suite in nearest)}
        holding = [suite for suite in nearest if self._holds(suite, folder)]
        # For a package with no tests, one that delegates would run only those of its siblings.
        found = [suite for suite in nearest if suite in holding or not suite.delegates]
        if is_test_file:
            return found
        found += [each for suites in held for each in suites if each.language in languages and each.has_own_tests]
        left_out = [(below, suite.language) for suite in holding for below in suite.leaves_out][:MAX_DEPENDENTS]
        found += [suite for place in left_out for suite in self._suites_of(*place)]
        languages -= {suite.language for suite in holding if suite.delegates}
        return found + [each for name in sorted(languages) for each in self._dependents(folder, name)]

    def lints_for(self, folder: str, language: str) -> list[Lint]:
        return next(filter(None, (self._lints_in(each, language) for each in upwards(folder))), [])

    def _holds(self, suite: Suite, folder: str) -> bool:
        """Whether no other package lies between the suite and a folder below it."""
        toolchain = TOOLCHAINS.get(suite.language)
        between = upwards(folder)[: upwards(folder).index(suite.checks[0].folder)]
        return not toolchain or not any(toolchain.is_package(self.layout, each) for each in between)

    def _suites_in(self, folder: str) -> list[Suite]:
        if folder not in self._suites:
            languages = [each for each in TOOLCHAINS.values() if each.is_package(self.layout, folder)]
            suites = [suite for each in languages if (suite := each.suite(self.layout, folder))]
            self._suites[folder] = targets.applied_to(suites) if (targets := self._targets(folder)) else suites
        return self._suites[folder]

    def _suites_of(self, folder: str, language: str) -> list[Suite]:
        suites = self._suites_in(folder) if TOOLCHAINS[language].is_package(self.layout, folder) else []
        return [suite for suite in suites if suite.language == language]

    def _lints_in(self, folder: str, language: str) -> list[Lint]:
        if (folder, language) not in self._lints:
            found = targets.lints() if (targets := self._targets(folder)) else []
            for name, each in TOOLCHAINS.items():
                if language in (name, "other") and each.is_package(self.layout, folder):
                    found += each.lints(self.layout, folder)
            self._lints[folder, language] = found
        return self._lints[folder, language]

    def _targets(self, folder: str) -> Targets | None:
        has_makefile = self.layout.has(folder, *MAKEFILE_NAMES) and not is_sample(folder)
        return Targets.of(self.layout, folder) if has_makefile else None

    def _dependents(self, folder: str, language: str) -> list[Suite]:
        """The suites of the packages that depend on the one around `folder`, directly or not, nearest first."""
        if language not in TOOLCHAINS:
            return []
        if language not in self._packages:
            toolchain = TOOLCHAINS[language]
            folders = [each for each in self._all_folders if toolchain.is_package(self.layout, each)]
            self._packages[language] = {each: toolchain.package(self.layout, each) for each in folders}
        packages = self._packages[language]
        reached = [each for each in upwards(folder) if each in packages][:1]
        for each in reached:
            reached += [
                name for name, other in packages.items() if packages[each].name in other.needs and name not in reached
            ]
        suites = (suite for each in reached[1:] if not _is_example(each) for suite in self._suites_of(each, language))
        return list(islice((each for each in suites if not each.delegates), MAX_DEPENDENTS))

    @cached_property
    def _all_folders(self) -> list[str]:
        return ["", *self._folders(MAX_PACKAGE_DEPTH)]

    def _folders(self, depth: int) -> list[str]:
        found = self.layout.folders("", lambda folder: folder.count("/") < depth)
        return sorted(filter(None, found), key=lambda folder: (_is_example(folder), folder.count("/"), folder))


def _is_example(folder: str) -> bool:
    return not {"example", "examples", "docs", "templates", "benchmarks", "playground"}.isdisjoint(folder.split("/"))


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
