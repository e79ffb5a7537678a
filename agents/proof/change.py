"""A change to the project: each path as it was and as it is."""

from collections.abc import Mapping
from dataclasses import dataclass

from .model import File


@dataclass(frozen=True)
class FileChange:
    """One file before and after a change. None is a file that does not exist."""

    old: File | None
    new: File | None

    @property
    def old_text(self) -> str:
        return text_in(self.old)

    @property
    def new_text(self) -> str:
        return text_in(self.new)


# By path, relative to the project. The new side is what the project holds now.
Change = Mapping[str, FileChange]


def text_in(file: File | None) -> str:
    return file.content.decode("utf-8-sig", errors="replace") if file else ""
