"""A server's table of settings, and the names that follow from its own."""

import hashlib
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from ..common.settings import Table, web_address

MAX_SERVER_NAME = 30
# Of a tool or a prompt, with its prefix.
MAX_NAME_LENGTH = 64

_Text = Annotated[str, Field(max_length=100_000, pattern=r"^[^\x00]*$")]
_SERVER_NAME = re.compile(r"[A-Za-z0-9]+([_.-][A-Za-z0-9]+)*")


def _endpoint(value: str) -> str:
    """With its final slash, without which some servers only redirect."""
    if "${" not in value:  # Otherwise it is checked once it is filled in.
        web_address(value)
    return value.strip()


class McpSettings(Table):
    """How one server is started or reached."""

    command: _Text = Field(default="", description="A program that speaks over stdio")
    args: tuple[_Text, ...] = Field(default=(), description="Its arguments")
    env: dict[str, _Text] = Field(default_factory=dict, description="Its variables")
    cwd: _Text = Field(default="~", description="Where it starts; a project's server starts in the project")
    url: Annotated[_Text, AfterValidator(_endpoint)] | None = Field(default=None, description="A remote server")
    transport: Literal["http", "sse"] = Field(default="http", description="Its protocol")
    headers: dict[str, _Text] = Field(default_factory=dict, description="Its request headers")
    client_id: _Text = Field(default="", description="Your OAuth client, where Aries cannot register itself")
    client_secret: _Text = Field(default="", description="That client's secret")
    callback_port: int = Field(default=0, ge=0, le=65_535, description="That client's port")
    start_timeout: float = Field(default=20, gt=0, le=3600, description="Seconds to start, or to list")
    timeout: float = Field(default=60, gt=0, le=86_400, description="Seconds for one call")


def checked_servers(servers: dict[str, McpSettings]) -> dict[str, McpSettings]:
    for name, server in servers.items():
        if not _is_server_name(name):
            raise ValueError(f"the name {name[:40]!r} must be at most 30 letters, digits, hyphens and underscores")
        if bool(server.command.strip()) == bool(server.url):
            raise ValueError(f"[mcp.{name}] needs either `command` or `url`")
    return servers


def server_name(given: str) -> str:
    """The nearest usable name to one from another program's settings. It may be empty."""
    if _is_server_name(given):
        return given
    return "-".join(re.findall(r"[A-Za-z0-9]+", given))[:MAX_SERVER_NAME].strip("-")


def prefix_of(server: str) -> str:
    return f"mcp__{server.replace('.', '-')}__"


def qualified_name(server: str, own_name: str) -> str:
    """One that every provider takes. Where it has to be changed, a hash keeps it apart from its neighbours."""
    name = prefix_of(server) + own_name
    if re.fullmatch(rf"[A-Za-z0-9_-]{{1,{MAX_NAME_LENGTH}}}", name):
        return name
    mark = hashlib.sha256(own_name.encode(errors="replace")).hexdigest()[:4]
    return f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[: MAX_NAME_LENGTH - 5]}_{mark}"


def _is_server_name(name: str) -> bool:
    return len(name) <= MAX_SERVER_NAME and bool(_SERVER_NAME.fullmatch(name))
