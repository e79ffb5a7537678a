"""A project's own instructions to agents."""

import posixpath
from dataclasses import dataclass
from pathlib import Path

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.secret_files import is_secret_at

HEADING = "The project's instructions"
FILE_NAMES = ("agents.md", "claude.md", "ares.md")
MAX_CHARACTERS = 32_000


@dataclass(frozen=True)
class Instructions:
    file: str = ""
    text: str = ""
    warning: str = ""


def heading_of(file: str) -> str:
    folder = posixpath.dirname(file)
    return f"{HEADING} ({file}){f', for what is in {folder}/' * bool(folder)}:\n"


def instructions_down_to(folder: Path, project: Path) -> Instructions:
    """Those of the top and of each folder on the way, as one text."""
    found = [
        load_instructions(project, each) for each in reversed((folder, *folder.parents)) if each.is_relative_to(project)
    ]
    warning = " ".join(each.warning for each in found if each.warning)
    if not (found := [each for each in found if each.text]):
        return Instructions(warning=warning)
    text = "\n\n".join([found[0].text, *(heading_of(each.file) + each.text for each in found[1:])])
    return Instructions(found[0].file, text, warning)


def load_instructions(project: Path, folder: Path | None = None) -> Instructions:
    """The first of the known files that the project's top or `folder` has, in any letter case."""
    try:
        found = {path.name.lower(): path for path in sorted((folder or project).glob("*.[mM][dD]"), reverse=True)}
    except OSError:
        found = {}
    path = next((found[name] for name in FILE_NAMES if name in found), None)
    if path is None:
        return Instructions()
    name = str(path.relative_to(project))
    try:
        if not path.resolve().is_relative_to(project):
            raise ToolError("it links to a file outside the project")
        if is_secret_at(path.resolve(), Path.home()):
            raise ToolError("it links to a secret")
        file = TextFile.read(path)
    except (OSError, RuntimeError, ToolError) as error:
        return Instructions(warning=f"{name} was not loaded: {getattr(error, 'strerror', error)}")
    text, warnings = file.text.strip(), [f"{name} {file.doubt}."] if file.doubt else []
    if len(text) > MAX_CHARACTERS:
        warnings.append(f"Only the first {MAX_CHARACTERS:,} characters of {name} were loaded.")
    return Instructions(name, text[:MAX_CHARACTERS], " ".join(warnings))
