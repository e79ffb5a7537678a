"""A conversation that is deleted or rewound leaves memory, search, saved outputs and logs."""

import asyncio
import sqlite3
from contextlib import closing

import pytest

from aries.agents import Agent
from aries.agents.forgetter import Forgetter
from aries.agents.store import archive
from support.crew import Crew, split
from support.dreams import CHANGED, TASK, keeps
from support.harness import collect, rewind
from support.scripted_model import call, say

OK = [say("Noted.")]
TOLD = "Remember that the heron nests at Wexford."
ASKED = "Where is it that the heron nests?"
LONG = call("bash", command="yes Wexford | head -n 9000")


def holders(home):
    return [file.name for file in home.rglob("*") if file.is_file() and b"wexford" in file.read_bytes().lower()]


@pytest.fixture
async def agent(project, model, configure, database):
    configure('log_level = "debug"')
    async with Agent.open(project.root, yolo=True) as agent:
        yield agent


async def talk(agent, model, prompt, *script):
    model.play(*script, *OK)
    return await collect(agent, prompt)


async def dream(agent, model, *replies):
    model.play(*replies or [keeps(TOLD)])
    return await agent.memory.dream()


async def memories(agent):
    return await agent.memory.use(lambda memories: memories.listing(everything=True))


async def delete_session(agent, session):
    deletion = await Forgetter(agent.config, agent.store.database).delete([session])
    await agent.sessions.reload()
    return deletion


async def test_a_deleted_session_is_in_no_file(agent, model, home):
    script = [call("write_file", path="a.txt", content="x"), LONG, call("remember", text="Wexford has a harbour.")]
    told = (await talk(agent, model, TOLD, *script)).end.session
    await dream(agent, model)
    await agent.sessions.new()
    await talk(agent, model, ASKED, call("recall", query="heron"))
    assert "Wexford" in model.requests[0].text
    if file := agent.store.database.file:
        with closing(sqlite3.connect(file)) as source:
            source.execute("VACUUM INTO ?", [f"{file}.schema-0004.bak"])
    deletion = await delete_session(agent, told)
    assert deletion.sessions == [told] and len(deletion.memories.erased) == 2
    assert holders(home) == []
    await talk(agent, model, "Thanks")
    assert "Wexford" not in model.requests[0].text and ASKED in model.requests[0].text
    assert len(await memories(agent)) == 2 and [each.title for each in (await agent.undo.last_run()).runs] == [""]


@pytest.mark.parametrize("how", ["pinned", "reworded", "added", "said again"])
async def test_what_no_longer_rests_on_it_alone_stays(agent, model, how):
    told = (await talk(agent, model, TOLD)).end.session
    await agent.sessions.new()
    if how == "said again":
        await talk(agent, model, TOLD)
    (name,) = (await dream(agent, model)).learnt
    memories = agent.memory.store
    if how == "pinned":
        memories.mark(name, pinned=True)
    elif how == "added":
        memories.add("The heron nests at Wexford.")
    elif how == "reworded":
        file = memories.file_of(memories.find(name))
        file.write_text(file.read_text().replace("Wexford", "Cork"))
    deletion = await delete_session(agent, told)
    assert not deletion.memories.erased and told not in memories.find(name).sessions
    assert bool(deletion.memories.kept) == (how in ("pinned", "reworded"))


async def test_an_output_without_a_session_in_its_name_goes_with_the_session_that_names_it(agent, model):
    (folder := agent.toolbox.host.outputs.folder).mkdir(parents=True)
    own, other = folder / "0a1b2c3d.txt", folder / "4e5f6a7b.txt"
    own.touch()
    other.touch()
    told = (await talk(agent, model, f"Read {own}")).end.session
    await agent.sessions.new()
    await delete_session(agent, told)
    assert list(other.parent.iterdir()) == [other]


async def test_a_damaged_session_can_be_deleted(agent, model, home):
    told = (await talk(agent, model, TOLD)).end.session
    await agent.sessions.new()
    await agent.store.write(lambda connection: connection.exec_driver_sql("UPDATE events SET body = '{' || body"))
    assert (await delete_session(agent, told)).sessions == [told] and holders(home) == []


async def test_a_rewound_message_is_never_recalled(agent, model, project, home):
    await talk(agent, model, "Remember that the database listens on port 5544.")
    await dream(agent, model, keeps("port 5544"))
    second = await talk(agent, model, f"{TOLD} Remember that the database listens on port 6655.", LONG)
    await dream(agent, model, keeps(TOLD, "port 6655"), CHANGED)
    await rewind(agent, second.of("run_started")[0].seq)
    await dream(agent, model)
    assert all(name.startswith(("aries.db", "index.db")) for name in holders(home))
    assert archive.search(agent.store.database, project.root, "Wexford", 5) == []
    await agent.sessions.new()
    await talk(agent, model, f"{ASKED} Which port has the database?", call("recall", query="heron Wexford"))
    assert [each in model.requests[1].text for each in ("nests at", "6655", "5544")] == [False, False, True]


async def test_a_rewind_to_the_start_takes_the_title_along(agent, model):
    await rewind(agent, (await talk(agent, model, TOLD))[0].seq)
    assert (await agent.store.find(agent.session.id)).title == ""
    for prompt in ("Hello", "Thanks"):
        await talk(agent, model, prompt)
    assert (await agent.store.find(agent.session.id)).title == "Hello"


async def test_a_goal_goes_with_its_session_once_it_has_ended(agent, model, project, home):
    crew = Crew(project, agent.store)
    model.play(split({"text": "First of Wexford", "kind": "research"}, {"text": "Other", "kind": "research"}), *OK)
    goal = await crew.add(TOLD, yolo=True)
    await crew.step()
    assert (await delete_session(agent, goal)).sessions == []
    await crew.work(goal)
    model.play(keeps(TOLD))
    assert "Wexford" in (await crew.do("/dream")).goal.outcome.answer
    assert len((await delete_session(agent, goal)).sessions) == 3 and holders(home) == []


async def test_a_deletion_waits_for_a_dream_that_has_read_the_session(agent, model, home):
    await talk(agent, model, "Install it")
    told = (await talk(agent, model, "No, use Wexford instead of pip.")).end.session
    await agent.sessions.new()
    await asyncio.gather(dream(agent, model, TASK, keeps("use Wexford")), delete_session(agent, told))
    assert holders(home) == []
