"""Cutting a long text into pages that a model has room for."""

from typing import Protocol

from .errors import ToolError
from .text import counted

MAX_PAGE_CHARACTERS = 12_000
# For the mark, the title and the note that go with a page.
MARGIN = 500


class _Limited(Protocol):
    @property
    def output_limit(self) -> int: ...


def page_size(context: _Limited) -> int:
    return max(min(context.output_limit - MARGIN, MAX_PAGE_CHARACTERS), MARGIN)


def pages_of(text: str, size: int) -> list[str]:
    """Cut at a paragraph's, line's or word's end where there is one in the second half. Nothing is lost."""
    pages, start = [], 0
    while len(text) - start > size:
        ends = (text.rfind(gap, start + size // 2, start + size - 1) for gap in ("\n\n", "\n", " "))
        end = next((found + 1 for found in ends if found > 0), start + size)
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def select_page(text: str, size: int, number: int, subject: str = "it") -> tuple[str, int]:
    """That page, counted from 1, and how many there are. Raises ToolError."""
    if number > len(pages := pages_of(text, size)):
        raise ToolError(f"There is no page {number}: {subject} has {counted(len(pages), 'page')}.")
    return pages[number - 1], len(pages)
