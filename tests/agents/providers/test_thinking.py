"""Capped requests to a model that thinks."""

from dataclasses import replace

import pytest

from aries.agents.config import load_config
from aries.agents.providers.model import THINKING_TOKENS, Model
from support import wire as w

CAPPED = replace(w.HELLO, tools=(), max_tokens=300, stop="\n```\n")
CODE = "```python\nx = 1"


def thought(thinking, text="", reason="stop"):
    ending = {"done": True, "done_reason": reason, "eval_count": 7}
    return w.ndjson({"message": {"thinking": thinking, "content": text}}, ending)


@pytest.mark.parametrize("limit", [{"max_tokens": 9}, {"stop": "END"}, {"schema": {"type": "object"}}])
async def test_thinking_is_switched_off_for_a_request_with_any_limit(ask, wire, limit):
    await ask("ollama/m", w.ollama("Hi"), request=replace(w.HELLO, **limit))
    assert wire.last["think"] is False
    await ask("own/m", w.chat(w.delta(content="Hi")), request=replace(w.HELLO, **limit))
    assert wire.last["chat_template_kwargs"] == {"enable_thinking": False}


async def test_an_open_request_leaves_thinking_alone(ask, wire):
    await ask("ollama/m", w.ollama("Hi"))
    assert "think" not in wire.last


async def test_gpt_oss_is_told_to_think_little_under_any_name(ask, wire):
    wire.routes["/api/show"] = lambda _: w.whole({"model_info": {"general.architecture": "gptoss"}})
    await ask("ollama/mine", w.ollama("Hi"), request=CAPPED)
    assert wire.last["think"] == "low"


@pytest.mark.parametrize(
    "first",
    [
        thought("Draft:\n```python\nx = 0"),
        thought("Hm", "```py", "length"),
        w.ollama("<think>\nDraft:\n```python\nx = 0"),
    ],
)
async def test_a_model_that_must_think_gets_room_from_then_on(wire, project, heard, first):
    wire.play(first, thought("Draft:\n```\nx = 0\n```\n", f"{CODE}\n```\nThat is all."))
    model = Model("m", load_config(project.root))
    replies = [await model.ask(CAPPED, heard) for _ in range(2)]
    await model.close()
    assert [each.text for each in replies] == [CODE] * 2 and len(heard.retries) == 1
    roomy = {"num_ctx": 16384, "num_predict": 300 + THINKING_TOKENS}
    assert [each.body["options"] for each in wire.requests[1:]] == [roomy] * 2 and "think" not in wire.last


async def test_both_tries_are_counted(ask):
    assert (await ask("m", thought("Hm"), thought("Hm", "Hi"), request=CAPPED)).usage.output == 14


@pytest.mark.parametrize(("capabilities", "requests"), [(["thinking"], 2), ([], 1)])
async def test_an_empty_reply_is_asked_for_again_only_if_the_model_can_think(ask, wire, capabilities, requests):
    wire.routes["/api/show"] = lambda _: w.shown(capabilities=capabilities)
    await ask("m", w.ollama(""), request=CAPPED)
    assert len(wire.requests) == requests
