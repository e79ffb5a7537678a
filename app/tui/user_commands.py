"""The user's own slash commands: a Markdown file each, whose text is sent as a message. It blocks."""

import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from ...agents import front_matter
from ...agents.config import Config
from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.secret_files import is_secret
from ...tools.common.text import one_line

MAX_COMMANDS = 500
MAX_CHARACTERS = 100_000
NAME = r"[A-Za-z][\w-]*"

_PLACEHOLDER = re.compile(r"(\\?@?)\$(ARGUMENTS\b|[1-9](?![.,]?\d))")


@dataclass(frozen=True)
class UserCommand:
    description: str
    text: str = ""
    # Why it cannot be used.
    fault: str = ""
    of_project: bool = False

    def message(self, words: str) -> str:
        """The last numbered place takes all the words that are left. With no place for them, they follow the text."""
        places = {name for lead, name in _PLACEHOLDER.findall(self.text) if "\\" not in lead}
        parts = [quoted or plain for quoted, plain in re.findall(r'"([^"]*)"|(\S+)', words)]
        last = max((int(name) for name in places if name.isdigit()), default=1)
        parts = parts if "ARGUMENTS" in places else [*parts[: last - 1], " ".join(parts[last - 1 :])]
        values = {"ARGUMENTS": words} | {str(n): part for n, part in enumerate(parts, 1)}

        def filled(found: re.Match[str]) -> str:
            value = values.get(found[2], "")
            is_path = found[1] == "@" and found[2].isdigit() and " " in value
            return found[0][1:] if "\\" in found[1] else f'@"{value}"' if is_path else found[1] + value

        return f"{_PLACEHOLDER.sub(filled, self.text)}\n\n{'' if places else words}".strip()


def load_user_commands(config: Config) -> dict[str, UserCommand]:
    """The user's outrank the project's, which may be a stranger's."""
    found = (file for folder in (config.project, config.folder) for file in _files(folder / ".aries/commands"))
    inside = (file for file in found if _stays_in(file, config.project))
    of_project = {file.stem.lower(): replace(_read(file), of_project=True) for file in inside}
    return of_project | {file.stem.lower(): _read(file) for file in _files(config.home.config_folder / "commands")}


def _files(folder: Path) -> list[Path]:
    try:
        found = (each for each in folder.iterdir() if each.suffix.lower() == ".md" and re.fullmatch(NAME, each.stem))
        return sorted(islice(found, MAX_COMMANDS))
    except OSError:
        return []


def _stays_in(file: Path, project: Path) -> bool:
    try:
        return file.resolve().is_relative_to(project) and not is_secret(str(file.resolve()))
    except (OSError, RuntimeError):
        return False


def _read(file: Path) -> UserCommand:
    try:
        text = TextFile.read(file).text
    except (OSError, ToolError) as error:
        return UserCommand("(cannot be read)", fault=f"Cannot read {file}: {getattr(error, 'strerror', error)}")
    header, body = "", text.strip()
    # Without a key, the lines of --- are rules in the text.
    if (found := front_matter.HEADER.match(text[:MAX_CHARACTERS])) and re.match(r"\s*[\w-]+:", found[1]):
        header, body = found[1], text[found.end() :].strip()
    if not 0 < len(body) <= MAX_CHARACTERS:
        return UserCommand("(cannot be used)", fault=f"{file} must have 1 to {MAX_CHARACTERS:,} characters of text.")
    return UserCommand(one_line(front_matter.value(header, "description") or body, 60), body)
