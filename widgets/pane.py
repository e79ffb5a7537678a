from typing import ClassVar

from textual.containers import Vertical

from ..agents import events as ev


class Pane(Vertical):
    TITLE: ClassVar[str]
    KEY: ClassVar[str]

    def __init__(self) -> None:
        super().__init__(id=self.TITLE.lower())
        self.border_title = self.TITLE
        self.border_subtitle = self.KEY.upper()

    async def show(self, event: ev.Event) -> None:
        """Take in the next event, live or replayed."""

    async def reset(self) -> None:
        """Forget the session on show."""

    def take_focus(self) -> None:
        next(child for child in self.walk_children() if getattr(child, "can_focus", False)).focus()  # type: ignore[attr-defined]
