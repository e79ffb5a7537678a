import pytest

from support.screen import SMALL, WIDE, open_screen
from support.scripted_model import call, say


@pytest.fixture(autouse=True)
def write(model):
    model.play(call("write_file", path="note.txt", content="a new line\n"), say("Over."))


@pytest.mark.parametrize(
    ("size", "way", "key", "allowed"),
    [
        (WIDE, [], "ctrl+y", True),
        (SMALL, ["f5"], "ctrl+n", False),
        (SMALL, ["f4"], "y", True),
    ],
)
async def test_one_key_answers(project, size, way, key, allowed):
    async with open_screen(project, size, prompt="Go") as screen:
        await screen.press(*way)
        await screen.sees("+a new line", "Approvals")
        await screen.answer(key)
        await screen.idle()
        assert project.has("note.txt") == allowed
        if way != ["f5"]:
            await screen.sees("Over.", "Conversation")


async def test_typing_never_answers_and_a_denial_can_carry_the_draft(project, model):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        await screen.type("yes, nay")
        await screen.press("f4", "enter", "f4")
        assert (screen.focus, screen.draft) == ("Composer", "yes, nay")
        await screen.answer("ctrl+t")
        await screen.idle()
        assert "The user said no: yes, nay" in model.requests[1].text
        assert (project.has("note.txt"), screen.draft) == (False, "")


async def test_a_short_window_has_the_draft_and_a_preview_that_can_be_answered(project, model):
    async with open_screen(project, (80, 8), prompt="Go") as screen:
        await screen.question()
        await screen.type("my draft")
        await screen.sees("my draft", "Composer")
        await screen.resize(80, 7)
        await screen.until(lambda: not screen.ui.panes.approvals.answerable)
        await screen.press("ctrl+y")
        assert screen.ui.agent.question
        await screen.resize(80, 8)
        await screen.answer("ctrl+y")
        await screen.idle()
        assert project.has("note.txt")


async def test_a_toast_leaves_the_composer_in_sight(project, model):
    async with open_screen(project) as screen:
        screen.app.notify("Look here")
        await screen.sees("Look here")
        assert screen.app.query_one("Toast").region.bottom <= screen.app.composer.region.y


async def test_a_browser_is_offered_only_the_keys_that_it_passes_on(project, model, monkeypatch):
    async with open_screen(project) as screen:
        monkeypatch.setattr(type(screen.app), "is_web", True)
        await screen.send("Go")
        await screen.sees("Ctrl+Y allow F4 n deny F4 a always", "Approvals")
        assert not screen.shows("draft", "Approvals")
        await screen.paste("Too long")
        await screen.sees("F4 d deny with your draft", "Approvals")
        await screen.press("f4")
        await screen.answer("d")
        await screen.idle()
    assert "The user said no: Too long" in model.requests[1].text


async def test_a_repeated_key_does_not_answer_the_next_question(project, model):
    model.play(call("bash", command="touch one"), call("bash", command="touch two"), say("Over."))
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        screen.strike("ctrl+y", "ctrl+y")
        await screen.sees("touch two", "Approvals")
        await screen.answer("ctrl+n")
        await screen.idle()
        assert (project.has("one"), project.has("two")) == (True, False)


async def test_a_preview_that_is_not_on_screen_cannot_be_approved(project):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        await screen.press("f3", "a")
        await screen.sees("Add a requirement")
        await screen.press("ctrl+y", "escape")
        await screen.resize(20, 6)
        await screen.press("ctrl+y")
        await screen.resize(*SMALL)
        await screen.answer("ctrl+n")
        await screen.idle()
        assert not project.has("note.txt")


async def test_escape_ends_a_run_that_waits(project):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        await screen.send("/clear")
        await screen.sees("A run is under way. Esc stops it.")
        assert screen.draft == "/clear "
        await screen.press("escape")
        await screen.sees("INTERRUPTED")
        await screen.loses("a new line", "Approvals")
        await screen.press("f5")
        await screen.sees("interrupted", "Trace")
        assert screen.text("Trace").count("ask write_file") == 1
        assert not project.has("note.txt")


async def test_a_question_outlives_the_app(project):
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
    async with open_screen(project, resume="last") as screen:
        await screen.answer("ctrl+y")
        await screen.sees("Over.")
        assert project.read("note.txt") == "a new line\n"
