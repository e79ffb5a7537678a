import time

from textual.content import Content
from textual.widgets import Static

from ..tools.common.text import one_line
from .pane import key_for
from .styles import UNPROVEN, WARN


class StatusLine(Static):
    def __init__(self, model: str | None) -> None:
        super().__init__()
        self._model, self._place, self._mode = model or "looking for a model", "", "ask"
        self._progress = self._fullness = self._activity = self._spent = ""
        self._sandboxed: bool | None = None
        self._since = 0.0
        self._unproven = False

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self.refresh, pause=True)

    def show_model(self, name: str, *, local: bool | None) -> None:
        self._model, self._place = name, {True: "local", False: "cloud", None: ""}[local]
        self.refresh()

    def show_mode(self, mode: str) -> None:
        self._mode = mode
        self.refresh()

    def show_sandbox(self, *, active: bool) -> None:
        self._sandboxed = active
        self.refresh()

    def show_unproven(self, unproven: bool) -> None:
        """Whether the last run left a change that nothing shows."""
        self._unproven = unproven
        self.refresh()

    def show_spending(self, spent: str, fullness: str) -> None:
        self._spent, self._fullness = spent, fullness
        self.refresh()

    def show_activity(self, activity: str, *, timed: bool = False) -> None:
        self._ticker.resume() if timed else self._ticker.pause()
        self._progress = ""
        self._activity, self._since = activity, time.monotonic() if timed else 0
        self.refresh()

    def show_progress(self, text: str) -> None:
        """Of the present activity."""
        self._progress = text
        self.refresh()

    def render(self) -> Content:
        elapsed = f" {time.monotonic() - self._since:.0f}s, Esc stops" if self._since else ""
        parts = (
            Content.styled(one_line(self._model), "bold $foreground"),
            Content(self._place),
            Content.styled("" if self._mode == "ask" else self._mode, WARN),
            Content.styled("no sandbox" if self._sandboxed is False else "", WARN),
            Content.styled(self._activity + elapsed, WARN),
            Content(self._progress),
            Content.styled("UNPROVEN" if self._unproven else "", UNPROVEN),
            Content(self._fullness),
            Content(self._spent),
            Content("sandbox on" if self._sandboxed else ""),
            Content(f"{key_for(self, 'help')} help"),
        )
        return Content(" · ").join(part for part in parts if part)
