"""Finding one's way: the command palette, and the page of all keys and commands."""

from typing import TYPE_CHECKING

from ...agents.config.keys import KEYS, key_label
from . import slash

if TYPE_CHECKING:
    from .controller import Controller

_FIXED_KEYS = (
    ("Enter", "Send; during a run, steer its next step"),
    ("Ctrl+J", "New line (or \\ then Enter)"),
    ("↑ ↓", "Your past messages"),
    ("Tab", "Complete a /command or an @path"),
    ("!COMMAND", "Run it yourself; the model sees the output"),
    ("Esc", "Stop the run, leave a replay, go back to the composer"),
    ("Ctrl+C", "Stop the run, or copy the selection; twice quits"),
    ("Ctrl+D", "Quit, on an empty draft"),
)
_IN_PANES = (
    ("Conversation", "k j select, Enter unfold, c copy, b copy code, t trace, m memories"),
    ("Plan", "Enter proof, w waive, a add"),
    ("Approvals", "y allow, n deny, a always"),
    ("Trace", "Enter details, c conversation"),
    ("Memory", "Enter read, ← → move, / search, e edit, d forget, p pin, a accept, r reject"),
    ("History", "Enter view, r resume, f fork, e rename, d delete, / search"),
)
# An answer is given with the preview in sight, which a palette would cover.
_NOT_IN_PALETTE = ("allow", "deny", "deny_with_draft", "palette")
_NEED_WORDS = ("remember", "forget")


async def show_manual(controller: "Controller") -> None:
    from ...widgets.dialogs import Details

    keys = [(key_label(controller.app.keys[action]), does) for action, (_, does) in KEYS.items()]
    tables = {"Keys": [*_FIXED_KEYS, *keys], "Inside the panes": _IN_PANES, "Commands": slash.described(controller)}
    sections = [(title, "\n".join(f"{name:<13} {does}" for name, does in rows)) for title, rows in tables.items()]
    await controller.app.push_screen(Details("Help", sections))


async def open_palette(controller: "Controller") -> None:
    await controller.load_commands()
    actions = {does: action for action, (_, does) in KEYS.items() if action not in _NOT_IN_PALETTE}
    labels = {key_label(controller.app.keys[action]): does for does, action in actions.items()}

    async def chosen(name: str) -> None:
        if name in labels:
            controller.router.press(actions[labels[name]])
        elif name[1:] in _NEED_WORDS or name[1:] not in slash.COMMANDS:
            controller.app.composer.set_draft(f"{name} {controller.app.composer.text}")
            controller.router.go_back()
        else:
            controller.router.submit(name)

    await controller.pick("Commands", [*slash.described(controller), *labels.items()], "", chosen)
