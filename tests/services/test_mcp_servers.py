import asyncio
import json
import shutil
import socket
import subprocess
import sys

import pytest

from support.harness import wait_until
from support.scripted_model import call, say

pytestmark = pytest.mark.services

OVER_HTTP = '''
import sys
from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("adder")

@server.tool()
def add(a: int, b: int, context: Context) -> str:
    """Add two numbers."""
    return f"{a + b} for {context.request_context.request.headers['authorization']}"

@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "Grown.", name="sprout")
    await context.notify_tools_changed()
    return "Done."

server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
'''


def program(name):
    return shutil.which(name) or pytest.skip(f"needs {name}")


def test_the_time_server(cli, configure):
    configure(f'mcp.time.command = "{program("mcp-server-time")}"')
    names = [each["name"] for each in cli("tools", "--namespace", "mcp", "--json").json]
    assert names == ["mcp__time__get_current_time", "mcp__time__convert_time"]
    arguments = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo"}
    assert "T21:00:00+09:00" in cli("tools", "call", names[1], json.dumps(arguments)).stdout
    assert cli("tools", "call", names[0], '{"timezone": "Mars/Olympus"}').code == 1


async def test_the_git_server(run, project, configure):
    configure(f'mcp.git.command = "{program("mcp-server-git")}"')
    project.commit_all()
    project.write("new.txt", "x")
    adding = call(
        "use_tool", name="mcp__git__git_add", arguments={"repo_path": str(project.root), "files": ["new.txt"]}
    )
    events = await run("Go on", [call("find_tools", query="git add"), adding, say("I see.")], allow=True)
    assert "mcp__git__git_add" in events.results[0].output and len(events.of("approval_requested")) == 1
    assert project.git("status", "--short") == "A  new.txt\n"


async def test_a_server_over_streamable_http_that_changes_and_then_dies(tools, configure, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    monkeypatch.setenv("TOKEN", "otter")
    configure(f'mcp.adder = {{url = "http://127.0.0.1:{port}/mcp", headers = {{Authorization = "Bearer ${{TOKEN}}"}}}}')
    with subprocess.Popen([sys.executable, "-c", OVER_HTTP, str(port)], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(listens)
            assert "5 for Bearer otter" in (await tools("mcp__adder__add", a=2, b=3)).output
            assert (await tools("mcp__adder__grow")).ok
            async with asyncio.timeout(10):  # The news comes on a stream of its own.
                while "sprout" not in (await tools("find_tools", query="sprout")).output:
                    await asyncio.sleep(0.05)
        finally:
            server.kill()
    for _ in range(2):
        result = await tools("mcp__adder__add", a=2, b=3)
        assert not result.ok and result.output.startswith("The MCP server adder")
