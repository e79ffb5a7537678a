from dataclasses import replace

import pytest

from aries.agents.messages import Call, Message, Usage
from support.wire import HELLO, claude, text_block, thinking_block, tool_block

MODEL = "anthropic/claude-sonnet-4-6"
HI = claude(text_block("Hi"))


async def test_turns_are_merged_and_the_last_two_carry_breakpoints(ask, wire):
    calls = tuple(Call(id=name, name="read_file", arguments={}) for name in "ab")
    messages = [
        Message(role="user", text="One"),
        Message(role="assistant", text="Two"),
        Message(role="user", text="Three"),
        Message(role="assistant", text=" \n", calls=calls),
        Message(role="tool", call_id="a", text="fine"),
        Message(role="tool", call_id="b", text="denied", ok=False),
        Message(role="user", text="Four"),
    ]
    await ask(MODEL, HI, request=replace(HELLO, messages=messages))
    turns = [turn["content"] for turn in wire.last["messages"]]
    kinds = [[block["type"] for block in turn] for turn in turns]
    assert kinds[3:] == [["tool_use", "tool_use"], ["tool_result", "tool_result", "text"]]
    assert [block.get("is_error") for block in turns[4]] == [None, True, None]
    blocks = [*wire.last["system"], *(block for turn in turns for block in turn)]
    assert [block["text"] for block in blocks if "cache_control" in block] == ["Be brief.", "Three", "Four"]
    assert "dummy-anthropic-key" in str(wire.requests[0].headers)


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("claude-3-5-haiku-latest", None),
        ("claude-sonnet-4-20250514", "enabled"),
        ("claude-haiku-4-5", "enabled"),
        ("claude-opus-4-7", "adaptive"),
        ("claude-sonnet-5-5", "adaptive"),
    ],
)
async def test_each_generation_thinks_its_own_way(ask, wire, name, thinking):
    await ask(f"anthropic/{name}", HI, temperature=0.5)
    assert wire.last.get("thinking", {}).get("type") == thinking
    assert wire.last.get("temperature") == (None if thinking else 0.5)


async def test_cached_tokens_count_as_input_and_cost_less(ask):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 90, "output_tokens": 1}
    cached = await ask(MODEL, claude(text_block("Hi"), usage=usage))
    plain = await ask(MODEL, claude(text_block("Hi"), usage={"input_tokens": 1000}))
    assert cached.usage == Usage(input=1000, output=5, cache_read=900, cache_write=90)
    assert 0 < cached.cost < plain.cost / 2


async def test_a_call_without_arguments(ask):
    reply = await ask(MODEL, claude(tool_block("t1", "glob", ""), stop="tool_use"))
    assert reply.calls == [Call(id="t1", name="glob", arguments={})]


async def test_a_refusal_runs_nothing(ask):
    reply = await ask(MODEL, claude(tool_block("t1", "glob", "{}"), stop="refusal"))
    assert not reply.calls and "declined" in reply.text


async def test_signed_and_redacted_thinking_go_back_untouched_after_a_resume(talk, wire):
    hidden = {"type": "redacted_thinking", "data": "opaque"}
    call = tool_block("t1", "read_file", '{"path": "a.txt"}')
    await talk(MODEL, claude(thinking_block("", "s" * 3000), [hidden], call, stop="tool_use"), HI)
    await talk(MODEL, HI, resume="last")
    assert wire.last["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "", "signature": "s" * 3000},
        hidden,
        {"type": "tool_use", "id": "t1", "name": "read_file", "input": {"path": "a.txt"}},
    ]


async def test_thinking_with_a_masked_key_is_not_replayed(talk, wire):
    thought = thinking_block(f"A sample key would be sk-{'a1' * 20}.", "s1")
    await talk(MODEL, claude(thought, tool_block("t1", "read_file", '{"path": "a.txt"}')), HI)
    assert [block["type"] for block in wire.last["messages"][1]["content"]] == ["tool_use"]
