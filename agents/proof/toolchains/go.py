"""Go: its modules, what the stand-in for `go` is told, and the events of `go test` that it keeps."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ....tools.common.patterns import deferred
from ..invocation import KnownRunner
from ..layout import Package, ProjectLayout, Suite, is_sample
from ..model import Check, Outcome, Selection, TestResult
from ..reports.files import json_object, read_files, string
from ..reports.records import UNFINISHED
from ..reports.results import Results, as_folder
from ..reports.run_setup import RunSetup
from .toolchain import Toolchain

MAX_MESSAGE_LINES = 40
MAX_BLOCK_LINES = 200

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_DECLARATION = deferred(r"(/.*_test\.go):func (\w+)\s*")
_NOT_BUILT = deferred(r"FAIL\t(\S+) \[(?:build|setup) failed\]")
_MODULE = deferred(r"^aries-module\t(.+)\t(.+)$", re.MULTILINE)
_TRACE = deferred(r"^aries-trace\t(.+)\t(\w+)\t(passed|failed)\n((?:aries-block .*\n)*)", re.MULTILINE)
_BLOCK = deferred(r"aries-block (.+):(\d{1,7})\.\d+,(\d{1,7})\.")
_FRAMING = deferred(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: |FAIL\b|exit status )")

_RUNNERS = (
    KnownRunner(
        "go test",
        "go",
        harmless=r"-(?:v|json|cover|failfast)|-count[= ]1|-(?:timeout|coverprofile|p)[= ]\S+",
        needed=r"-race|-(?:mod|tags|vet)[= ]\S+",
    ),
    *(KnownRunner(name, "go", kind="lint") for name in ("go vet", "golangci-lint run", "staticcheck")),
)


def is_module(layout: ProjectLayout, folder: str) -> bool:
    return layout.has(folder, "go.mod") and not is_sample(folder)


def _module(layout: ProjectLayout, folder: str) -> Package:
    text = layout.text(folder, "go.mod")
    name = re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE)
    # Without a workspace or a `replace`, it is built against a published version.
    line = r"(\S+) v\d" if layout.has("", "go.work") else r"(\S+)(?: v\S+)? +=> +\."
    return Package(name[1] if name else "", frozenset(re.findall(line, text)))


def _suite(layout: ProjectLayout, folder: str) -> Suite | None:
    tests = layout.tests(folder, "go", partial(is_module, layout), limit=1)
    return Suite("go", (Check("go test ./...", folder),)) if tests else None


def _prepare(setup: RunSetup) -> None:
    setup.stand_in_for("go", _plan(setup.selection, setup.root) if setup.selection else {})


def _plan(selection: Selection, root: Path) -> dict[str, list[str]]:
    files = selection.test_files
    folders = set()
    for base in {str(root), os.path.realpath(root)}:
        for file in files:
            path = posixpath.join(base, re.sub(r"(?<![^/])testdata/.*", "testdata", file))
            folders.add(path if path.endswith("/") else posixpath.dirname(path))
    names = dict.fromkeys(test.path[0] if test.path else "" for test in selection.tests)
    return {"go_folders": sorted(folders), "go_tests": list(names) if all(map(str.isidentifier, names)) else []}


def _read(results: Results) -> None:
    texts = list(read_files(results.folder, ".go.txt"))
    if texts:  # Each event in the output gives way to the text that it carries.
        results.output = "".join(map(_text, results.output.splitlines(keepends=True)))
    for text in texts:
        run = _GoRun(results)
        for line in text.split("\n"):
            run.take(line)
        run.finish()
        run.take_traces(text)


def _text(line: str) -> str:
    if not line.startswith(('{"Time":', '{"ImportPath":', '{"Action":')):
        return line
    text = string(json_object(line).get("Output"))
    return "" if text.lstrip().startswith(("=== ", "--- PASS: ")) else text


class _GoRun:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._folders: dict[str, str] = {}
        self._files: dict[tuple[str, str], str] = {}
        # By package and test. None while it runs.
        self._outcomes: dict[tuple[str, str], Outcome | None] = {}
        self._lines: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        # Each package that failed, with the one whose build was at fault.
        self._failed: dict[str, str] = {}

    def take(self, line: str) -> None:
        if event := json_object(line):
            self._take_event({key: string(value) for key, value in event.items()})
        elif line.startswith("aries-package\t") and line.count("\t") == 2:
            _, package, folder = line.split("\t")
            if (relative := self._results.relative(folder)) is not None:
                self._folders[package] = relative
        elif declaration := _DECLARATION.fullmatch(line):
            file = self._results.relative(declaration[1]) or ""
            self._files[posixpath.dirname(file), declaration[2]] = file
        elif failure := _NOT_BUILT.match(line):  # Before Go 1.24 this is no event.
            self._failed[failure[1]] = ""
        elif line == "aries-nothing":
            self._results.reported = True

    def _take_event(self, event: dict[str, str]) -> None:
        self._results.reported = True
        action = event.get("Action", "")
        package = event.get("Package") or event.get("ImportPath", "")
        test = event.get("Test", "")
        key = (package, test)
        if text := event.get("Output"):
            if not _FRAMING.match(text) and len(self._lines[key]) < MAX_MESSAGE_LINES:
                self._lines[key].append(text.strip())
        elif test.startswith("Benchmark"):
            return
        elif test and self._outcomes.get(key) != "failed" and (action == "run" or action in _OUTCOMES):
            self._outcomes[key] = _OUTCOMES.get(action)
        elif not test and action == "fail":
            self._failed[package] = event.get("FailedBuild", "")

    def finish(self) -> None:
        self._results.add(self._tests())
        explained = {package for (package, _), outcome in self._outcomes.items() if outcome in ("failed", None)}
        ran = {package for package, _ in self._outcomes}
        for package, build in self._failed.items():
            if package in explained:
                continue
            message = "\n".join(self._lines[build, ""] or self._lines[package, ""]) or self._compiler_output(package)
            folder = self._folders.get(package)
            if package in ran:  # Its tests passed, and then TestMain or a leak check failed.
                name = f"{self._prefix(package)}::TestMain"
                self._results.add([TestResult(name, "failed", as_folder(folder), (), message)])
            else:
                self._results.add_unloaded(as_folder(folder), message)

    def take_traces(self, text: str) -> None:
        # A profile names files by import path. Of nested modules, the inner one has to be tried first.
        modules = sorted(_MODULE.findall(text), reverse=True)
        for package, test, outcome, blocks in _TRACE.findall(text):
            lines: defaultdict[str, list[int]] = defaultdict(list)
            for name, first, last in _BLOCK.findall(blocks):
                files = (folder + name[len(module) :] for module, folder in modules if name.startswith(f"{module}/"))
                lines[next(files, "")] += range(int(first), int(last) + 1)[:MAX_BLOCK_LINES]
            self._results.add_trace(self._file(package, test), (test,), outcome == "failed", lines)

    def _file(self, package: str, test: str) -> str:
        folder = self._folders.get(package)
        return "" if folder is None else self._files.get((folder, test), as_folder(folder))

    def _tests(self) -> Iterator[TestResult]:
        causes: dict[tuple[str, str], str] = {}
        for (package, test), outcome in self._outcomes.items():
            if outcome == "failed" and self._lines[package, test]:
                causes.setdefault((package, test.partition("/")[0]), "\n".join(self._lines[package, test]))
        for (package, test), outcome in self._outcomes.items():
            if outcome is None and self._results.timed_out:
                continue
            top = test.partition("/")[0]
            file = self._file(package, top)
            message = "\n".join(self._lines[package, test]) or causes.get((package, top), "" if outcome else UNFINISHED)
            # By package and not by file, so that a test keeps its name when it moves.
            yield TestResult(f"{self._prefix(package)}::{test}", outcome or "failed", file, (top,), message)

    def _prefix(self, package: str) -> str:
        return self._folders.get(package, package) or "."

    def _compiler_output(self, package: str) -> str:
        section = re.search(
            rf"^# {re.escape(package)}(?:_test)?(?: .*)?\n((?:(?!# |FAIL|ok ).+\n)+)", self._results.output, re.M
        )
        return section[1] if section else "It did not build."


GO = Toolchain(_RUNNERS, is_package=is_module, suite=_suite, package=_module, prepare=_prepare, read=_read)
