"""pytest's own JUnit report, for when a wrapper replaces PYTHONPATH and so hides the probe."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..model import Outcome, Selection, TestResult
from .files import read_files
from .results import Results
from .run_setup import RunSetup

MAX_KEYWORDS = 200
MAX_SETTINGS_BYTES = 1_000_000

_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini", "Makefile")


def options(setup: RunSetup) -> str:
    """What to add to PYTEST_ADDOPTS. The probe takes it out again, if it gets to run."""
    settings = "\n".join(_settings(setup.project / setup.check.folder))
    words = ["--continue-on-collection-errors", "--maxfail=0"]
    if "no:junitxml" not in settings:
        words += [f"--junitxml={setup.records / 'pytest.xml'}", "-o", "junit_family=xunit1"]
    # A second -k would replace the project's own, and run what that leaves out.
    if setup.selection and not re.search(r"""[\s"']-k""", settings) and (keywords := _keywords(setup.selection)):
        words += ["-k", " or ".join(keywords)]
    return shlex.join(words)


def _settings(project: Path) -> Iterator[str]:
    for name in _SETTINGS:
        try:
            if (project / name).is_file():
                with (project / name).open(errors="replace") as file:
                    yield file.read(MAX_SETTINGS_BYTES)
        except OSError:
            continue


def _keywords(selection: Selection) -> list[str]:
    names = sorted({posixpath.basename(file) for file in selection.test_files})
    return names if len(names) <= MAX_KEYWORDS and all(re.fullmatch(r"[\w.-]+", name) for name in names) else []


def read(results: Results) -> None:
    for text in read_files(results.folder, "pytest.xml"):
        from lxml import etree  # type: ignore[import-untyped]

        parser = etree.XMLParser(recover=True, resolve_entities=False, no_network=True)
        try:
            document = etree.fromstring(text.encode(), parser)
        except etree.XMLSyntaxError:
            continue
        if document is not None:
            results.reported = True
            _read_cases(list(document.iter("testcase")), results)


def _read_cases(cases: list[Any], results: Results) -> None:
    base = _rootdir({case.get("file", "") for case in cases[:100]}, results.check.folder, results.root)
    for case in cases:
        problem = next(case.iter("failure", "error"), None)
        name = case.get("name", "")
        classname = case.get("classname", "")
        if not classname:
            if problem is not None:
                lines = [line[1:].strip() for line in (problem.text or "").split("\n") if line.startswith("E ")]
                results.add_unloaded(posixpath.join(base, case.get("file", "")), "\n".join(lines))
            continue
        file, classes = _split(classname, case.get("file", ""))
        file = posixpath.join(base, file)
        outcome: Outcome = "skipped" if case.find("skipped") is not None else "passed"
        message = ""
        if problem is not None:
            outcome = "failed"
            message = re.sub(r'(?s)\Afailed on \w+ with "(.*)"\Z', r"\1", problem.get("message", ""))
        path = (*classes, name.partition("[")[0])
        # One at a time, since a failed teardown is a second entry for the same test.
        results.add([TestResult("::".join([file, *classes, name]), outcome, file, path, message)])


def _split(classname: str, file: str) -> tuple[str, list[str]]:
    """The file that was collected, and the classes. `file` is where the function is, which inheritance can move."""
    module = file.removesuffix(".py").replace("/", ".")
    if f"{classname}.".startswith(f"{module}."):
        return file, classname[len(module) :].split(".")[1:]
    parts = classname.split(".")
    first_class = next((index for index, part in enumerate(parts) if index and part[:1].isupper()), len(parts))
    return "/".join(parts[:first_class]) + ".py", parts[first_class:]


def _rootdir(files: set[str], start: str, root: Path) -> str:
    """The folder that the report's paths start from, which the report does not say."""
    above = [path.as_posix() for path in Path(start).parents]
    try:
        below = sorted(posixpath.join(start, path.parent.name) for path in (root / start).glob("*/*.ini"))
        candidates = [start, *above, *below, posixpath.join(start, "tests")]
        found = next((each for each in candidates if any((root / each / file).is_file() for file in files)), start)
    except OSError:
        return start
    return "" if found == "." else found
