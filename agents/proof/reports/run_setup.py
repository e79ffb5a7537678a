"""A check on its way to being run, which each toolchain adjusts so that its runners report every test."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..model import Check, Selection
from .files import RECORDS


@dataclass
class RunSetup:
    """A command for bash, and the variables to set over its environment."""

    command: str
    check: Check
    # None for the whole suite.
    selection: Selection | None
    # The user's project, and the scratch tree in which the command will run.
    project: Path
    root: Path
    # The run's own, outside the tree. It holds `probes`, `records`, and `bin`, which is first on PATH.
    folder: Path
    environment: Mapping[str, str]
    variables: dict[str, str] = field(default_factory=dict)
    # What the probes read from plan.json, and the lines of plan.sh.
    plan: dict[str, object] = field(default_factory=dict)
    shell_plan: list[str] = field(default_factory=list)

    @property
    def probes(self) -> Path:
        return self.folder / "probes"

    @property
    def records(self) -> Path:
        """Where reports are to be written."""
        return self.folder / RECORDS

    def prepend(self, variable: str, value: str, separator: str = " ") -> None:
        self.variables[variable] = separator.join(filter(None, [value, self.environment.get(variable)]))

    def append(self, variable: str, value: str) -> None:
        self.variables[variable] = " ".join(filter(None, [self.environment.get(variable), value]))

    def stand_in_for(self, program: str, arrays: Mapping[str, Sequence[str]]) -> None:
        """Run the probe `PROGRAM.sh`, with these bash arrays, for a program that takes no options from a variable."""
        stand_in = self.folder / "bin" / program
        self.command, calls_by_path = re.subn(
            rf"(^|&& |; )([\w./+-]*/{program})(?= test\b)",
            lambda call: f"{call[1]}{shlex.quote(str(stand_in))} --aries-program={call[2]}",
            self.command,
        )
        # A script may ask whether the program exists.
        if calls_by_path or shutil.which(program, path=self.environment.get("PATH", os.defpath)):
            shutil.copyfile(self.probes / f"{program}.sh", stand_in)
            stand_in.chmod(0o755)
        self.shell_plan += [f"{name}=({shlex.join(words)})" for name, words in arrays.items()]
