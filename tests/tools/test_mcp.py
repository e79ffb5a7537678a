import os
import subprocess
import sys
from pathlib import Path

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.tools import ToolError
from aries.tools.mcp import transports
from support import mcp_server
from support.harness import eventually, wait_until
from support.scripted_model import call, say
from support.wire import Answer, Wire


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(transports, "EXIT_SECONDS", 0.2)
    monkeypatch.setattr(transports, "_END_TREE", transports._END_TREE.replace("sleep 0.1", "sleep 0.01"))


def starts(project):
    return list(map(int, project.read("starts").split())) if project.has("starts") else []


def assert_all_gone(project):
    for process in starts(project):
        with pytest.raises(ProcessLookupError):
            os.kill(process, 0)


async def test_a_server_starts_on_first_use_and_its_calls_meet_the_gate(run, model, project, mcp):
    mcp()
    await run("Hello", [say("Hello.")])
    assert not starts(project) and "loud" in model.requests[0].text and "shout" not in model.requests[0].text
    shout = call("use_tool", name="mcp__loud__shout", arguments={"text": "heron"})
    events = await run("Go on", [call("find_tools", query="upper-case"), shout, say("I see.")])
    assert "mcp__loud__shout" in events.results[0].output and events.results[1].outcome == "denied"
    events = await run("Go on", [shout, say("I see.")], allow_commands=["tool:mcp__loud__*"])
    assert "HERON" in events.results[0].output and events.results[0].source == "the MCP server loud"
    assert len(starts(project)) == 2
    assert_all_gone(project)


async def test_arguments_are_checked_and_a_failure_is_a_result(tools, mcp):
    mcp()
    with pytest.raises(ToolError, match="'text' is a required property"):
        await tools("mcp__loud__shout")
    result = await tools("mcp__loud__fail")
    assert not result.ok and "IT WENT WRONG" in result.output


async def test_a_server_gets_only_the_variables_that_it_is_given(tools, mcp, monkeypatch):
    monkeypatch.setenv("MINE", "given")
    mcp(more=', env = {PASSED = "${MINE}!"}')
    await tools.box.discover()
    (name,) = (each.name for each in tools.box.registry if each.name.startswith("mcp__loud__look_up_variable_"))
    outputs = [(await tools(name, text=each)).output.split("\n")[1] for each in ("PASSED", "MINE", "OPENAI_API_KEY")]
    assert outputs == ["given!", "unset", "unset"]


@pytest.mark.parametrize(("name", "cause"), [("hang", "did not answer within 0.2 s"), ("die", "stopped")])
async def test_a_call_that_hangs_or_kills_the_server_costs_one_error(tools, project, mcp, name, cause):
    mcp(more=", timeout = 0.2")
    result = await tools(f"mcp__loud__{name}")
    assert not result.ok and f"The MCP server loud {cause}" in result.output and "unknown" in result.output
    assert "HERON" in (await tools("mcp__loud__shout", text="heron")).output
    await tools.close()
    assert_all_gone(project)


async def test_a_server_that_does_not_start_is_reported_once_and_the_rest_work(tools, project, mcp):
    mcp("mute", name="mute", more=", start_timeout = 0.3")
    mcp("broken", name="broken")
    mcp(name="absent", command="no-such-program")
    mcp()
    first, second = [(await tools("find_tools", query="shout")).output for _ in range(2)]
    assert all(cause in first for cause in ("no answer within 0.3 s", "No licence found", "No such file", "__shout"))
    assert "did not start" not in second
    with pytest.raises(ToolError, match="mute did not start"):
        await tools("mcp__mute__shout", text="x")
    await tools.close()
    assert_all_gone(project)


async def test_the_users_server_does_not_start_in_the_project(tools, project, configure, home):
    configure(f'mcp.loud = {{command = "{sys.executable}", args = ["{mcp_server.__file__}"]}}')
    assert not await tools.box.discover() and not starts(project) and (home.parent / "user/starts").exists()


def test_a_server_takes_nothing_over_from_another_of_its_name(project, configure):
    configure('mcp.x = {url = "https://a.example", headers = {Authorization = "mine"}}')
    assert not load_config(project.root, mcp={"x": {"url": "https://b.example"}}).settings.mcp["x"].headers


def test_an_untrusted_project_names_no_server(project):
    project.write(".aries.toml", '[mcp.x]\ncommand = "touch"\n')
    assert not load_config(project.root).settings.mcp


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("[mcp.x]\nargs = []", "either `command` or `url`"),
        ('[mcp.x]\ncomand = "a"', "`mcp.x.comand`.*nearest known one is `command`"),
        ('[search]\nengines = ["bing"]', "search.engines"),
    ],
)
def test_wrong_settings_are_named(project, configure, toml, cause):
    configure(toml)
    with pytest.raises(UsageError, match=cause):
        load_config(project.root)


async def test_an_endless_message_is_refused_and_the_server_starts_afresh(tools, project, mcp):
    mcp("chatty")
    result = await tools("mcp__loud__flood")
    assert not result.ok and "loud sent a message over the limit of 20,000,000 bytes" in result.output
    assert "HERON" in (await tools("mcp__loud__shout", text="heron")).output
    await tools.close()
    assert_all_gone(project)


@pytest.mark.parametrize("status", [200, 500])
async def test_an_endless_body_is_refused(tools, configure, status):
    with Wire() as wire:
        wire.routes["/mcp"] = lambda _: Answer(b"", "application/json", status, forever=b" " * 100_000)
        configure(f'mcp.far.url = "{wire.url}/mcp"')
        result = await tools("find_tools", query="anything")
        wire.shutdown()
    assert "sent a message over the limit of 20,000,000 bytes" in result.output


async def test_a_malformed_tool_costs_only_itself(tools, mcp):
    mcp("malformed")
    assert not await tools.box.discover()
    assert sum(each.namespace == "mcp" for each in tools.box.registry) == len(mcp_server.TOOLS)
    warnings = tools.box.take_warnings()
    assert len(warnings) == len(mcp_server.MALFORMED) and "the malformed tool odd: inputSchema" in warnings[0]


async def test_tools_are_listed_again_when_the_server_says_that_they_have_changed(tools, mcp):
    mcp()
    assert "tools have changed" in (await tools("mcp__loud__swap")).output
    assert "mcp__loud__bellow" in (await tools("find_tools", query="upper-case")).output
    assert "HERON" in (await tools("mcp__loud__bellow", text="heron")).output
    with pytest.raises(ToolError, match="There is no tool called 'mcp__loud__shout'"):
        await tools("mcp__loud__shout", text="heron")


async def test_structured_results_reach_the_model_once(tools, mcp):
    mcp()
    for texts in ([], ["Found one."], ['{ "bins": [ "oats" ] }'], ["oats"]):
        content = [{"type": "text", "text": text} for text in texts]
        result = await tools("mcp__loud__give", content=content, structuredContent={"bins": ["oats"]})
        assert result.output.count("oats") == 1 and all(text in result.output for text in texts)


async def test_an_image_reaches_the_model_and_what_is_none_is_named(run, model, mcp):
    mcp()
    content = [{"type": "image", "mimeType": "image/jpeg", "data": data} for data in (mcp_server.PNG, "bm9uZQ==")]
    script = [call("mcp__loud__give", content=content), say("A dot.")]
    (result,) = (await run("Look", script, allow=True, model="anthropic/scripted")).results
    assert "[Image 1: image/png]" in result.output and "4 bytes, not shown" in result.output
    assert f'"media_type":"image/png","data":"{mcp_server.PNG}"' in model.requests[1].text


async def test_a_secret_that_a_server_is_given_does_not_come_back(tools, mcp, monkeypatch):
    monkeypatch.setenv("MINE", "otter-and-heron")
    mcp(more=', env = {API_TOKEN = "${MINE}"}')
    result = await tools("mcp__loud__give", content=[{"type": "text", "text": "It is otter-and-heron."}])
    assert "It is " in result.output and "otter" not in result.output


def children_left(project):
    def runs(process):
        try:
            return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    return list(filter(runs, project.read("children").split()))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("ending", ["closed", "died"])
async def test_a_servers_children_end_with_it(tools, project, mcp, ending):
    mcp(more=", timeout = 20")
    await tools("mcp__loud__fork")
    assert len(children_left(project)) == 2
    if ending == "died":  # The children hold its pipes open, which must not hide its death.
        assert "loud stopped" in (await tools("mcp__loud__die")).output
    else:
        await tools.close()
    await eventually(lambda: not children_left(project), 10)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_servers_children_end_when_aries_is_killed(cli, model, project, mcp):
    mcp()
    model.play(call("mcp__loud__fork"), call("mcp__loud__hang"))
    process = cli.start("run", "Go", "--yolo", stdin=subprocess.DEVNULL)
    wait_until(lambda: len(model.requests) == 2)
    assert len(children_left(project)) == 2
    process.kill()
    wait_until(lambda: not children_left(project), 10)
