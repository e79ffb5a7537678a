import re
from typing import Annotated

from pydantic import AfterValidator, Field

from ..settings import Table, web_address

_Text = Annotated[str, Field(max_length=100_000, pattern=r"^[^\x00]*$")]


def _endpoint(value: str) -> str:
    """With its final slash, without which some servers only redirect."""
    web_address(value)
    return value.strip()


class McpSettings(Table):
    command: _Text = ""
    args: tuple[_Text, ...] = ()
    env: dict[str, _Text] = Field(default_factory=dict)
    cwd: _Text = "~"
    url: Annotated[str, AfterValidator(_endpoint)] | None = None
    headers: dict[str, _Text] = Field(default_factory=dict)
    start_timeout: float = Field(default=20, gt=0, le=3600)
    timeout: float = Field(default=60, gt=0, le=86_400)


def checked_servers(servers: dict[str, McpSettings]) -> dict[str, McpSettings]:
    for name, server in servers.items():
        if not re.fullmatch(r"[A-Za-z0-9]+([_.-][A-Za-z0-9]+)*", name) or len(name) > 30:
            raise ValueError(f"the name {name[:40]!r} must be at most 30 letters, digits, hyphens and underscores")
        if bool(server.command.strip()) == bool(server.url):
            raise ValueError(f"[mcp.{name}] needs either `command` or `url`")
    return servers
