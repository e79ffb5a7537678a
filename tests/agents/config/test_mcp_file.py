import json
import sys

import pytest

from aries.agents.config import load_config
from aries.agents.config.mcp_file import McpFile
from aries.app.cli.handlers.trust import trust_here
from aries.tools import ToolError
from aries.tools.mcp.settings import McpSettings
from aries.tools.mcp.variables import Mask, filled
from support import mcp_server


@pytest.fixture
def trusted(project):
    def write(content):
        project.write(".mcp.json", content if isinstance(content, str) else json.dumps({"mcpServers": content}))
        trust_here(project.root)
        return load_config(project.root)

    return write


def test_the_file_counts_only_as_it_was_trusted(project, trusted, capsys):
    assert list(trusted({"a": {"command": "one", "env": {"KEY": "${MINE}"}}}).settings.mcp) == ["a"]
    assert "a: one  (is given your MINE)" in capsys.readouterr().out
    project.write(".mcp.json", '{"mcpServers": {"a": {"command": "two"}}}')
    config = load_config(project.root)
    assert not config.settings.mcp and "`aries trust`" in config.warnings[0]


async def test_a_server_of_the_file_runs_in_the_project(project, trusted, tools, monkeypatch):
    monkeypatch.setenv("SCRIPT", mcp_server.__file__)
    trusted({"My Server": {"type": "stdio", "command": f"${{PYTHON:-{sys.executable}}}", "args": ["${SCRIPT}"]}})
    assert "HERON" in (await tools("mcp__My-Server__shout", text="heron")).output and project.has("starts")


def test_one_bad_server_costs_only_itself(trusted):
    far = {"type": "sse", "url": "${BASE}/sse", "oauth": {"clientId": "me"}, "timeout": 5000, "theirs": 1}
    bad = {"socket": {"type": "ws", "url": "ws://a.example"}, "bare": {}, "flat": {"command": "a", "args": "b c"}}
    config = trusted({"far": far, "off": {"command": "a", "disabled": True}, **bad})
    assert config.settings.mcp == {"far": McpSettings(url="${BASE}/sse", transport="sse", client_id="me", timeout=5)}
    causes = ["'ws' is not stdio, http or sse", "no `command`", "`args`: it must be a list"]
    assert all(cause in warning for cause, warning in zip(causes, config.warnings, strict=True))


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not valid JSON"), ("[]", "no object `mcpServers`"), ("[" * 100_000, "not valid JSON")],
    ids=["cut", "list", "deep"],
)
def test_a_broken_file_is_a_warning(trusted, text, cause):
    config = trusted(text)
    assert not config.settings.mcp and cause in config.warnings[0]


def test_variables_are_filled_in_once():
    written = McpSettings(url="${BASE:-https://a.example}/${PART}", headers={"A": "${EMPTY:-b} ${LOOP} $PART"})
    settings = filled(written, {"PART": "mcp", "EMPTY": "", "LOOP": "${PART}"})
    assert (settings.url, settings.headers) == ("https://a.example/mcp", {"A": "b ${PART} $PART"})
    with pytest.raises(ToolError, match="the variable PART is not set"):
        filled(written, {"LOOP": ""})


@pytest.mark.parametrize(
    ("env", "value", "hidden", "readable"),
    [
        ({"DB": "${V}"}, "postgres://postgres:postgres@localhost/a", "postgres:postgres", "postgres_query"),
        ({"DB": "${V}"}, "mysql://root:password@localhost/a", "root:password", "reset_password"),
        ({"DB": "${V}"}, "mysql://root:swordfish@localhost/a", "swordfish", "localhost"),
        ({"GIT_AUTHOR_NAME": "${V}", "API_KEY": "abc123def456"}, "The Maintainers", "abc123def456", "The Maintainers"),
        ({"AUTH_MODE": "password", "AUTHORIZATION": "Bearer abc123def456"}, "", "abc123def456", "password"),
        ({"MODEL": "text-embedding-3-large", "TOKEN": "abc123def456"}, "", "abc123def456", "text-embedding-3-large"),
    ],
)
def test_credentials_are_masked_and_ordinary_words_are_not(env, value, hidden, readable):
    mask = Mask(McpSettings(command="a", env=env), {"V": value})
    assert hidden not in mask.text(hidden) and mask.text(readable) == readable


@pytest.mark.parametrize(
    "settings",
    [
        {"command": "a", "args": ["--api-key", "abc123def456"]},
        {"command": "a", "args": ["--token=abc123def456"]},
        {"command": "a", "args": ["--header", "Authorization: Bearer abc123def456"]},
        {"command": "a", "args": ["postgres://me:abc123def456@localhost/a"]},
        {"command": "a", "env": {"TOKEN": "${UNSET:-abc123def456}", "PGPASSWORD": "${env:WORD}", "KEYCLOAK": "${URL}"}},
        {"url": "https://a.example/mcp?v=2&api_key=abc123def456"},
        {"url": "https://a.example/mcp", "client_id": "a", "client_secret": "abc123def456"},
    ],
)
def test_a_key_that_is_written_out_is_masked_wherever_it_stands(settings):
    mask = Mask(McpSettings(**settings), {"WORD": "postgres", "URL": "https://sso.example/realms/a"})
    readable = "postgres at localhost, https://sso.example/realms/a and a.example/mcp"
    assert "abc123" not in mask.text("It is abc123def456.") and mask.text(readable) == readable


def test_two_servers_cannot_share_the_prefix_of_their_tools(project):
    project.write(".mcp.json", json.dumps({"mcpServers": {name: {"command": "a"} for name in ("a.b", "a-b")}}))
    file = McpFile.read(project.root)
    assert list(file.servers) == ["a.b"] and "a name of its own" in file.faults[0]
