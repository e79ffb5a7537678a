"""Drives the real App without a terminal: keys go in, the drawn text comes out, and every wait is for a condition.

async with open_screen(project) as screen:
    await screen.send("Fix it")
    await screen.answer("ctrl+y")
    await screen.sees("VERIFIED", "Conversation")
"""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from aries.app.tui.app import AriesApp
from aries.app.tui.launch import LaunchOptions

WIDE, SMALL = (160, 48), (80, 24)
PATIENCE = 30


def make_app(project, *, prompt=None, resume=None, **flags):
    return AriesApp(LaunchOptions(project.root, flags, prompt, resume))


@asynccontextmanager
async def open_screen(project, size=WIDE, **options):
    """A started App. `options` are `prompt`, `resume` and flags such as `yolo` or `verify`."""
    async with make_app(project, **options).run_test(size=size, notifications=True) as pilot:
        screen = Screen(pilot)
        await screen.started()
        yield screen


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    def text(self, pane=None):
        """What is drawn now: everywhere, or in the pane of that title, "Composer" or "StatusLine"."""
        strips = self.app.screen._compositor.render_strips()
        if pane:
            widget = self.app.screen_stack[0].query_one(f"{pane}Pane, {pane}")
            area = widget.region
            strips = [strip.crop(area.x, area.right) for strip in strips[area.y : area.bottom]]
        return "\n".join(strip.text.rstrip() for strip in strips)

    def shows(self, words, pane=None):
        """Spacing, line breaks and upright borders do not count."""
        return " ".join(words.split()) in " ".join(word for word in self.text(pane).split() if word not in "│┃")

    @property
    def ui(self):
        return self.app.controller.ui

    @property
    def draft(self):
        return self.app.composer.text

    @property
    def focus(self):
        """The title of the pane that has the focus, or "Composer"."""
        holders = [pane.TITLE for pane in self.ui.panes if pane.has_focus_within]
        return "Composer" if self.app.composer.has_focus else next(iter(holders), None)

    @property
    def session(self):
        return self.ui.agent.session.id

    async def until(self, condition, what="a condition"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert self.app.is_running, f"The app ended before {what}."
            assert time.monotonic() < deadline, f"Gave up waiting for {what}:\n{self.text()}"
            await asyncio.sleep(0.02)

    async def sees(self, words, pane=None):
        await self.until(lambda: self.shows(words, pane), repr(words))

    async def loses(self, words, pane=None):
        await self.until(lambda: not self.shows(words, pane), f"{words!r} to go")

    async def started(self):
        await self.until(self.app.loaded.is_set, "the panes")
        self.ui.do(lambda: asyncio.sleep(0))
        await self.handled()

    async def handled(self):
        """Wait until the keys so far, and the actions that they asked for, have been dealt with."""
        await self.pilot.pause(0)
        await self.until(lambda: not self.app.controller.letter_guard.held, "a letter to count")
        for _ in range(3):  # A key goes down to a widget, whose message comes up to the App, which queues an action.
            await self.pilot.pause(0)
        await asyncio.wait_for(self.ui.actions.join(), PATIENCE)

    async def idle(self):
        """Wait until no run is under way and none waits for an answer."""
        await self.handled()
        await self.until(lambda: not self.app.controller.busy, "the run to end")
        await self.pilot.pause(0)

    def strike(self, *keys):
        """Keys in one burst, as a terminal delivers fast typing, without waiting for their effect."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    async def press(self, *keys):
        for key in keys:
            self.strike(key)
            await self.handled()

    async def type(self, text):
        self.strike(*text)
        await self.handled()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.handled()

    async def send(self, text):
        """Enter a message or a slash command. A run that it starts is not waited for."""
        if not self.app.screen.is_modal:
            self.ui.go_back()
        self.app.composer.insert(text)
        await self.press("enter")

    async def ask(self, text):
        """Send `text`, and wait for the end of its run."""
        await self.send(text)
        await self.idle()

    async def question(self):
        await self.until(lambda: self.ui.panes.approvals.answerable, "an approval")

    async def answer(self, key):
        await self.question()
        await self.press(key)

    async def resize(self, width, height):
        await self.pilot.resize_terminal(width, height)
