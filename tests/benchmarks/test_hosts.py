"""Workers on two hosts that share only PostgreSQL and the projects' folder, through kills and cut links."""

import asyncio
import random
import time
from collections import Counter
from contextlib import ExitStack

import psycopg
import pytest

from aries.agents.store.lease import LEASE_SECONDS
from support.crew import Crew, split
from support.harness import Project, eventually
from support.hosts import HUB, Host, hub, inside
from support.postgres import new_database, postgres_server
from support.scripted_model import ScriptedModel, call, say
from support.stores import open_store

pytestmark = pytest.mark.benchmark

GOALS, PROJECTS = 200, 20
# It outlasts a cut, so it ends only if it is stopped.
LONG_COMMAND = "sleep 555"
WAITING_WITH_LOCKS = """
    SELECT pid FROM pg_stat_activity WHERE client_addr = %s AND wait_event_type = 'Lock' AND backend_xid IS NOT NULL
"""


class Side:
    """A host with a worker and a model. The model answers from the conversation alone, as a real one would."""

    def __init__(self, host, model):
        self.host, self.model, self.worker = host, model, None
        self.asked = set()
        model.next_reply = self._reply

    def start(self):
        self.worker = self.host.start("worker")

    def kill(self):
        self.host.kill(self.worker)
        self.worker.wait()

    def holds(self, goals):
        return [goal for goal in goals if goal.stage == "running" and goal.worker.startswith(f"{self.host.name}/")]

    def _reply(self, request):
        if request.is_review:
            return self.model.aside
        self.asked.add(text := self.model.side_of(request))
        first, again = self.model._sides[text]
        results = [each["content"] for each in request.body["messages"] if each["role"] == "tool"]
        if not results:
            return first
        return again if "outcome unknown" in results[-1] or results[-1].startswith("Not run") else say("Over.")


class Work:
    """Each goal, or each of its two coders, appends a word to a file. So a repeated command or merge would show."""

    def __init__(self, store, folder, sides):
        self.store, self.folder, self.sides = store, folder, sides
        self.service = Crew(None, store).service
        self.count, self.words = 0, []

    async def add(self, count):
        for _ in range(count):
            await self.add_one(f"project-{self.count % PROJECTS}", splits=self.count % 7 == 0)

    async def add_one(self, name, *, splits, slow=False):
        number, project = self.count, Project(self.folder / name)
        self.count += 1
        project.write("README", "")
        text = f"Job {number}."
        if splits:
            parts = [self._append(f"Part {number}{x}.", f"{number}{x}", f"{number}{x}.log", slow) for x in "ab"]
            self._script(text, split(*parts), split(*parts))
            check = " && ".join(part["check"] for part in parts)
        else:
            check = self._append(text, str(number), "plain.log", slow)["check"]
        await Crew(project, self.store).add(text, yolo=True, verify=check)

    async def open_goals(self):
        return [each.goal for tree in await self.service.trees(None) for each in tree if not each.goal.is_over]

    async def finish(self, seconds):
        deadline = time.monotonic() + seconds
        while goals := await self.open_goals():
            assert time.monotonic() < deadline, [(goal.text, goal.stage, goal.worker, goal.note) for goal in goals]
            await asyncio.sleep(1)

    def _append(self, text, word, file, slow):
        self.words.append(word)
        command, check = f"echo {word} >> {file}", f"grep -x {word} {file}"
        first = call("bash", command=f"{LONG_COMMAND if slow else 'sleep 0.1'}; {command}", timeout=600)
        # It looks before it repeats a command whose outcome is unknown.
        self._script(text, first, call("bash", command=f"{check} || {command}"))
        return {"text": text, "check": check}

    def _script(self, text, first, again):
        for side in self.sides:
            side.model.play_to(text, first, again)


@pytest.fixture
def sides(tmp_path, monkeypatch, configure):
    """The test itself runs beside the database. The clocks differ by more than a lease."""
    configure(settings := f'goals.jobs = 4\ngoals.shared = "{tmp_path / "shared"}"')
    with ExitStack() as stack:
        stack.enter_context(inside(network := stack.enter_context(hub())))
        url = new_database(stack.enter_context(postgres_server(HUB)))
        common = {"ARIES_DATABASE_URL": url, "ARIES_MODEL": "ollama/scripted"}
        for name, value in common.items():
            monkeypatch.setenv(name, value)
        made = []
        for name, address, ahead in (("east", "192.0.2.2", 0), ("west", "192.0.2.3", LEASE_SECONDS + 10)):
            host = stack.enter_context(Host(network, tmp_path / "hosts" / name, address, ahead))
            with inside(host.namespace):
                model = stack.enter_context(ScriptedModel())
            stack.callback(model.shutdown)
            host.environment |= common | {"OLLAMA_HOST": model.url}
            (host.folder / "home/config.toml").write_text(settings)
            made.append(Side(host, model))
        yield made


async def keep_busy(work, side):
    """Of the only side with a worker. Returns the texts of a goal and two coders whose commands now run there."""
    for splits in (False, True):
        await work.add_one(f"busy-{work.count}", splits=splits, slow=True)
    await eventually(lambda: side.host.commands.count(LONG_COMMAND) == 3, 120)
    return {goal.text for goal in side.holds(await work.open_goals())}


async def survive_a_cut(work, side, other, count):
    """`side` is cut off with three commands running and a transaction open. Only it has a worker, before and after."""
    held = await keep_busy(work, side)
    with psycopg.connect(side.host.environment["ARIES_DATABASE_URL"]) as blocker:

        def rows(query, *values):
            blocker.execute("SELECT pg_stat_clear_snapshot()")
            return blocker.execute(query, values).fetchall()

        # The next goal's first transaction has to wait here, when it has already locked its session's row.
        blocker.execute("LOCK TABLE events IN SHARE MODE")
        await work.add(1)
        await eventually(lambda: rows(WAITING_WITH_LOCKS, side.host.address))
        ((backend,),) = rows(WAITING_WITH_LOCKS, side.host.address)
        with side.host.cut_off():
            began = time.monotonic()
            blocker.commit()
            state = "SELECT state FROM pg_stat_activity WHERE pid = %s"
            await eventually(lambda: rows(state, backend) == [("idle in transaction",)])
            blocker.commit()
            assert len(held) == 3 and len(side.holds(await work.open_goals())) == 4
            other.start()
            await work.add(count - 4)
            while not (other.asked & held):
                assert time.monotonic() - began < 3 * LEASE_SECONDS, "nothing was taken over"
                await asyncio.sleep(0.1)
            taken_over = time.monotonic() - began
            assert LONG_COMMAND not in side.host.commands, "it went on acting without its lease"
            await work.finish(3 * LEASE_SECONDS)
            await asyncio.sleep(began + LEASE_SECONDS + 10 - time.monotonic())
            assert other.asked >= held
            assert not rows("SELECT 1 FROM pg_stat_activity WHERE client_addr = %s", side.host.address)
    mended = time.monotonic()
    other.kill()
    await work.add(1)
    await work.finish(2 * LEASE_SECONDS)
    print(
        f"\n{side.host.name} was cut off for {mended - began:.0f} s. Its runs went on after {taken_over:.0f} s, "
        f"and it finished a new goal {time.monotonic() - mended:.0f} s after its link was back."
    )


async def survive_kills(work, count, chance):
    """Returns the host of each worker that was killed. They take turns, and each has a goal in hand."""
    await work.add(count)
    kills, deadline = [], time.monotonic() + 600
    while goals := await work.open_goals():
        assert time.monotonic() < deadline
        if (side := work.sides[len(kills) % 2]).holds(goals):
            await asyncio.sleep(chance.uniform(0, 2))
            side.kill()
            side.start()
            kills.append(side.host.name)
            await asyncio.sleep(1)
        await asyncio.sleep(0.3)
    return kills


async def survive_a_loss(work, side, other):
    """No worker follows on the same host, which alone could know at once that this one is dead."""
    held = await keep_busy(work, side)
    side.kill()
    other.start()
    await work.finish(3 * LEASE_SECONDS)
    assert len(held) == 3 and other.asked >= held


async def test_200_goals_on_two_hosts_through_kills_and_cut_links(sides, project, tmp_path):
    (east, west), chance, began = sides, random.Random(1), time.monotonic()
    async with await open_store(project) as store:
        work = Work(store, tmp_path / "shared", sides)
        east.start()
        await survive_a_cut(work, east, west, GOALS // 4)
        east.kill()
        west.start()
        await survive_a_cut(work, west, east, GOALS // 4)
        east.start()
        kills = await survive_kills(work, GOALS // 2 - 2, chance)
        west.kill()
        await survive_a_loss(work, east, west)
        trees = await work.service.trees(None)
        goals = [each.goal for tree in trees for each in tree]
        logs = {goal.text: await store.events(goal.session) for goal in goals}
    # A parent is also resumed once its subgoals have ended.
    leaves = [each.goal.text for tree in trees for each in tree if not each.children]
    taken_over = {text for text in leaves if any(event.type == "resumed" for event in logs[text])}
    across = taken_over & east.asked & west.asked
    cut_off = sum(getattr(event, "outcome", "") == "unknown" for log in logs.values() for event in log)
    print(
        f"\n{time.monotonic() - began:.0f} s, {len(goals) - len(trees)} subgoals, {len(kills)} kills at work, "
        f"{len(taken_over)} runs taken over, {len(across)} of them by the other host, {cut_off} in a call"
    )
    assert [(goal.text, goal.stage, goal.outcome.reason) for goal in goals if goal.stage != "verified"] == []
    written = [word for file in work.folder.glob("[!.]*/*.log") for word in file.read_text().split()]
    assert len(trees) == GOALS and Counter(written) == Counter(work.words)
    assert [goal.text for goal in goals if goal.replans] == []
    # The cuts and the loss account for nine.
    assert set(kills) == {"east", "west"} and len(taken_over) > 9 and len(across) >= 9
    assert not any(side.model.faults or "Traceback" in side.host.output for side in sides)
