import asyncio

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from textual.app import ComposeResult
from textual.containers import VerticalGroup
from textual.widgets import Markdown, Static

from ..tools.code.textfile import plain
from ..tools.common.text import strip_controls
from . import content
from .entries import Entry
from .pane import Pane
from .styles import MUTED

# A flood of text is drawn less often, so that drawing does not hold up the stream.
REDRAW_SECONDS, FOLDED_REDRAW_SECONDS = 0.05, 0.5
# Markdown makes a widget of every block, so a longer reply is folded: this much, and then its tail as plain text.
HEAD_CHARACTERS, HEAD_LINES = 16_000, 300
TAIL_CHARACTERS, TAIL_LINES = 4000, 60


class Reply(VerticalGroup, Entry):
    """The model's words, as they stream in."""

    def __init__(self) -> None:
        super().__init__()
        self._head, self._tail = Markdown(parser_factory=_parser), Static()
        self._tail.display = False
        self._pieces: list[str] = []
        self._drawing = asyncio.Lock()
        self._due = False

    def compose(self) -> ComposeResult:
        yield self._head
        yield self._tail

    def write(self, piece: str) -> None:
        self._pieces.append(piece)
        if not self._due:
            self._due = True
            self.set_timer(FOLDED_REDRAW_SECONDS if self._tail.display else REDRAW_SECONDS, self._draw)

    async def finish(self, text: str | None = None) -> None:
        """Show `text`, or else all that was written."""
        if text is not None:
            self._pieces = [text]
        await self._draw()

    async def _draw(self) -> None:
        async with self._drawing:
            if not self._head.is_attached:  # The app is closing.
                return
            self._due = False
            # An escape code can be split between pieces, so they are cleaned as a whole.
            self.words = text = strip_controls(plain("".join(self._pieces)))
            head = "".join(text[:HEAD_CHARACTERS].splitlines(keepends=True)[:HEAD_LINES])
            with self.query_ancestor(Pane).guarded():
                self._draw_tail(text[len(head) :])
                if not head.startswith(self._head.source):
                    await self._head.update(head)
                elif more := head[len(self._head.source) :]:
                    await self._head.append(more)

    def _draw_tail(self, rest: str) -> None:
        self._tail.display = bool(rest)
        if rest:
            tail = "".join(rest[-TAIL_CHARACTERS:].splitlines(keepends=True)[-TAIL_LINES:])
            folded = len(rest) - len(tail)
            note = f"… {folded:,} characters folded; /copy and /export have them …\n" if folded else ""
            self._tail.update(content.plain(note, MUTED) + content.plain(tail.rstrip()))


def code_blocks(text: str) -> list[str]:
    return [token.content for token in _parser().parse(text) if token.type in ("fence", "code_block")]


def _parser() -> MarkdownIt:
    # With HTML on, a reply about `<div>` would lose its tags; with fuzzy links, `calc.py` would be a web site.
    parser = MarkdownIt("gfm-like", {"html": False})
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False})
    parser.inline.ruler.before("emphasis", "underscores", _keep_underscores)
    return parser


def _keep_underscores(state: StateInline, silent: bool) -> bool:
    """Two underscores belong to a name such as `__init__.py` far more often than they mean bold."""
    if not state.src.startswith("__", state.pos):
        return False
    state.pending += "" if silent else "__"
    state.pos += 2
    return True
