import time

from textual.content import Content
from textual.widgets import Static

from ..agents import describe
from ..agents import events as ev
from ..tools.text import one_line
from .content import WARN


class StatusLine(Static):
    def __init__(self, model: str | None, mode: str) -> None:
        super().__init__()
        self._model, self._place, self._mode = model or "looking for a model", "", mode
        self._fullness = self._activity = ""
        self._sandboxed: bool | None = None
        self._cost: float | None = 0
        self._since = 0.0
        self._draw()

    def on_mount(self) -> None:
        self._ticker = self.set_interval(1, self._draw, pause=True)

    def show_model(self, name: str, *, local: bool | None) -> None:
        self._model, self._place = name, {True: "local", False: "cloud", None: ""}[local]
        self._draw()

    def show_mode(self, mode: str) -> None:
        self._mode = mode
        self._draw()

    def show_sandbox(self, *, active: bool) -> None:
        self._sandboxed = active
        self._draw()

    def show_session(self, cost: float) -> None:
        self._cost = cost
        self._draw()

    def reset(self) -> None:
        self._fullness, self._cost = "", 0
        self.show_activity("")

    def show_activity(self, activity: str, *, timed: bool = False) -> None:
        self._activity, self._since = activity, time.monotonic() if timed else 0
        self._ticker.resume() if timed else self._ticker.pause()
        self._draw()

    def show(self, event: ev.Event) -> None:
        if isinstance(event, ev.ModelUsed):
            self._cost = None if event.cost is None else (self._cost or 0) + event.cost
            self._draw()
        if isinstance(event, ev.ModelReply):
            # Some servers count only what was not cached, or nothing.
            read = event.usage.input if event.usage.input > event.estimate / 2 else event.estimate
            self._show_fullness(read + event.usage.output, event.window)
        elif isinstance(event, ev.EpochStarted) and event.tokens:
            self._show_fullness(event.tokens, event.window)

    def _show_fullness(self, used: int, window: int) -> None:
        self._fullness = f"context {used / window:.0%}" if window else f"context {used:,}"
        self._draw()

    def _draw(self) -> None:
        elapsed = f" {time.monotonic() - self._since:.0f}s, Esc stops" if self._since else ""
        parts = (
            Content.styled(one_line(self._model), "bold $foreground"),
            Content(self._place),
            Content.styled("" if self._mode == "ask" else self._mode, WARN),
            Content.styled("no sandbox" if self._sandboxed is False else "", WARN),
            Content.styled(self._activity + elapsed, WARN),
            Content(self._fullness),
            Content(describe.dollars(self._cost)),
            Content("sandbox on" if self._sandboxed else ""),
            Content("F1 help"),
        )
        self.update(Content(" · ").join(part for part in parts if part), layout=False)
