import json

import pytest

from aries.agents import Agent
from aries.agents.modes.guided.fences import call_for
from aries.tools import ToolError
from support.harness import BUGGY, CHECK, collect
from support.scripted_model import Reply, call, say

MENDED = say("It subtracts.\n```python\n# calc.py\ndef add(a, b):\n    return a + b\n\nprint(add(1, 2))\n```")


@pytest.fixture(autouse=True)
def small(model):
    model.catalog["/api/show"]["model_info"]["general.parameter_count"] = 1_500_000_000


def choose(action, **arguments):
    return say(json.dumps({"action": action, **arguments}))


def offered(request):
    options = (option["properties"] for option in request.body["format"]["anyOf"])
    return {option["action"]["enum"][0]: option.get("path", {}).get("enum") for option in options}


@pytest.mark.parametrize("settings", [{"verify": CHECK}, {}], ids=["given-check", "detected-check"])
async def test_a_small_model_is_led_from_the_failure_to_the_fix(run, model, project, settings):
    project.plant_bug()
    script = [choose("edit", path="calc.py"), MENDED, choose("answer"), say("It adds now.")]
    events = await run("Fix the failing test", script, allow=True, **settings)
    assert (events.status, project.read("calc.py")) == ("verified", BUGGY.replace("-", "+"))
    first, writing, after, _ = model.requests
    assert "-1 != 5" in first.text and "return a - b" in first.text and not first.tool_names
    assert offered(first)["edit"] == ["calc.py"] and "answer" not in offered(first)
    assert "format" not in writing.body and "answer" in offered(after)
    assert after.body["messages"][: len(writing.body["messages"])] == writing.body["messages"]


async def test_a_model_that_asks_for_what_it_has_is_not_pushed_to_another_file(run, model, project):
    project.plant_bug()
    project.write("README.md", "# Calc\n")
    reads = [choose("read_file", path="README.md"), choose("read_file", path="calc.py")]
    script = [*reads, choose("edit", path="calc.py"), MENDED, choose("answer"), say("It adds now.")]
    events = await run("Fix the failing test", script, yolo=True)
    first, _, reminded, *_ = map(offered, (each for each in model.requests if "format" in each.body))
    assert "calc.py" in first["read_file"] and "read_file" not in reminded and reminded["edit"] == ["calc.py"]
    assert events.status == "verified" and [each.name for each in events.of("tool_call")] == ["read_file", "edit_file"]


async def test_a_question_runs_no_check(run, project):
    project.plant_bug()
    events = await run("What is 2 + 2?", [choose("answer"), say("4.")], yolo=True)
    assert (events.status, events.end.answer, events.of("check_call")) == ("answered", "4.", [])


async def test_a_guided_run_goes_on_from_the_log(project, model):
    model.play(choose("create", path="hi.txt"), say("```\nhi\n```"), choose("answer"), say("Made."))
    async with Agent.open(project.root) as first:
        await collect(first, "Create hi.txt")
    async with Agent.open(project.root, resume="last") as second:
        assert (await collect(second, allow=True)).status == "verified"
    assert project.read("hi.txt") == "hi\n"


async def test_a_reply_without_a_change_is_tried_again_more_freely(run, model, project):
    project.plant_bug()
    script = [choose("edit", path="calc.py"), say(f"```\n{BUGGY}```"), choose("edit", path="calc.py"), MENDED]
    events = await run("Fix it", [*script, choose("answer"), say("Over.")], yolo=True, verify=CHECK)
    temperatures = [request.body["options"]["temperature"] for request in model.requests]
    assert events.status == "verified" and temperatures[2] > temperatures[0]


async def test_history_moves_between_native_and_guided(run, model, project):
    project.write("note.txt", "the heron is blue")
    first = await run("Read", [call("read_file", path="note.txt"), say("A bird.")], model="anthropic/scripted")
    await run("Colour?", [choose("grep", pattern="blue"), choose("answer"), say("Blue.")], resume=first.end.session)
    assert "the heron is blue" in model.requests[0].text and "tool_calls" not in model.requests[0].text
    assert (await run("Sure?", [say("Yes.")], resume=first.end.session, model="openai/scripted")).status == "answered"


async def test_a_server_that_refuses_tools_gets_guided_mode(run):
    script = [Reply(status=400, text="x does not support tools"), choose("answer"), say("Hi.")]
    assert (await run("Hello", script, model="compatible/scripted")).end.answer == "Hi."


async def test_tool_mode_overrides_the_size(run, model):
    await run("Hello", [say("Hi.")], tool_mode="native")
    assert "read_file" in model.requests[0].tool_names


def test_a_fence_becomes_the_smallest_unique_edit():
    source = "def a():\n    return 1\n\n\ndef b():\n    return 1\n"
    arguments = call_for("```py\ndef b():\n    return 2\n```", "m.py", source).arguments
    assert (arguments["search"], arguments["replace"]) == ("def b():\n    return 1\n", "def b():\n    return 2\n")


def test_a_fence_that_was_cut_off_is_not_applied():
    with pytest.raises(ToolError, match="no complete code fence"):
        call_for("```py\ndef b():\n    ret", "m.py", "def b():\n    return 1\n")
