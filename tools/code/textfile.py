"""A text file that can be changed and saved without disturbing its encoding, line endings or mode."""

import hashlib
import re
import stat
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from ..common.encoding import STRAY, encoding_of, legacy_declared_in
from ..common.errors import ToolError
from .outcomes import EditRefusedError

MAX_FILE_BYTES = 20_000_000

LINE_END = re.compile(r"\r\n|\r|\n")

_WORD = re.compile(r"(?:[A-Za-z]|[^\x00-\x7f])++")


@dataclass(frozen=True)
class TextFile:
    """The decoded content, with all that is needed to encode it to the same bytes."""

    raw: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""
    # Shift-JIS and Big5 have two codes for some characters. These lines use the one that Python would not write.
    fixed_lines: dict[str, bytes] = field(default_factory=dict, compare=False)

    @classmethod
    def read(cls, path: Path, name: str = "", limit: int = MAX_FILE_BYTES) -> "TextFile":
        """`name` is what an error calls it."""
        if (size := size_of_file(path, name)) > limit:
            raise EditRefusedError("size", f"{name or path.name} has {size:,} bytes; the limit is {limit:,}.")
        if file := cls.decode(path.read_bytes()):
            return file
        raise not_text(path, name)

    @classmethod
    def decode(cls, data: bytes) -> "TextFile | None":
        """None for binary data."""
        if not (found := encoding_of(data)):
            return None
        mark, encoding = found
        try:
            raw = data[len(mark) :].decode(encoding, _errors(encoding))
        except UnicodeDecodeError:
            return None
        if "\0" in raw:
            return None
        file = cls(raw, encoding, mark)
        if encoding == "utf-8" or file.encode() == data:
            return file
        lines = zip(raw.split("\n"), data.split(b"\n"), strict=False)
        file = replace(file, fixed_lines={line: saved for line, saved in lines if file._encoded(line) != saved})
        return file if file.encode() == data else None

    @property
    def is_guessed(self) -> bool:
        """Nothing in the bytes of a legacy encoding proves which one it is."""
        return not self.encoding.startswith("utf")

    @property
    def doubt(self) -> str:
        """What to say after the file's name, so that a wrong guess is never a silent one."""
        return f"is not UTF-8, and was read in its likeliest encoding, {self.encoding}" if self.is_guessed else ""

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
        if raw.count("\ufffd") > self.raw.count("\ufffd") and STRAY.search(self.raw):
            raise EditRefusedError("encoding", "\ufffd stands for bytes that would be lost. Edit around it.")
        if self.is_guessed and (unsafe := self._unsafe_in(raw)):
            raise EditRefusedError(
                "encoding",
                f"the file is not UTF-8 but probably {self.encoding}, so {unsafe[:40]!r} cannot be written safely. "
                f"Keep to ASCII, or ask the user whether to convert the file (iconv -f {self.encoding} -t utf-8).",
            )
        # While it is all ASCII it passes for UTF-8, but the programs that read it go by what it says.
        if self.raw.isascii() and not (self.mark or raw.isascii()) and (declared := legacy_declared_in(raw)):
            raise EditRefusedError(
                "encoding", f"the file declares {declared}, but would be UTF-8. Keep to ASCII, or declare UTF-8."
            )
        return replace(self, raw=raw)

    def _unsafe_in(self, raw: str) -> str:
        """A word that the file has keeps its bytes, whatever they mean. In a new one they may be other letters."""
        known = set(_WORD.findall(self.raw))
        new = (word for word in _WORD.findall(raw) if not word.isascii() and word not in known)
        lines = set(raw.split("\n"))
        return next(new, "") or next((line for line in self.fixed_lines if line not in lines), "")

    def encode(self) -> bytes:
        if self.fixed_lines:
            return b"\n".join(self.fixed_lines.get(line) or self._encoded(line) for line in self.raw.split("\n"))
        return self.mark + self._encoded(self.raw)

    def _encoded(self, text: str) -> bytes:
        try:
            return text.encode(self.encoding, _errors(self.encoding))
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise EditRefusedError(
                "encoding", f"the file is in {self.encoding}, which cannot hold {character!r}."
            ) from None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()


def _errors(encoding: str) -> str:
    """Python can carry a damaged byte only where ASCII is one byte a character."""
    return "strict" if encoding.startswith(("utf-16", "utf-32")) else "surrogateescape"


def size_of_file(path: Path, name: str = "") -> int:
    """Raises ToolError for a folder, and for a pipe or device, whose reading might never end."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise ToolError(f"{name or path.name} is a folder, not a file.")
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{name or path.name} is not a regular file.")
    return status.st_size


def not_text(path: Path, name: str = "") -> ToolError:
    return ToolError(f"{name or path.name} is not text ({path.stat().st_size:,} bytes of binary data).")


def plain(raw: str) -> str:
    """With `\\n` line endings, and U+FFFD for each byte that is no character."""
    text = raw.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else STRAY.sub("\ufffd", text)


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []
