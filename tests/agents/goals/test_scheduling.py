from contextlib import aclosing
from datetime import UTC, datetime, timedelta

from aries.agents.agent.features import runtime_for_user
from aries.agents.config import load_config
from aries.agents.goals.worker import fire_schedule
from aries.agents.scheduling.schedule_tools import schedule_tools
from support.scripted_model import call, say

BRIEF = call("schedule", text="/brief", cron="0 8 * * *")


async def test_a_schedule_is_made_listed_and_ended_in_conversation(crew, run):
    bad = (call("schedule", text="Go", cron=cron) for cron in ("* * * * * *", "61 * * * *"))
    script = [call("find_tools", query="schedule"), BRIEF, BRIEF, *bad, call("schedule_list"), say("At eight.")]
    found, made, again, too_often, never, listed = (await run("Brief me daily", script, yolo=True)).results
    (tree,) = await crew.service.trees(None)
    assert "schedule_cancel" in found.output and "aries worker start" in made.output and "already" in again.output
    assert not too_often.ok and not never.ok and tree.goal.id in listed.output and tree.goal.by_model
    await run("No more", [call("schedule_cancel", schedule_id=tree.goal.id[:6]), say("Ended.")], yolo=True)
    assert (await crew.service.tree(tree.goal.id)).status == "interrupted"


async def test_a_cloud_model_is_not_shown_what_a_local_one_scheduled(crew, run, model):
    await run("Daily", [call("schedule", text="Look up my trial", cron="0 8 * * *"), say("Done.")], yolo=True)
    (tree,) = await crew.service.trees(None)
    script = [call("schedule_list"), call("schedule_cancel", schedule_id=tree.goal.id), say("Ended.")]
    listed, ended = (await run("No more", script, yolo=True, model="openai/scripted")).results
    assert tree.goal.id in listed.output and ended.ok and not any("my trial" in each.text for each in model.requests)


async def test_it_asks_even_in_auto_mode(crew, run):
    await run("Brief me daily", [BRIEF, say("No.")], mode="auto")
    assert await crew.service.trees(None) == []


async def test_a_goal_can_neither_make_nor_end_one(crew, model):
    kept = await crew.add("/dream", cron="0 3 * * *")
    model.play(BRIEF, call("schedule_cancel", schedule_id=kept), say("I cannot."))
    await crew.do("Go", yolo=True)
    assert [each.goal.id for each in await crew.service.trees(None) if each.goal.stage == "scheduled"] == [kept]
    assert model.requests[2].text.count("A goal cannot") == 2


async def test_the_users_own_call_does_not_hand_on_its_open_gate(crew, project):
    async with aclosing(runtime_for_user(load_config(project.root))) as runtime:
        runtime.toolbox.registry.add(schedule_tools(runtime))
        assert (await runtime.call_as_user("schedule", {"text": "Tidy up", "cron": "@daily"})).ok
    (tree,) = await crew.service.trees(None)
    assert tree.goal.flags["mode"] == "ask" and not tree.goal.flags["yolo"]


async def test_a_scheduled_text_runs_as_a_models_words(crew, run, model):
    await run("Every day", [call("schedule", text="Say hello", cron="@daily"), say("It is set.")], yolo=True)
    (template,) = await crew.service.trees(None)
    later = datetime.now(UTC) + timedelta(days=3)
    await crew.store.write(lambda connection: fire_schedule(connection, template.goal.id, later))
    model.play(say("Hello."))
    tree = await crew.work((await crew.ready())[0].id)
    assert tree.goal.outcome.answer == "Hello." and (await crew.store.events(tree.goal.session))[0].delegated
