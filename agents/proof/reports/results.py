"""Gathering the results of one run, under names that are the same in every copy of the project."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from ....tools.common.patterns import deferred
from ..model import Check, LineTrace, TestResult

MAX_TESTS = 200_000
MAX_TRACES = 2_000
MAX_NAME_CHARACTERS = 1_000
MAX_MESSAGE_CHARACTERS = 2_000

_COLOUR = deferred(r"\x1b\[[0-9;]*[A-Za-z]")
_MISSING_NAME = deferred(
    r"(?:ImportError|ModuleNotFoundError|NameError|ReferenceError)\b"
    # An attribute of None is a wrong value, not a missing name.
    r"|AttributeError\b(?!: 'NoneType')"
    r"|TypeError: .*(?:unexpected keyword argument|positional arguments?|required keyword-only|takes no \w*\s?arguments"
    r"|is not a (?:function|constructor))"
    r"|\w*Error\b.*(?:MODULE_NOT_FOUND|Cannot find (?:module|package)|does not provide an export|Failed to load url)"
)
_SEVERITY = ("skipped", "passed", "failed")


def is_missing_name(error: str) -> bool:
    """Whether `error`, which begins with its type, is for want of a module, attribute, function or parameter."""
    return not error.startswith("Assertion") and bool(_MISSING_NAME.match(error[:MAX_MESSAGE_CHARACTERS]))


class Results:
    """What the runners of one check reported."""

    def __init__(self, check: Check, output: str, root: Path, folder: Path, *, timed_out: bool) -> None:
        self.check = check
        self.output = output
        # As in the run's `RunSetup`.
        self.root = root
        self.folder = folder
        self.timed_out = timed_out
        self.tests: dict[str, TestResult] = {}
        self.unloaded: dict[str, str] = {}
        self.traces: list[LineTrace] = []
        # A runner got as far as reporting, even if it had no tests.
        self.reported = False
        self._roots = _spellings(root)
        self._root_pattern = _path_pattern(self._roots)
        self._folder_pattern = _path_pattern(_spellings(folder))

    def relative(self, path: str) -> str | None:
        """An absolute `path` from the project's folder, which is itself ""; None if it is outside."""
        path = posixpath.normpath(path) + "/"
        inside = (path[len(root) + 1 : -1] for root in self._roots if path.startswith(root + "/"))
        return next(inside, None)

    def clean(self, text: str) -> str:
        """`text` without colours, and without the paths that differ from run to run."""
        text = self._folder_pattern.sub(lambda match: "<run>" + match[1], _COLOUR.sub("", text))
        return self._root_pattern.sub(lambda match: "" if match[1] else ".", text)

    def add(self, tests: Iterable[TestResult]) -> None:
        """Add what one process reported. A test that another process ran as well keeps its worst outcome."""
        seen: Counter[str] = Counter()
        for test in tests:
            name = self.clean(test.name)[:MAX_NAME_CHARACTERS]
            seen[name] += 1
            if seen[name] > 1:
                name = f"{name} #{seen[name]}"
            earlier = self.tests.get(name)
            if earlier and _SEVERITY.index(earlier.outcome) >= _SEVERITY.index(test.outcome):
                continue
            if not earlier and len(self.tests) >= MAX_TESTS:
                return
            message = self._message(test.message) if test.outcome == "failed" else ""
            path = self._path(test.path)
            missing_name = not test.is_lint and is_missing_name(message)
            self.tests[name] = replace(test, name=name, path=path, message=message, missing_name=missing_name)

    def add_trace(
        self,
        file: str,
        path: tuple[str, ...],
        failed: bool,
        lines: Mapping[str, object],
        stack: str = "",
        values: str = "",
    ) -> None:
        """`lines` has a list of line numbers for each absolute path."""
        rows = {
            name: frozenset(number - 1 for number in numbers if isinstance(number, int))
            for absolute, numbers in lines.items()
            if (name := self.relative(absolute)) and isinstance(numbers, list)
        }
        if len(self.traces) < MAX_TRACES:
            self.traces.append(
                LineTrace(file, self._path(path), failed, rows, self.clean(stack), self._message(values))
            )

    def add_unloaded(self, path: str, message: str) -> None:
        if len(self.unloaded) < MAX_TESTS:
            self.unloaded.setdefault(path, self._message(message))

    def _path(self, parts: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(self.clean(part)[:MAX_NAME_CHARACTERS] for part in parts)

    def _message(self, text: str) -> str:
        return self.clean(text).strip()[:MAX_MESSAGE_CHARACTERS]


def as_folder(path: str | None) -> str:
    """A folder as `Report.unloaded` names it."""
    return f"{path}/" if path else ""


def _spellings(path: Path) -> list[str]:
    return sorted({str(path), os.path.realpath(path)}, key=len, reverse=True)


def _path_pattern(paths: list[str]) -> re.Pattern[str]:
    return re.compile(rf"(?:file://)?(?<![\w.-])(?:{'|'.join(map(re.escape, paths))})(?![\w-]|\.\w)(/?)")
