"""Recovery in whole runs, through the real adapters. `replies/` holds what small models really wrote."""

import json
import random
from itertools import pairwise
from pathlib import Path

import pytest

from aries.agents import Agent
from aries.tools import ToolContext, ToolResult, tool
from support import scripted_model
from support.call_forms import FORMS
from support.harness import BUGGY, PROVIDERS, TEST, collect
from support.scripted_model import Call, Reply, call, say

REPLIES = Path(__file__).with_name("replies")
TAGGED = FORMS["hermes"]("glob", {"pattern": "*"})
# What becomes of each real reply: the call, and whether it succeeds. The others are only text.
REAL_CALLS = {
    "broken_template_schema_echoed_as_argument": ("read_file", False),
    "edit_old_equals_new": ("edit_file", False),
    "edit_old_from_test_output": ("edit_file", False),
    "edit_right_text_wrong_file": ("edit_file", False),
    "edit_whitespace_only": ("edit_file", False),
    "fenced_json_pretty_instead_of_tool_call_tags": ("read_file", True),
    "native_edit_old_new_from_test_output": ("edit_file", False),
}


def made(events):
    return [(event.name, event.arguments) for event in events.of("tool_call")]


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.slow
async def test_every_form_however_it_is_chunked(run, project, monkeypatch, provider):
    chance = random.Random(provider)

    def pieces(text):
        cuts = sorted({0, len(text), *(chance.randint(0, len(text)) for _ in range(len(text) // 4))})
        return [text[start:end] for start, end in pairwise(cuts)]

    monkeypatch.setattr(scripted_model, "_pieces", pieces)
    paths = [project.write(f"é{form}.txt", form).name for form in FORMS]
    script = [say(f"Checking.\n{FORMS[form]('read_file', {'path': f'é{form}.txt'})}") for form in FORMS]
    events = await run("Go on", [*script, say("The <tool_call> tag wraps a call.")], model=f"{provider}/scripted")
    assert made(events) == [("read_file", {"path": path}) for path in paths]
    assert {reply.text for reply in events.of("model_reply")[:-1]} == {"Checking."}
    assert events.end.answer == "The <tool_call> tag wraps a call."


@pytest.mark.parametrize("file", sorted(REPLIES.iterdir()), ids=lambda file: file.stem)
async def test_a_real_reply(run, project, model, file):
    project.plant_bug()
    text = file.read_text()
    events = await run("Go on", [say(text), say("Ok.")], allow=True)
    assert (project.read("calc.py"), project.read("test_calc.py")) == (BUGGY, TEST)
    if expected := REAL_CALLS.get(file.stem):
        assert [(result.name, result.ok) for result in events.results] == [expected]
        assert expected[0] != "edit_file" or {*made(events)[0][1]} == {"path", "search", "replace"}
    else:
        assert not events.results and events.of("model_reply")[0].text == text


async def test_a_recovered_call_goes_through_the_gate(run, project):
    events = await run("Go on", [say(FORMS["bare"]("write_file", {"path": "a", "content": ""})), say("Ok.")])
    assert events.results[0].outcome == "denied" and not project.has("a")


async def test_llamas_listing(run, project):
    project.write("src/a.txt", "")
    events = await run("Go on", [say('<|python_tag|>{"name":"ls","parameters":{"path":"src"}}'), say("Ok.")])
    assert made(events) == [("glob", {"pattern": "*", "path": "src"})] and "a.txt" in events.results[0].output


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_a_call_is_mended_before_the_gate_and_replayed(run, project, model, provider):
    project.write("a.txt", "one\n")
    edit = Call("edit", {"filename": "a.txt", "oldText": "one", "new_str": "two"})
    script = [Reply(calls=[edit, Call("<|constrain|>json", {})], thinking="Hm."), say("Ok.")]
    events = await run("Go on", script, allow=True, model=f"{provider}/scripted")
    assert made(events)[0] == ("edit_file", {"path": "a.txt", "search": "one", "replace": "two"})
    assert events.of("approval_requested")[0].name == "edit_file" and project.read("a.txt") == "two\n"
    assert "The tools are: read_file" in events.results[1].output
    assert "oldText" not in model.requests[1].text and '"name":"<|' not in model.requests[1].text
    assert provider != "anthropic" or scripted_model.SIGNATURE in model.requests[1].text


async def test_a_call_in_text_beside_signed_thinking(run, model):
    events = await run("Go on", [say(TAGGED, thinking="Hm."), say("Ok.")], model="anthropic/scripted")
    assert events.results[0].ok and events.end.answer == "Ok."


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        (Reply(), "was empty"),
        (say(f"<think>Need it. {TAGGED}</think>"), "Make the call now"),
        (say(f"Need it. {TAGGED}</think>\n"), "Make the call now"),
        (say(f"<think>Need it. {TAGGED}"), "Make the call now"),
        (Reply(thinking=TAGGED), "Make the call now"),
        (Reply(status=500, text="error parsing tool call: raw='x'"), "Make it again"),
        (say('{"name":"write_file","arguments":{"path":"a.py","content":"def f():\\n    ret'), "Write less"),
    ],
)
async def test_an_unusable_reply_is_retried_and_then_reported(run, model, reply, hint):
    events = await run("Go on", [reply, say("Ok.")], allow=True)
    assert not events.results and events.end.answer == "Ok." and hint in model.requests[1].text
    events = await run("Go on", [reply])
    assert events.status in ("error", "unverified") and not events.end.answer and len(model.requests) <= 12


async def test_thinking_is_logged_apart_and_its_calls_never_run(run):
    events = await run("Go on", [say(f"<think>{TAGGED}</think>No need.")])
    assert (events.results, events.end.answer, events.of("model_reply")[0].thinking) == ([], "No need.", TAGGED)


async def test_a_model_without_tools_is_found_out_once(project, model):
    answer = [say(json.dumps({"action": "answer"})), say("Hi.")]
    async with Agent.open(project.root) as agent:
        model.play(Reply(status=400, text="gemma3 does not support tools"), *answer)
        events = await collect(agent, "Hello")
        model.play(*answer)
        events += await collect(agent, "Hello again")
    assert sum("takes no tools" in notice.text for notice in events.of("notice")) == 1
    assert model.requests and not any(request.tool_names for request in model.requests)


def many_tools():
    for thing in [
        "invoice",
        "ticket",
        "contact",
        "album",
        "recipe",
        "parcel",
        "flight",
        "device",
        "lesson",
        "playlist",
    ]:
        for verb in ["create", "list", "delete", "rename", "share", "archive", "export", "import", "copy", "lock"]:
            for place in ("work", "home"):

                async def function(context: ToolContext, item_id: int) -> ToolResult:
                    return ToolResult(f"Item {item_id}")

                function.__name__ = f"{place}_{thing}_{verb}"
                function.__doc__ = f"{verb.title()} the {thing} with this id in the {place} account."
                yield tool(namespace=place, intents=lambda: ())(function)


async def test_two_hundred_more_tools_cost_nothing_and_can_be_found(project, model):
    model.play(
        call("work_parcel_archiv"),
        call("find_tools", query="archive the parcels from work"),
        call("use_tool", tool="work_parcel_archive", args='{"itemId": "7"}'),
        say("Ok."),
    )
    async with Agent.open(project.root, tools=list(many_tools())) as agent:
        events = await collect(agent, "hi")
    unknown, found, used = (result.output for result in events.results)
    assert model.requests[0].tokens <= 1300
    assert len(unknown) < 400 and all(name in unknown for name in ("read_file", "find_tools", "work_parcel_archive"))
    assert found.startswith("work_parcel_archive:") and used == "Item 7"
    assert made(events)[2] == ("use_tool", {"name": "work_parcel_archive", "arguments": {"item_id": 7}})
