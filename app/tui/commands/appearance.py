"""Slash commands that change how the screen looks."""

import asyncio
from functools import partial

from ....themes import BUILT_IN
from ....themes.files import theme_files
from ..context import TuiContext
from ..presenters.theme import ThemeManager


async def theme(ui: TuiContext, name: str) -> None:
    """Pick a theme, or name one"""
    themes, config = ui.get(ThemeManager), ui.config
    if not name:
        names = BUILT_IN | await asyncio.to_thread(theme_files, themes.folder)
        footnote = f"Your own go in {themes.folder}"
        await ui.pick(
            "Theme",
            [(each, "") for each in names],
            footnote,
            partial(theme, ui),
            current=ui.app.theme.partition(" ")[0],
        )
        return
    await themes.apply(name)
    await asyncio.to_thread(config.home.remember_theme, name.lower())
    if config.settings.theme not in ("", name.lower()):
        await ui.say(f'The next start goes back to `theme = "{config.settings.theme}"` in your settings.')


async def verbose(ui: TuiContext, _: str) -> None:
    """Unfold all calls and thinking, or fold them again"""
    conversation = ui.panes.conversation
    conversation.set_verbose(not conversation.verbose)
    ui.app.notify("Calls and thinking are unfolded." if conversation.verbose else "They are folded again.")
