import asyncio
from itertools import pairwise

import pytest

from aries.agents import Agent
from aries.agents.providers.ollama import OllamaProvider
from support.harness import PROVIDERS, collect, eventually, rewind
from support.scripted_model import Call, Reply, call, say

NOTES = "Done: read some parts. Remaining: the rest."
PLAN = call(
    "plan",
    objective="Search",
    steps=[{"text": "Write the list", "kind": "file", "target": "birds.txt"}],
    constraints=["Never wake the heron"],
    remember=["The pond is on port 8123"],
)
KEPT = ["Look for pelicans", "Never wake the heron", "The pond is on port 8123", "birds.txt"]


@pytest.fixture(autouse=True)
def server(model, project):
    """Requests without tools get `checkpoint`, apart from the script; those above `longest` get `refusal`."""
    for n in range(30):
        project.write(f"part{n}.txt", f"line of part {n}, with some more words\n" * 60)
    model.checkpoint, model.asides, model.refused = say(NOTES), [], []
    model.longest, model.refusal = 10**9, "Your input exceeds the context window of this model"
    scripted = model.next_reply

    def next_reply(request):
        if request.is_review:
            return scripted(request)
        if request.tokens > model.longest:
            model.refused.append(request)
            return Reply(model.refusal, status=400)
        if request.tool_names:
            return scripted(request)
        model.asides.append(request)
        return model.checkpoint

    model.next_reply = next_reply


def reads(count, words=0):
    return [Reply("I go on. " * words, [Call("read_file", {"path": f"part{n}.txt"})]) for n in range(count)]


def talk(count=14):
    """Steps whose own words fill the window, so that stubs are not enough."""
    return reads(count, words=250)


def compactions(events):
    return [event for event in events.of("epoch_started") if event.tokens]


def notices(events):
    return " ".join(event.text for event in events.of("notice"))


async def test_stubs_come_first_and_seldom(run, model):
    events = await run("Look for pelicans", [*reads(20), say("None.")], num_ctx=8192)
    assert events.status == "answered" and not model.asides and 1 <= len(compactions(events)) <= 4
    assert max(request.tokens for request in model.requests) <= 8192 * 0.76
    assert all(epoch.tokens < 8192 * 0.5 for epoch in compactions(events))
    pairs = pairwise(request.body["messages"] for request in model.requests)
    assert sum(later[: len(earlier)] != earlier for earlier, later in pairs) == len(compactions(events))
    assert "left out to make room" in model.requests[-1].text


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.slow
async def test_what_binds_survives_checkpoints_and_a_resume(project, model, provider):
    settings = {"num_ctx": 8192, "model": f"{provider}/scripted"}
    model.play(PLAN, *talk(), call("blocked", reason="Tired"))
    async with Agent.open(project.root, **settings) as agent:
        agent.steer("Only white ones")
        await agent.ledger.require("command", "test -d .")
        events = await collect(agent, "Look for pelicans", allow=False)
    assert len(events.of("checkpoint")) == len(model.asides) >= 2 and NOTES not in events.end.answer
    assert all(words in request.text for request in model.requests[1:] for words in [*KEPT, "Only white ones"])
    assert NOTES in model.requests[-1].text and "test -d ." in model.requests[-1].text
    assert NOTES in model.asides[-1].text and max(each.tokens for each in model.asides) < 8192 * 0.8
    for prompt in ("Where are the swans?", "And the geese?"):
        model.play(*talk(8), say("Gone."))
        async with Agent.open(project.root, resume="last", **settings) as agent:
            assert (await collect(agent, prompt)).of("checkpoint")
    assert all(words in model.requests[-1].text for words in [*KEPT[:3], "Where are the swans?", "And the geese?"])


async def test_plan_mode_survives(run, model):
    assert (await run("Look", [*talk(), say("None.")], num_ctx=8192, mode="plan")).of("checkpoint")
    assert all("Plan mode is on" in request.text for request in model.requests)


@pytest.mark.parametrize("checkpoint", [Reply("Broken", status=400), Reply(), say("So much to say. " * 300)])
async def test_a_failed_checkpoint_falls_back_to_trimming(run, model, cli, checkpoint):
    model.checkpoint = checkpoint
    events = await run("Look for pelicans", [*talk(8), say("None.")], num_ctx=8192)
    assert events.end.answer == "None." and "trims instead" in notices(events)
    assert "Look for pelicans" in model.requests[-1].text and "So much" not in model.requests[-1].text
    assert "line of part 0" not in model.requests[-1].text
    assert cli("trace", events.end.session, "--json").stdout.count("line of part 0") >= 60


async def test_a_smaller_model_gets_a_history_that_is_too_full_to_send(run, model):
    await run("Look for pelicans", [*talk(18), say("None.")], num_ctx=32768)
    assert model.requests[-1].tokens > 20_000
    events = await run("Sure?", [say("Yes.")], resume="last", model="compatible/scripted", num_ctx=8192)
    assert events.end.answer == "Yes." and model.asides[0].tokens < 7000 and model.requests[0].tokens < 4096


async def test_the_window_is_the_one_that_the_model_was_loaded_with(run, model):
    await run("Look for pelicans", [*reads(4), say("None.")])
    assert 3072 < model.requests[-1].tokens < 4500
    model.catalog["/api/ps"] = {"models": [{"name": "scripted:latest", "context_length": 4096}]}
    events = await run("Again", [*reads(5), say("None.")], resume="last")
    assert events.status == "answered" and not events.of("model_retry")
    assert max(request.tokens for request in model.requests) < 3200


@pytest.mark.parametrize("refusal", ["maximum context length is 6000 tokens", "prompt is too long"])
async def test_an_unknown_window_is_learnt_from_one_overflow(run, model, refusal):
    model.longest, model.refusal = 6000, refusal
    events = await run("Look for pelicans", [*reads(20), say("None.")], model="compatible/scripted")
    assert events.end.answer == "None." and len(model.refused) == 1


async def test_overflows_are_not_retried_without_end(run, model):
    await run("Look for pelicans", [*talk(10), say("None.")], model="compatible/scripted")
    model.longest = 0
    events = await run("Again", [say("Never.")], resume="last", model="compatible/scripted")
    assert events.status == "error" and "does not fit" in events.end.reason and len(model.refused) <= 10


async def test_a_request_that_can_never_fit_is_refused_and_the_session_goes_on(run, model):
    events = await run("pelican " * 5000, [say("Never.")], num_ctx=4096)
    assert events.status == "error" and "Shorten it" in events.end.reason and not model.requests
    assert (await run("Hello", [say("Hi.")], num_ctx=4096, resume="last")).end.answer == "Hi."
    assert "Hello" in model.requests[0].text


@pytest.mark.parametrize("count", [10, 90])
async def test_many_results_of_one_step_fit(run, model, count):
    step = Reply(calls=[Call("read_file", {"path": f"part{n % 30}.txt", "limit": 100 + n}) for n in range(count)])
    events = await run("Look", [step, say("None.")], num_ctx=4096, model="anthropic/scripted", max_calls=99)
    assert events.end.answer == "None." and model.requests[1].tokens < 3600
    assert f"line of part {(count - 1) % 30}" in model.requests[1].text


def reporting(monkeypatch, count):
    """Have Ollama's replies report `count(tokens)` as read."""
    chat = OllamaProvider._chat

    async def report(*arguments):
        reply = await chat(*arguments)
        reply.usage = reply.usage.model_copy(update={"input": count(reply.usage.input)})
        return reply

    monkeypatch.setattr(OllamaProvider, "_chat", report)


@pytest.mark.parametrize(("factor", "longest"), [(2, 3300), (0, 6300), (0.11, 6300)])
async def test_the_budget_follows_reported_usage(run, model, monkeypatch, factor, longest):
    reporting(monkeypatch, lambda tokens: int(tokens * factor))
    events = await run("Look", [*reads(10), say("None.")], num_ctx=8192)
    assert events.status == "answered" and longest - 1000 < max(each.tokens for each in model.requests) < longest


async def test_a_reply_to_a_silently_cut_prompt_is_not_acted_on(run, model, monkeypatch):
    await run("Look for pelicans", [*reads(11), say("None.")])
    reporting(monkeypatch, lambda tokens: 2050 if tokens > 4096 else tokens)
    events = await run("Sure?", [say("Of what?"), say("Yes.")], resume="last")
    assert events.end.answer == "Yes." and "read only 2,050" in events.of("model_retry")[0].reason
    assert model.requests[0].tokens > 7000 and model.requests[1].tokens < 3100


async def test_the_trace_shows_a_checkpoint_with_its_cost_and_what_was_sent_after_it(run, cli, home):
    (home / "config.toml").write_text('[models."ollama/scripted"]\ninput_price = 100.0\n')
    events = await run("Look", [*talk(7), say("None.")], num_ctx=8192)
    written, session = events.of("checkpoint")[0], events.end.session
    assert written.cost == pytest.approx(written.usage.input / 10_000) and written.cost > 0
    spent = sum(event.cost for event in (*events.of("checkpoint"), *events.of("model_reply"), *events.of("review")))
    async with Agent.open(run.project.root, resume=session) as agent:
        assert (agent.session.cost, agent.session.state.run.cost) == pytest.approx((spent, spent))
    assert "<transcript>" in cli("trace", session, "--step", str(written.seq)).stdout
    sent = cli("trace", session, "--step", str(events.of("model_reply")[-1].seq)).stdout
    assert NOTES in sent and "line of part 0" not in sent


async def test_rewind_and_undo_reach_across_a_compaction(project, model):
    async with Agent.open(project.root, num_ctx=8192, yolo=True) as agent:
        model.play(*reads(1), say("One."))
        await collect(agent, "First")
        model.play(PLAN, call("write_file", path="birds.txt", content="none\n"), *talk(8), say("Two."))
        second = await collect(agent, "Second")
        assert second.of("checkpoint")
        await agent.undo.apply(await agent.undo.since(agent.session.id, second[0].seq))
        await rewind(agent, second[0].seq)
        model.play(say("Three."))
        await collect(agent, "Third")
        assert not agent.session.state.history.notes and not project.has("birds.txt")
    assert model.requests[0].text.count("line of part 0") == 60 and NOTES not in model.requests[0].text


async def test_a_resume_after_a_compaction_knows_which_files_were_seen(run, project):
    await run("First", [*talk(5), say("One.")])
    second = await run("Second", [say("Two.")], resume="last")
    async with Agent.open(project.root, resume="last") as agent:
        assert await agent.compact()
        digests = agent.session.state.seen.digests
        messages = agent.session.state.history.messages
    async with Agent.open(project.root, resume="last") as agent:
        assert agent.session.state.history.messages == messages
        assert agent.session.state.seen.digests == digests and len(digests) == 5
        assert (await agent.store.find(agent.session.id)).resume_seq == second[0].seq


async def test_an_interrupted_checkpoint_changes_nothing(project, model):
    model.checkpoint = say("Slowly. " * 40, pause=0.2)
    model.play(*talk(), say("None."))
    async with Agent.open(project.root, num_ctx=8192) as agent:
        running = asyncio.create_task(collect(agent, "Look"))
        await eventually(lambda: model.asides)
        agent.interrupt()
        events = await running
        assert events.status == "interrupted" and not compactions(events)
        assert "Slowly" not in str(agent.session.state.history.messages)


@pytest.mark.parametrize(("whole_up_to", "uncached"), [(0, 1020), (5000, 2046)])
async def test_a_count_of_uncached_tokens_is_no_window(run, monkeypatch, whole_up_to, uncached):
    reporting(monkeypatch, lambda tokens: tokens if tokens <= whole_up_to else uncached)
    events = await run("Look", [*reads(10), say("None.")], num_ctx=32768)
    assert events.end.answer == "None." and not events.of("model_retry")


async def test_the_notes_of_earlier_requests_give_way(run, model):
    for n in range(5):
        facts = [f"Fact {n}.{k}: " + "the pond is deep " * 12 for k in range(10)]
        plan = call("plan", objective="Search", steps=[{"text": "Look"}], remember=facts)
        events = await run("Look", [plan, *reads(2), say("None.")], num_ctx=4096, resume="last" if n else None)
        assert events.end.answer == "None." and all(fact.strip() in model.requests[-1].text for fact in facts)
    assert (await run("hi", [say("Hi.")], num_ctx=4096, resume="last")).end.answer == "Hi."


@pytest.mark.parametrize("rule", ["Feed the birds.\n", "鳥に餌をやること。毎朝だ。\n"])
async def test_long_instructions_leave_room(run, model, project, rule):
    project.write("AGENTS.md", rule * 1700)
    events = await run("hi", [say("Hi.")], num_ctx=8192)
    assert events.end.answer == "Hi." and "characters of AGENTS.md were loaded" in notices(events)
    assert 100 < model.requests[0].body["messages"][0]["content"].count(rule) < 600
