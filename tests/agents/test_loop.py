import asyncio
import random

import pytest

from aries.agents import Agent, AriesError
from aries.tools import Read, ToolContext, ToolResult, tool
from support.harness import BUGGY, CHECK, PROVIDERS, Events, collect, eventually
from support.scripted_model import Call, Reply, call, say

FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")
WRITE = call("write_file", path="a.txt", content="x\n")


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_fixes_a_failing_test(run, project, provider):
    project.plant_bug()
    look = Reply(thinking="Look.", calls=[Call("read_file", {"path": "calc.py"}), Call("glob", {"pattern": "*.py"})])
    events = await run("Fix it", [look, FIX, say("It adds.")], allow=True, verify=CHECK, model=f"{provider}/scripted")
    assert (events.status, events.end.answer, events.end.changed) == ("verified", "It adds.", ("calc.py",))
    assert project.read("calc.py") == BUGGY.replace("-", "+")


async def test_a_question_costs_one_small_request(run, model):
    assert (await run("Capital of France?", [say("Paris.")])).status == "answered"
    assert [request.tokens <= 1300 for request in model.requests] == [True]


async def test_the_prompt_only_grows_at_its_end(run, model, project):
    project.write("AGENTS.md", "\ufeffSpell colour with a u.\r\n")
    session = (await run("Go on", [WRITE, say("I see.")], yolo=True)).end.session
    earlier = model.requests[-1].body
    project.write("AGENTS.md", "Something else.")
    await run("Thanks", [say("Welcome.")], resume=session)
    later = model.requests[0].body
    assert "colour with a u" in later["messages"][0]["content"]
    assert (later["messages"][: len(earlier["messages"])], later["tools"]) == (earlier["messages"], earlier["tools"])


async def test_every_call_gets_a_result_and_every_valid_one_a_decision(run, project):
    calls = [
        Call("read_file", {}),
        Call("nope", {}),
        Call("read_file", {"path": "/etc/passwd"}),
        *WRITE.calls,
        *FIX.calls,
    ]
    events = await run("Go on", [Reply(calls=calls), say("I see.")])
    assert [result.outcome for result in events.results] == ["invalid", "invalid", "denied", "denied", "not_run"]
    assert [event.call_id for event in events.of("approval")] == [each.call_id for each in events.results[2:]]
    assert len(events.of("approval_requested")) == 1, "nobody is asked about an edit that cannot apply"


async def test_the_loop_returns_at_an_approval_and_another_agent_goes_on(project, model):
    model.play(WRITE, say("Over."))
    async with Agent.open(project.root) as first:
        question = (await collect(first, "Go on"))[-1]
    assert question.type == "approval_requested" and "+x" in question.preview.text and not project.has("a.txt")
    async with Agent.open(project.root, resume=question.session) as second:
        await second.answer(second.question, allow=True)
        assert (await collect(second)).end.answer == "Over."
        with pytest.raises(AriesError, match="no longer waiting"):
            await second.answer(question, allow=True)
    assert project.read("a.txt") == "x\n" and len(model.requests) == 2


async def test_an_answer_does_not_hold_once_the_preview_has_changed(project, model):
    model.play(WRITE, say("Over."))
    async with Agent.open(project.root) as agent:
        await collect(agent, "Go on")
        project.write("a.txt", "mine\n")
        await agent.answer(agent.question, allow=True)
        events = await collect(agent)
    assert project.read("a.txt") == "mine\n"
    assert events[-1].type == "approval_requested" and "-mine" in events[-1].preview.text


async def test_a_denial_carries_the_users_words(project, model):
    model.play(WRITE, say("Very well."))
    async with Agent.open(project.root) as agent:
        await collect(agent, "Go on")
        await agent.answer(agent.question, allow=False, words="use b.txt")
        await collect(agent)
    assert "use b.txt" in model.requests[1].body["messages"][-1]["content"]


async def test_a_new_prompt_closes_a_waiting_call(project, model):
    model.play(WRITE, say("Fine."))
    async with Agent.open(project.root, model="anthropic/scripted") as agent:
        await collect(agent, "Go on")
        events = await collect(agent, "Never mind")
    assert (events.results[0].outcome, events.status, project.has("a.txt")) == ("not_run", "answered", False)


async def test_reads_run_side_by_side_and_report_in_order(run):
    together = asyncio.Barrier(3)

    @tool(namespace="test", intents=lambda: [Read(".")])
    async def meet(context: ToolContext, number: int) -> ToolResult:
        """Wait for the others."""
        await asyncio.wait_for(together.wait(), 10)
        await asyncio.sleep(0.02 * (3 - number))
        return ToolResult(str(number))

    events = await run(
        "Go on", [Reply(calls=[Call("meet", {"number": n}) for n in range(3)]), say("Met.")], tools=[meet]
    )
    assert [result.output for result in events.results] == ["0", "1", "2"]


async def test_a_read_after_a_write_sees_it(run):
    both = Reply(calls=[*WRITE.calls, Call("read_file", {"path": "a.txt"})])
    assert (await run("Go on", [both, say("I see.")], yolo=True)).results[1].output == "x"


async def test_use_tool_is_judged_as_the_tool_it_calls(run, project):
    through = call("use_tool", name="write_file", arguments={"path": "../out.txt", "content": "x"})
    events = await run("Go on", [through, call("use_tool", name="nope", arguments={}), say("I see.")], yolo=True)
    assert [result.outcome for result in events.results] == ["denied", "invalid"]


@pytest.mark.parametrize("seed", range(4))
async def test_an_interrupt_at_any_point_leaves_a_session_that_goes_on(project, model, seed):
    chance = random.Random(seed)
    reads = Reply(text="Looking.", calls=[Call("glob", {"pattern": "*"}), Call("grep", {"pattern": "x"})])
    async with Agent.open(project.root, model="anthropic/scripted") as agent:
        for _ in range(6):
            model.play(reads, WRITE, call("bash", command="sleep 30"))
            events, stop_at = Events(), chance.randrange(22)
            async for event in agent.run("Go on"):
                events.append(event)
                if len(events) > stop_at or (event.type == "call_progress"):
                    agent.interrupt()
                elif event.type == "approval_requested":
                    await agent.answer(event, allow=True)
            assert events.status == "interrupted"
            assert [each.call_id for each in events.results] == [each.call_id for each in events.of("tool_call")]
        model.play(say("Still here."))
        assert (await collect(agent, "Hello?")).end.answer == "Still here."


async def test_cancelling_the_consumer_ends_the_run_and_its_command(project, model):
    model.play(call("bash", command="touch begun; sleep 30"))
    async with Agent.open(project.root, yolo=True) as agent:
        task = asyncio.create_task(collect(agent, "Go on"))
        await eventually(lambda: project.has("begun"))
        task.cancel()
        await asyncio.wait([task])
        stored = Events(await agent.store.events(agent.session.id))
    assert (stored.status, stored.results[0].outcome) == ("interrupted", "unknown")


async def test_text_that_had_streamed_survives_an_interrupt(project, model):
    model.play(say("Once upon a time " * 200, pause=0.02), say("Yes."))
    async with Agent.open(project.root) as agent:
        async for event in agent.run("Tell a story"):
            if event.type == "delta" and "time" in event.text:
                agent.interrupt()
        await collect(agent, "Were you cut off?")
    assert "Once upon a time" in model.requests[1].text


async def test_steering_reaches_the_next_request(project, model):
    model.play(call("glob", pattern="*"), say("Over."))
    async with Agent.open(project.root) as agent:
        async for event in agent.run("Look around"):
            if event.type == "model_started" and not model.requests[1:] and not agent.session.state.run.calls:
                agent.steer("Only the docs")
    assert model.requests[1].body["messages"][-1]["content"] == "Only the docs"


@pytest.mark.parametrize(
    ("limit", "script", "calls_run"),
    [
        ({"max_calls": 2}, [call("glob", pattern=f"*.{n}") for n in range(5)], 2),
        ({"max_calls": 2}, [Reply(calls=[Call("glob", {"pattern": f"*.{n}"}) for n in range(5)])], 2),
        ({"max_cost": 0.5, "models": {"scripted": {"output_price": 1e5}}}, [call("glob", pattern="*")], 1),
        ({"max_time": 0.5}, [call("bash", command="sleep 30")], 0),
    ],
)
async def test_a_budget_ends_a_run_that_resumes(run, limit, script, calls_run):
    events = await run("Look around", script, yolo=True, model="compatible/scripted", **limit)
    assert (events.status, sum(result.ok for result in events.results)) == ("budget", calls_run)
    assert (
        await run(None, [say("Over.")], resume=events.end.session, model="compatible/scripted")
    ).status == "answered"


async def test_the_last_allowed_call_can_still_be_answered(run):
    assert (await run("Look", [call("glob", pattern="*"), say("Nothing.")], max_calls=1)).status == "answered"


async def test_empty_replies_are_retried_and_never_an_answer(run):
    assert (await run("Hello", [Reply(), say("Hi.")])).end.answer == "Hi."
    assert (await run("Hello", [Reply()])).status == "error"


async def test_a_tool_that_crashes_is_a_failed_result(run):
    @tool(namespace="test", intents=lambda: ())
    async def faulty(context: ToolContext) -> ToolResult:
        """Crash."""
        raise KeyError("otter")

    events = await run("Go on", [call("faulty"), say("It broke.")], tools=[faulty])
    assert "otter" in events.results[0].output and events.status == "answered"


async def test_a_hidden_key_is_never_written_over_the_real_one(run, project):
    project.write("notes.txt", "key: dummy-openai-key\n")
    shown = (await run("Read", [call("read_file", path="notes.txt"), say("Ok.")])).results[0].output
    events = await run("Go on", [call("write_file", path="notes.txt", content=shown), say("Ok.")], yolo=True)
    assert "dummy" not in shown and not events.results[0].ok and "dummy-openai-key" in project.read("notes.txt")


async def test_a_result_says_whether_its_call_reached_outside_and_why_it_did_not_run(run, project):
    @tool(namespace="test", intents=lambda: [Read("a.txt")])
    async def local(context: ToolContext) -> ToolResult:
        """Read."""
        return ToolResult("Text")

    @tool(namespace="test")
    async def unknown(context: ToolContext) -> ToolResult:
        """Do anything."""
        return ToolResult("Text")

    commands = [{"command": "true"}, {"command": "true", "network": True}, {"command": "echo saved.html"}]
    calls = [Call("local", {}), Call("unknown", {}), *(Call("bash", given) for given in commands), Call("zzz", {})]
    events = await run("Look", [Reply(calls=calls), say("Seen.")], tools=[local, unknown], yolo=True)
    assert [result.outside for result in events.results] == [False, True, False, True, True, False]
    assert [result.cause for result in events.results] == [""] * 5 + ["no_such_tool"]


@pytest.mark.parametrize("yolo", [True, False], ids=["when run", "when previewed"])
async def test_a_refused_edit_is_logged_with_its_kind(run, project, yolo):
    project.write("a.txt", "one\n")
    events = await run("Go", [call("edit_file", path="a.txt", search="seven", replace="two"), say("No.")], yolo=yolo)
    assert [event.cause for event in events if event.type == "tool_result"] == ["miss"]
