"""A project's own instructions to agents."""

from dataclasses import dataclass
from pathlib import Path

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.secret_files import is_secret_at

FILE_NAMES = ("agents.md", "claude.md", "ares.md")
MAX_CHARACTERS = 32_000


@dataclass(frozen=True)
class Instructions:
    file: str = ""
    text: str = ""
    warning: str = ""


def load_instructions(project: Path) -> Instructions:
    """The first of the known files that the project has, in any letter case."""
    try:
        found = {path.name.lower(): path for path in sorted(project.glob("*.[mM][dD]"), reverse=True)}
    except OSError:
        found = {}
    path = next((found[name] for name in FILE_NAMES if name in found), None)
    if path is None:
        return Instructions()
    try:
        if not path.resolve().is_relative_to(project):
            raise ToolError("it links to a file outside the project")
        if is_secret_at(path.resolve(), Path.home()):
            raise ToolError("it links to a secret")
        file = TextFile.read(path)
    except (OSError, RuntimeError, ToolError) as error:
        return Instructions(warning=f"{path.name} was not loaded: {getattr(error, 'strerror', error)}")
    text, warnings = file.text.strip(), [f"{path.name} {file.doubt}."] if file.doubt else []
    if len(text) > MAX_CHARACTERS:
        warnings.append(f"Only the first {MAX_CHARACTERS:,} characters of {path.name} were loaded.")
    return Instructions(path.name, text[:MAX_CHARACTERS], " ".join(warnings))
