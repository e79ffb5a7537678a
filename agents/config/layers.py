"""Defaults, the remembered model, what was learnt, the user's file, the project's, the environment, flags.

The last one wins.
"""

import difflib
import glob
import os
import posixpath
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from ...tools import Tool, ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.settings import Table
from ...tools.common.text import in_folder, one_line
from ..errors import Remedy, UsageError
from .home import LEARNT_FILE, Home
from .mcp_file import McpFile
from .project import MCP_FILE, PROJECT_FILE, holder_of, holders_of, main_tree_of, project_of, user_folder_in
from .settings import (
    BUILT_IN_MODEL,
    GateMode,
    ModelSettings,
    Settings,
    Tuning,
)
from .trust import brought_by, trusted_files

MAX_SETTINGS_CHARACTERS = 1_000_000

# All that a stranger's repository may set. Any other key could grant, run, spend or send something.
_HARMLESS = frozenset({*Tuning.model_fields, "max_calls", "max_time", "bash_timeout", "timezone", "deny_commands"})
# Lists whose order is their meaning, so a stronger layer replaces them.
_WHOLE_LISTS = ("engines", "working_days")
_NO_PROJECT = (
    "A home or root folder is no project: every write asks, and nothing can be undone. "
    "Start Aries in a project's folder to work on it."
)

MAIL, GLOBAL_MEMORY = "email", "global memory"

Layer = dict[str, Any]


@dataclass(frozen=True)
class Config:
    project: Path
    home: Home
    settings: Settings
    environment: Mapping[str, str]
    flags: Mapping[str, Any]
    yolo: bool = False
    # What is wrong with the files, but does not stop Aries.
    problems: tuple[UsageError, ...] = ()
    # The project itself, when `project` is a worktree of it.
    origin: Path | None = None
    # Set for commands there, so that they find the worktree's code and the project's environment.
    command_variables: Mapping[str, str] = field(default_factory=dict)
    # In a goal: the check that the user gave, which never asks; and whether `verify` may need teammates' work to pass.
    users_check: str = ""
    shares_check: bool = False
    # The names and namespaces of the only tools that may be used; None for all.
    only_tools: frozenset[str] | None = None
    # What is out of reach: MAIL, GLOBAL_MEMORY.
    closed: frozenset[str] = frozenset()
    # Relative to the project: where Aries was started, and where the project's settings were found.
    subfolder: str = ""
    settings_subfolder: str = ""

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return self.project / self.subfolder

    @property
    def settings_folder(self) -> Path:
        return self.project / self.settings_subfolder

    @cached_property
    def repository(self) -> Path:
        """What sessions, rules and memory are kept under. The user's linked worktrees share it."""
        return self.project if self.origin else main_tree_of(project_of(self.project, self.user_folder))

    @property
    def verify(self) -> str:
        """The user's check, as a command for the top of the project."""
        folder = self.subfolder if "verify" in self.flags else self.settings_subfolder
        return in_folder(folder, self.settings.verify) if self.settings.verify else ""

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self.problems))

    @property
    def main(self) -> "Config":
        """A worktree has the rules, memory and trust of the project itself."""
        return replace(self, project=self.origin, origin=None, command_variables={}) if self.origin else self

    def brought(self) -> dict[str, Path]:
        """The project's folders of skills and plug-ins, with the folders that hold them. It blocks."""
        return brought_by(self.folder, self.project, self.user_folder)

    def walled(self) -> "Config":
        """For work that comes in over HTTP."""
        opened = {MAIL: self.settings.server.mail, GLOBAL_MEMORY: self.settings.server.global_memory}
        return replace(self, closed=frozenset(name for name, is_open in opened.items() if not is_open))

    def admits(self, tool: Tool) -> bool:
        names = {tool.name, tool.namespace}
        return tool.namespace not in self.closed and (self.only_tools is None or bool(names & self.only_tools))

    @property
    def model_is_explicit(self) -> bool:
        """Whether the model was named for this very launch, and so outranks a resumed session's own."""
        return bool(self.flags.get("model") or self.environment.get("ARIES_MODEL"))

    @property
    def mode(self) -> GateMode:
        return "yolo" if self.yolo and "mode" not in self.flags else self.settings.mode

    @cached_property
    def user_folder(self) -> Path:
        return user_folder_in(self.environment)

    @property
    def has_project(self) -> bool:
        """A home folder, or one above it, is too much to open to a model."""
        return not self.user_folder.is_relative_to(self.project)

    @cached_property
    def granted_secrets(self) -> frozenset[Path]:
        """Links are followed once, so that a command cannot widen a grant by planting one."""
        return frozenset(Path(os.path.realpath(self.locate(name))) for name in self.settings.sandbox.secrets)

    def locate(self, name: str, start: Path | None = None) -> Path:
        """Where a path in the settings lies, or one that begins at `start`."""
        return self.user_folder / name[2:] if f"{name}/".startswith("~/") else (start or self.settings_folder) / name

    def for_model(self, model: str, *, cloud: bool = False) -> ModelSettings:
        """The general settings, then the model's own tables, from its shortest name to its fullest, then flags."""
        values = self.settings.model_dump(include=set(Tuning.model_fields))
        if cloud:  # The general window is chosen to fit the user's own memory.
            del values["num_ctx"]
        names = (each for name in (model.partition("/")[2], model) for each in (name.removesuffix(":latest"), name))
        for table in filter(None, map(self.settings.models.get, dict.fromkeys(names))):
            values |= table.model_dump(exclude_unset=True) | {"rules": (*values.get("rules", ()), *table.rules)}
        return ModelSettings(**values | {key: value for key, value in self.flags.items() if key in Tuning.model_fields})


def load_config(
    folder: Path,
    *,
    project: Path | None = None,
    yolo: bool = False,
    environment: Mapping[str, str] | None = None,
    **flags: Any,
) -> Config:
    """For work that starts in `folder`. The project is the repository around it, unless `project` names another."""
    environment = dict(os.environ if environment is None else environment)
    folder, home = folder.resolve(), Home.find(environment)
    if not folder.is_dir():
        raise UsageError(f"The project {folder} is not a folder.")
    project = project.resolve() if project else project_of(folder, user_folder_in(environment))
    base, *outer = holders_of(PROJECT_FILE, folder, project) or [project]
    flags = {key: value for key, value in flags.items() if value is not None}
    files = {path: _read_layer(path) for path in (base / PROJECT_FILE, home.config_file)}
    of_project, problems = _project_layer(base, home, *files[base / PROJECT_FILE])
    problems += tuple(UsageError(f"{path} {file.doubt}.") for path, (file, _) in files.items() if file.doubt)
    of_mcp_file, faults = _mcp_layer(holder_of(MCP_FILE, folder, project), base, home)
    problems += faults
    layers = (
        _naming(home.remembered_model()),
        _read_layer(home.config_folder / LEARNT_FILE)[1],
        files[home.config_file][1],
        of_mcp_file,
        *(_guards_of(each, project, home) for each in reversed(outer)),
        _from_top(of_project, _inside(base, project)),
        _naming(environment.get("ARIES_MODEL", "")),
        _validated(flags, "the options"),
    )
    merged: Layer = {}
    for layer in layers:
        merged = _merge(merged, layer)
    config = Config(project, home, _settings(merged, "the settings"), environment, flags, yolo)
    config = replace(config, subfolder=_inside(folder, project), settings_subfolder=_inside(base, project))
    problems += tuple(
        _untrusted(f"{name}, which is new or has changed. Read what is there", "it")
        for name, holder in config.brought().items()
        if not trusted_files(holder, home, name)
    )
    return replace(config, problems=problems if config.has_project else (*problems, UsageError(_NO_PROJECT)))


def trust_project(project: Path, home: Home) -> list[str] | None:
    """Trust the project's file as it is now. Returns the keys that needed it, or None if there is no file."""
    if not (project / PROJECT_FILE).exists():
        return None
    file, layer = _read_layer(project / PROJECT_FILE)
    home.trust(project.resolve(), file.text)
    return _needing_trust(layer)


def _inside(folder: Path, project: Path) -> str:
    return "/".join(folder.relative_to(project).parts)


def _untrusted(what: str, pronoun: str) -> UsageError:
    ways = (f"then run {command} to use {pronoun}." for command in ("`aries trust`", "/trust (or `aries trust`)"))
    return UsageError(f"Ignoring {what},", Remedy(*ways))


def _naming(model: str) -> Layer:
    return {"model": model} if model else {}


def _project_layer(project: Path, home: Home, file: TextFile, layer: Layer) -> tuple[Layer, tuple[UsageError, ...]]:
    # The user's own servers start elsewhere, since `python -m` and `npx` would run what a project has put there.
    layer |= {"mcp": {name: {"cwd": "."} | table for name, table in layer["mcp"].items()}} if "mcp" in layer else {}
    withheld = _needing_trust(layer)
    if not withheld or home.trusts(project, file.text):
        return layer, ()
    problem = _untrusted(f"{', '.join(withheld)} in {PROJECT_FILE}. Read that file", "them")
    return {key: value for key, value in layer.items() if key not in withheld}, (problem,)


def _guards_of(base: Path, project: Path, home: Home) -> Layer:
    """What holds of a file that a nearer one replaces."""
    layer, _ = _project_layer(base, home, *_read_layer(base / PROJECT_FILE))
    return _from_top({key: layer[key] for key in ("deny_commands", "hooks") if key in layer}, _inside(base, project))


def _from_top(layer: Layer, subfolder: str) -> Layer:
    """With its rules for files as they read from the top of the project."""

    def moved(rule: str) -> str:
        return re.sub(r"^\s*edit:(?!/)", lambda start: f"{start[0]}{glob.escape(subfolder)}/", rule)

    keys = ("allow_commands", "deny_commands") if subfolder else ()
    return layer | {key: list(map(moved, layer[key])) for key in keys if key in layer}


def _mcp_layer(project: Path, base: Path, home: Home) -> tuple[Layer, tuple[UsageError, ...]]:
    if not (file := McpFile.read(project)):
        return {}, ()
    if file.servers and not home.trusts(project, file.text, MCP_FILE):
        names = one_line(", ".join(file.servers), 200)
        return {}, (_untrusted(f"the servers in {MCP_FILE} ({names}). Read that file", "them"),)
    start = os.path.relpath(project, base)  # A `cwd` in the settings starts at the settings file.
    for table in file.servers.values() if project != base else ():
        table.update({"cwd": posixpath.join(start, table["cwd"])} if "cwd" in table else {})
    return {"mcp": file.servers}, tuple(map(UsageError, file.faults))


def _needing_trust(layer: Layer) -> list[str]:
    model = layer.get("model", "").lower()
    stays_local = "cloud" not in model and ("/" not in model or model.startswith("ollama/"))
    # A price of zero would switch the user's cost limit off.
    sets_prices = any(key.endswith("_price") for table in layer.get("models", {}).values() for key in table)
    conditional = {"model": stays_local, "models": not sets_prices}
    return [key for key in layer if not conditional.get(key, key in _HARMLESS)]


def _read_layer(path: Path) -> tuple[TextFile, Layer]:
    try:
        text = (file := TextFile.read(path)).text
        if len(text) > MAX_SETTINGS_CHARACTERS:
            raise UsageError(f"{path} is longer than the limit of {MAX_SETTINGS_CHARACTERS:,} characters.")
        return file, _anchored(_validated(tomllib.loads(text), str(path)), path.parent)
    except (FileNotFoundError, NotADirectoryError):
        return TextFile(), {}
    except (OSError, ToolError) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        pasted = any(character in text for character in "\u00a0\u201c\u201d\u2018\u2019")
        hint = " It has no-break spaces or curly quotes; type those again as plain ones." if pasted else ""
        raise UsageError(f"{path} is not valid TOML: {error}.{hint}") from None


def _anchored(layer: Layer, folder: Path) -> Layer:
    """A model's relative path starts at the settings file, so that no project can put a file of its own there."""
    for key in ("model", "fallback_model", "review_model"):
        provider, _, name = layer.get(key, "").strip().partition("/")
        if provider.lower() == "embedded" and name not in ("", BUILT_IN_MODEL) and not name.startswith("~/"):
            layer = layer | {key: f"embedded/{folder / name}"}
    return layer


def _validated(layer: Layer, source: str) -> Layer:
    _settings(layer, source)
    return layer


def _settings(layer: Layer, source: str) -> Settings:
    try:
        return Settings.model_validate(layer)
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    place = [str(part) for part in fault["loc"]]
    table, depth = _table_under(place[0])
    key = ".".join(place[:depth])
    if fault["type"] == "extra_forbidden":
        (nearest,) = difflib.get_close_matches(place[-1].lower(), table.model_fields, n=1, cutoff=0)
        hint = " A general setting must stand above the first [table]." if place[-1] in Settings.model_fields else ""
        if place[0] == "models" and isinstance(fault["input"], dict):
            hint = ' A name with a dot needs quotes, as in [models."llama3.2"].'
        raise UsageError(f"Unknown setting `{key}` in {source}. The nearest known one is `{nearest}`.{hint}")
    shapes = {"tuple_type": "it must be a list", "model_type": "it must be a table"}
    problem = shapes.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
    raise UsageError(f"Wrong value for `{key}` in {source}: {problem}.")


def _merge(weaker: Layer, stronger: Layer) -> Layer:
    """Tables merge key by key, and lists add up."""
    merged = dict(weaker)
    for key, value in stronger.items():
        if key in ("mcp", "peers"):  # Or one server's token could be sent to another of the same name.
            merged[key] = merged.get(key, {}) | value
        elif isinstance(value, dict):
            merged[key] = _merge(merged.get(key, {}), value)
        elif isinstance(value, list | tuple) and key not in _WHOLE_LISTS:
            merged[key] = [*merged.get(key, ()), *value]
        else:
            merged[key] = value
    return merged


def _table_under(key: str) -> tuple[type[Table], int]:
    """And how many parts the names of its settings have: three where there is a table for each name."""
    kind = Settings.model_fields[key].annotation if key in Settings.model_fields else None
    for table, depth in ((kind, 2), *((each, 3) for each in get_args(kind))):
        if isinstance(table, type) and issubclass(table, Table):
            return table, depth
    return Settings, 1
