"""Reading what a run left behind. The project's code could write there too, so nothing in it is trusted."""

import json
import os
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RECORDS = "records"
MAX_FILES = 5_000
# For all the files of one kind together.
MAX_BYTES = 128 * 1024 * 1024


def read_files(folder: Path, suffix: str) -> Iterator[str]:
    """The text of each plain file among the run's records whose name ends in `suffix`."""
    try:
        directory = os.open(folder / RECORDS, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return
    try:
        room = MAX_BYTES
        for name in sorted(name for name in os.listdir(directory) if name.endswith(suffix))[:MAX_FILES]:  # noqa: PTH208
            if content := _read(name, directory, room):
                room -= len(content)
                yield content.decode(errors="replace")
    finally:
        os.close(directory)


def _read(name: str, directory: int, limit: int) -> bytes:
    try:
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=directory)
    except OSError:
        return b""
    try:
        status = os.fstat(descriptor)
        return os.read(descriptor, min(limit, status.st_size)) if stat.S_ISREG(status.st_mode) else b""
    finally:
        os.close(descriptor)


def json_object(line: str) -> dict[str, Any]:
    """The object on `line`; empty if it is cut short or is anything else."""
    if not line.startswith("{"):
        return {}
    try:
        return dict(json.loads(line))
    except (ValueError, RecursionError):
        return {}


def string(value: object) -> str:
    """`value` if it is text, without the lone surrogates that JSON allows."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""
