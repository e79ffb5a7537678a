"""A project's `.mcp.json`, which other programs read too. So nothing in it is fatal, and unknown keys are theirs."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.text import one_line
from ...tools.mcp.settings import McpSettings, prefix_of, server_name
from .project import MCP_FILE

MAX_CHARACTERS = 1_000_000
MAX_SERVERS = 100

_TRANSPORTS = {"stdio": "", "http": "http", "streamablehttp": "http", "sse": "sse"}
_OAUTH_KEYS = {"clientId": "client_id", "clientSecret": "client_secret", "callbackPort": "callback_port"}

Table = dict[str, Any]


@dataclass
class McpFile:
    # What trust is bound to.
    text: str = ""
    # Each as its [mcp.NAME] table.
    servers: dict[str, Table] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, project: Path) -> "McpFile | None":
        """None if the project has none. It blocks."""
        try:
            source = TextFile.read(project / MCP_FILE)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ToolError) as error:
            return cls(faults=[f"Cannot read {MCP_FILE}: {getattr(error, 'strerror', error)}"])
        file = cls(source.text, faults=[f"{MCP_FILE} {source.doubt}."] if source.doubt else [])
        try:
            entries = _entries(source.text)
        except ValueError as error:
            file.faults.append(f"Ignoring {MCP_FILE}: {error}.")
            return file
        for name, entry in entries.items():
            try:
                file._add(server_name(name), entry)
            except ValueError as error:
                file.faults.append(f"Ignoring the server {one_line(name, 60)!r} in {MCP_FILE}: {error}.")
        return file

    def _add(self, name: str, entry: Any) -> None:
        if not isinstance(entry, dict):
            raise ValueError("it must be an object")
        if not name or prefix_of(name) in map(prefix_of, self.servers):
            raise ValueError("it needs a name of its own, in ASCII letters and digits")
        if entry.get("disabled") is not True and entry.get("enabled") is not False:
            self.servers[name] = _table({key: value for key, value in entry.items() if value not in (None, "")})


def _entries(text: str) -> Table:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters")
    try:
        document = json.loads(text) if text.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    entries = None
    if isinstance(document, dict):  # Editors call it `servers`.
        entries = document.get("mcpServers", document.get("servers", None if document else {}))
    if not isinstance(entries, dict):
        raise ValueError("it has no object `mcpServers`")
    if len(entries) > MAX_SERVERS:
        raise ValueError(f"it has more than {MAX_SERVERS} servers")
    return entries


def _table(entry: Table) -> Table:
    kind = str(entry.get("type", "stdio" if "command" in entry or "url" not in entry else "http"))
    if (transport := _TRANSPORTS.get(kind.strip().lower().replace("-", "").replace("_", ""))) is None:
        raise ValueError(f"its type {one_line(kind, 30)!r} is not stdio, http or sse")
    needed, *optional = ("url", "headers") if transport else ("command", "args", "env", "cwd")
    if not str(entry.get(needed, "")).strip():
        raise ValueError(f"it has no `{needed}`")
    table = {"transport": transport} if transport else {"cwd": "."}
    chosen: Table = table | {key: _as_texts(entry[key]) for key in (needed, *optional) if key in entry}
    if transport and isinstance(oauth := entry.get("oauth"), dict):
        chosen |= {ours: oauth[theirs] for theirs, ours in _OAUTH_KEYS.items() if oauth.get(theirs)}
    # In milliseconds. Some programs write seconds there, and the default serves for those.
    if isinstance(timeout := entry.get("timeout"), int | float) and timeout >= 1000:
        chosen["timeout"] = min(timeout, 86_400_000) / 1000
    try:
        McpSettings.model_validate(chosen)
    except ValidationError as error:
        fault = error.errors()[0]
        problem = "it must be a list" if fault["type"] == "tuple_type" else fault["msg"].removeprefix("Value error, ")
        raise ValueError(f"wrong value for `{one_line('.'.join(map(str, fault['loc'])), 60)}`: {problem}") from None
    return chosen


def _as_texts(value: Any) -> Any:
    """People write a port or a switch among `args` and `env` without quotes."""

    def text(item: Any) -> Any:
        return json.dumps(item) if isinstance(item, int | float) else item

    if isinstance(value, dict):
        return {key: text(item) for key, item in value.items() if item is not None}
    return list(map(text, value)) if isinstance(value, list) else value
