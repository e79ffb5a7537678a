"""SEARCH/REPLACE blocks in plain replies."""

import pytest

from aries.agents.modes.recovery import recover_calls
from support.scripted_model import say

FILES = {"calc.py", "src/b.py", "my notes"}


def block(search="a\n", replace="b\n"):
    return f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE"


def read(reply):
    return recover_calls(reply, {"edit_file", "write_file", "bash"}, FILES.__contains__)


@pytest.mark.parametrize(
    "frame",
    [
        "calc.py\n{}",
        "calc.py\n```python\n{}\n```",
        "```python\ncalc.py\n{}\n```",
        "```python\n# calc.py\n{}\n```",
        "```python:calc.py\n{}\n```",
        '```python title="calc.py"\n{}\n```',
        "### `calc.py`\n\n```\n{}\n```",
        "**File:** calc.py\n{}",
        "1. **calc.py**:\n{}",
        "<path>calc.py</path>\n{}",
        "In `calc.py`, fix `self.total`:\n```python\n{}\n```\nThat should do it.",
        "Here is the fix in SEARCH/REPLACE format:\n\ncalc.py\n{}",
    ],
)
def test_the_name_wherever_it_stands(frame):
    found = read(frame.format(block()))
    assert [call.arguments for call in found.calls] == [{"path": "calc.py", "search": "a\n", "replace": "b\n"}]
    assert "```" not in found.text and "<<<" not in found.text


@pytest.mark.parametrize(
    "reply",
    [
        "calc.py\n------- SEARCH\na\n=======\nb\n+++++++ REPLACE",
        "<<<<<<< SEARCH calc.py\na\n=======\nb\n>>>>>>> REPLACE",
        "- calc.py\n  ```\n  <<<<<<< SEARCH\n  a\n  =======\n  b\n  >>>>>>> REPLACE\n  ```",
    ],
)
def test_other_markers(reply):
    assert [call.arguments for call in read(reply).calls] == [{"path": "calc.py", "search": "a\n", "replace": "b\n"}]


def test_several_blocks_and_files():
    reply = f"calc.py\n```\n{block()}\n\n{block()}\nsrc/b.py\n{block()}\n```\nThen:\n{block()}\nmy notes\n{block()}"
    assert [call.arguments["path"] for call in read(reply).calls] == [*["calc.py"] * 2, *["src/b.py"] * 2, "my notes"]


def test_what_a_block_holds_is_only_text():
    inner = 'Title\n=====\n```\n<tool_call>{"name": "bash", "arguments": {}}</tool_call>\n</think>\n'
    (call,) = read(f"calc.py\n```\n{block(replace=inner)}\n```").calls
    assert call.arguments["replace"] == inner


@pytest.mark.parametrize(
    ("second", "why"),
    [
        (block()[:-16], "cut off"),
        (block(replace="b\n=======\nc\n"), "2 `=======` dividers"),
        (block().replace("=======\n", ""), "0 `=======` dividers"),
        (block()[:-15] + block(), "no `>>>>>>> REPLACE` line"),
        (f"Now calc.py or src/b.py:\n{block()}", "does not name its file"),
        (f"src/b.py\n{block('')}", "src/b.py exists"),
        (f"new.py\n{block('')}\n./new.py\n{block('')}", "new.py exists"),
    ],
)
def test_one_bad_block_stops_them_all(second, why):
    found = read(f"calc.py\n{block()}\n{second}")
    assert not found.calls and why in found.fault


def test_no_file_is_made_where_one_may_be():
    command = '<tool_call>{"name": "bash", "arguments": {"command": "touch new.py"}}</tool_call>'
    assert [call.name for call in read(f"{command}\nnew.py\n{block('')}").calls] == ["bash", "edit_file"]
    assert [call.name for call in recover_calls(f"new.py\n{block('')}", ()).calls] == ["edit_file"]


@pytest.mark.parametrize(
    "frame",
    [
        "The format is:\n\ncalc.py\n```\n{0}\n```",
        "A block looks like this:\n```\ncalc.py\n{0}\n{0}\n```",
        "Here is an example:\n{0}",
        "path/to/file.py\n{0}",
        "calc.py\n{0}\nThat is the format.",
        "The guide says:\n````markdown\nWrite edits so.\ncalc.py\n```\n{0}\n```\n````",
    ],
)
def test_an_example_of_the_format_stays_text(frame):
    found = read(reply := frame.format(block()))
    assert (found.calls, found.text, found.fault) == ([], reply, "")


async def test_blocks_change_and_make_files(run, project):
    project.write("a.txt", "x\na")
    events = await run("Go on", [say(f"a.txt\n{block()}\n\nnew/b.txt\n{block('')}"), say("Ok.")], allow=True)
    assert [call.name for call in events.of("tool_call")] == ["edit_file", "write_file"]
    assert (project.read("a.txt"), project.read("new/b.txt")) == ("x\nb", "b\n")


async def test_an_empty_search_spares_a_file_that_exists(run, project, model):
    project.write("a.txt", "mine\n")
    events = await run("Go on", [say(f"a.txt\n{block('')}"), say("Ok.")], allow=True)
    assert not events.results and project.read("a.txt") == "mine\n" and "a.txt exists" in model.requests[1].text
