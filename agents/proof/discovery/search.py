"""Which packages a change bears on, and their checks."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event

from ....tools.code.roles import is_artefact, is_prose, is_test, language_of
from ..invocation import invocations
from ..model import Check
from . import compiled, make, node, python
from .layout import Package, ProjectLayout, Suite, above, is_sample, upwards

# With no suite at the root, how many packages are named at the start, and how deep they are sought.
MAX_USUAL_PACKAGES = 4
MAX_USUAL_DEPTH = 2
# How many packages are tested because they depend on a changed one, and how deep they are sought.
MAX_DEPENDENTS = 12
MAX_PACKAGE_DEPTH = 4

# A check, and the names of the linters or scripts that it is made of.
Lint = tuple[Check, frozenset[str]]


@dataclass(frozen=True)
class _Language:
    is_package: Callable[[ProjectLayout, str], bool]
    package: Callable[[ProjectLayout, str], Package]
    suite: Callable[[ProjectLayout, str], Suite | None]
    lints: Callable[[ProjectLayout, str], list[Lint]] | None = None


_LANGUAGES = {
    "python": _Language(python.is_package, python.package, python.suite, python.lints),
    "node": _Language(node.is_package, node.package, node.suite, node.lints),
    "go": _Language(compiled.is_module, compiled.module, compiled.go_suite),
    "rust": _Language(compiled.is_crate, compiled.crate, compiled.rust_suite),
}


def find_checks(project: Path, changed: Collection[str], environment: Mapping[str, str], stop: Event) -> list[Check]:
    """The checks that bear on the changed paths, tests first. With no paths, the project's usual checks."""
    code = sorted(path for path in changed if not is_prose(path) and not is_artefact(path))
    search = _Search(ProjectLayout(project, code, environment, stop))
    if changed:
        places = dict.fromkeys((above(path)[0], language_of(path) or "other", is_test(path)) for path in code)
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
class _Search:
    layout: ProjectLayout
    _suites: dict[str, list[Suite]] = field(default_factory=dict)
    _lints: dict[tuple[str, str], list[Lint]] = field(default_factory=dict)
    _packages: dict[str, dict[str, Package]] = field(default_factory=dict)

    def usual_suites(self) -> list[Suite]:
        own = self._suites_in("")
        if not all(suite.delegates and suite.language != "other" for suite in own):
            return own
        others = [name for name in _LANGUAGES if all(suite.language != name for suite in own)]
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
        nearest = next(filter(None, speaking), []) if language in _LANGUAGES else []
        # What no suite of its own language tests is data to the package that holds it.
        nearest = nearest or next(iter(held), [])
        languages = {language, *(suite.language for suite in nearest)}
        holding = [suite for suite in nearest if self._holds(suite, folder)]
        # For a package with no tests, one that delegates would run only those of its siblings.
        found = [suite for suite in nearest if suite in holding or not suite.delegates]
        if is_test_file:
            return found
        found += [each for suites in held for each in suites if each.language in languages and each.has_own_tests]
        left_out = [each for suite in holding for each in suite.leaves_out][:MAX_DEPENDENTS]
        found += [suite for each in left_out for suite in self._suites_of(each, "python")]
        languages -= {suite.language for suite in holding if suite.delegates}
        return found + [each for name in sorted(languages) for each in self._dependents(folder, name)]

    def lints_for(self, folder: str, language: str) -> list[Lint]:
        return next(filter(None, (self._lints_in(each, language) for each in upwards(folder))), [])

    def _holds(self, suite: Suite, folder: str) -> bool:
        """Whether no other package lies between the suite and a folder below it."""
        kind = _LANGUAGES.get(suite.language)
        between = upwards(folder)[: upwards(folder).index(suite.checks[0].folder)]
        return not kind or not any(kind.is_package(self.layout, each) for each in between)

    def _suites_in(self, folder: str) -> list[Suite]:
        if folder not in self._suites:
            languages = [each for each in _LANGUAGES.values() if each.is_package(self.layout, folder)]
            suites = [suite for each in languages if (suite := each.suite(self.layout, folder))]
            self._suites[folder] = targets.applied_to(suites) if (targets := self._targets(folder)) else suites
        return self._suites[folder]

    def _suites_of(self, folder: str, language: str) -> list[Suite]:
        suites = self._suites_in(folder) if _LANGUAGES[language].is_package(self.layout, folder) else []
        return [suite for suite in suites if suite.language == language]

    def _lints_in(self, folder: str, language: str) -> list[Lint]:
        if (folder, language) not in self._lints:
            found = targets.lints() if (targets := self._targets(folder)) else []
            for name, each in _LANGUAGES.items():
                if each.lints and language in (name, "other") and each.is_package(self.layout, folder):
                    found += each.lints(self.layout, folder)
            self._lints[folder, language] = found
        return self._lints[folder, language]

    def _targets(self, folder: str) -> make.Targets | None:
        has_makefile = self.layout.has(folder, *make.NAMES) and not is_sample(folder)
        return make.Targets.of(self.layout, folder) if has_makefile else None

    def _dependents(self, folder: str, language: str) -> list[Suite]:
        """The suites of the packages that depend on the one around `folder`, directly or not, nearest first."""
        if language not in _LANGUAGES:
            return []
        if language not in self._packages:
            kind = _LANGUAGES[language]
            folders = [each for each in self._all_folders if kind.is_package(self.layout, each)]
            self._packages[language] = {each: kind.package(self.layout, each) for each in folders}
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
