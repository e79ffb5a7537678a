"""The lines of a file of any size, in bounded memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from threading import Event

from . import charsets
from .textfile import MAX_FILE_BYTES, TextFile, not_text, size_of_file, split_lines

MAX_HELD_CHARACTERS = 1_000_000


def lines_of(path: Path, stop: Event) -> Iterable[str]:
    if size_of_file(path) <= MAX_FILE_BYTES:
        return split_lines(TextFile.read(path).text)
    return streamed_lines(path, stop)


def streamed_lines(path: Path, stop: Event) -> Iterator[str]:
    """The encoding is told from the start of the file. A line is cut at MAX_HELD_CHARACTERS."""
    with path.open("rb") as file:
        sample = file.read(charsets.SAMPLE_BYTES)
    # The sample may end inside a character; one of these does not.
    readings = [found for cut in range(4) if (found := charsets.decode(sample[: len(sample) - cut]))]
    if not readings:
        raise not_text(path)
    best = min(readings, key=lambda found: (found.encoding in ("cp1252", "latin-1"), not found.certain))
    return _stream(path, best, stop)


def _stream(path: Path, form: charsets.Decoded, stop: Event) -> Iterator[str]:
    with path.open(encoding=form.encoding, errors="replace") as file:
        file.read(1 if form.mark else 0)
        while not stop.is_set() and (line := file.readline(MAX_HELD_CHARACTERS)):
            yield line.removesuffix("\n")
            while line and not line.endswith("\n") and not stop.is_set():
                line = file.readline(MAX_HELD_CHARACTERS)
