"""Roles: who a subgoal is given to. Each is a Markdown file, shipped here or the user's own. It blocks."""

import re
from dataclasses import dataclass
from pathlib import Path

from ....tools import ToolError
from ....tools.code.textfile import TextFile
from ....tools.common.text import one_line
from ... import front_matter
from ...config import Config
from ...errors import UsageError

MAX_ROLES = 200

_KEYS = ("name", "description", "kinds", "models", "model", "tools")
_CHANGES_FILES = frozenset({"write_file", "edit_file", "code", "bash", "shell"})


@dataclass(frozen=True)
class Role:
    name: str
    kinds: tuple[str, ...]
    # With none, it takes the goal's.
    models: tuple[str, ...]
    # Names and namespaces; None for all.
    tools: frozenset[str] | None
    prompt: str

    @property
    def changes_files(self) -> bool:
        return self.tools is None or bool(self.tools & _CHANGES_FILES)


def roles_of(config: Config) -> dict[str, Role]:
    """The user's file takes the place of a shipped one of the same name."""
    own = config.home.config_folder / "roles"
    files = [path for folder in (Path(__file__).parent, own) for path in sorted(folder.glob("[!.]*.[Mm][Dd]"))]
    if len(files) > MAX_ROLES:
        raise UsageError(f"{own} has more than the limit of {MAX_ROLES} roles.")
    return {role.name: role for role in map(_read, files)}


def role_named(name: str, config: Config) -> Role:
    roles = roles_of(config)
    if name.strip().lower() not in roles:
        raise UsageError(f"There is no role {one_line(name)!r}. The roles are {', '.join(roles)}.")
    return roles[name.strip().lower()]


def _read(path: Path) -> Role:
    try:
        header, prompt = front_matter.split(TextFile.read(path).text)
        # A misspelt `tools` would otherwise give the role every tool.
        if unknown := [key for key in re.findall(r"^(\w[^:\n]*?)\s*:", header, re.M) if key.lower() not in _KEYS]:
            raise ToolError(f"its header has the unknown key `{one_line(unknown[0])}`; use kinds, models and tools.")
    except (OSError, ToolError) as error:
        raise UsageError(f"Cannot use the role {path}: {getattr(error, 'strerror', error)}") from None
    name, (kinds, tools) = path.stem.lower(), (_listed(header.lower(), key) for key in ("kinds", "tools"))
    names_tools = re.search(r"^tools\s*:", header, re.IGNORECASE | re.MULTILINE)
    models = _listed(header, "models") or _listed(header, "model")
    return Role(name, kinds or (name,), models, frozenset(tools) if names_tools else None, prompt)


def _listed(header: str, key: str) -> tuple[str, ...]:
    """With commas, in brackets, or a line each."""
    text = re.sub(r"\s#.*", "", re.sub(r"^-", " -", header, flags=re.MULTILINE))
    return tuple(word for word in re.findall(r"[^\s,\[\]\"']+", front_matter.value(text, key)) if word != "-")
