"""Servers on the TypeScript SDK, which comes with @modelcontextprotocol/server-everything from npm."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from aries.agents.context.served import prompt_named
from aries.app.cli.handlers.trust import trust_here
from support import servers
from support.scripted_model import call, say

pytestmark = pytest.mark.services


@pytest.fixture
def program():
    return Path(shutil.which("mcp-server-everything") or pytest.skip("needs mcp-server-everything"))


def declare(project, **declared):
    project.write(".mcp.json", json.dumps({"mcpServers": declared}))
    trust_here(project.root)


@pytest.fixture
def everything(program, project):
    declare(project, all={"command": str(program), "args": ["${WAY:-stdio}"]})


async def test_results_and_a_resource_of_the_reference_server_reach_the_model(everything, run, model):
    script = [
        call("mcp__all__get-structured-content", location="Chicago"),
        call("mcp__all__get-tiny-image"),
        say("Seen."),
    ]
    words = "Look at @all:demo://resource/dynamic/text/7."
    weather, image = (await run(words, script, allow=True, model="anthropic/scripted")).results
    assert "Resource 7" in model.requests[0].text and weather.output.count("humidity") == 1
    assert image.ok and '"media_type":"image/png"' in model.requests[2].text


async def test_the_reference_servers_prompts_and_their_arguments(everything, tools):
    assert not await tools.box.discover() and not tools.box.take_warnings()
    (asked,) = await prompt_named("/mcp__all__args-prompt Lyon", tools.box.servers, sees=False)
    _, embedded = await prompt_named("/mcp__all__resource-prompt Text 3", tools.box.servers, sees=False)
    assert "Lyon" in asked.text and "Resource 3" in embedded.text
    connection = await tools.box.servers.connection("all")
    assert await connection.complete("completable-prompt", "department", "Eng", {}) == ["Engineering"]


@pytest.mark.parametrize(("kind", "path"), [("http", "mcp"), ("sse", "sse")])
async def test_pointers_and_a_changed_list_over_http(program, project, tools, monkeypatch, kind, path):
    port, script = servers.free_port(), Path(servers.__file__).with_name("mcp_typescript_server.cjs")
    modules = ":".join(str(each / "node_modules") for each in program.resolve().parents)
    monkeypatch.setenv("PORT", str(port))
    declare(project, shop={"type": kind, "url": f"http://127.0.0.1:${{PORT}}/{path}"})
    with servers.running(["env", f"NODE_PATH={modules}", shutil.which("node"), str(script), str(port)], port):
        assert (await tools("find_tools", query="ship")).output.count('"street": {') == 2
        assert "$ref" in json.dumps(tools.box.registry["mcp__shop__ship"].schema)
        sent = await tools("mcp__shop__ship", origin={"street": "Elm"}, to={"street": "Oak"})
        assert "Sent to Oak" in sent.output
        await tools("mcp__shop__unlock")
        async with asyncio.timeout(10):  # The news comes on a stream of its own.
            while "refund" not in (await tools("find_tools", query="refund")).output:
                await asyncio.sleep(0.05)
        assert "Refunded" in (await tools("mcp__shop__refund")).output
