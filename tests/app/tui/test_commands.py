"""Help, models, and getting about."""

import pytest

from aries.app.tui.slash import COMMANDS
from support.screen import SMALL, open_screen
from support.scripted_model import ScriptedModel, call, say


async def test_help_fits_a_small_screen_and_a_typo_is_not_sent(project, model):
    async with open_screen(project, SMALL) as screen:
        await screen.send("/help")
        await screen.sees("/quit")
        assert [name for name in COMMANDS if not screen.shows(f"/{name}")] == []
        await screen.send("/resmue")
        await screen.sees("Did you mean /resume?")
        assert (model.requests, screen.draft) == ([], "/resmue ")
        await screen.press("ctrl+u")
        await screen.ask("/etc/hosts is what?")
        assert "/etc/hosts" in model.requests[0].text


async def test_a_command_is_echoed_does_what_it_says_and_returns_if_refused(project, model):
    project.commit_all()
    async with open_screen(project) as screen:
        for line in ("/allow make", "/allow remove make"):
            await screen.send(line)
        await screen.sees("/allow remove make Removed: allow make", "Conversation")
        assert all(line.startswith("  │ ") for line in screen.text("Conversation").split("\n") if "make" in line)
        for line in ("/allow remove make", "/allow remove", "/clear all", "/prove nope"):
            await screen.ask(line)
            await screen.until(lambda line=line: screen.draft == line)
            await screen.press("ctrl+u")
        assert not screen.ui.agent.gate.rules.all()


async def test_diff_leaves_out_what_other_sessions_and_the_user_did(project, model, run):
    await run("Go", [call("write_file", path="a.txt", content="other\n"), say("Done.")], yolo=True)
    model.play(call("edit_file", path="a.txt", search="other", replace="ours"), say("Done."))
    async with open_screen(project, yolo=True) as screen:
        await screen.send("/diff")
        await screen.sees("This session has no changes")
        await screen.ask("Edit it")
        project.write("a.txt", "ours\nby hand\n")
        await screen.send("/diff")
        await screen.sees("a.txt 1 -other 1 +ours")
        assert not screen.shows("by hand")
        await screen.paste("pasted")
        assert (screen.draft, screen.focus) == ("pasted", "Composer")


async def test_the_picker_marks_the_current_model_and_takes_a_typed_name(project, model):
    async with open_screen(project) as screen:
        await screen.send("/model")
        await screen.sees("● ollama/scripted:latest current")
        await screen.type("openai/scripted")
        await screen.press("enter")
        await screen.sees("openai/scripted · cloud", "StatusLine")
        await screen.send("/model")
        await screen.type("opnai/scripted")
        await screen.press("enter")
        await screen.sees("/model opnai/scripted", "Composer")


async def test_the_picker_switches_to_a_cloud_and_says_what_will_go(project, model, monkeypatch):
    monkeypatch.delenv("ARIES_MODEL")
    async with open_screen(project, prompt="Hello") as screen:
        await screen.idle()
        await screen.sees("ollama/scripted:latest · local", "StatusLine")
        await screen.send("/model")
        await screen.sees("A cloud will see your prompts and files")
        assert screen.shows("local · 16k window · free") and screen.shows("out a million")
        await screen.press("down", "enter")
        await screen.sees("/clear first to send none of it.", "Conversation")
        await screen.sees("anthropic/", "StatusLine")
        await screen.ask("Again")
        assert [request.path for request in model.requests] == ["/api/chat", "/v1/messages"]
    async with open_screen(project) as screen:
        await screen.sees("anthropic/", "StatusLine")


async def test_a_model_that_is_not_installed_changes_nothing(project, model):
    async with open_screen(project) as screen:
        await screen.send("/model absent")
        await screen.sees("Pull this model?")
        await screen.press("escape")
        await screen.sees("ollama pull absent", "Conversation")
        assert screen.shows("ollama/scripted", "StatusLine")


async def test_with_no_model_it_says_how_to_get_one_and_keeps_the_draft(project, monkeypatch):
    with ScriptedModel() as server:
        server.catalog["/api/tags"] = {"models": []}
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        async with open_screen(project) as screen:
            await screen.sees("ollama pull qwen2.5-coder:7b", "Conversation")
            await screen.sees("no model", "StatusLine")
            await screen.ask("Hello")
            assert (screen.draft, screen.shows("--model")) == ("Hello", False)
        server.shutdown()


async def test_the_focused_pane_stays_on_screen_when_the_terminal_shrinks(project, model):
    async with open_screen(project) as screen:
        await screen.press("f7")
        await screen.resize(*SMALL)
        await screen.sees("past runs will appear here", "History")
        assert screen.focus == "History"


@pytest.mark.parametrize("keys", [["ctrl+d"], [*"/quit", "enter"], [*"/exit", "enter"]], ids=["ctrl+d", "quit", "exit"])
async def test_leaving(project, model, keys):
    async with open_screen(project, SMALL) as screen:
        await screen.press("x", "left", "ctrl+d")
        assert (screen.draft, screen.app.return_code) == ("", None)
        screen.strike(*keys)
        await screen.until(lambda: screen.app.return_code == 0)


async def test_the_briefing_is_shown_and_the_model_then_knows_it(project, model, tools):
    await tools("tasks_create", title="Return [books]", due="2020-01-01")
    async with open_screen(project) as screen:
        await screen.send("/brief")
        await screen.sees("Hello.")
        assert screen.shows("Return [books]") and screen.shows("No mail account is connected")
        await screen.ask("Do the first")
        assert "Return [books]" in model.requests[-1].text


async def test_a_bug_in_an_action_names_the_log_that_has_its_traceback(project, model, home):
    async def faulty_action():
        raise KeyError("otter")

    async with open_screen(project) as screen:
        screen.ui.do(faulty_action)
        await screen.sees("Aries itself failed (KeyError")
        await screen.sees("traceback")
    assert "in faulty_action" in (home / "aries.log").read_text()
