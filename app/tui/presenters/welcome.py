"""What an empty session offers to try, from a glance at the project."""

from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event

from ....agents.config import Config
from ....agents.context.instructions import load_instructions
from ....tools.code.roles import holds_tests, is_settings, is_test, language_of
from ....tools.code.walk import walk
from ....tools.common.secret_files import is_secret
from ....tools.common.text import one_line
from ....tools.common.threads import in_thread
from ....widgets.welcome import Suggestion
from ..context import Presenter

MAX_FILES_SEEN = 1000

_ANYWHERE = [
    ("Remind me tomorrow at nine to call the dentist", ""),
    ("Find out what is new in Python, with sources", ""),
    ("/brief", "shows today's events, mail and tasks"),
]


class WelcomePresenter(Presenter):
    async def keep_current(self) -> None:
        """A session that starts with a message, or is resumed, has no use for it."""
        ui = self._ui
        ui.panes.conversation.remark(one_line(ui.config.project.name, 40) if ui.config.has_project else "")
        if not ui.last_shown_seq:
            await self.after_replay()

    async def after_replay(self) -> None:
        ui = self._ui
        if not ui.last_shown_seq:
            past = await ui.agent.store.recent(ui.config.repository, 1)
            resume = [("/resume", f"goes on with “{one_line(each.title, 50)}”") for each in past if each.title]
            found = await in_thread(partial(suggestions_for, ui.config))
            ui.panes.conversation.suggest([*found, *resume, ("/help", "lists the commands and the keys")])


def suggestions_for(config: Config, stop: Event) -> list[Suggestion]:
    """It blocks."""
    folder = config.folder
    names = list(islice(walk(folder, stop, project=config.project), MAX_FILES_SEEN)) if config.has_project else []
    names = [name for name in names if name.isprintable() and " " not in name and not is_secret(name)]
    sources = [name for name in names if language_of(name) and not (is_test(name) or is_settings(name))]
    if not sources:
        return [("Sum up what the files in this folder are about", "")] * bool(names) + _ANYWHERE
    newest = max(sources, key=lambda name: _recency(folder / name))
    tests = "Run the tests, and fix what fails" if any(map(holds_tests, names)) else f"Write tests for @{newest}"
    found = [(f"Explain how {one_line(config.project.name, 40)} is put together", ""), (tests, "")]
    found.append((f"Find a bug in @{newest}, and prove the fix", ""))
    found += (
        []
        if load_instructions(config.project).file
        else [("/init", "drafts AGENTS.md, this project's guide for agents")]
    )
    return found + [("/review", "proves and reviews what you have not committed")] * (config.project / ".git").exists()


def _recency(file: Path) -> tuple[int, int]:
    """In a fresh clone all files are about as new, and the largest is taken."""
    try:
        status = file.lstat()
    except OSError:
        return 0, 0
    return int(status.st_mtime // 60), status.st_size
