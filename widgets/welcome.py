"""What an empty session shows."""

from collections.abc import Sequence

from textual.content import Content

from . import content
from .styles import MUTED
from .wrapping import Wrapped, hanging, under

# Something to type, and what it does, where that needs saying.
Suggestion = tuple[str, str]

MAX_WIDTH = 76
_PROMISE = (
    "Ask for something below. Aries asks before it acts, and calls a fix verified only when a test failed before and "
    "passes now."
)


class Welcome(Wrapped):
    def __init__(self, suggestions: Sequence[Suggestion]) -> None:
        super().__init__(self._drawing)
        self._suggestions = suggestions

    def suggest(self, suggestions: Sequence[Suggestion]) -> None:
        self._suggestions = suggestions
        self.update()

    def _drawing(self, width: int) -> Content:
        promise = hanging(Content.styled(_PROMISE, MUTED), min(width, MAX_WIDTH))
        requests, commands = [Content.styled("Try", "bold")], []
        for text, does in self._suggestions:
            if does:
                commands.append(under(Content.styled(f"{text:<9}", "$secondary"), content.plain(does, MUTED), width))
            else:
                requests.append(under(Content.styled("> ", "$primary"), content.plain(text), width))
        parts = ([Content.styled("Aries", "bold $primary"), promise], requests if requests[1:] else [], commands)
        return Content("\n\n").join(content.lines(*part) for part in parts if part)
