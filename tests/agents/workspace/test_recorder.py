"""Whose a change is, and that no kill or failure loses its record."""

import asyncio
import os
import time

import pytest

from aries.agents import Agent
from aries.agents.workspace.undo import listing
from support.harness import collect, eventually, wait_until
from support.scripted_model import call, say
from support.undoing import LINES, undone

WAIT = "touch started; until test -e go; do sleep .05; done; rm started go"


async def meanwhile(project, running, act):
    task = asyncio.create_task(running)
    await eventually(lambda: project.has("started"))
    await act()
    project.write("go", "")
    await task


def test_a_killed_call_is_undone_and_what_was_saved_afterwards_stays(project, model, cli):
    project.write("thesis.txt", "the only copy")
    model.play(call("bash", command="rm thesis.txt; python3 -c 'import time; time.sleep(20)'"), say("Over."))
    process = cli.start("run", "Go", "--yolo")
    wait_until(lambda: not project.has("thesis.txt"))
    process.kill()
    process.communicate()
    time.sleep(0.3)
    project.write("mine.txt", "mine")
    undo = cli("undo", "--json").json
    assert (undo["changed"], list(undo["left"])) == (["thesis.txt"], ["mine.txt"])
    assert project.has("thesis.txt") and project.has("mine.txt")


async def test_an_undo_that_fails_halfway_is_tried_again_and_redone_whole(project, agent, shell):
    project.write("docs/b.txt", "precious")
    await shell("touch earlier.txt")
    await shell("rm -r docs a.txt")
    os.mkfifo(project / "docs")
    assert (await undone(agent)).failed == {"docs/b.txt"} and project.has("a.txt")
    (project / "docs").unlink()
    assert list((await undone(agent)).verbs) == ["docs/b.txt"] and project.has("earlier.txt")
    await agent.undo.apply(await agent.undo.redo())
    assert not project.has("a.txt") and not project.has("docs")


@pytest.mark.parametrize(
    "other",
    [
        call("edit_file", path="a.txt", search="line 1\n", replace="theirs\n"),
        call("bash", command="sed -i '1s/.*/theirs/' a.txt"),
    ],
)
async def test_another_sessions_edit_of_the_same_file_stays(project, agent, model, other):
    async def second_session():
        model.play(other, say("Over."), say("Over."))
        async with Agent.open(project.root, yolo=True) as second:
            await collect(second, "Second")

    model.play(call("bash", command=f"{WAIT}; python3 -c \"open('a.txt', 'a').write('mine')\""))
    await meanwhile(project, collect(agent, "First"), second_session)
    assert not (await undone(agent)).left and project.read("a.txt") == LINES.replace("line 1\n", "theirs\n")
    assert not (await undone(agent)).left and project.read("a.txt") == LINES


async def test_what_either_of_two_scripts_may_have_written_is_named(project, agent, model):
    async def second_session():
        model.play(call("bash", command="python3 -c \"open('b.txt', 'w')\""), say("Over."), say("Over."))
        async with Agent.open(project.root, yolo=True) as second:
            await collect(second, "Second")

    model.play(call("bash", command=WAIT))
    await meanwhile(project, collect(agent, "First"), second_session)
    assert "another run" in (await undone(agent)).left["b.txt"] and project.has("b.txt")


async def test_a_save_during_a_command_that_names_its_files_stays(project, agent, shell):
    task = asyncio.create_task(shell("rm a.txt; sleep 1"))
    await eventually(lambda: not project.has("a.txt"))
    project.write("mine.txt", "mine")
    await task
    assert list((await undone(agent)).verbs) == ["a.txt"] and project.has("mine.txt")


async def test_where_a_save_cannot_be_told_from_a_commands_the_listing_says_so(project, agent, shell):
    async def save():
        project.write("mine.txt", "mine")

    await meanwhile(project, shell(f"rm a.txt; {WAIT}"), save)
    first, second, note = listing((await agent.undo.last_run()).reversal)
    assert (first, second) == ("recreate a.txt", "delete   mine.txt *") and "If you saved it" in note


async def test_a_background_command_is_undone_but_not_what_may_be_the_users(project, agent, model):
    script = "until test -e go; do sleep .05; done; python3 -c \"open('made.txt', 'w')\"; sleep 1; rm a.txt; sleep 30"
    wait = "touch go; until test -e made.txt; do sleep .05; done"
    model.play(call("bash", command=script, background=True), call("bash", command=wait), say("Over."))
    await collect(agent, "Go")
    await eventually(lambda: not project.has("a.txt"))
    project.write("mine.txt", "mine")
    done = await undone(agent)
    assert (list(done.verbs), list(done.left)) == (["a.txt", "go", "made.txt"], ["mine.txt"])


async def test_the_users_own_commands_and_calls_are_undone_one_by_one(project, agent, cli):
    await agent.shell("rm a.txt", lambda _: None)
    await agent.shell("touch b.txt", lambda _: None)
    assert cli("tools", "call", "write_file", '{"path": "c.txt", "content": ""}').code == 0
    assert [list((await undone(agent)).verbs) for _ in range(3)] == [["c.txt"], ["b.txt"], ["a.txt"]]
