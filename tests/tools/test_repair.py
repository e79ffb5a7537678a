import json
import random
from typing import Literal

import pytest
from pydantic import BaseModel

from aries.agents.messages import Call
from aries.agents.modes.recovery import mend
from aries.tools import ToolContext, ToolResult, tool
from aries.tools.builtin import BUILTIN_TOOLS
from aries.tools.registry import Registry


class Item(BaseModel):
    due_day: int
    kind: Literal["big", "small"]


@tool(namespace="test")
async def sample(
    context: ToolContext, paths: list[str], limit: int, items: list[Item], on: bool, either: int | str
) -> ToolResult:
    """Take all sorts."""
    return ToolResult("")


REGISTRY = Registry([*BUILTIN_TOOLS, sample])


def repaired(name, /, **arguments):
    return mend(Call(id="1", name=name, arguments=arguments), REGISTRY)


@pytest.mark.parametrize(
    "name",
    [
        "ReadFile",
        "read-file",
        "functions.read_file:0",
        "read_file<|channel|>commentary",
        "cat",
        "read_files",
        "raed_file",
    ],
)
def test_a_near_name(name):
    assert repaired(name, file_path="a") == Call(id="1", name="read_file", arguments={"path": "a"})


@pytest.mark.parametrize(
    "name",
    ["hash", "bash_help", "run", "file", "edit_files", "create_file", "preview.bash", "", "<|channel|>", "é" * 999],
)
def test_a_doubtful_name_gets_the_real_ones(name):
    call = repaired(name, command="true")
    assert "The tools are: read_file, write_file" in call.fault and len(call.fault) < 300
    assert call.name.isascii() and call.name.isidentifier() and len(call.name) <= 64


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({"paths": '["a","b"]', "limit": "5"}, {"paths": ["a", "b"], "limit": 5}),
        ({"paths": "a", "on": "True", "limit": "null"}, {"paths": ["a"], "on": True, "limit": None}),
        ({"items": '[{"dueDay": "3", "kind": "Big"}]'}, {"items": [{"due_day": 3, "kind": "big"}]}),
        ({"arguments": {"limit": 1}}, {"limit": 1}),
        ({"#0": [5], "#1": 1}, {"paths": ["5"], "limit": 1}),
        ({"paths": '["a", "b', "limit": "true", "either": "5", "other": "1"}, None),
    ],
)
def test_types_follow_the_schema(given, wanted):
    assert repaired("sample", **given).arguments == (wanted or given)


def test_an_object_is_serialised_but_a_string_is_never_parsed():
    assert json.loads(repaired("write_file", path="c.json", content={"a": 1}).arguments["content"]) == {"a": 1}
    for content in ('{ "a":1 }', '"quoted"', "null", " 5\n", ["line", "line"], {"type": "string"}):
        assert repaired("write_file", path="c.json", content=content).arguments["content"] == content


def test_aliases_must_agree():
    assert repaired("read_file", path="a", file="a", filename=None).arguments == {"path": "a"}
    assert "`file` and `filename` disagree" in repaired("read_file", file="a", filename="b").fault
    assert "disagree" in repaired("use_tool", name="read_file", arguments={"path": "a", "file": "b"}).fault


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({"-i": True, "-n": True, "-C": "2", "head_limit": 9}, {"ignore_case": True, "context": 2}),
        ({"-A": 3, "-B": 1, "caseSensitive": "false", "multiline": False}, {"ignore_case": True, "context": 3}),
        ({"include": "*.py", "output_mode": "files_with_matches"}, {"glob": "*.py", "files_only": True}),
        ({"includes": ["*.c", "*.h"], "exclude": "lib", "context": None}, {"glob": "{*.c,*.h,!lib}"}),
        ({"type": "rust", "output_mode": "content"}, {"glob": "*.rs", "files_only": False}),
        ({"-F": True, "dir": "src"}, {"pattern": r"a\.b", "path": "src"}),
        ({"-c": 1, "output_mode": "count", "multiline": True, "-v": True}, None),
    ],
)
def test_other_tools_options_for_grep(given, wanted):
    call = repaired("grep", query="a.b", **given)
    assert call.arguments == {"pattern": "a.b"} | (wanted or given) and mend(call, REGISTRY) == call


def test_inside_use_tool():
    call = repaired("use_tool", tool_name="Shell", parameters='{"cmd": "ls", "description": "List"}')
    assert call.arguments == {"name": "bash", "arguments": {"command": "ls"}}


def test_a_broken_call_stays_broken():
    assert mend(Call(id="1", name="ls", arguments={}, fault="Cut off."), REGISTRY).fault == "Cut off."
    assert "not finite" in repaired("bash", command="ls", timeout="1e999").fault
    assert "nested" in repaired("sample", paths="[" * 200 + "]" * 200).fault


def test_repairing_twice_changes_nothing_more():
    chance = random.Random(1)
    keys = ["path", "file", "content", "paths", "limit", "items", "name", "args", "#0", "#9", "on", ""]
    values = ["a", "5", '["a"]', '{"file": 1}', "sample", 5, 1.5, None, True, [], [{}], {"path": "a"}]
    for _ in range(1000):
        arguments = {chance.choice(keys): chance.choice(values) for _ in range(chance.randint(0, 3))}
        once = repaired(chance.choice(["sample", "write", "use_tool", "ls"]), **arguments)
        assert mend(once, REGISTRY) == once
