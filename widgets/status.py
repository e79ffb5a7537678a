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
        # In their order on the line, each with its rank. Where they do not all fit, the highest ranks go.
        parts = [
            (0, Content.styled(one_line(self._model), "bold $foreground")),
            (3, Content(self._place)),
            (0, Content.styled("" if self._mode == "ask" else self._mode, WARN)),
            (0, Content.styled("no sandbox" if self._sandboxed is False else "", WARN)),
            (0, Content.styled(self._activity + elapsed, WARN)),
            (1, Content(self._progress)),
            (2, Content.styled("UNPROVEN" if self._unproven else "", UNPROVEN)),
            (5, Content(self._fullness)),
            (4, Content(self._spent)),
            (7, Content("sandbox on" if self._sandboxed else "")),
            (6, Content(f"{key_for(self, 'help')} help")),
        ]
        for last in range(7, 0, -1):
            line = Content(" · ").join(part for rank, part in parts if part and rank <= last)
            if line.cell_length <= self.size.width:
                break
        return line
