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
from .styles import MUTED

if TYPE_CHECKING:
    from ..agents.events import Event

# No page is given these.
_KEPT_BY_BROWSERS = ("ctrl+n", "ctrl+t", "ctrl+q", "ctrl+shift+n", "ctrl+shift+t", "ctrl+shift+w", "ctrl+shift+q")
FAULT_LINES = 3


def key_for(widget: Widget, action: str) -> str:
    """The key that `action` has now, as it is shown. Empty if it has none, or none that works here."""
    keys: Mapping[str, str] = getattr(widget.app, "keys", DEFAULT_KEYS)
    key = keys.get(action, "")
    return "" if widget.app.is_web and key in _KEPT_BY_BROWSERS else key_label(key)


class Pane(Vertical):
    """With no subclass it is a title alone, which stands in for a pane in the first frame."""

    TITLE: ClassVar[str]

    class Request(Message):
        """What a pane wants done. Every kind goes to the one handler."""

        def __init_subclass__(cls) -> None:
            super().__init_subclass__()
            cls.handler_name = "on_pane_request"

    class Grown(Message):
        """It needs another number of lines."""

    def __init__(self, title: str = "") -> None:
        super().__init__(id=(title or self.TITLE).lower().replace(" ", "_"))
        self.title = title or self.TITLE
        # It is the pane that the user went to last, and shows all that it has.
        self.is_open = False
        self._is_tabbed = False
        self._lines = 0 if title else 5
        self._remark = Content()
        self._fault: Static | None = None

    @property
    def lines(self) -> int:
        """How many it needs under its title."""
        return self._lines + FAULT_LINES * bool(self._fault)

    def on_mount(self) -> None:
        self.remark(self._remark)

    def on_resize(self) -> None:
        self.fit()

    def fit(self) -> None:
        """Its size may have changed."""

    async def show(self, event: "Event") -> None:
        """Take in the next event, live or replayed."""

    async def reset(self) -> None:
        """Forget the session on show."""

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open

    def set_tabbed(self, is_tabbed: bool) -> None:
        """Its tab then has its title."""
        if is_tabbed != self._is_tabbed:
            self._is_tabbed = is_tabbed
            self.remark(self._remark)

    def need(self, lines: int) -> None:
        if lines != self._lines:
            self._lines = lines
            self.post_message(self.Grown())

    def remark(self, words: Content | str) -> None:
        """A few words beside the title, which are all that an empty pane shows."""
        self._remark = Content.styled(words, MUTED) if isinstance(words, str) else words
        key = Content.styled(key_for(self, str(self.id)), f"not bold {MUTED}")
        head = Content(" ").join(filter(None, [key, Content.styled(self.title, "bold")]))
        title = Content("  ").join(filter(None, [None if self._is_tabbed else head, self._remark]))
        # Textual sets a title apart from its line only in a frame with corners.
        self.border_title = title if self.has_class("-asking") else title.pad(1, 1)

    def take_focus(self) -> None:
        # At once, not at the next refresh: the very next key is already meant for this pane.
        target = next((child for child in self.query("*") if child.can_focus), self)
        target.can_focus = True
        self.screen.set_focus(target, scroll_visible=False)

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
            self.post_message(self.Grown())

    def _show_fault(self, text: str) -> None:
        if not self._fault:
            self._fault = Static(Content(one_line(text, 120)), classes="fault")
            self.mount(self._fault)
            self.add_class("-failed")
            self.post_message(self.Grown())
