from dataclasses import replace

import pytest

from aries.agents.messages import Call, Message, Usage
from aries.agents.providers.failures import Failure, ProviderError
from support.wire import HELLO, Answer, ndjson, ollama, shown, whole

NO_MEMORY = whole({"error": "model requires more system memory (9 GiB) than is available (5 GiB)"}, 500)


def windows(wire):
    return [load["options"]["num_ctx"] for load in wire.loads]


def on_gpu(wire, share):
    """`share` gives the part of the model on the GPU for a window."""

    def running(_):
        window = windows(wire)[-1]
        entry = {"name": "m:latest", "size": 100, "size_vram": 100 * share(window), "context_length": window}
        return whole({"models": [entry]})

    wire.routes["/api/ps"] = running


async def test_every_request_has_the_same_window_and_forbids_truncation(ask, wire):
    reply = await ask("m", ollama("a\u2028b", prompt_eval_count=12, eval_count=3))
    assert (reply.text, reply.usage, reply.cost) == ("a\u2028b", Usage(input=12, output=3), 0)
    for body in (*wire.loads, wire.last):
        assert (body["options"], body["keep_alive"]) == ({"num_ctx": 16384}, "30m")
        assert body["truncate"] is False and body["shift"] is False


@pytest.mark.parametrize(("flags", "longest", "sent"), [({}, 8192, 8192), ({"num_ctx": 20000}, 32768, 20000)])
async def test_the_window_is_the_users_within_the_models_own(ask, wire, flags, longest, sent):
    wire.routes["/api/show"] = lambda _: shown(longest=longest)
    await ask("m", ollama(), **flags)
    assert wire.last["options"]["num_ctx"] == sent


async def test_a_schema_goes_without_thinking_and_with_a_cap(ask, wire):
    await ask("m", ollama("{}"), request=replace(HELLO, tools=(), schema={"type": "object"}, max_tokens=99))
    assert (wire.last["format"], wire.last["think"], wire.last["options"]["num_predict"]) == (
        {"type": "object"},
        False,
        99,
    )


async def test_calls_and_thinking_go_back_in_ollamas_form(ask, wire):
    made = {"function": {"name": "read_file", "arguments": {"path": "a"}}}
    reply = await ask("m", ndjson({"message": {"thinking": "Hm", "tool_calls": [made]}}, {"done": True}))
    assert reply.calls == [Call(id="", name="read_file", arguments={"path": "a"})]
    turn = Message(role="assistant", calls=tuple(reply.calls), replay=reply.replay)
    await ask("m", ollama(), request=replace(HELLO, messages=[turn, Message(role="tool", name="read_file", text="ok")]))
    _, turn, result = wire.last["messages"]
    assert (turn["thinking"], turn["tool_calls"][0]["function"], result["tool_name"]) == (
        "Hm",
        made["function"],
        "read_file",
    )


async def test_the_window_steps_down_until_the_model_loads(ask, wire, heard):
    wire.routes["load"] = lambda body: NO_MEMORY if body["options"]["num_ctx"] > 4096 else whole({"done": True})
    await ask("m", ollama())
    assert windows(wire) == [16384, 8192, 4096] and wire.last["options"]["num_ctx"] == 4096
    assert len(heard.warnings) == 2 and "will not load" in heard.warnings[0]


async def test_memory_that_runs_out_in_a_reply_steps_down_too(ask, wire):
    assert (await ask("m", ndjson({"error": "CUDA error: out of memory"}), ollama("Hi"))).text == "Hi"
    assert [seen.body["options"]["num_ctx"] for seen in wire.requests] == [16384, 8192]


async def test_a_model_that_never_loads(ask, wire, waits):
    wire.routes["load"] = lambda _: NO_MEMORY
    with pytest.raises(ProviderError, match=r"will not load.*smaller one"):
        await ask("m", ollama())
    assert windows(wire) == [16384, 8192, 4096] and not waits


@pytest.mark.parametrize(
    ("share", "flags", "tried", "warnings"),
    [
        pytest.param(
            lambda window: 1 if window <= 8192 else 0.8, {}, [16384, 8192], ["spills"], id="fits when smaller"
        ),
        pytest.param(lambda _: 0.5, {}, [16384, 8192], ["spills", "slower"], id="never fits"),
        pytest.param(lambda _: 0.5, {"num_ctx": 16384}, [16384], ["slower"], id="the user's own window"),
        pytest.param(lambda _: 0, {}, [16384], [], id="no GPU"),
    ],
)
async def test_spilling_off_the_gpu(ask, wire, heard, share, flags, tried, warnings):
    on_gpu(wire, share)
    await ask("m", ollama(), **flags)
    assert windows(wire) == tried and wire.last["options"]["num_ctx"] == tried[-1]
    assert all(word in text for word, text in zip(warnings, heard.warnings, strict=True))


async def test_a_prompt_beyond_the_window_in_force_is_not_sent(ask, wire):
    wire.routes["/api/ps"] = lambda _: whole({"models": [{"name": "m:latest", "context_length": 4096}]})
    with pytest.raises(ProviderError, match="window of 4,096") as caught:
        await ask("m", ollama(), request=replace(HELLO, system="word " * 5000))
    assert caught.value.kind is Failure.OVERFLOW and not wire.requests


@pytest.mark.parametrize(
    ("answer", "remedy"),
    [
        (whole({"error": "model 'm' not found"}, 404), "`ollama pull m`"),
        (Answer(b"404 page not found", "text/plain", 404), "Check OLLAMA_HOST"),
    ],
)
async def test_a_missing_model_and_a_wrong_address_get_different_remedies(ask, wire, answer, remedy):
    wire.routes["/api/show"] = lambda _: answer
    with pytest.raises(ProviderError, match=remedy):
        await ask("m")


async def test_a_missing_server_is_not_waited_for(ask, monkeypatch, waits):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")
    with pytest.raises(ProviderError, match=r"127\.0\.0\.1:1.*`ollama serve`"):
        await ask("m")
    assert not waits
