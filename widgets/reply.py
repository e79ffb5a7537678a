from markdown_it import MarkdownIt
from textual.widgets import Markdown
from textual.widgets.markdown import MarkdownStream

from ..tools.text import strip_controls


class Reply(Markdown):
    """The model's words, as they stream in."""

    def __init__(self, text: str = "") -> None:
        # With HTML on, a reply about `<div>` would lose its tags.
        super().__init__(strip_controls(text), parser_factory=lambda: MarkdownIt("gfm-like", {"html": False}))
        self._stream: MarkdownStream | None = None
        self._written = text

    async def write(self, piece: str) -> None:
        self._stream = self._stream or self.get_stream(self)
        self._written += piece
        await self._stream.write(strip_controls(piece))

    async def finish(self, text: str | None = None) -> None:
        """Stop streaming, and show `text` if it is not what was streamed."""
        if self._stream:
            stream, self._stream = self._stream, None
            await stream.stop()
        if text is not None and text != self._written:
            await self.update(strip_controls(text))
