"""Typed text answers nothing, and is not lost."""

import asyncio

import pytest
from textual import events

from support.screen import open_screen
from support.scripted_model import call, say

WORDS = ("why", "yes but", "no wait", "stop please", "and", "yy")


@pytest.fixture(autouse=True)
def commands(model):
    model.play(call("bash", command="touch one"), call("bash", command="mkdir two"), say("Over."))


async def lands(screen, text):
    await screen.until(lambda: screen.draft == text, f"{text!r} in the composer")
    assert screen.focus == "Composer" and not screen.app.screen.is_modal
    screen.app.composer.clear()


async def slowly(screen, text):
    for letter in text:
        screen.strike(letter)
        await asyncio.sleep(0.25)


def untouched(screen, project):
    agent = screen.ui.agent
    return agent.question and not agent.gate.rules.all() and not project.has("one")


async def test_text_in_the_pane_goes_to_the_composer(project):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        for text in WORDS:
            screen.strike("f4", *text)
            await lands(screen, text)
        await screen.press("f4")
        await screen.paste("y")
        await lands(screen, "y")
        screen.strike("f4", "y", "enter")
        await lands(screen, "y")
        await screen.press("f4")
        await slowly(screen, "yes")
        await lands(screen, "yes")
        assert untouched(screen, project)


async def test_text_closes_the_rule_dialog_and_an_answer_leads_back_to_the_composer(project):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        await screen.press("f4", "a")
        await screen.sees("for this session")
        await slowly(screen, "stop")
        await lands(screen, "stop")
        assert untouched(screen, project)
        await screen.press("f4", "a", "s")
        await screen.sees("mkdir two", "Approvals")
        assert screen.focus == "Composer"
        await screen.question()
        await screen.press("f4", "n")
        await screen.idle()
        assert (screen.focus, project.has("one"), project.has("two")) == ("Composer", True, False)


async def test_a_dialog_that_opens_in_the_middle_of_a_word_is_not_answered_by_its_end(project):
    async with open_screen(project, yolo=True) as screen:
        await screen.ask("Go")
        await screen.send("/undo")
        await screen.sees("delete one")
        await screen.press("n")
        assert (screen.draft, screen.app.screen.is_modal) == ("", False)
        await screen.type("wh")
        typed_at = events.Key("h", "h").time
        await screen.ui.confirm("Delete?", "All of it", {"y": ("deletes", pytest.fail)})
        last = events.Key("y", "y")
        last.time = typed_at  # However long the dialog took to draw.
        screen.app.post_message(last)
        await lands(screen, "why")
        assert project.has("one")


async def test_a_letter_is_not_taken_for_another_question_than_the_one_it_was_meant_for(project):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        screen.strike("f4", "y")
        await screen.until(lambda: screen.app.controller.letter_guard.held)
        pane = screen.ui.panes.approvals
        pane.ask(pane.question.model_copy(update={"digest": "another"}))
        await lands(screen, "y")


async def test_words_in_other_panes_waive_and_delete_nothing(project):
    async with open_screen(project, yolo=True) as screen:
        await screen.ask("Go")
        for key, text in (("f3", "wait"), ("f6", "already"), ("f7", "dry"), ("f5", "hello")):
            screen.strike(key, *text)
            await lands(screen, text)
