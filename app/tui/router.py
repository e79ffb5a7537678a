"""From a key or a draft to the action that it stands for, with the palette and the page of all keys."""

from functools import partial

from ...agents.config.keys import KEYS, key_label
from ...agents.errors import UsageError
from ...widgets.approvals import ApprovalsPane
from ...widgets.dialogs import Details
from ...widgets.pane import Pane, key_for
from . import session_view, slash
from .clipboard import copy
from .completion import Completer
from .context import Action, TuiContext
from .editor import edit_draft
from .presenters.plan import PlanPresenter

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
    ("Approvals", "y allow, n deny, a always, d deny with your draft, f leave a file out, m auto mode"),
    ("Trace", "Enter details, c conversation, i inner state"),
    ("Memory", "Enter read, ← → move, / search, e edit, d forget, p pin, a accept, r reject"),
    ("History", "Enter replay, r resume, f fork, e rename, d delete, / search"),
)
# An answer is given with the preview in sight, which a palette would cover.
_NOT_IN_PALETTE = ("allow", "deny", "deny_with_draft", "palette")
_NEED_WORDS = ("remember", "forget", "btw")


class Router:
    def __init__(self, ui: TuiContext, completer: Completer) -> None:
        self._ui = ui
        self._completer = completer
        self._actions: dict[str, Action] = {
            "skip_check": ui.get(PlanPresenter).skip_check,
            "help": self._show_manual,
            "palette": self._open_palette,
            "search_prompts": self._search_prompts,
            "editor": partial(edit_draft, ui),
        }

    def submit(self, text: str) -> None:
        self._ui.layout.go_to("Conversation", focus=False)
        self._ui.panes.conversation.follow_the_end()
        self._ui.do(slash.action_for(text, self._ui))

    def copy(self, text: str) -> None:
        self._ui.do(partial(copy, self._ui, text))

    def route(self, request: Pane.Request) -> None:
        for presenter in self._ui.presenters:
            presenter.handle(request)

    async def open_at_once(self, action: str) -> None:
        """Not as a queued action: the very next key is already meant for the dialog."""
        app = self._ui.app
        await self._ui.runs.attempt(self._actions[action])
        app.screen.set_focus(next(iter(app.screen.query("Input")), app.focused))

    def press(self, action: str) -> None:
        """`action` is one of those that have a key, or a pane's id."""
        ui = self._ui
        if action in self._actions:
            ui.do(self._actions[action])
        elif action in ("allow", "escape") and self._completer.menu.display:  # It may be covering the preview.
            self._completer.close()
        elif action in ("allow", "deny"):
            ui.panes.approvals.answer(allow=action == "allow")
        elif action == "deny_with_draft":
            self.route(ApprovalsPane.DraftWanted())
        elif action == "zoom":
            ui.layout.zoom()
        elif action == "collapse":
            ui.layout.collapse()
            ui.go_back()
        elif action == "escape":
            ui.runs.interrupt()
            ui.do(partial(session_view.leave_replay, ui))
            ui.go_back()
        elif (pane := next(pane for pane in ui.panes if pane.id == action)).has_focus_within:
            ui.go_back()  # A pane's key also leads back from it.
        else:
            ui.layout.go_to(pane.TITLE)

    async def _show_manual(self) -> None:
        keys = [(key, does) for action, (_, does) in KEYS.items() if (key := key_for(self._ui.layout, action))]
        tables = {"Keys": [*_FIXED_KEYS, *keys], "Inside the panes": _IN_PANES, "Commands": slash.described(self._ui)}
        sections = [(title, "\n".join(f"{name:<13} {does}" for name, does in rows)) for title, rows in tables.items()]
        await self._ui.app.push_screen(Details("Help", sections))

    async def _open_palette(self) -> None:
        ui = self._ui
        await ui.load_user_commands()
        actions = {
            key_label(ui.keys[action]): (action, does)
            for action, (_, does) in KEYS.items()
            if action not in _NOT_IN_PALETTE
        }
        actions |= {pane.TITLE: (str(pane.id), f"Go to {pane.TITLE}") for pane in ui.panes if pane.id not in KEYS}

        async def chosen(name: str) -> None:
            if name in actions:
                self.press(actions[name][0])
            elif name[1:] in _NEED_WORDS or name[1:] not in slash.COMMANDS:
                ui.composer.set_draft(f"{name} {ui.composer.text}")
                ui.go_back()
            else:
                self.submit(name)

        await ui.pick(
            "Commands", [*slash.described(ui), *((name, does) for name, (_, does) in actions.items())], "", chosen
        )

    async def _search_prompts(self) -> None:
        async def chosen(text: str) -> None:
            self._ui.composer.bring_back(text)
            self._ui.go_back()

        if not (past := self._ui.composer.past):
            raise UsageError("Nothing has been sent in this project yet.")
        await self._ui.pick("Past messages", [(text, "") for text in reversed(past)], "", chosen)
