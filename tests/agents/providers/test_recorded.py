"""The adapters against exchanges recorded from real services, which are not ours to ship.

ARIES_TEST_STREAMS names a folder that holds `streams/NAME/N.sse` and `ollama/NAME.txt`.
"""

import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from aries.agents.config import load_config
from aries.agents.messages import Message
from aries.agents.providers.discovery import survey
from aries.agents.providers.failures import Failure, ProviderError
from support.wire import HELLO, Answer, message_item, ollama, responses

FOLDER = Path(os.environ.get("ARIES_TEST_STREAMS", ""))
pytestmark = pytest.mark.skipif("ARIES_TEST_STREAMS" not in os.environ, reason="ARIES_TEST_STREAMS is not set")
BERLIN = [("weather", {"latitude": "52.5200", "longitude": "13.4050"})]
CLAUDE = "anthropic/claude-haiku-4-5-20251001"


def recorded(name, turn=1):
    stream = FOLDER / "streams" / name / f"{turn}.sse"
    if stream.exists():
        return Answer(stream.read_bytes(), "text/event-stream")
    return Answer(stream.with_suffix(".json").read_bytes(), "application/json")


def from_ollama(name):
    _, head, body = (FOLDER / "ollama" / f"{name}.txt").read_text().split("\n\n", 2)
    return Answer(body.encode(), head.split()[2].rstrip(";"), int(head.split()[1]))


def after(reply):
    calls = tuple(call.model_copy(update={"id": call.id or "made1here"}) for call in reply.calls)
    results = [Message(role="tool", call_id=call.id, name=call.name, text="ok") for call in calls]
    turn = Message(role="assistant", text=reply.text, calls=calls, replay=reply.replay)
    return replace(HELLO, messages=[*HELLO.messages, turn, *results])


@pytest.mark.parametrize(
    ("name", "model", "calls", "tokens", "word"),
    [
        ("anthropic-parallel-tools", CLAUDE, [("pelican_name_generator", {})] * 2, (542, 62), "Sammy"),
        ("anthropic-thinking-tool", CLAUDE, [("fixed_version", {})], (598, 92), "version"),
        ("openai-responses-tool", "openai/gpt-4o", [("get_capital", {"country": "France"})], (255, 16), "Paris"),
        ("openai-chat-tool", "own/gpt-4o-mini", [("get_capital", {"country": "UK"})], (53, 15), "London"),
        ("gemini-compat-empty-id-nonstream", "gemini/gemini-2.5-pro", [("get_current_time", {})], (35, 74), "Noon"),
        ("mistral-tool", "own/mistral-small", BERLIN, (159, 28), "15"),
        ("ollama-v1-qwen3-tool", "own/qwen3", BERLIN, (195, 140), "15"),
    ],
)
async def test_a_call_and_then_the_answer(ask, heard, name, model, calls, tokens, word):
    first = await ask(model, recorded(name))
    assert [(call.name, call.arguments) for call in first.calls] == calls
    assert not any(call.fault for call in first.calls)
    assert (first.usage.input, first.usage.output) == tokens
    second = await ask(model, recorded(name, 2), request=after(first))
    assert word in second.text and not second.calls
    assert heard.said == first.text + second.text and not heard.retries


async def test_signed_thinking_goes_back_as_anthropic_accepted_it(ask, wire):
    name = "anthropic-thinking-tool"
    await ask(CLAUDE, recorded(name, 2), request=after(await ask(CLAUDE, recorded(name))))
    accepted = json.loads((FOLDER / "streams" / name / "2.request.json").read_text())
    assert wire.last["messages"][1] == accepted["messages"][1]


async def test_encrypted_reasoning_goes_back_before_its_call(ask, wire):
    stream = recorded("openai-responses-reasoning")
    first = await ask("openai/gpt-5", stream)
    assert first.calls[0].arguments == {"result": 6666}
    await ask("openai/gpt-5", responses(message_item("Done")), request=after(first))
    _, reasoning, call, output = wire.last["input"]
    done = next(line for line in stream.body.split(b"\n") if b'"response.output_item.done"' in line)
    assert reasoning == json.loads(done.removeprefix(b"data:"))["item"]
    assert call["call_id"] == output["call_id"] == first.calls[0].id


@pytest.mark.parametrize(("name", "output"), [("deepseek-thinking", 212), ("mistral-thinking", 66)])
async def test_thinking_is_kept_apart_from_the_answer(ask, heard, name, output):
    reply = await ask("own/thinker", recorded(name))
    assert reply.thinking == heard.thought != "" and reply.text == heard.said != ""
    assert reply.thinking not in reply.text and reply.usage.output == output


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("openrouter-midstream-error", Failure.FINAL, "Token limit reached"),
        ("groq-tool-use-failed", Failure.BAD_CALL, "did not match schema"),
    ],
)
async def test_an_error_inside_the_stream(ask, name, kind, words):
    with pytest.raises(ProviderError, match=words) as caught:
        await ask("openrouter/any", recorded(name))
    assert caught.value.kind is kind


async def test_ollama_replies(ask):
    reply = await ask("coder", from_ollama("chat_stream_tools"))
    assert [(call.name, call.arguments) for call in reply.calls] == [("read_file", {"path": "calc.py"})]
    assert (reply.usage.input, reply.usage.output, reply.cost) == (258, 30, 0)
    as_text = await ask("coder", from_ollama("chat_stream_tools_as_text"))
    assert as_text.text.startswith("```json") and not as_text.calls
    cut = await ask("coder", from_ollama("chat_toolcall_cut_by_num_predict"))
    assert cut.cut_off and not cut.calls
    swallowed = await ask("coder", from_ollama("chat_unknown_tool_name"))
    assert (swallowed.text, swallowed.calls, swallowed.cut_off) == ("", [], False)


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("chat_bare_tools", Failure.NO_TOOLS, "does not support tools"),
        ("overflow_truncate_false", Failure.OVERFLOW, "--ctx"),
        ("unknown_chat", Failure.FINAL, "ollama pull coder"),
        ("chat_think_unsupported", Failure.FINAL, "does not support thinking"),
        ("chat_history_args_as_string", Failure.FINAL, "400"),
    ],
)
async def test_ollama_refusals(ask, name, kind, words):
    with pytest.raises(ProviderError, match=words) as caught:
        await ask("coder", from_ollama(name))
    assert caught.value.kind is kind


async def test_ollama_lists(talk, wire, project):
    wire.routes |= {"/api/tags": lambda _: from_ollama("tags"), "/api/ps": lambda _: from_ollama("ps")}
    offers = (await survey(load_config(project.root))).offers
    assert {each.model for each in offers if each.local} == {f"ollama/{n}:latest" for n in ("bare", "smol", "coder")}
    events = await talk("coder", ollama("Hi"))
    assert events.of("model_reply")[0].window == 4096 and not events.of("notice")
