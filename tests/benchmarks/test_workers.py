"""Workers on PostgreSQL: none of the work is lost or doubled when they are killed, and more of them are faster."""

import asyncio
import random
import time
from collections import Counter

import pytest

from aries.agents.scheduling import rows
from support.crew import Crew
from support.harness import Project, eventually
from support.scripted_model import Reply, call, say
from support.stores import open_store

pytestmark = pytest.mark.benchmark


async def queue(crews, model, count, *, seconds=0.0):
    """Each goal appends its number to its project's log, so a repeated command would show."""
    for number in range(count):
        acting = Reply(calls=call("bash", command=f"echo {number} >> log").calls, before=lambda: time.sleep(seconds))
        model.play_to(f"Job {number}.", acting, say("Over.", before=lambda: time.sleep(seconds)))
        await crews[number % len(crews)].add(f"Job {number}.", yolo=True, verify=f"grep -x {number} log")


def crews_in(folder, store, count):
    projects = [Project(folder / f"project-{number}") for number in range(count)]
    for each in projects:
        each.write("log", "")
    return [Crew(each, store) for each in projects]


def reply_by_history(model):
    """As a real model would: a request that was lost with its worker gets the same reply again.

    It looks before it repeats a command whose outcome is unknown.
    """

    def next_reply(request):
        if request.is_review:
            return model.aside
        model.requests.append(request)
        acting, ending = model._sides[side := model.side_of(request)]
        results = [each["content"] for each in request.body["messages"] if each["role"] == "tool"]
        if results and "outcome unknown" in results[-1]:
            number = side.strip("Job .")
            return call("bash", command=f"grep -qx {number} log || echo {number} >> log")
        return ending if results else acting

    model.next_reply = next_reply


async def test_200_goals_through_three_workers_that_keep_being_killed(postgres, model, cli, project, tmp_path):
    chance, kills = random.Random(1), 0
    reply_by_history(model)
    async with await open_store(project) as store:
        await queue(crews := crews_in(tmp_path, store, 20), model, 200, seconds=0.05)
        began, workers = time.monotonic(), [cli.start("worker") for _ in range(3)]
        while not all(each.goal.is_over for each in await crews[0].service.trees(None)):
            assert time.monotonic() - began < 900
            await asyncio.sleep(chance.uniform(1, 5))
            workers.pop(chance.randrange(3)).kill()
            workers.append(cli.start("worker"))
            kills += 1
        trees = await crews[0].service.trees(None)
        logs = [await store.events(each.goal.session) for each in trees]
    taken_over = sum(any(event.type == "resumed" for event in log) for log in logs)
    cut_off = sum(getattr(event, "outcome", "") == "unknown" for log in logs for event in log)
    print(f"\n{time.monotonic() - began:.0f} s, {kills} kills, {taken_over} runs taken over, {cut_off} in a command")
    assert Counter(each.status for each in trees) == {"verified": 200} and taken_over
    assert sorted(int(line) for crew in crews for line in crew.project.read("log").split()) == list(range(200))


async def test_four_workers_are_three_times_as_fast_as_one(postgres, model, cli, project, tmp_path):
    async def seconds_with(count):
        model.play(say("Ready."))
        workers = [cli.start("worker") for _ in range(count)]
        while len(await store.read(rows.living_workers)) < count:
            await asyncio.sleep(0.1)
        began = time.monotonic()
        await queue(crews := crews_in(tmp_path / str(count), store, 16), model, 16, seconds=1.5)
        await eventually(lambda: len(model.requests) == 32, 120)
        while await crews[0].ready():
            await asyncio.sleep(0.1)
        seconds = time.monotonic() - began
        for each in workers:
            each.terminate()
            each.wait()
        return seconds

    async with await open_store(project) as store:
        one, four = await seconds_with(1), await seconds_with(4)
        assert {each.status for each in await Crew(project, store).service.trees(None)} == {"verified"}
    print(f"\none worker {one:.1f} s, four {four:.1f} s: {one / four:.2f} times as fast")
    assert one / four >= 3
