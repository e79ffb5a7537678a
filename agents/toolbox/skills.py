"""Agent Skills: a line each in the prompt, and the rest when the model asks for it."""

import asyncio
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ...tools import Evidence, Tool, ToolContext, ToolError, ToolResult, tool
from ...tools.code.textfile import TextFile
from ...tools.common.secret_files import is_secret_at
from ...tools.common.text import one_line
from .. import front_matter
from ..config import Config
from ..config.project import SKILLS_FOLDER
from ..config.trust import trusted_files
from ..messages import tokens_in

MAX_SKILLS = 1000
MAX_DESCRIPTION_CHARACTERS = 1024
MAX_FILES_NAMED = 40
# Of the window, and in tokens where that is unknown.
LISTING_SHARE, LISTING_TOKENS = 0.08, 4000


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    folder: Path


class Skills:
    """It blocks, and reads the files afresh each time."""

    def __init__(self, config: Config, warnings: list[str]) -> None:
        self._config, self._warnings = config, warnings
        self.home_folder = config.user_folder / SKILLS_FOLDER

    def all(self) -> dict[str, Skill]:
        """A project's skill takes the place of the user's of the same name."""
        folders = [self._config.home.config_folder / "skills", self.home_folder]
        base = self._config.brought().get(SKILLS_FOLDER)
        if base and trusted_files(base, self._config.home, SKILLS_FOLDER):
            folders.append(base / SKILLS_FOLDER)
        return {skill.name: skill for folder in folders for skill in self._read(folder)}

    def listing(self, window: int) -> str:
        """For the prompt. Past its share of the window, the rest are only counted."""
        skills, lines = self.all(), []
        room = window * LISTING_SHARE or LISTING_TOKENS
        for skill in skills.values():
            if (room := room - tokens_in(line := f"- {skill.name}: {skill.description}")) >= 0:
                lines.append(line)
        if left_out := len(skills) - len(lines):
            lines.append(f"- and {left_out} more, which use_skill lists if it is given no name")
        return "\n".join(["Skills. When one fits, call use_skill(name) and follow it:", *lines]) if skills else ""

    def _read(self, folder: Path) -> Iterator[Skill]:
        found = (path for depth in ("*", "*/*") for path in folder.glob(f"{depth}/[Ss][Kk][Ii][Ll][Ll].[Mm][Dd]"))
        for path in sorted(islice(found, MAX_SKILLS)):
            try:
                file = TextFile.read(path)
                skill = parse(file.text, path.parent)
            except (OSError, ToolError) as error:
                self._warnings.append(f"The skill {path} was not loaded: {getattr(error, 'strerror', error)}")
                continue
            if file.doubt:
                self._warnings.append(f"The skill {path} {file.doubt}.")
            if skill.name != path.parent.name or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", skill.name):
                self._warnings.append(f"The name in {path} should be its folder's, in lower case with hyphens.")
            yield skill


def parse(text: str, folder: Path) -> Skill:
    """Raises ToolError."""
    header, body = front_matter.split(text)
    name, description = (front_matter.value(header, key) for key in ("name", "description"))
    if not description:
        raise ToolError("its header has no `description`.")
    return Skill(one_line(name or folder.name, 64), one_line(description, MAX_DESCRIPTION_CHARACTERS), body, folder)


def skill_tool(skills: Skills, user_folder: Path) -> Tool:
    def use(name: str, file: str) -> ToolResult:
        known = skills.all()
        if not (skill := next((each for each in known.values() if each.name.lower() == name.strip().lower()), None)):
            listing = "\n".join(f"{each.name}: {each.description}" for each in known.values()) or "There are no skills."
            return ToolResult(f"There is no skill {one_line(name)!r}.\n{listing}" if name else listing, ok=not name)
        folder = skill.folder.resolve()
        if file:
            path = (folder / file).resolve()
            if not path.is_relative_to(folder) or is_secret_at(path, user_folder):
                raise ToolError(f"{one_line(file)} is not one of the skill's files.")
            return ToolResult(TextFile.read(path).text)
        others = ", ".join(islice(_other_files(folder), MAX_FILES_NAMED))
        more = others and f"\n\n[Its folder is {skill.folder}. Pass `file` to read one of: {others}]"
        facts = {"text": skill.body}
        return ToolResult(skill.body + more, evidence=[Evidence(kind="skill", target=skill.name, facts=facts)])

    @tool(namespace="core", intents=lambda: ())
    async def use_skill(context: ToolContext, name: str = "", file: str = "") -> ToolResult:
        """Read a skill's instructions, or one of its files."""
        return await asyncio.to_thread(use, name, file)

    return use_skill


def _other_files(folder: Path) -> Iterator[str]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(each for each in children if not each.startswith((".", "__")))
        yield from (str(Path(parent, name).relative_to(folder)) for name in sorted(names) if name.lower() != "skill.md")
