"""Questions about paths that never raise: `Path`'s own methods do, on a closed folder or a loop of links."""

import os
from collections.abc import Iterable
from pathlib import Path

exists, is_file, is_folder = os.path.exists, os.path.isfile, os.path.isdir


def real(path: Path | str) -> Path:
    return Path(os.path.realpath(path))


def within(path: Path, folders: Iterable[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def read_small(path: Path) -> str:
    """The start of a regular file that a command may have written; empty if it is anything else."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return os.fsdecode(file.read(1_000_000)).replace("\0", "")
    except OSError:
        return ""
