import json
import random

import pytest

from aries.agents.modes.recovery import recover_calls
from support.scripted_model import say

READ = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
TOOLS = {"read_file", "write_file"}


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (READ + "\n\n   ", ""),
        (f"```json\n{json.dumps(json.loads(READ), indent=2)}\n```", ""),
        (f"Checking.\n<tool_call>\n{READ}\n</tool_call>\nOne moment.", "Checking.\nOne moment."),
        ('<|python_tag|>{"name": "read_file", "parameters": {"path": "a.txt"}}', ""),
        (f"[TOOL_CALLS][{READ}]", ""),
        (f"<think>Hm.</think>I will read it.\n{READ}", "I will read it."),
    ],
)
def test_a_call_in_text_is_recovered(reply, text):
    found = recover_calls(reply, TOOLS)
    assert ([(call.name, call.arguments) for call in found.calls], found.text) == (
        [("read_file", {"path": "a.txt"})],
        text,
    )


@pytest.mark.parametrize(
    "reply",
    [
        '{"name": "Sam"}',
        '{"name": "launch", "arguments": {}}',
        f"A call looks like this:\n```json\n{READ}\n```",
        f"```json\n{READ}\n```\nThat is the shape of it.",
        f"You would send {READ} to read it.",
        '{"name": "read_file", "description": "Read", "parameters": {"type": "object"}}',
        f"<think><tool_call>{READ}</tool_call></think>No need.",
        "The <tool_call> tag wraps a call.",
    ],
)
def test_other_text_stays_text(reply):
    found = recover_calls(reply, TOOLS)
    assert (found.calls, found.text, found.cut_off) == ([], reply, False)


@pytest.mark.parametrize("seed", range(20))
def test_arguments_arrive_exactly_or_not_at_all(seed):
    chance = random.Random(seed)
    content = "".join(chance.choices(["```", "\n", "{", "}", '"', "é", "</tool_call>", "\\", READ, " "], k=12))
    whole = json.dumps({"name": "write_file", "arguments": {"path": "a", "content": content}})
    assert recover_calls(whole, TOOLS).calls[0].arguments["content"] == content
    assert not any(recover_calls(whole[:end], TOOLS).calls for end in range(len(whole)))


async def test_a_recovered_call_goes_through_the_gate(run, project):
    events = await run("Go on", [say('{"name": "write_file", "arguments": {"path": "a", "content": ""}}'), say("Ok.")])
    assert events.results[0].outcome == "denied" and not project.has("a")
