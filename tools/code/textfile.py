"""A text file that can be changed and saved without disturbing its encoding, line endings or mode."""

import codecs
import hashlib
import os
import re
import secrets
import stat
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from ..contract import ToolError

MAX_FILE_BYTES = 20_000_000

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class TextFile:
    raw: str = ""
    encoding: str = "utf-8"
    mark: bytes = b""

    @classmethod
    def read(cls, path: Path) -> "TextFile":
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{path.name} is a folder, not a file.")
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{path.name} is not a regular file.")
        if status.st_size > MAX_FILE_BYTES:
            raise ToolError(f"{path.name} has {status.st_size:,} bytes; the limit is {MAX_FILE_BYTES:,}.")
        data = path.read_bytes()
        if file := cls.decode(data):
            return file
        raise ToolError(f"{path.name} is not text ({len(data):,} bytes of binary data).")

    @classmethod
    def decode(cls, data: bytes) -> "TextFile | None":
        mark, declared = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", None))
        if declared or b"\0" not in data:
            # Latin-1 maps every byte, so whatever the real encoding is, untouched bytes are saved as they were.
            for encoding in [declared] if declared else ["utf-8", "cp1252", "latin-1"]:
                with suppress(UnicodeDecodeError):
                    return cls(data[len(mark) :].decode(encoding), encoding, mark)
        return None

    @property
    def text(self) -> str:
        """The content with `\\n` line endings."""
        return with_line_ending(self.raw, "\n") if "\r" in self.raw else self.raw

    def line_ending(self, near: int = 0) -> str:
        found = LINE_END.search(self.raw, near) or LINE_END.search(self.raw)
        return found[0] if found else "\n"

    def encode(self) -> bytes:
        try:
            return self.mark + self.raw.encode(self.encoding)
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise ToolError(f"The file is in {self.encoding}, which cannot hold {character!r}.") from None

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.encode()).hexdigest()


def with_line_ending(text: str, ending: str) -> str:
    return LINE_END.sub(ending, text)


def split_lines(text: str) -> list[str]:
    """Lines as an editor numbers them; `str.splitlines` also breaks at form feeds and the like."""
    return text.removesuffix("\n").split("\n") if text else []


def write_atomically(path: Path, data: bytes, *, new_mode: int = 0o666) -> None:
    """Replace the file at a resolved `path` all at once, keeping its mode and, where permitted, its owner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    before = path.stat() if path.exists() else None
    if before and not os.access(path, os.W_OK):
        raise PermissionError(13, "The file is read-only", str(path))
    draft = path.with_name(f".aries-{secrets.token_hex(6)}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if before else new_mode)
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if before:
                with suppress(PermissionError):
                    os.fchown(descriptor, before.st_uid, before.st_gid)
                os.fchmod(descriptor, stat.S_IMODE(before.st_mode))
            os.fsync(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
