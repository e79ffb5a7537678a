"""The History pane, and the slash commands that move between sessions."""

import asyncio

import pytest

from aries.agents.events import Notice
from aries.app.tui.controller import Controller
from support.screen import SMALL, WIDE, Screen, make_app, open_screen
from support.scripted_model import say
from support.stores import open_store, save


@pytest.fixture
async def past(run, model):
    """The id of a finished session."""
    events = await run("Name a fruit", [say("Quince.")])
    model.play(say("Medlar."))
    return events.end.session


@pytest.mark.parametrize("size", [WIDE, SMALL])
async def test_a_replay_is_shown_in_the_same_panes_and_escape_leaves_it(project, past, size):
    async with open_screen(project, size, prompt="Name another") as screen:
        await screen.idle()
        await screen.send("/sessions")
        await screen.press("down", "enter")
        await screen.sees("> Name a fruit Quince.", "Conversation")
        await screen.sees("replay", "StatusLine")
        await screen.press("escape")
        await screen.sees("> Name another Medlar.", "Conversation")
        assert (screen.shows("Quince."), screen.focus) == (False, "Composer")
        assert screen.session != past


@pytest.mark.parametrize("keys", [["f7", "r"], ["f7", "enter", "f7"]], ids=["r", "a message in a replay"])
async def test_history_resumes_a_session(project, model, past, keys):
    async with open_screen(project) as screen:
        await screen.press(*keys)
        await screen.ask("Another")
        await screen.sees("> Name a fruit Quince. > Another Medlar.", "Conversation")
        assert screen.session == past
        assert "Quince." in model.requests[0].text


async def test_a_message_in_a_local_replay_is_held_until_the_user_agrees_that_it_goes_to_a_cloud(project, model, past):
    async with open_screen(project, model="anthropic/scripted") as screen:
        await screen.press("f7", "enter", "f7")
        await screen.ask("Another")
        await screen.sees("so nothing was sent")
        assert (model.requests, screen.draft) == ([], "Another")
        await screen.press("enter")
        await screen.idle()
        assert (model.requests, screen.draft) == ([], "Another")
        await screen.press("ctrl+u")
        await screen.send("/model anthropic/scripted")
        await screen.sees("/clear first to send none of it.", "Conversation")
        await screen.ask("Another")
        await screen.sees("Medlar.")


async def test_history_has_a_runs_changes_and_answer_until_it_is_rewound(project, fix):
    async with open_screen(project, prompt="Fix it", yolo=True) as screen:
        await screen.sees("verified · just now · calc.py", "History")
        await screen.press("f7")
        await screen.sees("> Fix it verified · calc.py It subtracted.", "History")
        await screen.send("/rewind")
        await screen.press("enter")
        await screen.sees("go ahead")
        await screen.press("y")
        await screen.sees("(no title) rewound · just now", "History")
        assert "verified" not in screen.text().lower()
        assert (await screen.ui.agent.store.find(screen.session)).status == "rewound"


async def test_resume_and_clear(project, model, past):
    async with open_screen(project) as screen:
        await screen.send("/resume nothing")
        await screen.sees("There is no session 'nothing'", "Conversation")
        await screen.press("ctrl+u")
        await screen.send("/resume")
        await screen.sees("Quince.")
        await screen.send("/clear")
        await screen.sees("Ask for something below.")
        await screen.ask("Hello")
        assert "Quince." not in model.requests[0].text
        await screen.send(f"/resume {past[:6]}")
        await screen.sees("Quince.")


async def test_a_long_session_is_resumed_from_its_last_replies(project, model, past, monkeypatch):
    monkeypatch.setattr("aries.app.tui.session_view.REPLIES_REPLAYED", 1)
    async with open_screen(project, resume=past, prompt="Another") as screen:
        await screen.idle()
        await screen.send("/clear")
        await screen.send("/resume")
        await screen.sees(f"`aries trace {past}` has them all. > Another Medlar.", "Conversation")
        await screen.press("f5")
        await screen.sees("> Name a fruit", "Trace")


async def test_the_end_of_a_resumed_session_is_shown_before_the_agent_starts_and_then_only_once(
    project, past, monkeypatch
):
    may_start, start = asyncio.Event(), Controller.start

    async def start_later(controller):
        await may_start.wait()
        await start(controller)

    monkeypatch.setattr(Controller, "start", start_later)
    async with make_app(project, resume="last").run_test(size=WIDE) as pilot:
        await (screen := Screen(pilot)).sees("Quince.")
        may_start.set()
        await screen.started()
        await screen.idle()
        assert (screen.session, screen.text("Conversation").count("Quince.")) == (past, 1)


async def test_history_is_searched_renamed_and_forked_and_a_fork_outlives_its_parent(project, model, run, cli):
    parent = (await run("Name a fruit", [say(f"{'So. ' * 600}Étude in quince.")])).end.session
    await run("Name a bird", [say("Heron.")])
    async with open_screen(project) as screen:
        await screen.send("/sessions étude FRUIT")
        await screen.sees("Étude in quince", "History")
        await screen.sees("$0.00 · ollama/scripted", "History")
        assert not screen.shows("Name a bird", "History")
        await screen.press("e")
        await screen.type("[b]Orchard")
        await screen.press("enter")
        await screen.sees("[b]Orchard", "History")
        await screen.press("f")
        await screen.sees("This is a fork")
        await screen.send("/sessions orchard")
        await screen.press("end", "d", "y")
        await screen.press("escape")
        await screen.ask("Another")
        assert screen.session != parent and "Étude in quince" in model.requests[-1].text
    assert [each["title"] for each in cli("sessions", "--json").json] == ["Fork of [b]Orchard", "Name a bird"]


@pytest.mark.slow
async def test_pruning_asks_first_frees_space_and_spares_what_is_open(project, model, cli):
    async with await open_store(project) as store:
        await save(store, project, Notice(text="Quince medlar. " * 20_000))
    async with open_screen(project, prompt="Hello") as screen:
        await screen.idle()
        assert cli("sessions", "prune", "--json").json["sessions"] == []
        assert cli("sessions", "prune", "--older-than", "0").code == 2
        pruned = cli("sessions", "prune", "--older-than", "0", "--yes", "--json").json
        assert pruned["freed"] > 250_000
        assert len(pruned["sessions"]) == 1 and [each["id"] for each in cli("sessions", "--json").json] == [
            screen.session
        ]
