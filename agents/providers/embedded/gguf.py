"""The start of a GGUF file: enough to refuse what is not one, and to size the window before memory is set aside."""

import os
from pathlib import Path
from typing import BinaryIO

from ...errors import UsageError

_UINT32, _STRING, _ARRAY, _UINT64 = 4, 8, 9, 10
_WIDTH_OF_TYPE = {0: 1, 1: 1, 2: 2, 3: 2, 4: 4, 5: 4, 6: 4, 7: 1, 10: 8, 11: 8, 12: 8}
MAX_KEY_BYTES = 65_535
MAX_ITEMS = 2_000_000


def longest_window(path: Path) -> int:
    """The window that the model was trained for, or 0 if the file does not say."""
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(f"{path} is not a GGUF file. An embedded model needs weights in that format.")
            return _context_length(file)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError):
        raise damaged(path) from None


def damaged(path: Path) -> UsageError:
    return UsageError(f"{path} is incomplete or damaged. Delete it, and download it again.")


def _context_length(file: BinaryIO) -> int:
    file.seek(12, os.SEEK_CUR)  # The version, and the number of tensors.
    for _ in range(_count(file, MAX_ITEMS)):
        key, kind = file.read(_count(file, MAX_KEY_BYTES)), _number(file, 4)
        if key.endswith(b".context_length") and key.count(b".") == 1 and kind in (_UINT32, _UINT64):
            return _number(file, _WIDTH_OF_TYPE[kind])
        _skip(file, kind)
    return 0


def _skip(file: BinaryIO, kind: int) -> None:
    kind, items = (_number(file, 4), _count(file, MAX_ITEMS)) if kind == _ARRAY else (kind, 1)
    if kind != _STRING:
        file.seek(items * _WIDTH_OF_TYPE[kind], os.SEEK_CUR)
        return
    for _ in range(items):
        file.seek(_count(file, 2**30), os.SEEK_CUR)


def _count(file: BinaryIO, limit: int) -> int:
    if (count := _number(file, 8)) > limit:
        raise ValueError("too many")
    return count


def _number(file: BinaryIO, width: int) -> int:
    if len(data := file.read(width)) < width:
        raise ValueError("cut off")
    return int.from_bytes(data, "little")
