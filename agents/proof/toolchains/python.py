"""Python: its packages and environments, pytest and unittest, and its declared linters."""

import os
import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from ....tools.code.roles import is_test
from ....tools.common.patterns import deferred
from ....tools.shell.python_path import with_first
from ..command_steps import relative
from ..invocation import KnownRunner, program_name
from ..layout import Lint, Package, ProjectLayout, Suite, above, is_sample, upwards
from ..model import Check
from ..reports import pytest_junit
from ..reports.run_setup import RunSetup
from .toolchain import Toolchain

MAX_TESTS_SEEN = 300
MAX_TESTS_READ = 40

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
# These mark a package only where the project as a whole has no manifest.
_HINTS = ("requirements.txt", "pytest.ini", "tox.ini", "Pipfile", "manage.py")
_MANAGERS = {"poetry": "poetry.lock", "uv": "uv.lock", "pdm": "pdm.lock", "pipenv": "Pipfile", "hatch": "hatch.toml"}
_MANAGER_TABLES = deferred(r"^\[tool\.(poetry|uv|pdm(?=\.dev|\.scripts)|hatch(?=\.envs))\b", re.MULTILINE)
_PYTEST_TABLE = deferred(r"^\[(?:tool[.:])?pytest.*(?:\n(?!\[).*)*", re.MULTILINE)
_PYTEST_STYLE = deferred(r"^(?:(?:async )?def test|import pytest|from pytest|class Test\w*(?:\((?:object)?\))?:)", re.M)
_REQUIREMENT = deferred(r"""(?:^|["'\s])([A-Za-z][\w.-]*)""")

_RUNNERS = (
    KnownRunner(
        "pytest",
        "python",
        r"py\.?test",
        harmless=r"-[qvsxl]+|-r[a-zA-Z]+|--(?:no-header|no-summary|exitfirst|disable-warnings|showlocals|no-cov|ff)"
        r"|--(?:tb|maxfail|durations|color|capture|cov-report|junit-?xml)[= ]\S+|--cov(?:=\S+)?|-n ?\w+"
        r"|-p no:(?:cacheprovider|warnings)|\./?",
        needed=r"-p (?!no:(?:python|unittest|doctest))\S+|--(?:import-mode|ds|asyncio-mode|rootdir)[= ]\S+"
        r"|(?:-o|--override-ini)[= ](?:pythonpath=\S+|addopts=)",
    ),
    KnownRunner("unittest", "python", harmless=r"-[qvbfc]+|--(?:buffer|failfast|locals)|discover|-[st] \./?"),
    KnownRunner(
        "django", "python", r"(?:python )?manage\.py test", harmless=r"-v ?\d|--noinput", needed=r"--settings[= ]\S+"
    ),
    KnownRunner("tox", "python", harmless="-[qv]+"),
    KnownRunner("nox", "python"),
    KnownRunner("ruff", "python", "ruff check", "lint", r"-q|\./?"),
    *(KnownRunner(name, "python", kind="lint") for name in ("mypy", "pyright", "flake8", "pylint")),
)


@dataclass(frozen=True)
class Environment:
    """A Python installation or virtual environment."""

    # How its Python is called from the package's folder.
    python: str
    # Absolute, or relative to the project. Empty if only a manager knows.
    home: str = ""

    @property
    def is_in_project(self) -> bool:
        return bool(self.home) and not self.home.startswith("/")


def is_package(layout: ProjectLayout, folder: str) -> bool:
    if not folder:
        return True
    is_marked = layout.has(folder, *_MANIFESTS) or (layout.has(folder, *_HINTS) and not layout.has("", *_MANIFESTS))
    return is_marked and not (layout.has(folder, "__init__.py") or is_sample(folder) or is_test(f"{folder}/"))


def _package(layout: ProjectLayout, folder: str) -> Package:
    project = layout.table(folder, "pyproject.toml", "project")
    poetry = layout.table(folder, "pyproject.toml", "tool", "poetry")
    setup = layout.text(folder, "setup.py") + layout.text(folder, "setup.cfg")
    named = re.search(r"""\bname\s*=\s*["']?([\w.-]+)""", setup)
    name = project.get("name") or poetry.get("name") or (named[1] if named else posixpath.basename(folder))
    declared = [
        *(project.get(key) for key in ("dependencies", "optional-dependencies")),
        *(poetry.get(key) for key in ("dependencies", "dev-dependencies", "group")),
        layout.table(folder, "pyproject.toml", "dependency-groups"),
        *re.findall(r"(?:_requires?)\s*=\s*(\[[^\]]*\]|(?:\n[ \t]+.*)+)", setup),
        layout.text(folder, "requirements.txt").replace("/", " "),
    ]
    needs = _REQUIREMENT.findall(" ".join(str(each) for each in declared if each))
    return Package(_canonical(str(name)), frozenset(map(_canonical, needs)))


def _suite(layout: ProjectLayout, folder: str) -> Suite | None:
    tests = _tests(layout, folder)
    settings = _pytest_settings(layout, folder)
    nested = _nested_suites(layout, folder, settings)
    if not (tests or (settings and nested) or re.search("python_files|doctest", settings)):
        return None
    texts = [layout.text(folder, name) for name in tests[: MAX_TESTS_READ if layout.changed else MAX_TESTS_READ // 4]]
    found = environments(layout, folder)
    prefix = (
        "PYTHONPATH=src " if _needs_source_path(layout, folder, texts, found) and "pythonpath" not in settings else ""
    )
    pythons = [f"{prefix}{each.python}" for each in found]
    ignored = sorted({_widest_without(tests, relative(each, folder)) for each in nested}) if tests else []
    doctests = [] if "--doctest" in settings else _doctest_arguments(layout, folder, tests)
    options = shlex.join(["-q", *(f"--ignore={each}" for each in ignored), *doctests])
    programs = [f"{python} -m pytest" for python in pythons]
    programs += [f"{python.removesuffix('python')}pytest" for python in pythons if python.endswith(" run python")]
    programs += [f"{prefix}pytest"] if layout.which("pytest") else []
    pytest = [f"{program} {options}" for program in programs]
    if (
        not tests
        or (doctests and _has_module(layout, found[0], "pytest"))
        or _needs_pytest(layout, folder, tests, texts)
    ):
        ways = [pytest]
    else:
        ways = _unittest_ways(layout, folder, tests, pythons, pytest)
        if len(ways) > 1 and _has_module(layout, found[0], "pytest") and all(map(_is_named_for_pytest, tests)):
            ways = [pytest]
        elif any(_pytest_settings(layout, each) for each in upwards(folder)):
            ways = [list(dict.fromkeys([*pytest, *(ways[0] if len(ways) == 1 else ())]))]
    checks = tuple(Check(first, folder, alternatives=tuple(rest)) for first, *rest in ways)
    return Suite("python", checks, bool(tests), bool(nested and not tests), tuple(nested) if tests else ())


def _lints(layout: ProjectLayout, folder: str) -> list[Lint]:
    tools = layout.table(folder, "pyproject.toml", "tool")
    ruff = layout.table(folder, "pyproject.toml", "tool", "ruff")
    ruff = layout.table(folder, "ruff.toml") or layout.table(folder, ".ruff.toml") or ruff
    declared = {}
    if "ruff" in tools or layout.has(folder, "ruff.toml", ".ruff.toml"):
        declared["ruff"] = "ruff check --no-fix" if ruff.get("fix") else "ruff check"
    ini = "\n".join(layout.text(folder, name) for name in ("mypy.ini", ".mypy.ini", "setup.cfg"))
    in_ini = re.search(r"^\[mypy\](?:\n(?!\[).*)*?\n(?:files|packages|modules) *=", ini, re.MULTILINE)
    if in_ini or {"files", "packages", "modules"} & set(layout.table(folder, "pyproject.toml", "tool", "mypy")):
        declared["mypy"] = "mypy"
    if not declared:
        return []
    own = environments(layout, folder)[0]
    is_own = own.is_in_project or own.home in map(layout.environment.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))
    return [
        (Check(f"{own.python} -m {command}", folder, "lint"), frozenset({name}))
        for name, command in declared.items()
        if is_own and _has_module(layout, own, name)
    ]


def environments(layout: ProjectLayout, folder: str) -> list[Environment]:
    """Where the package's code may run, best first. There is at least one."""
    found = []
    for level in upwards(folder):
        here = [
            Environment(shlex.quote(relative(f"{home}/bin/python", folder)), home) for home in _homes(layout, level)
        ]
        found += sorted(here, key=lambda each: not _has_module(layout, each, "pytest"))
    found += _active(layout, "VIRTUAL_ENV")
    for level in upwards(folder):
        tables = _MANAGER_TABLES.findall(layout.text(level, "pyproject.toml"))
        managers = [name for name, lock in _MANAGERS.items() if name in tables or layout.has(level, lock)]
        found += [Environment(f"{name} run python") for name in managers if layout.which(name)]
    found += _active(layout, "CONDA_PREFIX")
    name = "python" if layout.which("python") and not layout.which("python3") else "python3"
    found.append(Environment(name, str(Path(layout.which(name) or "/usr/bin/python3").parent.parent)))
    return list({each.python: each for each in found}.values())


def lacks_module(layout: ProjectLayout, argv: Sequence[str]) -> bool:
    """Whether this is `python -m TOOL`, for a well-known tool that the Python on the PATH does not have."""
    if len(argv) < 3 or program_name(argv[0]) != "python" or argv[1] != "-m" or not (path := layout.which(argv[0])):
        return False
    is_tool = argv[2] in ("coverage", "mypy", "ruff", "flake8", "pylint", "black", "isort", "pyright", "nose")
    return is_tool and not _has_module(layout, Environment(argv[0], str(Path(path).parent.parent)), argv[2])


def _homes(layout: ProjectLayout, folder: str) -> list[str]:
    """The environments in a folder, or together in a folder of their own. Those of tox are not the project's."""
    names = dict.fromkeys([".venv", "venv", *layout.listing(folder).folders])
    homes = [posixpath.join(folder, name) for name in names]
    holders = [home for home in homes if re.search(r"(?:envs?|\.direnv|\.hatch)$", home)]
    homes += [f"{holder}/{name}" for holder in holders for name in layout.listing(holder).folders]
    return [home for home in homes if layout.has(home, "bin/python") and layout.has(home, "pyvenv.cfg", "conda-meta")]


def _active(layout: ProjectLayout, variable: str) -> list[Environment]:
    home = layout.environment.get(variable, "")
    if not home.startswith("/") or not layout.has(home, "bin/python"):
        return []
    is_on_path = layout.which("python3") == f"{home}/bin/python3"
    return [Environment("python3" if is_on_path else shlex.quote(f"{home}/bin/python"), home)]


def _sites(layout: ProjectLayout, environment: Environment) -> list[Path]:
    if not environment.home:
        return []
    homes = [layout.project / environment.home]
    if not layout.has(environment.home, "pyvenv.cfg"):
        homes += [homes[0] / "local", Path(layout.environment.get("HOME", "/"), ".local")]
    return [site for home in homes for site in home.glob("lib/python*/*-packages")]


def _has_module(layout: ProjectLayout, environment: Environment, name: str) -> bool:
    return any(os.path.isdir(site / name) for site in _sites(layout, environment))  # noqa: PTH112


def _tests(layout: ProjectLayout, folder: str) -> list[str]:
    """Less the modules of the source that only have a name like a test's."""
    names = layout.tests(folder, "python", partial(is_package, layout), MAX_TESTS_SEEN)
    doubtful = [name for name in names if name.startswith("src/") and not is_test(f"{posixpath.dirname(name)}/")]
    texts = {name: layout.text(folder, name) for name in doubtful[:MAX_TESTS_READ]}
    return [name for name in names if name not in texts or re.search(r"def test|Test", texts[name])]


def _pytest_settings(layout: ProjectLayout, folder: str) -> str:
    for name in ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"):
        if table := _PYTEST_TABLE.search(layout.text(folder, name)):
            return table[0]
    return "[pytest]" if layout.has(folder, "pytest.ini") else ""


def _doctest_arguments(layout: ProjectLayout, folder: str, tests: Sequence[str]) -> list[str]:
    """Doctests that only tox, nox or a Makefile asks for are part of the suite too."""
    texts = (layout.text(folder, name) for name in ("tox.ini", "noxfile.py", "Makefile"))
    line = next((line for text in texts for line in re.findall(r"^[^#\n]*pytest.*--doctest-modules.*", text, re.M)), "")
    if not line:
        return []
    named = re.findall(r"(?<![\w=-])\w[\w./-]*", re.sub(r"\$?[{(][\w:]*[})]/?", "", line))
    paths = [each for name in named for each in (name, f"src/{name}") if layout.has(folder, each.rstrip("/"))]
    paths = [each.rstrip("/") for each in paths if not each.endswith(("pytest", "python"))]
    others = {name.partition("/")[0] for name in tests if not name.startswith(tuple(paths))} if paths else set()
    return ["--doctest-modules", *dict.fromkeys(paths), *sorted(others)]


def _nested_suites(layout: ProjectLayout, folder: str, settings: str) -> list[str]:
    """The packages with tests that pytest would walk into from here."""
    listed = re.search(r"^testpaths\s*=\s*(\[[^\]]*\]|.*(?:\n[ \t]+.*)*)", settings, re.MULTILINE)
    paths = [posixpath.normpath(each) for each in re.findall(r"[\w./*-]+", listed[1])] if listed else ["."]
    nested = []

    def is_entered(below: str) -> bool:
        parts = relative(below, folder).split("/")
        if not any(path == "." or all(map(fnmatch, parts, path.split("/"))) for path in paths):
            return False
        if {*_MANIFESTS, *_HINTS}.isdisjoint(layout.listing(below).files) or not is_package(layout, below):
            return True
        nested.append(below)
        return False

    list(layout.folders(folder, is_entered))
    return [each for each in nested if _tests(layout, each)]


def _widest_without(tests: Sequence[str], folder: str) -> str:
    """The highest folder around `folder` that holds none of `tests`."""
    return next(
        (each for each in reversed(upwards(folder)[:-1]) if not any(t.startswith(f"{each}/") for t in tests)), folder
    )


def _needs_source_path(layout: ProjectLayout, folder: str, texts: Sequence[str], found: Sequence[Environment]) -> bool:
    """Whether the tests import from `src`, and no editable install leads there."""
    source = posixpath.join(folder, "src")
    listing = layout.listing(source)
    modules = {*listing.folders, *(name.removesuffix(".py") for name in listing.files if name.endswith(".py"))}
    imported = {name for text in texts for name in re.findall(r"^\s*(?:from|import) (\w+)", text, re.MULTILINE)}
    if not modules & imported or not found[0].home or "PYTHONPATH" in layout.environment:
        return False
    links = (
        link for site in _sites(layout, found[0]) for each in ("*.pth", "__editable__*.py") for link in site.glob(each)
    )
    return not any(str(layout.project / source) in layout.text("", str(link)) for link in links)


def _needs_pytest(layout: ProjectLayout, folder: str, tests: Sequence[str], texts: Sequence[str]) -> bool:
    folders = {each for name in tests for each in above(name)}
    has_conftest = any(layout.has(posixpath.join(folder, each), "conftest.py") for each in folders)
    is_missed = any(not posixpath.basename(name).startswith("test") for name in tests)
    return has_conftest or is_missed or any(map(_PYTEST_STYLE.search, texts))


def _is_named_for_pytest(path: str) -> bool:
    return posixpath.basename(path).startswith("test_")


def _unittest_ways(
    layout: ProjectLayout, folder: str, tests: Sequence[str], pythons: Sequence[str], pytest: Sequence[str]
) -> list[list[str]]:
    """For each folder from which tests must be discovered, the commands that do so."""
    if layout.has(folder, "manage.py") and "django" in layout.text(folder, "manage.py"):
        return [[f"{python} manage.py test" for python in pythons]]
    # Discovery does not enter a folder that is no package.
    roots = {
        next(each for each in above(name) if not each or not layout.has(posixpath.join(folder, each), "__init__.py"))
        for name in tests
    }
    calls = [f"discover -q -s {shlex.quote(root)}" if root else "-q" for root in sorted(roots)]
    others = pytest if len(calls) == 1 and all(map(_is_named_for_pytest, tests)) else ()
    return [[*(f"{python} -m unittest {call}" for python in pythons), *others] for call in calls]


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _prepare(setup: RunSetup) -> None:
    """Python loads the probes through sitecustomize.py, so they go first on every PYTHONPATH."""
    probes = str(setup.probes)
    setup.prepend("PYTHONPATH", probes, os.pathsep)
    setup.command = with_first(probes, setup.command)
    options = pytest_junit.options(setup)
    setup.append("PYTEST_ADDOPTS", options)
    setup.plan["pytest_options"] = options


PYTHON = Toolchain(
    _RUNNERS,
    settings_files=r"\.?pytest\.(ini|toml)|tox\.ini",
    is_package=is_package,
    suite=_suite,
    lints=_lints,
    package=_package,
    prepare=_prepare,
    read=pytest_junit.read,
)
