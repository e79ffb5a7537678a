from typing import ClassVar

from textual.containers import Vertical

from ..agents import events as ev


class Pane(Vertical):
    TITLE: ClassVar[str]
    KEY: ClassVar[str]

    def __init__(self) -> None:
        super().__init__(id=self.TITLE.lower())
        self.border_title = self.TITLE
        self.show_keys("")

    async def show(self, event: ev.Event) -> None:
        """Take in the next event, live or replayed."""

    async def reset(self) -> None:
        """Forget the session on show."""

    def show_keys(self, keys: str) -> None:
        self.border_subtitle = " · ".join(filter(None, [keys, self.KEY.upper()]))

    def take_focus(self) -> None:
        # At once, not at the next refresh: the very next key is already meant for this pane.
        self.screen.set_focus(next(child for child in self.query("*") if child.can_focus))
