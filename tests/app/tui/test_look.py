import threading

import pytest
from textual.widgets import Static

from aries.themes import BUILT_IN
from aries.widgets.pane import Pane
from aries.widgets.panes import COLUMN_OF, Panes
from aries.widgets.trace import TracePane
from support.screen import open_screen
from support.scripted_model import call, say

CODE = "Use this:\n\n```python\nprint('heron')\n```"


@pytest.mark.parametrize("theme", BUILT_IN.values(), ids=list(BUILT_IN))
def test_every_colour_of_text_can_be_read(theme):
    """By WCAG's contrast ratio."""

    def luminance(colour):
        channels = (int(colour[n : n + 2], 16) / 255 for n in (1, 3, 5))
        linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
        return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True)) + 0.05

    names = ("foreground", "primary", "secondary", "success", "warning", "error")
    for colour in (*(getattr(theme, name) for name in names), theme.variables["muted"]):
        dim, bright = sorted(map(luminance, (colour, theme.background)))
        assert bright / dim >= (7 if theme.name == "high-contrast" else 4.5), colour


async def test_a_users_theme_follows_its_file_and_is_remembered(project, model, home):
    (home / "themes").mkdir()
    file = home / "themes/Sea.toml"
    file.write_text('base = "light"\nprimary = "#005577"')
    async with open_screen(project) as screen:
        await screen.send("/theme sea")
        assert (screen.app.current_theme.primary, screen.app.current_theme.dark) == ("#005577", False)
        file.write_text('primary = "seaweed"')
        await screen.sees("must be a colour")
        file.write_bytes('Primary = "#00AA88"\r\n'.encode("utf-8-sig"))
        await screen.until(lambda: screen.app.current_theme.primary == "#00AA88")
    async with open_screen(project) as screen:
        assert screen.app.current_theme.primary == "#00AA88"


async def test_panes_zoom_and_collapse_but_a_question_is_never_hidden(project, model):
    model.play(call("write_file", path="a.txt", content="whiskers"), say("Made."))
    async with open_screen(project) as screen:
        await screen.press("f5", "f8")
        await screen.loses("Ask for something")
        await screen.press("f8", "f9")
        await screen.loses("time and money")
        assert screen.shows("what is proved") and screen.focus == "Composer"
        await screen.press("f9", "f9")
        await screen.loses("what is proved")
        await screen.send("Go")
        await screen.sees("whiskers", "Approvals")


async def test_a_click_on_a_title_or_a_tab_opens_its_pane(project, model):
    async with open_screen(project) as screen:
        await screen.pilot.click("#memory", offset=(5, 0))
        await screen.until(lambda: screen.focus == "Memory")
        await screen.resize(80, 24)
        await screen.pilot.click("#tabs", offset=(20, 0))
        await screen.until(lambda: screen.focus == "Plan")


async def test_calls_and_thinking_are_folded_until_asked_for(project, model):
    project.write("a.txt", "one\nthe heron\n")
    model.play(call("read_file", path="a.txt"), say("Read.", thinking=f"{'Hmm. ' * 30}Eureka"))
    async with open_screen(project) as screen:
        await screen.ask("Look")
        assert not screen.shows("the heron") and not screen.shows("Eureka")
        await screen.press("f2", "k", "k", "enter")
        await screen.sees("Eureka")
        await screen.press("k", "t")
        assert screen.focus == "Trace"
        await screen.press("c", "enter")
        await screen.sees("allowed by the gate: reads inside the project")
        await screen.press("escape")
        await screen.send("/verbose")
        await screen.send("/verbose")
        await screen.loses("the heron")


async def test_an_earlier_answer_leads_to_its_memories(project, model):
    async with open_screen(project) as screen:
        await screen.send("/remember Deploys go through kestrel")
        await screen.ask("How do we deploy?")
        await screen.ask("Thanks")
        await screen.loses("Deploys", "Memory")
        await screen.press("f2", "k", "k", "k", "m")
        await screen.sees("● fact · private", "Memory")


async def test_a_fault_in_one_pane_does_not_end_the_run(project, fix, monkeypatch):
    async with open_screen(project, yolo=True) as screen:
        monkeypatch.setattr(TracePane, "rows", lambda *_: 1 / 0)
        await screen.ask("Fix the failing test")
        await screen.sees("This pane failed", "Trace")
        assert screen.shows("VERIFIED")


@pytest.mark.slow
async def test_scrolling_up_holds_still_while_text_streams(project, model):
    go_on = threading.Event()
    lines = "\n\n".join(f"Line {n}." for n in range(60))
    model.play(say(lines), say(lines.replace("Line", "More") + "\n\nThe end.", before=go_on.wait))
    async with open_screen(project) as screen:
        await screen.ask("First")
        await screen.send("Second")
        await screen.sees("> Second", "Conversation")
        await screen.press("f2", "pageup")
        await screen.pilot.wait_for_scheduled_animations()
        before = [line.strip(" ▁▂▃▄▅▆▇") for line in screen.text("Conversation").split("\n")]
        go_on.set()
        await screen.idle()
        assert [line.strip(" ▁▂▃▄▅▆▇") for line in screen.text("Conversation").split("\n")] == before


async def test_a_copy_is_confirmed_only_when_a_clipboard_took_it(project, model, monkeypatch, tmp_path):
    model.play(say(CODE))
    async with open_screen(project, prompt="Show me") as screen:
        await screen.idle()
        helper = tmp_path / "bin/pbcopy"
        helper.parent.mkdir()
        screen.ui.config.environment["PATH"] = str(helper.parent)
        await screen.send("/copy")
        await screen.sees("Asked the terminal")
        assert screen.app.clipboard == CODE
        helper.write_text(f"#!/bin/sh\n/bin/cat > {tmp_path}/clipboard\n")
        helper.chmod(0o755)
        await screen.press("f2", "b")
        await screen.sees("Copied 15 characters")
    assert (tmp_path / "clipboard").read_text() == "print('heron')\n"


async def test_the_palette_runs_cost_and_export_overwrites_nothing(project, fix):
    async with open_screen(project, yolo=True) as screen:
        await screen.ask("Fix the failing test")
        await screen.press("ctrl+p")
        await screen.type("cost")
        await screen.press("enter")
        await screen.sees("ollama/scripted: $0.00 · 2 calls")
        await screen.send("/export calc.py")
        await screen.sees("File exists", "Conversation")
        await screen.press("ctrl+u")
        await screen.send("/export run.md")
        await screen.press("f1")
        await screen.sees("Search your past messages")
    assert all(
        words in project.read("run.md") for words in ("\nFix the failing test\n", "+    return a + b", "VERIFIED")
    )


async def test_words_are_shown_and_exported_as_they_were_typed(project, model):
    typed = r"Is __init__.py in C:\Users\*Nina* [b]here[/b]?"
    model.play(say("Yes, __main__.py is too."))
    async with open_screen(project) as screen:
        await screen.ask(typed)
        await screen.sees(typed, "Conversation")
        await screen.sees("__main__.py", "Conversation")
        await screen.send("/export run.md")
        await screen.sees("Saved to", "Conversation")
    assert f"```\n{typed}\n```" in project.read("run.md")


async def test_a_plain_pane_with_no_key_gets_events_and_is_reached_by_the_palette(project, model, monkeypatch):
    class LastEventPane(Pane):
        TITLE = "Last Event"

        def compose(self):
            yield Static()

        async def show(self, event):
            self.query_one(Static).update(event.type)

    class MorePanes(Panes):
        def __init__(self):
            super().__init__()
            self.last_event = LastEventPane()

    monkeypatch.setattr("aries.app.tui.app.Panes", MorePanes)
    monkeypatch.setitem(COLUMN_OF, "Last Event", "side")
    model.play(say("Hello."))
    async with open_screen(project, size=(80, 24)) as screen:
        await screen.ask("Hi")
        await screen.press("ctrl+p")
        await screen.type("Last Ev")
        await screen.press("enter")
        await screen.until(lambda: screen.ui.panes.last_event.has_focus)
        await screen.sees("run_finished")
