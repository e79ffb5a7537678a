"""One goal on its own: questions, plans made again, budgets, pauses and schedules."""

import asyncio
import os
from datetime import UTC, datetime, timedelta

import pytest

from aries.agents.config import load_config
from aries.agents.errors import ConflictError, NotFoundError, StoreError, UsageError
from aries.agents.goals.dispatch import attend
from aries.agents.goals.service import GoalService
from aries.agents.goals.worker import fire_schedule
from aries.agents.scheduling.model import Order
from support.harness import eventually
from support.scripted_model import call, say
from support.stores import open_store

WRITE = [call("write_file", path="out.txt", content="x\n"), say("Written.")]
CHECK = "test -s out.txt"


async def test_a_question_parks_the_goal_and_is_answered_exactly_once(crew, model, project):
    model.play(*WRITE)
    tree = await crew.do("Produce the output", verify=CHECK)
    (question,) = await crew.service.questions(project.root)
    assert (tree.status, question.tool, project.has("out.txt")) == ("waiting", "write_file", False)
    async with await open_store(project) as other:
        answers = (service.answer(question.id[:6], allow=True) for service in (crew.service, GoalService(other)))
        outcomes = await asyncio.gather(*answers, return_exceptions=True)
    assert sum(isinstance(each, ConflictError) for each in outcomes) == 1
    assert (await crew.work(tree.goal.id)).status == "verified" and len(model.requests) == 2


async def test_an_answer_does_not_cover_a_preview_that_has_changed(crew, model, project):
    project.write("out.txt", "a\nb\n")
    model.play(call("edit_file", path="out.txt", search="b", replace="c"), say("Edited."))
    tree = await crew.do("Go")
    first = await crew.answer()
    project.write("out.txt", "z\nb\n")
    assert (await crew.work(tree.goal.id)).status == "waiting"
    assert (await crew.answer()).id != first.id


@pytest.mark.parametrize(("hours", "told"), [(24, "The user said no: Use a.txt"), (1e-9, "Nobody answered in time")])
async def test_a_denial_or_an_expiry_is_not_planned_around(crew, model, project, configure, hours, told):
    configure(f"goals.approval_hours = {hours}")
    model.play(*WRITE)
    tree = await crew.do("Produce the output", verify=CHECK)
    if hours > 1:
        await crew.answer(allow=False, words="Use a.txt")
    tree = await crew.work(tree.goal.id)
    assert (tree.status, tree.goal.runs, project.has("out.txt")) == ("unverified", 1, False)
    assert told in model.requests[1].text


async def test_a_failed_leaf_is_planned_again_with_the_failure_and_like_episodes(crew, model, run):
    await run("Produce the quarterly output", [say("Not today.")])
    model.play(say("Done."), say("Done."), say("Done."), *WRITE)
    tree = await crew.do("Produce the quarterly output", verify=CHECK, yolo=True)
    assert (tree.status, tree.goal.replans) == ("verified", 1)
    assert all(words in model.requests[3].text for words in ("test -s out.txt (exit 1)", "Past runs like this one"))


async def test_plans_are_bounded_and_a_resume_tries_once_more(crew, model, configure):
    configure("goals.replans = 1")
    tree = await crew.do("Produce the output", verify=CHECK, yolo=True)
    assert (tree.status, tree.goal.runs) == ("unverified", 2)
    model.play(*WRITE)
    await crew.service.resume(tree.goal.id)
    assert (await crew.work(tree.goal.id)).status == "verified"


async def test_the_budget_covers_every_plan(crew, model):
    looks = [call("glob", pattern=f"*.{number}") for number in range(6)]
    model.play(*looks[:2], say("Done."), say("Done."), say("Done."), *looks[2:])
    tree = await crew.do("Produce the output", verify=CHECK, max_calls=3)
    assert (tree.status, tree.spent["max_calls"], tree.goal.runs) == ("budget", 3, 2)


async def test_a_pause_lets_the_command_end_and_repeats_nothing(crew, model, project):
    model.play(call("bash", command="echo x >> log; sleep .3; echo y >> log"), say("Over."))
    goal = await crew.add("Go", yolo=True)
    turn = await crew.take((await crew.ready())[0])
    work = asyncio.create_task(attend(turn, os.environ))
    await eventually(lambda: project.has("log"))
    await crew.service.pause(goal)
    turn.pause()
    await work
    tree = await crew.work(goal)
    assert (tree.status, tree.detail, len(model.requests)) == ("waiting", "paused", 1)
    await crew.service.resume(goal)
    assert (await crew.work(goal)).status == "answered" and project.read("log") == "x\ny\n"


async def test_cancelling_withdraws_the_question(crew, model):
    model.play(*WRITE)
    goal = (await crew.do("Produce the output")).goal.id
    (question,) = await crew.service.questions(None)
    with pytest.raises(ConflictError, match="has not ended"):
        await crew.service.remove(goal, crew.config)
    assert (await crew.service.cancel(goal)).status == "interrupted"
    with pytest.raises(ConflictError, match="withdrawn"):
        await crew.service.answer(question.id, allow=True)
    await crew.service.remove(goal, crew.config)
    with pytest.raises(NotFoundError):
        await crew.service.tree(goal)


async def test_a_worker_that_was_replaced_cannot_save(crew):
    await crew.add("Go")
    (goal,) = await crew.ready()
    asleep, _ = await crew.take(goal), await crew.take(goal)
    with pytest.raises(StoreError, match="Another worker"):
        await asleep.hand_back()


async def test_goals_of_one_folder_take_turns_to_change_it(crew, model, project):
    for name in "ab":
        model.play_to(
            f"Job {name}", call("bash", command=f"echo {name} >> log; sleep .2; echo {name} >> log"), say(".")
        )
        await crew.add(f"Job {name}", yolo=True)
    await asyncio.gather(*map(crew.step, await crew.ready()))
    assert project.read("log").split() in (list("aabb"), list("bbaa"))


async def test_a_goal_goes_on_in_a_session(crew, model, run):
    session = (await run("The word is quince", [say("Noted.")])).end.session
    tree = await crew.do("Which word?", resume="last")
    assert (tree.status, tree.goal.session) == ("answered", session) and "quince" in model.requests[-1].text


async def test_missed_times_fire_once_and_not_while_a_run_is_open(crew):
    schedule, now = await crew.add("/dream", cron="0 * * * *", timezone="UTC"), datetime.now(UTC)

    async def fire(hours):
        await crew.store.write(lambda connection: fire_schedule(connection, schedule, now + timedelta(hours=hours)))
        return len(await crew.ready())

    assert [await fire(hours) for hours in (0, 5, 5, 6)] == [0, 1, 1, 1]
    assert (await crew.work((await crew.ready())[0].id)).status == "answered"
    assert [await fire(hours) for hours in (6, 7)] == [0, 1]


async def test_a_run_of_the_users_in_its_session_is_not_the_goals(crew, model, run):
    model.play(*WRITE)
    goal = (await crew.do("Produce the output", verify=CHECK)).goal.id
    assert (await run("Hello", [say("Hello.")], resume=goal)).status == "answered"
    await crew.answer()
    assert (await crew.work(goal)).status == "unverified" and "Produce the output" in model.requests[1].text[-400:]


async def test_the_briefing_is_a_goal(crew, model, tools):
    await tools("tasks_create", title="Pay the rent", due="2020-01-01")
    model.play(say("1. Pay it."))
    answer = (await crew.do("/brief")).goal.outcome.answer
    assert "Pay the rent" in answer and "1. Pay it." in answer


async def test_a_walled_goal_has_no_mail_and_no_global_memory(crew, model, project, cli):
    cli("memory", "add", "--global", "The zebra password hint is stripes")
    model.play(call("email_search", query="zebra"), say("No."))
    goal = await crew.service.add(load_config(project.root).walled(), Order("What is the zebra password hint?"))
    await crew.work(goal.id)
    assert "no tool called 'email_search'" in model.requests[1].text and "stripes" not in model.requests[1].text


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("order", "words"),
    [
        ({"text": " "}, "needs a text"),
        ({"text": "x" * 200_001}, "at most 200,000"),
        ({"priority": 101}, "between"),
        ({"cron": "every day"}, "not a schedule"),
        ({"cron": "0 0 31 2 *"}, "not a schedule"),
        ({"role": "cook"}, "The roles are assistant, coder"),
        ({"peer": "lab"}, "no peer"),
        ({"model": "olama/x"}, "Did you mean"),
    ],
)
async def test_a_bad_order_is_refused(crew, order, words):
    with pytest.raises(UsageError, match=words):
        await crew.add(**{"text": "Go"} | order)
    assert await crew.service.trees(None) == []
