"""Text that is laid out for its width, so that a wrapped line hangs under its own start and no label is cut."""

import re
from collections.abc import Callable, Iterable, Iterator

from rich.cells import cell_len, chop_cells
from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from .styles import BAD, MUTED

Draw = Callable[[int], Content]
# A key, and what it does.
Hint = tuple[str, str]

# Indentation, and then a mark or a number.
_LEAD = re.compile(r" *(?:(?:[^\w\s]|\d+\.) )?")
_WORD = re.compile(r"[^ ]+ *| +")
_PART = re.compile(r"[^/_:.,(\[]*[/_:.,(\[]+ *|.+")


class Wrapped(Widget):
    """Shows what `draw` gives for its width."""

    DEFAULT_CSS = "Wrapped { height: auto; text-wrap: nowrap; text-overflow: clip; }"

    def __init__(self, draw: Draw = lambda _: Content(), *, classes: str | None = None) -> None:
        super().__init__(classes=classes)
        self._draw = draw
        self._drawn: tuple[int, Content] | None = None

    def update(self, draw: Draw | None = None) -> None:
        self._draw, self._drawn = draw or self._draw, None
        self.refresh(layout=True)

    def render(self) -> Content:
        return self._content_for(self.size.width)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return height_of(self._content_for(width))

    def _content_for(self, width: int) -> Content:
        if not self._drawn or self._drawn[0] != width:
            try:
                self._drawn = width, self._draw(max(width, 1))
            except Exception as error:  # It is called in the middle of a layout, where a fault would end the app.
                self._drawn = width, Content.styled(f"! This could not be drawn: {type(error).__name__}", BAD)
        return self._drawn[1]


def height_of(text: Content) -> int:
    return text.plain.count("\n") + 1 if text else 0


def wrapped(line: Content, width: int) -> list[Content]:
    """At spaces. A name that is wider than a line is parted at its punctuation, where it has any."""
    if line.cell_length <= (width := max(width, 2)):
        return [line]
    cuts, at, used = [], 0, 0
    for piece in _pieces(line.plain, width):
        if used and used + cell_len(piece.rstrip(" ")) > width:
            cuts.append(at)
            used = 0
        at, used = at + len(piece), used + cell_len(piece)
    return [part.rstrip(" ") for part in line.divide(cuts)]


def _pieces(text: str, width: int) -> Iterator[str]:
    for word in _WORD.findall(text):
        for part in [word] if cell_len(word.rstrip(" ")) <= width else _PART.findall(word):
            yield from [part] if cell_len(part.rstrip(" ")) <= width else chop_cells(part, width)


def under(lead: Content, line: Content, width: int, rest: Content | None = None) -> Content:
    """`line` after `lead`. Where it wraps, it goes on after `rest`, or else after as many spaces."""
    first, *more = wrapped(line, width - lead.cell_length)
    rest = Content(" " * lead.cell_length) if rest is None else rest
    return Content("\n").join([lead + first, *(rest + each for each in more)])


def hanging(text: Content, width: int) -> Content:
    """Each line wraps under its first word."""

    def hang(line: Content) -> Content:
        if line.cell_length <= width:
            return line
        lead = _LEAD.match(line.plain)
        indent = lead.end() if lead and lead.end() < width // 2 else 0
        return under(line[:indent], line[indent:], width)

    lines = text.split(allow_blank=True)
    return text if all(line.cell_length <= width for line in lines) else Content("\n").join(map(hang, lines))


def hints(keys: Iterable[Hint], width: int, style: str = "$primary") -> Content:
    """A key stays on one line with what it does."""
    rows: list[Content] = []
    for hint in (Content.assemble((key, f"bold {style}"), " ", (does, MUTED)) for key, does in keys if key):
        if rows and rows[-1].cell_length + 3 + hint.cell_length <= width:
            rows[-1] += Content("   ") + hint
        else:
            rows.append(hint)
    return hanging(Content("\n").join(rows), width)


def bar(share: float, width: int, style: str, *, track: bool = False) -> Content:
    """It is thin, so that the bars of adjacent rows stay apart."""
    halves = min(max(round(share * width * 2), 1 if share > 0 else 0), width * 2)
    full = "━" * (halves // 2) + "╸" * (halves % 2)
    return Content.assemble((full, style), (("─" if track else " ") * (width - len(full)), "$panel"))
