"""Runs in which something gets in the way of a job."""

import asyncio

import pytest

from aries.agents import Agent
from aries.agents import events as ev
from aries.agents.context.privacy import PRIVATE_HEADING, without_private
from aries.agents.modes.guided.context import Situation
from aries.agents.modes.guided.progress import Job, Progress
from aries.agents.session.state import State
from support.guided import FIXED, choose, code, offered, reading
from support.harness import TEST, collect
from support.scripted_model import Reply, say

TWICE = code("def twice(a):\n    return a + a\n")


@pytest.fixture(autouse=True)
def sound(model, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    model.reading = reading("add")


async def test_a_file_that_may_not_be_written_is_not_asked_for_without_end(run, model, project):
    script = [choose("create", path="../notes.txt"), say("```text\nhello\n```")] * 20
    events = await asyncio.wait_for(run("Write hello in a note next door", script, yolo=True), 30)
    assert len(model.requests) < 12 and events.end.changed == () and not project.has("../notes.txt")
    assert "blocked" in offered(model.requests[2])


async def test_a_change_whose_tests_are_refused_is_offered_untested(project, model):
    model.play(TWICE)
    async with Agent.open(project.root) as agent:
        await collect(agent, "Add twice(a) to calc.py")
        assert agent.question.name == "trial"
        if agent.question.preview.kind == "diff":
            pytest.skip("With no sandbox, it is the code that is refused.")
        await agent.answer(agent.question, allow=False)
        await collect(agent)
        assert agent.question and agent.question.name == "edit_file" and len(model.requests) == 1


async def test_code_that_the_user_has_seen_and_refused_is_not_offered_again(project, model):
    model.play(TWICE)
    async with Agent.open(project.root, sandbox={"enabled": False}) as agent:
        await collect(agent, "Add twice(a) to calc.py")
        await agent.answer(agent.question, allow=False)
        assert not (await collect(agent)).of("tool_call")


@pytest.mark.parametrize("fails_at_once", [True, False], ids=["question", "code"])
async def test_a_fallback_is_not_left_with_what_the_guided_model_was_asked(run, model, fails_at_once):
    down = Reply(status=400)
    model.reading = down if fails_at_once else model.reading
    script = [down] * (not fails_at_once) + [say("I cannot.")]
    await run("Add twice(a) to calc.py", script, allow=True, fallback_model="anthropic/scripted")
    sent = [each.text for each in (*model.readings, *model.requests) if each.path == "/v1/messages"]
    assert sent and not any("Classify that" in each or "one code fence" in each for each in sent)


def test_a_compaction_between_two_files_counts_as_a_failed_attempt():
    job = Job()
    for path in ("a.py", "b.py"):
        job.apply(ev.RuntimeMessage(text="Write it.", purpose="write", facts={"path": path}))
    job.apply(ev.EpochStarted.model_construct())
    assert job.attempt and not job.attempt.draft


@pytest.mark.parametrize("is_held", [True, False])
def test_a_private_memory_is_not_repeated_once_it_has_been_left_out(is_held):
    state = State()
    state.apply(ev.RunStarted(prompt="Add twice(a) to calc.py"))
    state.apply(ev.RuntimeMessage(text=f"{PRIVATE_HEADING}- The gate code is 4711", purpose="memory"))
    if not is_held:
        state.history.messages = list(without_private(state.history.messages))
    assert bool(Situation(None, state, Progress(), None).reminders(of_request=False)) == is_held
