"""Which calls are meant, which are only shown, and which have lost a tag."""

import pytest

from aries.agents.modes.recovery import recover_calls
from support.call_forms import FORMS

TAGGED, FENCED = (FORMS[form]("bash", {"command": "ls"}) for form in ("hermes", "fenced"))
BLOCK = "calc.py\n```python\n<<<<<<< SEARCH\na\n=======\nb\n>>>>>>> REPLACE\n```"


def read(reply):
    return recover_calls(reply, {"bash", "edit_file"}, "calc.py".__eq__)


@pytest.mark.parametrize("form", ["qwen3-coder", "invoke", "glm"])
@pytest.mark.parametrize("lost", [0, 1])
@pytest.mark.parametrize("calls", [1, 2])
def test_a_value_without_its_end_takes_no_markup(form, lost, calls):
    whole = FORMS[form]("bash", {"command": "touch one", "timeout": 5})
    end = "</arg_value>" if form == "glm" else "</parameter>"
    broken = "".join(whole.rsplit(end, 1) if lost else whole.split(end, 1))
    found = read("\n".join([broken, whole][:calls]))
    assert not found.calls and "malformed" in found.fault


@pytest.mark.parametrize(
    "reply",
    [
        f"Let me check the format of a.txt.\n{TAGGED}",
        f"It looks like this function is wrong.\n{TAGGED}",
        f"It looks like something is missing, so I will read it.\n{TAGGED}",
        f"I will look for examples of its use.\n{TAGGED}",
        f"The syntax is wrong on line 2:\n{BLOCK}",
        f"The fixed function looks like this:\n{BLOCK}",
        f"Here is the fix, after which you can run the tests:\n{BLOCK}",
        f"{BLOCK}\nI have not run it. Shall I run the tests?",
        f"I could not find it. Let me read the file.\n{FENCED}",
        FENCED.replace("json", "JSON"),
    ],
)
def test_a_call_that_is_meant_runs(reply):
    assert len(read(reply).calls) == 1


@pytest.mark.parametrize(
    "reply",
    [
        f"Qwen models write their calls like this:\n{FENCED}",
        f"Here is an example. It makes a marker file:\n{TAGGED}",
        f"{TAGGED}\nShall I run it?",
        f"A sample call:\n{FENCED}",
        f"Here's how you'd do it:\n{FENCED}",
        f"The file says:\n```\n{TAGGED}\n```",
        f"> {TAGGED}",
        f"Example:\n{FENCED}\nAnd another:\n{TAGGED}",
        f"{TAGGED}\nI did not run it.",
        f"{BLOCK}\nShall I apply it?",
        f"{BLOCK}\nDo not apply it yet.",
        'A call is wrapped in tags: <tool_call>{"name": NAME, "arguments": ARGS}</tool_call>. That is all.',
        "There are two tags:\n<function=NAME> opens a call and <parameter=KEY> opens an argument.",
        '<response>{"status": "ok"}</response>',
    ],
)
def test_what_is_only_shown_stays_text(reply):
    found = read(reply)
    assert (found.calls, found.text, found.fault) == ([], reply, "")


def test_a_broken_call_of_a_real_tool_is_malformed_even_before_prose():
    assert "malformed" in read('<tool_call>{"name": "bash" "arguments": {}}</tool_call>\nOne moment.').fault
