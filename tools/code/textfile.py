"""A text file that can be changed and saved without disturbing its encoding, line endings or mode."""

import hashlib
import re
import stat
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..contract import ToolError
from . import charsets
from .outcomes import RefusedError

MAX_FILE_BYTES = 20_000_000

LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class TextFile(charsets.Decoded):
    @classmethod
    def read(cls, path: Path) -> "TextFile":
        if (size := size_of_file(path)) > MAX_FILE_BYTES:
            raise RefusedError("size", f"{path.name} has {size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
        if file := cls.decode(path.read_bytes()):
            return file
        raise not_text(path)

    @classmethod
    def decode(cls, data: bytes) -> "TextFile | None":
        found = charsets.decode(data)
        return cls(found.raw, found.encoding, found.mark, found.certain) if found else None

    @cached_property
    def text(self) -> str:
        """The content as the model sees it."""
        return plain(self.raw)

    @cached_property
    def line_ending(self) -> str:
        """The commonest one."""
        both = self.raw.count("\r\n")
        counts = {"\n": self.raw.count("\n") - both, "\r\n": both, "\r": self.raw.count("\r") - both}
        return max(counts, key=lambda ending: counts[ending])

    @cached_property
    def is_uniform(self) -> bool:
        """Whether `text` and `line_ending` are enough to rebuild it."""
        return self.text.replace("\n", self.line_ending) == self.raw

    def holding(self, raw: str) -> "TextFile":
        """This file with other content, if its encoding can be trusted with that."""
        if raw.count("\ufffd") > self.raw.count("\ufffd") and charsets.STRAY.search(self.raw):
            raise RefusedError("encoding", "\ufffd stands for bytes that would be lost. Edit around it.")
        if not self.certain and (new := "".join(sorted(c for c in set(raw) - set(self.raw) if not c.isascii()))):
            raise RefusedError(
                "encoding",
                f"the file's legacy encoding cannot be told for sure, so {new[0]!r} cannot go in. Use ASCII.",
            )
        return replace(self, raw=raw)

    def encode(self) -> bytes:
        try:
            return self.mark + charsets.encode(self.raw, self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise RefusedError(
                "encoding", f"the file is in {self.encoding}, which cannot hold {character!r}."
            ) from None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()


def size_of_file(path: Path) -> int:
    """Raises ToolError for a folder, and for a pipe or device, whose reading might never end."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{path.name} is a folder, not a file.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path.name} is not a regular file.")
    return status.st_size


def not_text(path: Path) -> ToolError:
    return ToolError(f"{path.name} is not text ({path.stat().st_size:,} bytes of binary data).")


def plain(raw: str) -> str:
    """With `\\n` line endings, and U+FFFD for each byte that is no character."""
    text = raw.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else charsets.STRAY.sub("\ufffd", text)


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []
