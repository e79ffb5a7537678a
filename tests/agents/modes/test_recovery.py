"""Reading calls out of text."""

import json
import random
import re

import pytest

from aries.agents.modes.recovery import recover_calls, split_thinking
from aries.agents.modes.recovery.calls import MAX_REPLY_CHARACTERS
from aries.tools.repair import bare_name
from support.call_forms import FORMS, HOSTILE

READ = '{"name": "read_file", "arguments": {"path": "a.txt"}}'
TAGGED = f"<tool_call>{READ}</tool_call>"
TOOLS = {"read_file", "write_file", "glob"}
AWKWARD = [
    "```",
    "\n",
    "{",
    "}",
    '"',
    "'",
    "é🙂",
    "</tool_call>",
    "\\",
    READ,
    TAGGED,
    " ",
    ")",
    "</think>\n",
    "<think>",
]
AWKWARD += ["</parameter>x", "\n<<<<<<< SEARCH\n", "\\n", "[TOOL_CALLS]"]


def read(reply):
    found = recover_calls(reply, TOOLS)
    return [(bare_name(call.name), call.arguments) for call in found.calls], found.text, found.fault


@pytest.mark.parametrize("form", FORMS)
def test_every_familys_form(form):
    first, second = (FORMS[form]("read_file", {"path": path}) for path in "ab")
    calls = [("read_file", {"path": path}) for path in "ab"]
    assert read(first) == (calls[:1], "", "")
    assert read(f"Checking.\n{first}\n{second}\n") == (calls, "Checking.", "")


@pytest.mark.parametrize("form", FORMS)
def test_arguments_arrive_exactly_or_not_at_all(form):
    chance = random.Random(form)
    for _ in range(8):
        arguments = {"path": "a", "content": "".join(chance.choices(AWKWARD, k=8))}
        whole = FORMS[form]("write_file", arguments)
        if form in ("qwen3-coder", "glm") and re.search(r"\n *</tool_call>", whole.partition("content")[2][:-13]):
            assert not read(whole)[0]  # It cannot be told from a value that has lost its end.
            continue
        assert read(whole) == ([("write_file", arguments)], "", "")
        for end in range(len(whole)):
            assert read(whole[:end])[0] in ([], [("write_file", arguments)]), whole[:end]


@pytest.mark.parametrize("form", FORMS)
def test_a_cut_off_call_is_known_as_one_and_stops_those_before_it(form):
    whole = FORMS[form]("write_file", {"path": "a", "content": "def f():\n    return 1"})
    found = recover_calls(f"{TAGGED}\n{whole[: whole.index('urn 1')]}", TOOLS)
    assert found.cut_off and not found.calls


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "frame",
    [
        "A call looks like this:\n{0}\n{0}",
        "For example:\n\n{0}",
        "{0}\nThat is just an example.",
        "The template:\n````python\ntemplate = '''\n{0}\n'''\n````",
        "It is written so:\n````\n{0}\n````\nThe server then parses it.",
    ],
)
def test_an_example_stays_text(form, frame):
    reply = frame.format(FORMS[form]("read_file", {"path": "a"}))
    assert read(reply) == ([], reply, "")


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (READ + "\n\n   ", ""),
        (f"```json {READ}```", ""),
        (f"```xml\n{TAGGED}\n```", ""),
        (READ.replace('"', "'"), ""),
        (f'{{"type": "function", "function": {READ}}}', ""),
        (json.dumps({"name": "read_file", "arguments": '{"path": "a.txt"}'}), ""),
        (f"<tool_call>{READ}", ""),
        (f"Checking.\n{TAGGED}\nOne moment.", "Checking.\nOne moment."),
        (f"Let me look {TAGGED}", "Let me look"),
        (f"It looks like I could fix example.py.{TAGGED}", "It looks like I could fix example.py."),
        (
            "Checking.\n<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>",
            "Checking.",
        ),
        (f"<think>Or {TAGGED.replace('a.txt', 'b')}</think>I will read it.\n{READ}", "I will read it."),
        (f"Or {TAGGED.replace('a.txt', 'b')}\n</think>\n{TAGGED}", ""),
    ],
)
def test_a_call_amid_other_things(reply, text):
    assert read(reply) == ([("read_file", {"path": "a.txt"})], text, "")


def test_values_of_every_kind():
    arguments = {"#0": "a", "n": -1.5, "on": True, "more": [{"k": None}, 2], "raw": "\\d\\n", "long": 'x"\n🙂'}
    python = '''[glob('a', n=-1.5, on=True, more=({"k": None}, 2,), raw=r"\\d\\n", long="""x"\\n\\ud83d\\ude42""")]'''
    assert read(python)[0] == [("glob", arguments)]


@pytest.mark.parametrize(
    "reply",
    [
        '{"name": "Sam"}',
        '{"name": "launch", "arguments": {}}',
        '{"name": "launch", "arguments": {"a": "b',
        f"```json\n{READ}\n```\nThe server reads it.",
        f"You would send {READ} to read it.",
        '{"name": "read_file", "description": "Read", "parameters": {"type": "object"}}',
        "The <tool_call> tag wraps a call, as does <function=name> in XML. Both end with </tool_call>",
        f"Qwen writes `{TAGGED}` and stops.",
        'Qwen writes <tool_call>{"name": ...}</tool_call> and stops.',
        "To clean up, run:\n```bash\nrm old.log\n```",
        '```python\n[glob("*.py")]\n```',
        'glob("*.py")',
        "Thinking ends at </think> or `</think>`.",
        f"Hm.\n<think>\n{TAGGED}\n</think>\nNo need.",
    ],
)
def test_other_text_stays_text(reply):
    assert read(reply) == ([], reply, "")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        ('<tool_call>{"name": "read_file", "arguments": {"path": "a" "b"}}</tool_call>', "malformed"),
        ('<tool_call>{"path": "a"}</tool_call>', "malformed"),
        ("```tool_code\nread_file(path=open('a').read())\n```", "malformed"),
        ("Checking.\n<tool_call>", "cut off"),
        ("[TOOL_CALLS]read_fi", "cut off"),
        pytest.param(TAGGED * 600, "over 500 calls", id="many"),
        pytest.param("x" * (MAX_REPLY_CHARACTERS + 1), "characters", id="long"),
    ],
)
def test_a_broken_call_is_explained(reply, why):
    calls, _, fault = read(reply)
    assert not calls and why in fault


@pytest.mark.parametrize(
    "reply",
    [
        "<think>Hm.</think>\nYes.",
        "Hm.\n</think>\n\nYes.",
        "[THINK]Hm.[/THINK]Yes.",
        "<|channel>thought\nHm.<channel|>Yes.",
        "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>Yes.<|return|>",
    ],
)
def test_thinking_is_no_part_of_the_answer(reply):
    assert split_thinking(reply, TOOLS) == ("Hm.", "Yes.")
    assert read(reply.replace("Hm.", f"Hm.\n{TAGGED}")) == ([], "Yes.", "")


def test_any_jumble_of_markers_is_read_without_an_error():
    chance = random.Random(1)
    for _ in range(2000):
        found = recover_calls("".join(chance.choices([*HOSTILE, *AWKWARD], k=8)), TOOLS, lambda path: False)
        assert not (found.calls and found.fault)
