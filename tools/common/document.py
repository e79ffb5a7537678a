"""A page or a file as text, with its links."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Link:
    """A link's words, and its whole address."""

    text: str
    url: str


@dataclass(frozen=True)
class Document:
    """What was read at a web address."""

    # After redirects.
    url: str
    title: str
    text: str
    # With the menus and margins that `text` may leave out.
    whole: str = ""
    links: tuple[Link, ...] = ()
    digest: str = ""

    @property
    def all_text(self) -> str:
        return self.whole or self.text
