from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar

from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static

from ..agents.config.keys import DEFAULT_KEYS, key_label
from ..tools.common.text import one_line

if TYPE_CHECKING:
    from ..agents.events import Event


def key_for(widget: Widget, action: str, *, short: bool = False) -> str:
    """The key that `action` has now, as it is shown. A pane need not have one."""
    keys: Mapping[str, str] = getattr(widget.app, "keys", DEFAULT_KEYS)
    return key_label(keys.get(action, ""), short=short)


class Pane(Vertical):
    """With no subclass it is an empty frame, which stands in for a pane in the first frame."""

    TITLE: ClassVar[str]

    class Request(Message):
        """What a pane wants done. Every kind goes to the one handler."""

        def __init_subclass__(cls) -> None:
            super().__init_subclass__()
            cls.handler_name = "on_pane_request"

    def __init__(self, title: str = "") -> None:
        super().__init__(id=(title or self.TITLE).lower().replace(" ", "_"))
        self.border_title = title or self.TITLE
        self._keys_shown = ""
        self._fault: Static | None = None

    def on_mount(self) -> None:
        self.show_keys(self._keys_shown)

    def on_descendant_focus(self) -> None:
        self.show_keys(self._keys_shown)

    def on_descendant_blur(self) -> None:
        self.show_keys(self._keys_shown)

    async def show(self, event: "Event") -> None:
        """Take in the next event, live or replayed."""

    async def reset(self) -> None:
        """Forget the session on show."""

    def show_keys(self, keys: str) -> None:
        """They are on show while the pane has the focus."""
        self._keys_shown, keys = keys, keys if self.has_focus_within else ""
        self.border_subtitle = " · ".join(filter(None, [keys, key_for(self, str(self.id))]))

    def take_focus(self) -> None:
        # At once, not at the next refresh: the very next key is already meant for this pane.
        target = next((child for child in self.query("*") if child.can_focus), self)
        target.can_focus = True
        self.screen.set_focus(target)

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """A fault in drawing is shown in this pane, and ends nothing."""
        try:
            yield
        except Exception as error:
            if self.is_attached:
                self._show_fault(f"! This pane failed, and may be out of date: {type(error).__name__}: {error}")

    def forget_fault(self) -> None:
        if self._fault:
            self._fault.remove()
            self._fault = None
            self.remove_class("-failed")

    def _show_fault(self, text: str) -> None:
        if not self._fault:
            self._fault = Static(Content(one_line(text, 120)), classes="fault")
            self.mount(self._fault)
            self.add_class("-failed")
