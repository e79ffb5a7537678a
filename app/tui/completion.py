"""Suggestions for the /command or @mention at the cursor."""

import asyncio
import heapq
import re
import time
from collections.abc import Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event

from textual.worker import WorkType

from ...tools.common.threads import in_thread
from ...widgets.suggestions import Suggestions
from . import slash
from .context import TuiContext
from .mcp_completion import McpCompleter

MAX_FILES = 50_000
MAX_OFFERED = 50
FRESH_SECONDS = 5

_MENTION = re.compile(r"(?<![^\s(])@((?:\\ |[^\s\"']){0,200})$")


class Completer:
    def __init__(self, ui: TuiContext) -> None:
        self._ui = ui
        self._composer = ui.composer
        self.menu = self._composer.suggestions = Suggestions()
        self._listing: asyncio.Task[list[str]] | None = None
        self._listed_at = 0.0
        self._mcp = McpCompleter(ui)

    def look(self) -> None:
        """The draft has changed."""
        draft, mention = self._composer.text, _MENTION.search(self._composer.before_cursor[-250:])
        if self._mcp.names_server(draft) and not mention:
            self.close()
            self._look_up(partial(self._offer_prompts, draft))
        elif re.fullmatch(r"/[\w-]{0,60}", draft):
            if draft == "/":
                self._ui.do(self._ui.load_user_commands)
            commands = [(f"{name} ", does) for name, does in slash.described(self._ui)]
            named = [
                each for each in (*commands, *self._mcp.command_prefixes()) if draft[1:].lower() in each[0].lower()
            ]
            self._offer(draft, sorted(named, key=lambda each: not each[0].startswith(draft.lower())))
        elif mention:
            self._look_up(partial(self._offer_mentions, mention[0]))
        elif self.menu.display:
            self.close()

    def close(self) -> None:
        self.menu.offer("", [])

    def _offer(self, typed: str, choices: Sequence[tuple[str, str]]) -> None:
        self.menu.offer(typed, choices, above=self._composer.outer_size.height + 1)

    def _look_up(self, work: WorkType[None]) -> None:
        """`work` is not yet a coroutine, since the next key may cancel it before it starts."""
        self._ui.app.run_worker(work, group="completion", exclusive=True)

    async def _offer_prompts(self, draft: str) -> None:
        typed, choices = await self._mcp.commands(draft)
        if self._composer.before_cursor == draft:
            self._offer(typed, choices[:MAX_OFFERED])

    async def _offer_mentions(self, typed: str) -> None:
        if (choices := await self._mcp.resources(typed)) is None:
            paths, servers = await self._path_choices(typed), self._mcp.mention_prefixes(typed)
            # Tab on the start of a file's name must not give a server instead.
            leading = [each for each in paths if typed != "@" and each[0].startswith(typed)]
            choices = [*leading, *servers, *(each for each in paths if each not in leading)]
        if self._composer.before_cursor.endswith(typed):
            self._offer(typed, choices[:MAX_OFFERED])

    async def _path_choices(self, typed: str) -> list[tuple[str, str]]:
        config = self._ui.config
        if not config.has_project:  # A home folder is not crawled.
            return []
        if not self._listing or (self._listing.done() and time.monotonic() - self._listed_at > FRESH_SECONDS):
            self._listing = asyncio.create_task(in_thread(lambda stop: _paths(config.folder, stop)))
            self._listed_at = time.monotonic()
        found = await asyncio.to_thread(_best, await asyncio.shield(self._listing), typed[1:].replace("\\ ", " "))
        return [("@" + name.replace(" ", "\\ ") + " " * (name[-1] != "/"), "") for name in found]


def _paths(project: Path, stop: Event) -> list[str]:
    from ...tools.code.walk import walk
    from ...tools.common.secret_files import is_secret

    try:
        names = list(islice(walk(project, stop), MAX_FILES))
    except OSError:
        return []
    files = [name for name in names if name.isprintable() and not is_secret(name)]
    return [*files, *{name.rpartition("/")[0] + "/" for name in files if "/" in name}]


def _best(paths: Sequence[str], typed: str) -> list[str]:
    """Those that begin with it, then those whose last part does, then those that have its letters in order."""
    typed = typed.casefold()
    in_order = re.compile("".join(f"[^{re.escape(letter)}]*+{re.escape(letter)}" for letter in typed))

    def rank(path: str) -> tuple[bool, bool, bool, int, str]:
        folded = path.casefold()
        return not folded.startswith(typed), f"/{typed}" not in folded, typed not in folded, len(path), path

    fitting = (path for path in paths if in_order.match(path.casefold()) and not (path == typed and path[-1] == "/"))
    return heapq.nsmallest(MAX_OFFERED, fitting, key=rank)
