import json
from typing import Literal

import pytest
from pydantic import BaseModel

from aries.tools import ToolContext, ToolError, ToolResult, Unknown, tool


class Item(BaseModel):
    title: str
    kind: Literal["a", "b"] | None = None


@tool(namespace="test")
async def sample(context: ToolContext, items: list[Item], json: int = 1) -> ToolResult:
    """Take items."""
    return ToolResult("")


def test_arguments_are_validated_and_converted():
    bound = sample.bind({"items": [{"title": "x"}], "json": "5"})
    assert bound.arguments == {"items": [Item(title="x")], "json": 5}
    assert sample.bind({"items": [], "json": None}).arguments["json"] == 1


def test_a_fault_names_the_argument_and_the_usage():
    with pytest.raises(ToolError, match=r"items: Field required; item: Extra.*sample\(items, json\?\)"):
        sample.bind({"item": []})


def test_the_schema_is_one_that_every_provider_takes():
    item = sample.parameters["properties"]["items"]["items"]
    assert item["properties"] == {"title": {"type": "string"}, "kind": {"type": "string", "enum": ["a", "b"]}}
    assert "$" not in json.dumps(sample.parameters)


def test_a_tool_that_declares_nothing_has_unknown_effects():
    assert sample.bind({"items": []}).intents == [Unknown()]
