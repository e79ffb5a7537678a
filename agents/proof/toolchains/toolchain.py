"""The interface between the proof and one language's test runners."""

from collections.abc import Callable
from dataclasses import dataclass

from ..invocation import KnownRunner
from ..layout import Lint, Package, ProjectLayout, Suite
from ..reports.results import Results
from ..reports.run_setup import RunSetup


@dataclass(frozen=True)
class Toolchain:
    """All that the proof knows of a language's test runners. Its functions block, and run nothing.

    With only `runners`, a command is recognised when somebody runs it, and judged by its exit code and output.
    Which files are tests is in `tools/code/roles.py`, which the whole core shares.
    """

    # How its test runners and linters are called.
    runners: tuple[KnownRunner, ...]
    # Those of its source files, if `language_of` calls them "other".
    suffixes: tuple[str, ...] = ()
    # A pattern for the names of the runners' settings files, which belong to the tests and not to the source.
    settings_files: str = ""

    # Finding the checks. Each is given a folder, and the last three only one for which the first holds.
    is_package: Callable[[ProjectLayout, str], bool] = lambda layout, folder: False
    suite: Callable[[ProjectLayout, str], Suite | None] = lambda layout, folder: None
    lints: Callable[[ProjectLayout, str], list[Lint]] = lambda layout, folder: []
    package: Callable[[ProjectLayout, str], Package] = lambda layout, folder: Package(folder, frozenset())

    # Asks for a report in `setup.records`, and narrows the run to `setup.selection` as far as it can. A script or a
    # Makefile can hide any runner, so this is called for every check, and must not disturb other runners.
    prepare: Callable[[RunSetup], None] = lambda setup: None
    # Adds the outcomes in that report, if there is one. A probe that writes `reports.records`' format needs none.
    read: Callable[[Results], None] = lambda results: None
