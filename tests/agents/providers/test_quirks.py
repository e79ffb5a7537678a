"""What particular hosts and models demand of a request."""

import random
from dataclasses import replace
from itertools import pairwise

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.messages import Call, Message, ToolSpec
from aries.agents.providers.catalog import endpoint_of, secrets_of
from aries.agents.providers.failures import ProviderError
from aries.agents.providers.model import Model
from aries.agents.providers.quirks import Quirks, alternating
from aries.agents.session.history import port
from aries.tools.contract import Image
from support import wire as w
from support.wire import HELLO

PICTURE = Image(media_type="image/png", data="aGVyb24=")
HI = {
    "ollama": w.ollama("Hi"),
    "openai": w.responses(w.message_item("Hi")),
    "anthropic": w.claude(w.text_block("Hi")),
    **dict.fromkeys(("own", "gemini", "openrouter"), w.chat(w.delta(content="Hi"))),
}


def hi(model):
    return HI[model.partition("/")[0]]


def user(text):
    return Message(role="user", text=text)


def called(*results):
    calls = tuple(Call(id=f"call{n}", name="look", arguments={}) for n in range(len(results)))
    ends = (Message(role="tool", call_id=f"call{n}", name="look", **each) for n, each in enumerate(results))
    return [Message(role="assistant", calls=calls), *ends]


def saying(*messages):
    return replace(HELLO, messages=messages)


def bad_request(message, **fields):
    return w.whole({"error": {"message": message, **fields}}, 400)


@pytest.mark.parametrize("seed", range(30))
def test_any_conversation_alternates_and_keeps_its_words_and_images(seed):
    chance, messages = random.Random(seed), [user("first")]
    for n in range(12):
        results = [
            {"text": f"r{n}.{i}", "images": (PICTURE,) * chance.randint(0, 1)} for i in range(chance.randint(1, 2))
        ]
        messages += chance.choice([[user(f"u{n}")], [Message(role="assistant", text=f"a{n}")], called(*results)])
    turns = alternating(messages, Quirks())
    # As Mistral's template counts them.
    counted = [each.role for each in turns if each.role != "tool" and not each.calls]
    assert all(one != two for one, two in pairwise(counted))
    assert all((one.role, two.role) != ("tool", "user") for one, two in pairwise(turns))
    words = [word for each in messages for word in each.text.split()]
    assert [word for each in turns for word in each.text.split() if word in words] == words
    assert sum(len(each.images) for each in turns if each.role == "user") == sum(len(each.images) for each in messages)


@pytest.mark.parametrize(
    ("model", "roles"),
    [
        ("own/devstral", ["system", "user", "assistant", "tool", "assistant", "user"]),
        ("ollama/m", ["system", "user", "assistant", "tool", "assistant", "user"]),
        ("gemini/m", ["system", "user", "assistant", "tool", "user"]),
    ],
)
async def test_only_a_host_that_may_need_it_gets_a_turn_after_results(ask, wire, model, roles):
    await ask(model, hi(model), request=saying(user("map"), user("go"), *called({"text": "ok"}), user("stop")))
    assert [each["role"] for each in wire.last["messages"]] == roles


@pytest.mark.parametrize("model", ["own/m", "ollama/m", "openai/m", "anthropic/m"])
async def test_an_image_in_a_result_reaches_the_model(ask, wire, model):
    await ask(model, hi(model), request=saying(user("go"), *called({"text": "A bird", "images": (PICTURE,)})))
    assert str(wire.last).count(PICTURE.data) == 1 and "A bird" in str(wire.last)


def reasoning_sent(wire):
    return [each.get("reasoning_content") for each in wire.last["messages"] if each["role"] == "assistant"]


async def test_reasoning_goes_back_with_an_answer_and_a_space_stands_for_any_that_is_lost(ask, wire):
    reply = await ask("own/m", w.chat(w.delta(reasoning_content="Hm."), w.delta(content="Hi")))
    kept, lost = Message(role="assistant", text="Hi", replay=reply.replay), Message(role="assistant", text="Ho")
    await ask("own/m", HI["own"], request=saying(user("a"), lost, user("b"), kept, user("c")))
    assert reasoning_sent(wire) == [" ", "Hm."]


async def test_a_refusal_teaches_whether_a_host_wants_reasoning_back(ask, wire):
    kept = Message(role="assistant", text="Hi", replay={"message": {"reasoning_content": "Hm."}})
    wanted = bad_request("The `reasoning_content` in the thinking mode must be passed back to the API.")
    await ask("own/m", wanted, HI["own"], request=saying(user("a"), *port([kept], native_calls=True), user("b")))
    assert reasoning_sent(wire) == [" "]
    unwanted = bad_request("messages.2: property 'reasoning_content' is unsupported")
    await ask("own/m", unwanted, HI["own"], request=saying(user("a"), kept, user("b")))
    assert reasoning_sent(wire) == [None]


async def test_gemini_is_offered_no_open_object(ask, wire):
    fields = {
        "free": {"type": "object"},
        "rows": {"type": "array"},
        "many": {"type": "array", "items": {"type": "object"}},
    }
    tool = ToolSpec(name="t", description="T", parameters={"type": "object", "properties": fields})
    await ask("gemini/m", HI["gemini"], request=replace(HELLO, tools=[tool, w.READ]))
    with_fields, without = (each["function"] for each in wire.last["tools"])
    free, rows, many = with_fields["parameters"]["properties"].values()
    assert free["type"] == rows["items"]["type"] == many["items"]["type"] == "string" and "parameters" not in without


async def test_arguments_that_gemini_writes_as_text_reach_the_tool(talk):
    arguments = '{"name": "calculate", "arguments": "{\\"expression\\": \\"6 * 7\\"}"}'
    run = await talk("gemini/m", w.chat(w.fragment(arguments, "use_tool", id="c1")), HI["gemini"])
    assert run.results[0].ok and "42" in run.results[0].output


@pytest.mark.parametrize(("model", "cached"), [("openrouter/anthropic/claude-x", True), ("openrouter/a/b", False)])
async def test_claude_behind_openrouter_is_cached(ask, wire, model, cached):
    await ask(model, hi(model))
    assert ("cache_control" in wire.last) == cached


@pytest.mark.parametrize(
    ("model", "field", "value"),
    [
        ("openai/gpt-5", "reasoning", {"effort": "high", "summary": "auto"}),
        ("openai/gpt-4o", "reasoning", None),
        ("anthropic/claude-sonnet-5-5", "output_config", {"effort": "high"}),
        ("anthropic/claude-haiku-4-5", "thinking", {"type": "enabled", "budget_tokens": 24_000}),
        ("gemini/m", "reasoning_effort", "high"),
        ("openrouter/a/b", "reasoning", {"effort": "high"}),
        ("ollama/gpt-oss:20b", "think", "high"),
        ("ollama/qwen3", "think", None),
    ],
)
async def test_effort_is_sent_as_each_host_takes_it(ask, wire, model, field, value):
    await ask(model, hi(model), effort="high")
    assert wire.last.get(field) == value


async def test_a_field_that_is_refused_by_name_is_left_out_from_then_on(wire, project, heard):
    unverified = bad_request("Your organization must be verified", param="reasoning.summary")
    wire.play(unverified, HI["openai"])
    model = Model("openai/gpt-5", load_config(project.root))
    for _ in range(2):
        await model.ask(HELLO, heard)
    await model.close()
    sent = [each.body["reasoning"] for each in wire.requests]
    assert sent == [{"effort": "medium", "summary": "auto"}, {"effort": "medium"}, {"effort": "medium"}]
    assert not heard.warnings


async def test_the_user_hears_that_their_effort_was_refused(ask, wire, heard):
    await ask("own/m", bad_request('Unknown name "reasoning_effort"'), HI["own"], effort="low")
    assert "reasoning_effort" not in wire.last and "without `effort`" in heard.warnings[0]


async def test_a_refusal_that_leaving_out_does_not_end_is_raised(ask, wire):
    with pytest.raises(ProviderError, match="stream_options"):
        await ask("own/m", bad_request("stream_options is strange"))
    assert len(wire.requests) == 2


def phases_sent(wire):
    return [each.get("phase") for each in wire.last["input"] if each.get("role") == "assistant"]


async def test_a_phase_goes_back_without_reasoning(talk, wire):
    looking = w.responses(w.message_item("Looking.", phase="commentary"), w.call_item("c1", "glob", '{"pattern": "*"}'))
    await talk("openai/m", looking, w.responses(w.message_item("Done.", phase="final_answer")))
    assert phases_sent(wire) == ["commentary"]


async def test_each_message_of_a_reply_keeps_its_phase_and_the_last_outlasts_a_compaction(ask, wire):
    items = w.message_item("Well.", phase="commentary"), w.message_item("Yes.", phase="final_answer")
    reply = await ask("openai/m", w.responses(*items))
    turn = Message(role="assistant", text=reply.text, replay=reply.replay, phase=reply.phase)
    await ask("openai/m", HI["openai"], request=saying(user("a"), turn, user("b")))
    assert phases_sent(wire) == ["commentary", "final_answer"]
    await ask("openai/m", HI["openai"], request=saying(user("a"), *port([turn], native_calls=True), user("b")))
    assert phases_sent(wire) == ["final_answer"]


@pytest.mark.parametrize("name", ["m:Cloud", "m:120B-CLOUD"])
async def test_ollamas_cloud_is_not_local_in_any_case(wire, project, name):
    model = Model(name, load_config(project.root))
    assert not (await model.connect()).local
    await model.close()


def test_ollamas_key_goes_to_its_own_cloud_alone(home, project, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_KEY", "dummy-ollama-key")
    assert not endpoint_of("ollama", load_config(project.root)).key
    monkeypatch.setenv("OLLAMA_HOST", "ollama.com")
    config = load_config(project.root)
    assert endpoint_of("ollama", config).key == secrets_of(config)["OLLAMA_API_KEY"] == "dummy-ollama-key"
    monkeypatch.delenv("OLLAMA_API_KEY")
    with pytest.raises(UsageError, match="export OLLAMA_API_KEY"):
        endpoint_of("ollama", load_config(project.root))
