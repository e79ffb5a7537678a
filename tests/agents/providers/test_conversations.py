"""What a provider is sent over several turns, resumes and switches."""

import json

import pytest

from support import wire as w
from support.harness import PROVIDERS
from support.scripted_model import Call, Reply, say

READ = '{"path": "a.txt"}'
WRITE = '{"path": "new.txt", "content": "half"}'
DONE = w.chat(w.delta(content="Done"))
SIGNED = {"google": {"thought_signature": "s1"}}
SIGNED_CALLS = w.chat(
    w.fragment(READ, "read_file", index=0, id="", extra_content=SIGNED), w.fragment(READ, "read_file", index=0, id="")
)


def from_first_reply(wire):
    messages = wire.last["messages"]
    return messages[[each["role"] for each in messages].index("assistant") :]


async def test_geminis_signature_survives_a_resume_and_missing_ids_are_supplied(talk, wire):
    await talk("gemini/m", SIGNED_CALLS, DONE)
    await talk("gemini/m", DONE, resume="last")
    turn, *results = from_first_reply(wire)[:3]
    assert [call.get("extra_content") for call in turn["tool_calls"]] == [SIGNED, None]
    ids = [call["id"] for call in turn["tool_calls"]]
    assert ids == [result["tool_call_id"] for result in results] and len(set(filter(None, ids))) == 2


async def test_reasoning_is_replayed_only_within_its_epoch(talk, wire):
    await talk("own/m", w.chat(w.delta(reasoning_content="private"), w.fragment(READ, "read_file", id="c1")), DONE)
    assert from_first_reply(wire)[0]["reasoning_content"] == "private"
    await talk("gemini/m", DONE, resume="last")
    assert "private" not in json.dumps(wire.last)
    stand_in = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert from_first_reply(wire)[0]["tool_calls"][0]["extra_content"] == stand_in
    await talk("own/m", DONE, resume="last")
    assert set(from_first_reply(wire)[0]) == {"role", "content", "tool_calls"}


async def test_history_stays_valid_through_every_provider(run, model, project):
    project.write("a.txt", "alpha\n")
    for turn, provider in enumerate([*PROVIDERS, "anthropic", "ollama"]):
        calls = [Call("read_file", {"path": "a.txt"}, id="functions.read:0"), Call("glob", {"pattern": "*"}, id="same")]
        script = [Reply(calls=calls, thinking="private"), say(f"Answer {turn}")]
        events = await run("Look", script, model=f"{provider}/scripted", resume="last" if turn else None)
        assert events.status == "answered" and [result.ok for result in events.results] == [True, True]
        assert model.requests[0].text.count("alpha") == turn and "private" not in model.requests[0].text


async def test_going_from_local_to_cloud_says_what_goes(talk):
    await talk("own/m", w.chat(w.fragment(READ, "read_file", id="c1")), DONE)
    (notice,) = (await talk("gemini/m", DONE, resume="last")).of("notice")
    assert "gemini" in notice.text and "a.txt" in notice.text


@pytest.mark.parametrize(
    ("model", "cut", "done"),
    [
        ("own/m", w.chat(w.fragment(WRITE[:-2], "write_file", id="c1"), finish="length"), DONE),
        ("own/m", w.chat(w.fragment(WRITE, "write_file", id="c1"), finish="length"), DONE),
        (
            "anthropic/m",
            w.claude(w.tool_block("c1", "write_file", WRITE[:-2]), stop="max_tokens"),
            w.claude(w.text_block("Done")),
        ),
        (
            "openai/m",
            w.responses(w.call_item("c1", "write_file", WRITE[:-2]), status="incomplete"),
            w.responses(w.message_item("Done")),
        ),
    ],
)
async def test_a_cut_off_call_never_runs(talk, project, model, cut, done):
    (result,) = (await talk(model, cut, done)).results
    assert not result.ok and "cut off" in result.output and not project.has("new.txt")


async def test_a_call_from_a_stream_that_broke_never_runs(talk, project, wire):
    events = await talk("own/m", w.sse(w.delta(content="Half "), w.fragment(WRITE, "write_file", id="c1")), DONE)
    assert events.end.answer == "Done" and not events.results and not project.has("new.txt")


async def test_an_emoji_split_between_chunks_is_whole_again(talk):
    events = await talk("own/m", w.chat(w.delta(content="Hi \ud83d"), w.delta(content="\ude42")))
    assert events.end.answer == "Hi 🙂"
