import pytest

from support.scripted_model import Reply, say

REFUSAL = Reply("scripted does not support tools", status=400)


def modes(events):
    return [epoch.mode for epoch in events.of("epoch_started")]


@pytest.mark.parametrize("failing", [[Reply()] * 4, [REFUSAL]])
@pytest.mark.slow
async def test_a_model_that_fails_at_native_calls_is_guided_from_then_on(run, model, home, cli, failing):
    events = await run("Hello", [*failing, Reply()])
    assert modes(events) == ["native", "guided"] and not model.requests[len(failing)].tool_names
    assert ["will guide it" in notice.text for notice in events.of("notice")] == [True]
    assert modes(await run("Hello", [Reply()])) == ["guided"]
    assert "guided mode (it has failed at native calls)" in cli("doctor").stdout
    assert modes(await run("Hello", [say("Hi.")], tool_mode="native")) == ["native"]
    (home / "guided-models").unlink()
    assert modes(await run("Hello", [say("Hi.")])) == ["native"]


@pytest.mark.parametrize(
    "settings", [{"tool_mode": "native"}, {"model": "anthropic/scripted"}, {"fallback_model": "compatible/scripted"}]
)
async def test_a_set_mode_a_cloud_model_and_one_with_a_fallback_are_not_guided(run, home, settings):
    events = await run("Hello", [*[Reply()] * 4, say("Hi.")], **settings)
    assert "guided" not in modes(events) and not (home / "guided-models").exists()
    assert events.status == ("answered" if "fallback_model" in settings else "error")
