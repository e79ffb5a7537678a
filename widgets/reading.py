"""The line that says how far a slow local model has read."""

import time

from textual.content import Content

from ..agents import events as ev
from ..agents.views.describe import duration
from .styles import MUTED, WARN
from .wrapping import Wrapped, bar, hanging

# A quick model is left to answer in peace.
QUIET_SECONDS, REDRAW_SECONDS = 1, 0.5
BAR_WIDTH = 16


class ReadingLine(Wrapped):
    def __init__(self) -> None:
        super().__init__(self._line)
        self._reading: ev.ModelReading | None = None
        self._began = self._speed = 0.0
        self.display = False

    def on_mount(self) -> None:
        self._ticker = self.set_interval(REDRAW_SECONDS, self._tick, pause=True)

    def follow(self, reading: ev.ModelReading | None) -> None:
        """None ends it."""
        if reading and reading.done is None:
            self._began, self._speed = time.monotonic(), 0
        self._reading = None if reading and (reading.done or 0) >= reading.tokens else reading
        if self._reading:
            self._speed = self._reading.speed or self._speed
            self._ticker.resume()
        else:
            self._ticker.pause()
            self.display = False

    def _tick(self) -> None:
        if self._reading and time.monotonic() - self._began >= QUIET_SECONDS:
            self.display = True
            self.update()

    def _line(self, width: int) -> Content:
        if not self._reading:
            return Content()
        share, words = progress_of(self._reading, self._speed, time.monotonic() - self._began)
        drawn = [] if share is None else [bar(share, BAR_WIDTH, WARN, track=True)]
        return hanging(
            Content(" ").join([Content.styled("… reading", WARN), *drawn, Content.styled(words, MUTED)]), width
        )


def progress_of(reading: ev.ModelReading, speed: float, seconds: float) -> tuple[float | None, str]:
    """The share that has been read, if anything tells, and the words for it. What no server said is an estimate."""
    tokens, done = reading.tokens, reading.done
    if done:
        left = f", about {_whole((tokens - done) / speed)} left" if speed else ""
        return done / tokens, f"{done / tokens:.0%} of {tokens:,} tokens{left}"
    size = f"{tokens:,} tokens" if done == 0 else f"about {round(tokens, -1) or tokens:,} tokens"
    if not speed:
        return None, f"{size}, for {_whole(seconds)} so far"
    if (expected := tokens / speed) <= seconds:
        return None, f"{size}, or writing by now; the estimate was {_whole(expected)}"
    return (
        seconds / expected,
        f"an estimated {int(100 * seconds / expected)}% of {size}, {_whole(expected - seconds)} left",
    )


def _whole(seconds: float) -> str:
    return duration(max(round(seconds), 1)).replace(".0s", "s")
