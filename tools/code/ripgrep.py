"""ripgrep, as a quick way to rule files out. Which files there are, and what is shown of them, is never up to it."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import NamedTuple

from ..contract import ToolContext
from .missing import readable
from .notebook import is_notebook
from .textfile import MAX_FILE_BYTES

# Of file names in one command. It starts small, since a common pattern needs few files, and doubles.
FIRST_BATCH_CHARACTERS = 16_000
MAX_BATCH_CHARACTERS = 128_000
POLL_SECONDS = 0.1

_OPTIONS = ("--no-config", "--files-with-matches", "--null", "--text", "--encoding=none", "--no-unicode")
# Signs that a file's lines are not what ripgrep takes them for: UTF-16 or UTF-32, or a lone CR as a line's end.
_NEEDS_DECODING = r"\x00|\r.|^(?:\xff\xfe|\xfe\xff)"


class File(NamedTuple):
    """A regular file: where it was found, and where that leads."""

    path: str
    real: str
    size: int


def find_ripgrep(context: ToolContext) -> str | None:
    """It runs outside the sandbox, so never one from a place that tools and commands can reach."""
    for folder in filter(os.path.isabs, context.environment.get("PATH", os.defpath).split(os.pathsep)):
        if (found := shutil.which("rg", path=folder)) and not any(
            readable(context, place) for place in (Path(found), *Path(found).parents)
        ):
            return found
    return None


def sifted(program: str, pattern: str, files: Iterable[File], stop: Event) -> Iterator[File]:
    """`files`, in order, less some in which `pattern` matches no line."""
    for batch in _batches(files):
        # ripgrep would hold a huge file's longest line in memory, and sees a notebook as JSON.
        names = {file.real for file in batch if file.size <= MAX_FILE_BYTES and not is_notebook(file.real)}
        ruled_out = names - _matching(program, pattern, names, stop) if names else names
        yield from (file for file in batch if file.real not in ruled_out)


def _batches(files: Iterable[File]) -> Iterator[list[File]]:
    batch: list[File] = []
    used, room = 0, FIRST_BATCH_CHARACTERS
    for file in files:
        batch.append(file)
        if (used := used + len(file.real)) > room:
            yield batch
            batch, used, room = [], 0, min(2 * room, MAX_BATCH_CHARACTERS)
    yield batch


def _matching(program: str, pattern: str, names: set[str], stop: Event) -> set[str]:
    """All of `names` if anything goes wrong."""
    command = [program, *_OPTIONS, "-e", pattern, "-e", _NEEDS_DECODING, "--", *names]
    pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
    # A version manager's shim would go by the settings in its folder.
    with suppress(OSError), subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=pipe, cwd="/", env={}) as rg:
        while not stop.is_set():
            with suppress(subprocess.TimeoutExpired):
                found, complaint = rg.communicate(timeout=POLL_SECONDS)
                return names if complaint or rg.returncode not in (0, 1) else {*os.fsdecode(found).split("\0")}
        rg.kill()
    return names
