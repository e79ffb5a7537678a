"""Slash commands for memory."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ....agents.errors import UsageError
from ....agents.memory import views
from ....tools.common.text import counted, one_line
from ..context import TuiContext
from ..presenters.dreams import IdleDreamer
from ..presenters.memory import MemoryPresenter

if TYPE_CHECKING:
    from ....agents.memory.model import Memory
    from ....agents.memory.store import MemoryStore

MAX_CHOICES = 9
_FLAGS = {"--global": "everywhere", "--pin": "pinned", "--private": "private"}
_FLAG = re.compile(rf"^({'|'.join(_FLAGS)})(?:\s+|$)|\s+({'|'.join(_FLAGS)})$")


async def remember(ui: TuiContext, text: str) -> None:
    """Keep a fact; it takes --global, --pin and --private"""
    flags: dict[str, Any] = {}
    while found := _FLAG.search(text := text.strip()):
        flags[_FLAGS[found[1] or found[2]]], text = True, _FLAG.sub("", text, count=1)
    if not text:
        raise UsageError(
            "Say what to remember, as in `/remember Use uv for installs`. It takes --global, --pin and --private."
        )
    if (model := ui.agent.selector.first) and model.local:
        flags |= {"private": True} if "private" in flags else {"private": True, "origin": "local"}
    await ui.say(views.confirmation(await ui.get(MemoryPresenter).use(lambda store: store.add(text, **flags))))


async def forget(ui: TuiContext, words: str) -> None:
    """Drop a memory, by its id or its words"""

    def meant(store: "MemoryStore") -> list["Memory"]:
        try:
            return [store.find(words if len(words) >= 4 else "")]
        except UsageError:
            found = [hit.memory for hit in store.search(words, 50) if hit.bearing]
            return ([each for each in found if each.kind != "episode"] or found)[:MAX_CHOICES]

    async def chosen(name: str) -> None:
        await ui.say(views.farewell(await ui.get(MemoryPresenter).use(lambda store: store.forget(name))))

    if not words.strip():
        raise UsageError("Say what to forget: an id, or some of its words.")
    if not (found := await ui.get(MemoryPresenter).use(meant)):
        raise UsageError("No memory matches that.")
    if len(found) > 1:
        await ui.pick("Forget which?", [(each.id, one_line(each.text, 90)) for each in found], "", chosen)
    elif found[0].id.startswith(words.lower()) or words.casefold() in found[0].text.casefold():
        await chosen(found[0].id)  # A rollback brings it back, and the reply says what went.
    else:
        await ui.get(MemoryPresenter).confirm_forgetting(found[0])


async def dream(ui: TuiContext, words: str) -> None:
    """Learn from past runs, or `undo` that"""
    if words.strip().lower() not in ("", "undo"):
        raise UsageError("It is /dream, or /dream undo.")
    ui.require_idle()
    await ui.get(IdleDreamer).close()
    if not words.strip():
        ui.get(IdleDreamer).begin(asked=True)
        return

    def undo(store: "MemoryStore") -> str:
        from ....agents.memory.dream.dreamer import undo_dream

        restored = undo_dream(store)
        lines = [f"Took the last dream back: {counted(len(restored.paths), 'file')} restored."]
        lines = lines if restored.paths else ["Nothing of the last dream was taken back."]
        why = "it has been changed since that dream. /forget drops a memory"
        return "\n".join([*lines, *(f"Left {Path(path).name} as it is, because {why}." for path in restored.left)])

    await ui.say(await ui.get(MemoryPresenter).use(undo))
