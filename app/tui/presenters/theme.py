"""Applying a theme, and following its file."""

import asyncio
from itertools import count

from ....agents.errors import UsageError
from ....themes import BUILT_IN, DARK
from ....themes.files import theme_files, theme_named
from ....widgets.styles import WARN
from ..context import Presenter, TuiContext

LOOK_SECONDS = 0.5


class ThemeManager(Presenter):
    def __init__(self, ui: TuiContext) -> None:
        super().__init__(ui)
        self.folder = ui.config.home.config_folder / "themes"
        self._versions = count(1)

    async def apply(self, name: str) -> None:
        try:
            theme = await asyncio.to_thread(theme_named, name or DARK.name, self.folder)
        except ValueError as error:
            raise UsageError(str(error)) from None
        self._ui.app.workers.cancel_group(self._ui.app, "theme")
        if theme not in BUILT_IN.values():
            self._ui.app.run_worker(self._follow(theme.name), group="theme")
            theme.name = f"{theme.name} {next(self._versions)}"  # Textual redraws only for a new name.
        self._ui.app.register_theme(theme)
        self._ui.app.theme = theme.name

    async def _follow(self, name: str) -> None:
        """One file, looked at twice a second: cheaper than a watcher's thread, and proof against any way of saving."""
        seen = await asyncio.to_thread(self._stamp, name)
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if (stamp := await asyncio.to_thread(self._stamp, name)) not in (seen, None):
                seen = stamp
                try:
                    await self.apply(name)
                except UsageError as error:
                    await self._ui.say(str(error), WARN)

    def _stamp(self, name: str) -> tuple[int, int] | None:
        try:
            status = theme_files(self.folder)[name].stat()
        except (OSError, KeyError):
            return None
        return status.st_mtime_ns, status.st_size
