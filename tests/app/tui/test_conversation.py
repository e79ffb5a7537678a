import threading

from support.screen import SMALL, open_screen
from support.scripted_model import call, say

MARKUP = "[k=1,v=two] [/x] [a to z"


async def test_it_opens_with_every_pane_the_model_and_the_focus_in_the_composer(project, model):
    project.plant_bug()
    async with open_screen(project) as screen:
        await screen.sees("> Run the tests, and fix what fails > Find a bug in @calc.py", "Conversation")
        assert [pane.region.height for pane in screen.ui.panes] == [43, 1, 1, 1, 1, 1]
        await screen.sees("ollama/scripted · local", "StatusLine")
        for title in ("Conversation", "Plan", "Approvals", "Memory", "Trace", "History"):
            assert screen.shows(title)
        assert screen.focus == "Composer"


async def test_a_reply_is_markdown_that_hides_nothing(project, model):
    code = f"x = 1  # {'long ' * 30}finish"
    model.play(say(f"# Title\n\n**Bold** <div> \x1b[38;5;196mred\x1b[0m {MARKUP}\n\n- item\n\n```python\n{code}\n```"))
    async with open_screen(project, prompt="Hello") as screen:
        await screen.sees(f"> Hello Title Bold <div> red {MARKUP} • item {code}", "Conversation")


async def test_markup_and_escape_codes_are_harmless_in_every_pane(project, model):
    model.play(
        call("plan", objective=MARKUP, steps=[{"text": f"\x1b[2J{MARKUP}"}], constraints=[MARKUP]),
        call("bash", command=f"printf '10%%\\r\\033[2Kdone {MARKUP}' # \x1b[2J"),
        say("Over.", thinking=MARKUP),
    )
    async with open_screen(project, prompt=MARKUP) as screen:
        await screen.sees("# \\x1b[2J", "Approvals")
        for pane in ("Conversation", "Plan", "Approvals", "History"):
            await screen.sees(MARKUP, pane)
        await screen.press("f5")
        await screen.sees(f"> {MARKUP}", "Trace")
        assert "\x1b" not in screen.text()
        await screen.answer("ctrl+y")
        await screen.idle()
        await screen.sees(f"thought: {MARKUP}")
        await screen.press("f5")
        await screen.sees("answered", "Trace")
        await screen.press("up", "up", "enter")
        await screen.sees(f"Output done {MARKUP}")


async def test_escape_stops_a_stream_keeps_its_words_and_gives_back_unheard_steering(project, model, endless):
    model.play(endless, say("Back again."))
    async with open_screen(project, prompt="Talk") as screen:
        await screen.sees("Opening words.")
        await screen.send("Be brief")
        await screen.press("escape")
        await screen.sees("INTERRUPTED")
        await screen.sees("Be brief", "Composer")
        assert "Opening words." in screen.app.query_one("Markdown").source
        await screen.press("enter")
        await screen.sees("Back again.")


async def test_escape_right_after_enter_is_not_lost(project, model, endless):
    model.play(endless)
    async with open_screen(project) as screen:
        screen.strike(*"Talk", "enter", "escape")
        await screen.sees("INTERRUPTED")


async def test_escape_stops_a_command(project, model):
    model.play(call("bash", command="touch began; sleep 100"))
    async with open_screen(project, prompt="Wait", yolo=True) as screen:
        await screen.until(lambda: project.has("began"))
        await screen.press("escape")
        await screen.sees("INTERRUPTED")
        assert len(model.requests) == 1


async def test_a_message_during_a_run_steers_its_next_step(project, model):
    released = threading.Event()
    model.play(say("First.", before=released.wait), say("Second."))
    async with open_screen(project, prompt="Talk") as screen:
        await screen.until(lambda: model.requests)
        await screen.send("In French")
        await screen.sees("Queued for the next step: In French")
        released.set()
        await screen.sees("> In French Second.", "Conversation")
        assert "In French" in model.requests[1].text


async def test_resizing_while_streaming_keeps_one_copy_and_the_draft(project, model, endless):
    model.play(endless)
    async with open_screen(project, (100, 30), prompt="Talk") as screen:
        await screen.sees("Opening words.")
        await screen.type("draft")
        await screen.resize(20, 6)
        await screen.resize(160, 48)
        await screen.press("escape", "f2", "home")
        await screen.sees("> Talk Opening words.", "Conversation")
        assert (screen.text().count("Opening words."), screen.draft) == (1, "draft")


async def test_a_huge_reply_is_folded(project, model):
    model.play(say("```\n" + "a line\n" * 1000 + "```\nThe very end."))
    async with open_screen(project, prompt="Talk") as screen:
        await screen.sees("The very end.")
        await screen.idle()
        assert "characters folded" in str(screen.app.query("Reply > Static").last().content)
        assert screen.app.query_one("Markdown").source.count("a line") < 300


async def test_old_entries_make_way_for_new_ones(project, model, monkeypatch):
    monkeypatch.setattr("aries.widgets.conversation.MAX_MOUNTED", 10)
    model.play(say("One.\n\n" * 10), say("Two."))
    async with open_screen(project, prompt="First") as screen:
        await screen.idle()
        await screen.ask("Second")
        await screen.sees("> Second Two.", "Conversation")
        assert not screen.shows("> First", "Conversation")


async def test_a_paste_stays_a_draft_without_its_escape_codes(project, model):
    async with open_screen(project, SMALL) as screen:
        await screen.paste("a\r\n\tb\r\x1b[31mc")
        await screen.press("ctrl+j", "d", "\\", "enter", "e")
        assert (screen.draft, model.requests) == ("a\n\tb\nc\nd\ne", [])


async def test_a_slow_local_model_shows_that_it_reads_and_next_time_an_estimate(project, model, monkeypatch):
    monkeypatch.setattr("aries.widgets.reading.QUIET_SECONDS", 0)
    monkeypatch.setattr("aries.agents.providers.reading.MIN_SECONDS", 0)
    gates = threading.Semaphore(0)
    model.play(say("First.", before=gates.acquire), say("Second.", before=gates.acquire))
    async with open_screen(project, prompt="Talk") as screen:
        await screen.sees("reading about 1,", "Conversation")
        assert not screen.shows("%", "Conversation")
        gates.release()
        await screen.idle()
        await screen.loses("reading", "Conversation")
        await screen.send("word " * 3000)
        await screen.sees("estimate", "Conversation")
        gates.release()


async def test_a_provider_error_is_a_sentence(project, model):
    model.play(say("bad [/x] key", status=401))
    async with open_screen(project, SMALL, prompt="Hello") as screen:
        await screen.sees("bad [/x] key")
        assert screen.shows("ERROR")
