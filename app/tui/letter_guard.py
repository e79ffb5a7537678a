"""Telling a letter that answers from one that is part of typed text.

Such a letter counts only if it stands alone, so it is held for a moment. All other text goes to the composer.
"""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from textual import events

from ...widgets.approvals import ApprovalsPane
from ...widgets.dialogs import Confirmation, Details, Diffs
from ...widgets.pane import Pane
from ..typeahead import PAUSE_SECONDS
from .context import TuiContext

# The letters that approve, waive or remove something, by pane.
_ANSWERS = {"Plan": "w", "Memory": "adr", "History": "d"}


@dataclass(frozen=True)
class _Place:
    """Where keys go, and what a letter would answer there."""

    widget: Pane | Confirmation
    answers: frozenset[str]
    question: object = None


class LetterGuard:
    def __init__(self, ui: TuiContext, deliver: Callable[[events.Event], Awaitable[None]]) -> None:
        self._ui = ui
        self._app = ui.app
        self._deliver = deliver
        self.held: events.Key | None = None
        self._typed_at = -math.inf

    async def take(self, event: events.Key | events.Paste) -> None:
        """Deliver `event` now or later, to where it was meant."""
        self._app.app_focus = True  # Which gives the focus back, in a terminal that has said that it lost it.
        key = event if isinstance(event, events.Key) else None
        if first := self.held:
            self.held = None
            await self._as_text(first)
            if key and key.key == "enter":  # `y` and Enter is neither an answer nor a message.
                self._app.notify(f"Nothing was answered. Press {first.key} by itself, without Enter.")
                return
        place = self._place()
        if key and not key.is_printable:
            self._typed_at = event.time if key.key == "backspace" and not place else -math.inf
            await self._deliver(event)
        elif place and key and key.key in place.answers and event.time - self._typed_at >= PAUSE_SECONDS:
            self.held = key
            # By way of the queue, so that in a busy app the keys that have come meanwhile go first.
            self._app.set_timer(PAUSE_SECONDS, lambda: self._app.call_later(self._release, key, place))
        elif (place and not (key and self._only_navigates(key, place))) or self._would_be_dropped(event):
            await self._as_text(event)
        else:
            self._typed_at = event.time if self._app.focused is self._ui.composer else -math.inf
            await self._deliver(event)

    async def _release(self, key: events.Key, meant_for: _Place) -> None:
        if key is self.held:
            self.held = None
            await (self._deliver(key) if self._place() == meant_for else self._as_text(key))

    async def _as_text(self, event: events.Event) -> None:
        if isinstance(dialog := self._app.screen, Confirmation | Details | Diffs):
            dialog.dismiss(None)
        self._ui.go_back()
        self._typed_at = event.time
        await self._deliver(event)

    def _would_be_dropped(self, event: events.Event) -> bool:
        """A paste into a page that is only read, or any text while nothing has the focus."""
        if self._app.screen.is_modal:
            return isinstance(event, events.Paste) and isinstance(self._app.screen, Details | Diffs)
        return self._app.focused is None

    def _only_navigates(self, key: events.Key, place: _Place) -> bool:
        is_bound = key.key in self._app.screen.active_bindings
        return is_bound and key.key not in place.answers and not isinstance(place.widget, ApprovalsPane)

    def _place(self) -> _Place | None:
        """None where text can be typed, and in a dialog that takes no answer."""
        if isinstance(dialog := self._app.screen, Confirmation):
            return _Place(dialog, dialog.letters)
        for pane in self._app.focused.ancestors_with_self if self._app.focused else ():
            if isinstance(pane, ApprovalsPane):
                return _Place(pane, frozenset(pane.letters), pane.question)
            if isinstance(pane, Pane):
                return _Place(pane, frozenset(_ANSWERS.get(pane.TITLE, "")))
        return None
