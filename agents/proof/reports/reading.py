"""Turning what a run left behind into a report."""

import posixpath
import re
from dataclasses import replace
from pathlib import Path

from ....tools.shell.reports import MAX_READ_CHARACTERS, read_report
from ..model import Check, Report, TestResult
from . import cargo, go, junit, records
from .results import Results, as_folder, is_missing_name

_CANNOT_START = re.compile(
    r"No module named '?(?:pytest|tox|nox|nose2?|coverage)'?$"
    r"|^g?make(?:\[\d+\])?: (?:\*\*\* .*Error 12[67]$|\*\*\* No rule to make target .\w+.\.|\S+: No such file)"
    r"|^(?:\S*sh|env): .*(?:not found|No such file or directory)$"
    r"|^Command not found: |^error: Failed to spawn: |^error: no such command: "
    r"|Missing script: |ERR_PNPM_NO_SCRIPT|^error Command \".*\" not found|could not determine executable to run"
    r"|^Error: Cannot find module '\S*node_modules/"
    r"|^\S+: error: unrecognized arguments: ",
    re.MULTILINE,
)
_CONFTEST = re.compile(r"^ImportError while loading conftest '(.+)'\.$", re.MULTILINE)
_SCRIPT_TRACEBACK = re.compile(
    r'^Traceback \(most recent call last\):\n  File "(.+)", line \d+, in <module>\n(?: .*\n)*(\w.*)', re.MULTILINE
)


def read_run(check: Check, exit_code: int | None, output: str, *, root: Path, folder: Path) -> Report:
    """The report of a run that `instrument` prepared with the same `root` and `folder`."""
    results = Results(root, folder, timed_out=exit_code is None)
    records.read(folder, results)
    junit.read(folder, check.folder, results)
    cargo.read(folder, results)
    output = go.read(folder, output, results)
    return replace(_report(check, exit_code, output, results), traces=tuple(results.traces))


def _report(check: Check, exit_code: int | None, output: str, results: Results) -> Report:
    if exit_code:
        _read_python_load_error(output[-MAX_READ_CHARACTERS:], check, results)
    output = results.clean(output)
    tests = results.tests
    if exit_code == 0 and any(test.is_lint and test.outcome == "failed" for test in tests.values()):
        exit_code = 1  # The probe hid the linter's failure, so that the tests would run.
    if results.unloaded or any(not test.is_lint for test in tests.values()):
        return Report(exit_code, output, tests, results.unloaded)
    if exit_code in (126, 127) or (exit_code and _CANNOT_START.search(output[-MAX_READ_CHARACTERS:])):
        return Report(exit_code, output, tests, cannot_start=True)
    summary = read_report(output)
    if exit_code and summary.failing:
        failures = {name: _named_failure(name, check) for name in summary.failing}
        tests |= {test.name: test for test in failures.values()}
        return Report(exit_code, output, tests, only_failures=True)
    ran_nothing = exit_code is not None and (results.reported or summary.ran == 0)
    return Report(exit_code, output, tests, ran_nothing=ran_nothing)


def _read_python_load_error(output: str, check: Check, results: Results) -> None:
    """The failures to import that come before any runner can report them."""
    if conftest := _CONFTEST.search(output):
        lines = [line[1:].strip() for line in output[conftest.end() :].split("\n") if line.startswith("E ")]
        results.add_unloaded(as_folder(results.relative(posixpath.dirname(conftest[1]))), "\n".join(lines))
    elif not results.reported and (script := _SCRIPT_TRACEBACK.search(output)):
        file = results.relative(str(results.root / check.folder / script[1]))
        error = script[2]
        cannot_load = is_missing_name(error) or error.startswith(("SyntaxError", "IndentationError"))
        if file and cannot_load and "test" in posixpath.basename(file) and not _CANNOT_START.search(error):
            results.add_unloaded(file, error)


def _named_failure(name: str, check: Check) -> TestResult:
    file, separator, rest = name.partition("::")
    if separator and file.endswith(".py"):
        file = posixpath.join(check.folder, file)
        return TestResult(f"{file}::{rest}", "failed", file, tuple(rest.partition("[")[0].split("::")))
    return TestResult(f"{check.folder}::{name}" if check.folder else name, "failed")
