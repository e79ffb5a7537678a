from collections.abc import Sequence

from textual.content import Content
from textual.widgets import Static

from ..tools.common.text import one_line
from .styles import MUTED

MAX_SHOWN = 7


class Suggestions(Static):
    """What the word at the cursor could become. It floats above the composer, and never takes the focus."""

    def __init__(self) -> None:
        super().__init__()
        self.typed, self.moved = "", False
        self._choices: Sequence[tuple[str, str]] = ()
        self._at = 0

    @property
    def chosen(self) -> str:
        return self._choices[self._at][0]

    def offer(self, typed: str, choices: Sequence[tuple[str, str]], above: int = 0) -> None:
        """`choices` are what would take the place of `typed`, each with a remark."""
        self.typed, self._choices, self._at, self.moved = typed, choices, 0, False
        self.display = bool(choices)
        if choices:
            self.styles.offset = (0, -above)
            self._draw()

    def move(self, step: int) -> None:
        self._at, self.moved = (self._at + step) % len(self._choices), True
        self._draw()

    def _draw(self) -> None:
        first = max(self._at - MAX_SHOWN + 1, 0)
        shown = list(enumerate(self._choices))[first : first + MAX_SHOWN]
        width = max(len(text) for _, (text, _) in shown)
        rows = (
            Content.assemble(
                ("▸ " if n == self._at else "  ", "$primary"),
                (one_line(text, 200).ljust(width), "bold" if n == self._at else ""),
                (f" {one_line(remark)}", MUTED),
            )
            for n, (text, remark) in shown
        )
        self.border_subtitle = f"{self._at + 1} of {len(self._choices)} · ↑↓ · Tab completes"
        self.update(Content("\n").join(rows))
