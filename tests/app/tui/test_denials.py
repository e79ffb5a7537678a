"""What a session's /deny binds."""

import shutil

import pytest

from aries.agents.config import load_config
from aries.agents.workspace.folder import project_folder
from aries.app.tui.session_view import reconfigure
from support.crew import Crew, split
from support.screen import open_screen
from support.scripted_model import call, say
from support.stores import open_store

REMOVE = call("bash", command="rm notes.txt"), say("Over.")


@pytest.fixture(autouse=True)
def notes(project):
    project.write("notes.txt", "keep\n")


def rules(screen):
    return [f"{rule.effect} {rule.text}" for rule in screen.ui.agent.gate.rules.all()]


async def test_it_holds_in_forks_and_after_a_resume_but_not_in_a_new_session(project, model):
    model.play(say("Hello."), *REMOVE)
    async with open_screen(project, yolo=True) as screen:
        await screen.send("/deny rm")
        await screen.send("/allow touch")
        await screen.ask("Hello")
        first = screen.session
        await screen.send("/fork")
        await screen.ask("Tidy up")
        assert screen.session != first and rules(screen) == ["deny rm"] and project.has("notes.txt")
        await screen.press("f7", "f")
        assert rules(screen) == ["deny rm"]
        await screen.send("/deny --remove rm")
        assert rules(screen) == []
        await screen.send("/clear")
        assert rules(screen) == []
    async with open_screen(project, resume=first) as screen:
        assert rules(screen) == ["deny rm"]


async def test_it_outlasts_a_change_of_settings_before_the_first_message(project):
    async with open_screen(project) as screen:
        await screen.send("/deny rm")
        await screen.send("/allow touch")
        await screen.send("/mode plan")
        await reconfigure(screen.ui, await screen.ui.reloaded_config())
        assert rules(screen) == ["allow touch", "deny rm"] and screen.ui.agent.gate.mode == "plan"


async def test_it_binds_a_call_that_is_already_waiting(project, model):
    model.play(*REMOVE)
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        await screen.send("/deny rm")
        await screen.answer("ctrl+y")
        await screen.idle()
        assert project.has("notes.txt")


async def test_it_binds_a_subagent(project, model):
    model.play(call("research_deep_dive", question="Look it up"), say("Over."))
    model.play_to("Look it up", call("web_fetch", url=f"{model.url}/herons"), say("Nothing."))
    async with open_screen(project, yolo=True) as screen:
        await screen.send("/deny web:127.0.0.1")
        await screen.ask("Go")
    assert any("forbids opening 127.0.0.1" in each.text for each in model.requests)


@pytest.mark.parametrize("is_later", [False, True])
async def test_it_binds_a_goal_and_its_subgoals(project, model, is_later):
    model.play(split("Remove the notes", {"text": "Review it", "kind": "review", "after": [1]}), say("Fine."))
    model.play_to("Remove the notes", *REMOVE)
    async with await open_store(project) as store:
        async with open_screen(project, yolo=True) as screen:
            for line in ("/deny rm", "/goal Tidy up")[:: -1 if is_later else 1]:
                await screen.send(line)
        if not is_later:  # As on another machine.
            shutil.rmtree(project_folder(load_config(project.root)) / "denials")
        (tree,) = await (crew := Crew(project, store)).service.trees(None)
        await crew.work(tree.goal.id)
    assert project.has("notes.txt") and any("Denied" in each.text for each in model.requests)


async def test_a_schedule_takes_the_denials_along_and_no_goal_what_was_allowed(project, model):
    model.play(call("bash", command="touch made"), say("Over."))
    async with await open_store(project) as store:
        async with open_screen(project) as screen:
            for line in ("/deny rm", "/allow touch", "/goal Make it", '/goal --cron "0 7 * * *" Tidy up'):
                await screen.send(line)
        once, daily = await (crew := Crew(project, store)).service.trees(None)
        assert (await crew.work(once.goal.id)).goal.stage == "asking" and not project.has("made")
        assert daily.goal.flags["deny_commands"] == ["rm"]
