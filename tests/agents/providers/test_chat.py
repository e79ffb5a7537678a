import json
from dataclasses import replace

import pytest

from aries.agents.messages import Call, Message, Usage
from aries.agents.providers.base import parse_call
from aries.agents.providers.http import server_events
from support.wire import HELLO, chat, delta, fragment, sse, whole

A, B = '{"path": "a"}', '{"path": "b"}'


def history(call_id):
    turn = Message(role="assistant", calls=(Call(id=call_id, name="read_file", arguments={"path": "é"}),))
    return replace(HELLO, messages=[*HELLO.messages, turn, Message(role="tool", call_id=call_id, text="ok")])


async def test_the_request(ask, wire):
    await ask("openrouter/maker/model", chat(delta(content="Hi")), request=history("call_1"))
    (seen,) = wire.requests
    assert (seen.path, seen.headers["authorization"]) == ("/chat/completions", "Bearer dummy-openrouter-key")
    assert set(seen.body) == {"model", "messages", "stream", "stream_options", "tools"}
    assert (seen.body["model"], seen.body["stream"]) == ("maker/model", True)
    system, _, turn, result = seen.body["messages"]
    assert system == {"role": "system", "content": "Be brief."}
    assert turn["tool_calls"][0]["function"] == {"name": "read_file", "arguments": '{"path": "é"}'}
    assert result == {"role": "tool", "tool_call_id": "call_1", "content": "ok"}


async def test_a_server_of_ones_own_gets_no_key_and_no_proxy(ask, wire, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    await ask("own/m", chat(), request=replace(HELLO, tools=(), schema={"type": "object"}, max_tokens=50))
    assert "authorization" not in wire.requests[0].headers
    assert (wire.last["response_format"]["json_schema"]["schema"], wire.last["max_tokens"]) == ({"type": "object"}, 50)


@pytest.mark.parametrize(
    "pieces",
    [
        pytest.param(
            [
                fragment(A[:5], "read_file", index=0, id="1"),
                fragment(B[:5], "read_file", index=1, id="2"),
                fragment(A[5:], index=0),
                fragment(B[5:], index=1),
            ],
            id="interleaved",
        ),
        pytest.param(
            [
                fragment(A, "read_file", index=0, id="1"),
                fragment("", "read_file", index=0, id="2"),
                fragment(B, index=0),
            ],
            id="all at index 0",
        ),
        pytest.param([fragment(A, "read_file", id="1"), fragment(B, "read_file", id="2")], id="no index"),
        pytest.param([fragment(A, "read_file", index=0, id=""), fragment(B, "read_file", index=0)], id="no ids"),
        pytest.param(
            [
                fragment(A[:5], "read_file", id="1"),
                fragment(A[5:], "read_file", id="1"),
                fragment(B, "read_file", id="2"),
            ],
            id="name and id repeated",
        ),
        pytest.param([fragment(json.loads(each), "read_file") for each in (A, B)], id="arguments as objects"),
    ],
)
async def test_parallel_calls_are_told_apart(ask, pieces):
    reply = await ask("own/m", chat(*pieces))
    assert [(call.name, call.arguments) for call in reply.calls] == [("read_file", {"path": name}) for name in "ab"]


@pytest.mark.parametrize(
    "arguments", ['{"path": "a', "[1]", '{"n": NaN}', '{"n": 1e999}', '{"a":' * 60 + "1" + "}" * 60]
)
def test_broken_arguments_are_never_repaired(arguments):
    call = parse_call("1", "bash", arguments)
    assert call.fault and call.arguments == {}


@pytest.mark.parametrize("arguments", ["", " ", "null", None])
def test_no_arguments_are_an_empty_object(arguments):
    assert parse_call("1", "glob", arguments) == Call(id="1", name="glob", arguments={})


async def test_a_later_stop_does_not_hide_the_length_limit(ask):
    assert (await ask("own/m", chat(delta(content="Hal"), delta("length")))).cut_off


async def test_clines_envelope(ask):
    wrapped = [{"success": True, "data": chunk} for chunk in (delta(content="Hi"), delta("stop"))]
    assert (await ask("cline/maker/m", sse(*wrapped))).text == "Hi"
    unstreamed = {"choices": [{"message": {"content": "Ho"}, "finish_reason": "stop"}], "usage": {"cost": 0.25}}
    reply = await ask("cline/maker/m", whole({"success": True, "data": unstreamed}))
    assert (reply.text, reply.cost) == ("Ho", 0.25)


async def test_usage_comes_last_and_counts_hidden_thinking(ask):
    usage = {"prompt_tokens": 30, "completion_tokens": 5, "total_tokens": 100}
    usage["prompt_tokens_details"] = {"cached_tokens": 20}
    reply = await ask("own/m", sse(delta("stop", content="Hi"), {"choices": [], "usage": usage}, "[DONE]"))
    assert reply.usage == Usage(input=30, output=70, cache_read=20)


async def test_typed_parts(ask):
    parts = [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"type": "text", "text": "Hi"}]
    reply = await ask("own/m", chat(delta(content=parts)))
    assert (reply.thinking, reply.text) == ("Hm", "Hi")


async def test_reasoning_pieces_are_joined_for_replay(ask):
    pieces = [{"text": "One "}, {"text": "two"}, {"text": "", "signature": "s1"}]
    chunks = [delta(reasoning_details=[{"type": "reasoning.text", "index": 0} | piece]) for piece in pieces]
    reply = await ask("openrouter/m", chat(*chunks, fragment(A, "read_file", id="1")))
    joined = {"type": "reasoning.text", "index": 0, "text": "One two", "signature": "s1"}
    assert reply.replay["message"] == {"reasoning_details": [joined]}


@pytest.mark.parametrize(("model", "call_id"), [("own/devstral", "call_1"), ("own/m", "x" * 64)])
async def test_an_id_that_the_host_would_refuse_is_shortened_on_both_sides(ask, wire, model, call_id):
    await ask(model, chat(), request=history(call_id))
    *_, turn, result = wire.last["messages"]
    assert turn["tool_calls"][0]["id"] == result["tool_call_id"]
    assert len(result["tool_call_id"]) == 9 and result["tool_call_id"].isalnum()


@pytest.mark.parametrize("size", [1, 3, 1000])
async def test_events_are_read_however_the_bytes_are_cut(size):
    data = ': ping\r\n\r\nevent: x\r\ndata: {"a":\r\ndata:"é\u2028🙂"}  \r\n\r\ndata: [DONE]'.encode()

    async def chunks():
        for start in range(0, len(data), size):
            yield data[start : start + size]

    assert [event async for event in server_events(chunks())] == [{"a": "é\u2028🙂"}, None]


async def test_a_name_in_pieces(ask):
    reply = await ask("own/m", chat(fragment("", "read", index=0, id="1"), fragment(A, "_file", index=0)))
    assert [(call.name, call.arguments) for call in reply.calls] == [("read_file", {"path": "a"})]


async def test_calls_without_id_or_arguments_get_ids_of_their_own(talk):
    events = await talk("own/m", chat(fragment("", "now")), chat(fragment("", "now")), chat(delta(content="Ok.")))
    first, second = events.of("tool_call")
    assert (first.name, first.arguments) == ("now", {}) and "" != first.call_id != second.call_id


@pytest.mark.parametrize("finish", ["length", "stop"])
async def test_a_cut_off_call_neither_runs_nor_is_replayed(talk, wire, project, finish):
    cut = fragment('{"path":"a.txt","content":"def f():\\n    ret', "write_file", id="1")
    events = await talk("own/m", chat(cut, finish=finish), chat(delta(content="Ok.")))
    assert project.read("a.txt") == "alpha\n" and "Write less" in events.results[0].output
    assert wire.last["messages"][-2]["tool_calls"][0]["function"]["arguments"] == "{}"


async def test_a_mended_call_keeps_its_signature(talk, wire):
    signed = fragment('{"file": "a.txt"}', "Read", id="1", extra_content={"google": {"thought_signature": "s"}})
    await talk("gemini/m", chat(signed), chat(delta(content="Ok.")))
    (replayed,) = wire.last["messages"][-2]["tool_calls"]
    assert (replayed["function"]["name"], replayed["extra_content"]["google"]) == (
        "read_file",
        {"thought_signature": "s"},
    )


MANGLED = chat(fragment('GS]{"path":"a"}', "ile[AR", index=0, id=""))


async def test_a_mangled_call_is_asked_for_again_without_streaming(ask, wire, heard):
    message = {"tool_calls": [{"id": "1", "function": {"name": "read_file", "arguments": A}}]}
    reply = await ask("own/m", MANGLED, whole({"choices": [{"message": message, "finish_reason": "tool_calls"}]}))
    assert reply.calls == [Call(id="1", name="read_file", arguments={"path": "a"})] and len(heard.retries) == 1
    assert wire.last["stream"] is False and "stream_options" not in wire.last


@pytest.mark.parametrize("second", [MANGLED, whole({"error": "streams only"}, 400)])
async def test_a_mangled_call_is_retried_only_once(ask, wire, second):
    assert (await ask("own/m", MANGLED, second)).calls[0].fault and len(wire.requests) == 2


async def test_a_cloud_request_is_always_streamed(ask, wire):
    assert (await ask("openrouter/m", MANGLED)).calls[0].fault and len(wire.requests) == 1
