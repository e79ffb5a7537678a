"""Choosing a theme, and following its file."""

import asyncio
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from ...agents.errors import UsageError
from ...themes import BUILT_IN, DARK
from ...themes.files import theme_files, theme_named
from ...widgets.styles import WARN

if TYPE_CHECKING:
    from .controller import Controller

LOOK_SECONDS = 0.5


class Wardrobe:
    def __init__(self, controller: "Controller") -> None:
        self._controller, self._app = controller, controller.app
        self.folder = controller.config.home.config_folder / "themes"
        self._versions = count(1)

    async def wear(self, name: str) -> None:
        try:
            theme = await asyncio.to_thread(theme_named, name or DARK.name, self.folder)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._app.workers.cancel_group(self._app, "theme")
        if theme not in BUILT_IN.values():
            self._app.run_worker(self._follow(theme.name), group="theme")
            theme.name = f"{theme.name} {next(self._versions)}"  # Textual redraws only for a new name.
        self._app.register_theme(theme)
        self._app.theme = theme.name

    async def _follow(self, name: str) -> None:
        """One file, looked at twice a second: cheaper than a watcher's thread, and proof against any way of saving."""
        seen = await asyncio.to_thread(self._stamp, name)
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if (stamp := await asyncio.to_thread(self._stamp, name)) not in (seen, None):
                seen = stamp
                try:
                    await self.wear(name)
                except UsageError as error:
                    await self._controller.say(str(error), WARN)

    def _stamp(self, name: str) -> tuple[int, int] | None:
        try:
            status = theme_files(self.folder)[name].stat()
        except (OSError, KeyError):
            return None
        return status.st_mtime_ns, status.st_size


async def theme(controller: "Controller", name: str) -> None:
    """Pick a theme, or name one"""
    wardrobe, config = controller.wardrobe, controller.config
    if not name:
        names = BUILT_IN | await asyncio.to_thread(theme_files, wardrobe.folder)
        footnote = f"Your own go in {wardrobe.folder}"
        await controller.pick("Theme", [(each, "") for each in names], footnote, partial(theme, controller))
        return
    await wardrobe.wear(name)
    await asyncio.to_thread(config.home.remember_theme, name.lower())
    if config.settings.theme not in ("", name.lower()):
        await controller.say(f'The next start goes back to `theme = "{config.settings.theme}"` in your settings.')


async def verbose(controller: "Controller", _: str) -> None:
    """Unfold all calls and thinking, or fold them again"""
    conversation = controller.panes.conversation
    conversation.set_verbose(not conversation.verbose)
    controller.app.notify("Calls and thinking are unfolded." if conversation.verbose else "They are folded again.")
