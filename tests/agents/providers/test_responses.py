from dataclasses import replace

import pytest

from aries.agents.messages import Usage
from support.wire import HELLO, READ, call_item, message_item, responses

HI = responses(message_item("Hi"))
CALL = call_item("call_1", "read_file", '{"path": "a.txt"}')
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "opaque"}


async def test_nothing_is_stored_and_tools_are_not_strict(ask, wire):
    await ask("openai/gpt-5", HI, request=replace(HELLO, temperature=0.2))
    assert (wire.requests[0].path, wire.last["store"], wire.last["instructions"]) == ("/responses", False, "Be brief.")
    assert wire.last["tools"] == [{"type": "function", "strict": False, **READ.model_dump()}]
    assert "temperature" not in wire.last


async def test_tokens(ask):
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 7}
    reply = await ask("openai/gpt-5", responses(message_item("Hi"), usage=usage))
    assert (reply.text, reply.usage) == ("Hi", Usage(input=100, output=7, cache_read=60))


async def test_reasoning_goes_back_before_its_call_after_a_resume(talk, wire):
    await talk("openai/gpt-5", responses(REASONING, CALL), HI)
    await talk("openai/gpt-5", HI, resume="last")
    reasoning, call, output = [item for item in wire.last["input"] if item.get("role") != "user"][:3]
    assert (reasoning, call) == (REASONING, CALL)
    assert output["call_id"] == "call_1" and "alpha" in output["output"]


@pytest.mark.parametrize("items", [[REASONING], [REASONING | {"encrypted_content": None}, CALL]])
async def test_reasoning_that_would_be_refused_is_not_kept(ask, items):
    assert (await ask("openai/gpt-5", responses(*items))).replay is None
