"""The lines of a file of any size, in bounded memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event

from ..common.encoding import SAMPLE_BYTES, encoding_of
from ..common.secret_text import without_private_keys
from .textfile import MAX_FILE_BYTES, TextFile, not_text, size_of_file, split_lines

MAX_HELD_CHARACTERS = 1_000_000


def lines_of(path: Path, stop: Event) -> Iterable[str]:
    if size_of_file(path) <= MAX_FILE_BYTES:
        text = TextFile.read(path).text
        return split_lines(without_private_keys(text) if "PRIVATE KEY" in text else text)
    return streamed_lines(path, stop)


def streamed_lines(path: Path, stop: Event) -> Iterator[str]:
    """The encoding is told from the start of the file. A line is cut at MAX_HELD_CHARACTERS."""
    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES)
    if not (found := encoding_of(sample)):
        raise not_text(path)
    return _stream(path, *found, stop)


def _stream(path: Path, mark: bytes, encoding: str, stop: Event) -> Iterator[str]:
    with path.open(encoding=encoding, errors="replace") as file:
        file.read(1 if mark else 0)
        while not stop.is_set() and (line := file.readline(MAX_HELD_CHARACTERS)):
            yield line.removesuffix("\n")
            while line and not line.endswith("\n") and not stop.is_set():
                line = file.readline(MAX_HELD_CHARACTERS)
