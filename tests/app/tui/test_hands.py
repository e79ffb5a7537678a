"""Rules, modes, trust, and taking changes back."""

import pytest

from support.screen import SMALL, open_screen
from support.scripted_model import call, say


def writes(name):
    return call("write_file", path=name, content=f"content of {name}\n"), say("Over.")


async def test_always_shows_its_rule_first_and_it_can_be_removed(project, model, configure):
    configure("sandbox.enabled = false")  # In one, a command that only looks would not ask.
    model.play(call("bash", command="ls -a"), call("bash", command="ls -l"), say("Over."))
    async with open_screen(project, SMALL, prompt="Go") as screen:
        await screen.question()
        await screen.press("f4", "a")
        await screen.sees("allow ls")
        await screen.press("p")
        await screen.idle()
        assert len(model.requests) == 3
        await screen.press("escape")
        await screen.send("/deny rm")
        await screen.sees("allow ls (project) deny rm (session)", "Conversation")
        await screen.send("/allow --remove ls")
        assert [rule.text for rule in screen.ui.agent.gate.rules.all()] == ["rm"]


async def test_plan_mode_and_a_missing_sandbox_show_in_the_status_line(project, model, configure):
    configure("sandbox.enabled = false")
    model.play(*writes("a.txt"))
    async with open_screen(project, yolo=True) as screen:
        await screen.send("/mode plan")
        await screen.sees("plan · no sandbox", "StatusLine")
        await screen.ask("Go")
        assert not project.has("a.txt")


async def test_trust_is_offered_and_takes_effect_at_once(project, model):
    project.write(".aries.toml", 'allow_commands = ["touch"]\n')
    model.play(call("bash", command="touch made"), say("Over."))
    async with open_screen(project) as screen:
        await screen.sees("/trust")
        await screen.send("/trust")
        await screen.sees('allow_commands = ["touch"]')
        await screen.press("t")
        await screen.ask("Go")
        assert project.has("made")


async def test_diff_undo_redo_and_stats(project, model):
    model.play(*writes("a.txt"))
    async with open_screen(project, yolo=True) as screen:
        await screen.ask("Go")
        await screen.send("/diff")
        await screen.sees("1 file changed")
        await screen.press("escape")
        for command, listed, exists in (("/undo", "delete a.txt", False), ("/redo", "recreate a.txt", True)):
            await screen.send(command)
            await screen.sees(listed)
            assert project.has("a.txt") != exists
            await screen.press("enter", "y")
            assert project.has("a.txt") == exists
        await screen.send("/stats")
        await screen.sees("model calls ok create ollama/scripted 1 100% 1", "Conversation")


@pytest.mark.slow
async def test_rewind_takes_back_files_and_conversation(project, model):
    model.play(*writes("a.txt"), *writes("b.txt"), say("Hello."))
    async with open_screen(project, yolo=True) as screen:
        await screen.ask("First errand")
        await screen.ask("Second errand")
        await screen.send("/rewind")
        await screen.sees("1. Second errand")
        await screen.press("enter")
        await screen.sees("delete b.txt")
        await screen.press("y")
        await screen.sees("Rewound.")
        assert (project.has("a.txt"), project.has("b.txt"), screen.draft) == (True, False, "Second errand")
        screen.app.composer.clear()
        await screen.ask("Third errand")
        assert "First errand" in model.requests[-1].text and "Second errand" not in model.requests[-1].text
