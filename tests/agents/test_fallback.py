import pytest

from aries.agents import AriesError
from support.harness import CHECK
from support.scripted_model import Reply, call, say

DOWN = Reply(status=400, text="the model is gone")


def paths(model):
    return [request.path for request in model.requests]


async def test_a_local_fallback_takes_over_when_the_provider_is_down(run, model, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "127.0.0.1:1")
    events = await run("Hello", [say("Standing in.")], fallback_model="compatible/scripted")
    assert events.end.answer == "Standing in." and not events.of("approval_requested")


async def test_it_takes_over_when_the_evidence_still_fails(run, model, project):
    project.plant_bug()
    script = [*[say("Done.")] * 3, call("edit_file", path="calc.py", search="-", replace="+"), say("Now it is.")]
    events = await run("Fix it", script, yolo=True, verify=CHECK, fallback_model="compatible/scripted")
    assert events.status == "verified" and paths(model) == ["/api/chat"] * 3 + ["/v1/chat/completions"] * 2
    assert "fails" in model.requests[3].body["messages"][-1]["content"]


@pytest.mark.parametrize(("allow", "status"), [(True, "answered"), (False, "error")])
async def test_moving_to_a_cloud_asks_even_under_yolo(run, model, allow, status):
    events = await run("Hello", [DOWN, say("Hi.")], allow=allow, yolo=True, fallback_model="anthropic/scripted")
    assert "cloud" in events.of("approval_requested")[0].preview.text
    assert (events.status, "/v1/messages" in paths(model)) == (status, allow)


async def test_the_next_run_goes_back_to_the_first_choice(run, model, monkeypatch):
    first = await run("Hello", [DOWN, say("Hi.")], allow=True, fallback_model="anthropic/scripted")
    monkeypatch.delenv("ARIES_MODEL")
    await run("Again", [say("Hi.")], resume=first.end.session)
    assert paths(model) == ["/api/chat"]


async def test_local_only_forbids_any_cloud(run, model):
    events = await run("Hello", [DOWN], allow=True, local_only=True, fallback_model="anthropic/scripted")
    assert (events.status, paths(model)) == ("error", ["/api/chat"]) and "local_only" in events.of("notice")[0].text
    with pytest.raises(AriesError, match="local_only"):
        await run("Hello", [say("Hi.")], local_only=True, model="openai/scripted")


async def test_a_fallback_that_fails_too_ends_the_run(run, model):
    assert (await run("Hello", [DOWN], fallback_model="compatible/scripted")).status == "error"
    assert len(model.requests) == 2
