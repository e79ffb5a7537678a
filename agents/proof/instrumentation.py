"""Making whichever runner a check reaches report each test, and turning what the run left behind into a report."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ...tools.shell.reports import MAX_READ_CHARACTERS, read_report
from .model import Check, Report, Selection, TestResult
from .reports import records
from .reports.results import Results, as_folder, is_missing_name
from .reports.run_setup import RunSetup
from .toolchains import TOOLCHAINS

PROBES = Path(__file__).parent / "reports" / "probes"
_CANNOT_START = re.compile(
    r"No module named '?(?:pytest|tox|nox|nose2?|coverage)'?$"
    r"|^g?make(?:\[\d+\])?: (?:\*\*\* .*Error 12[67]$|\*\*\* No rule to make target .\w+.\.|\S+: No such file)"
    r"|^(?:\S*sh|env): .*(?:not found|No such file or directory)$"
    r"|^bwrap: |^Command not found: |^error: Failed to spawn: |^error: no such command: "
    r"|Missing script: |ERR_PNPM_NO_SCRIPT|^error Command \".*\" not found|could not determine executable to run"
    r"|^Error: Cannot find module '\S*node_modules/"
    r"|^\S+: error: unrecognized arguments: ",
    re.MULTILINE,
)
_CONFTEST = re.compile(r"^ImportError while loading conftest '(.+)'\.$", re.MULTILINE)
_SCRIPT_TRACEBACK = re.compile(
    r'^Traceback \(most recent call last\):\n  File "(.+)", line \d+, in <module>\n(?: .*\n)*(\w.*)', re.MULTILINE
)


def instrument(
    check: Check,
    selection: Selection | None,
    *,
    project: Path,
    root: Path,
    folder: Path,
    environment: Mapping[str, str],
) -> RunSetup:
    """Put the probes in `folder`, and say how to run `check` on the tree at `root` so that they report there."""
    if selection and not all(test.file or test.is_lint for test in selection.tests):
        selection = None
    setup = RunSetup(check.command, check, selection, project, root, folder, environment)
    shutil.copytree(PROBES, setup.probes, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    setup.records.mkdir()
    (folder / "bin").mkdir()
    # A runner sets ARIES_RUNNER, so that the runners that its tests start are left alone.
    path = os.pathsep.join(filter(None, [str(folder / "bin"), environment.get("PATH", os.defpath)]))
    setup.variables = {"ARIES_RUNNER": "", "PATH": path}
    traces = bool(selection and selection.trace_seconds)
    setup.plan = {"root": str(root), "selection": _as_json(selection), "traces": traces}
    setup.plan["records_lint"] = check.kind == "tests"
    setup.shell_plan = [f"selecting={'1' if selection else ''}", f"tracing={'1' if traces else ''}"]
    for toolchain in TOOLCHAINS.values():
        toolchain.prepare(setup)
    (folder / "plan.json").write_text(json.dumps(setup.plan), encoding="utf-8")
    (folder / "plan.sh").write_text("\n".join(setup.shell_plan) + "\n", encoding="utf-8", errors="surrogateescape")
    return setup


def read_run(check: Check, exit_code: int | None, output: str, *, root: Path, folder: Path) -> Report:
    """The report of a run that `instrument` prepared with the same `root` and `folder`."""
    results = Results(check, output, root, folder, timed_out=exit_code is None)
    records.read(results)
    for toolchain in TOOLCHAINS.values():
        toolchain.read(results)
    return replace(_report(check, exit_code, results), traces=tuple(results.traces))


def _as_json(selection: Selection | None) -> dict[str, object] | None:
    if selection is None:
        return None
    if not selection.tests:
        return {"files": selection.files, "tests": None, "linters": []}
    paths: dict[str, list[tuple[str, ...]]] = {}
    for test in selection.tests:
        if not test.is_lint:
            paths.setdefault(test.file, []).append(test.path)
    return {"files": list(paths), "tests": paths, "linters": [test.name for test in selection.tests if test.is_lint]}


def _report(check: Check, exit_code: int | None, results: Results) -> Report:
    if exit_code:
        _read_python_load_error(results.output[-MAX_READ_CHARACTERS:], check, results)
    output = results.clean(results.output)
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
