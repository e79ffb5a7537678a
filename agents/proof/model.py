"""What is run, where, and what a run reports."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

# More tests than this are selected by their files.
MAX_NAMED_TESTS = 40


@dataclass(frozen=True)
class Check:
    """A command that judges the project."""

    command: str
    # Where it runs, relative to the project.
    folder: str = ""
    # A lint or type check can be broken by a change, but does not show one.
    kind: Literal["tests", "lint"] = "tests"
    # Other commands for the same job, best first, in case this one cannot start.
    alternatives: tuple[str, ...] = ()

    @property
    def line(self) -> str:
        """As typed in the project's own folder."""
        return f"cd {shlex.quote(self.folder)} && {self.command}" if self.folder else self.command


@dataclass(frozen=True)
class File:
    """The content and mode of a file."""

    # For a symbolic link, where it leads.
    content: bytes
    mode: Literal["file", "executable", "link"] = "file"


# The project as it stands, but for these paths. None is a file that does not exist.
Tree = Mapping[str, File | None]

Outcome = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class TestResult:
    """The outcome of one test."""

    __test__ = False

    # Unique in its check, and the same in every tree, as in `tests/test_cart.py::Cart::test_total[0-200]`.
    name: str
    outcome: Outcome
    # Relative to the project; empty if unknown.
    file: str = ""
    # Its classes, modules or `describe` blocks, and then its own name or title, without parameters or subtests.
    path: tuple[str, ...] = ()
    # Why it failed.
    message: str = ""
    # It failed for want of a module, attribute, function or parameter, before it could check anything.
    missing_name: bool = False
    # It is a linter or type checker that the test command runs along with the tests.
    is_lint: bool = False


@dataclass(frozen=True)
class Selection:
    """Part of a suite: these tests if there are any, else these files. A runner that cannot select runs more."""

    files: tuple[str, ...] = ()
    tests: tuple[TestResult, ...] = ()
    # If not 0, the run also records what each test runs, and is stopped after this long.
    trace_seconds: float = 0

    @classmethod
    def of(cls, tests: Sequence[TestResult], *, by_name: bool = True) -> "Selection | None":
        """The least that runs all of `tests`. None if it takes the whole suite."""
        files = tuple(sorted({test.file for test in tests}))
        by_name = by_name and len(tests) <= MAX_NAMED_TESTS and all(test.path for test in tests)
        return cls(files, tuple(tests) if by_name else ()) if files and all(files) else None

    @property
    def test_files(self) -> Sequence[str]:
        return [test.file for test in self.tests] or self.files


@dataclass(frozen=True)
class LineTrace:
    """What one test ran in the project's files. Rows count from 0."""

    # As in its `TestResult`.
    file: str
    path: tuple[str, ...]
    failed: bool
    rows: Mapping[str, frozenset[int]]
    # Its error's stack, in the order in which its language prints one.
    stack: str = ""
    # The variables in the stack's innermost line, as in `count = 0, name = 'Ada'`.
    values: str = ""


@dataclass(frozen=True)
class Report:
    """One run of a check."""

    # None after a timeout.
    exit_code: int | None
    output: str = ""
    tests: Mapping[str, TestResult] = field(default_factory=dict)
    # What could not be imported or compiled, with the error: a file, a folder that ends in "/", or "" for everything.
    unloaded: Mapping[str, str] = field(default_factory=dict)
    # There was no report, and `tests` holds only the failures that the output names.
    only_failures: bool = False
    # The program or the test runner is not installed.
    cannot_start: bool = False
    # The runner says that it found no tests, as opposed to saying nothing.
    ran_nothing: bool = False
    seconds: float = 0
    traces: tuple[LineTrace, ...] = ()
