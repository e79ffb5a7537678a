"""What the Python probes share: the run's plan, and the records that they write."""

from __future__ import annotations

import os
from collections.abc import Sequence
from json import dumps, loads
from os import write
from pathlib import Path
from typing import Any

MAX_MESSAGE_CHARACTERS = 8_000

_FOLDER = Path(__file__).parent.parent
_PLAN = loads((_FOLDER / "plan.json").read_text(encoding="utf-8"))
ROOT = os.path.realpath(_PLAN["root"])
SELECTION = _PLAN["selection"]
TRACES = _PLAN["traces"]


def is_nested() -> bool:
    return bool(os.environ.get("ARIES_RUNNER"))


def remove_pytest_options() -> None:
    """Take back what was added for a pytest that has no probe."""
    options = os.environ.pop("PYTEST_ADDOPTS", "").replace(_PLAN["pytest_options"], "").strip()
    if options:
        os.environ["PYTEST_ADDOPTS"] = options


def _spellings(file: str) -> set[str]:
    folder, name = os.path.split(file)
    paths = (os.path.realpath(file), str(Path(os.path.realpath(folder), name)))
    return {os.path.relpath(path, ROOT) for path in paths}


def selects_file(file: str) -> bool:
    return SELECTION is None or any(
        path == each or (each[-1:] in ("/", "") and path.startswith(each))
        for path in _spellings(file)
        for each in SELECTION["files"]
    )


def selects_test(file: str, path: Sequence[str]) -> bool:
    if SELECTION is None or SELECTION["tests"] is None:
        return selects_file(file)
    wanted = (each for spelling in _spellings(file) for each in SELECTION["tests"].get(spelling, ()))
    return any(list(path[: len(each)]) == each for each in wanted)


class Recorder:
    """One runner's records. Its tests may mock `open`, `json` or `os`, so it holds on to what it needs."""

    def __init__(self) -> None:
        name = f"python-{os.getpid()}-{os.urandom(4).hex()}.jsonl"
        self._file = os.open(_FOLDER / "records" / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        os.environ["ARIES_RUNNER"] = "python"
        self.write("runner", "runner")

    def write(self, kind: str, key: str, message: str = "", **fields: Any) -> None:
        record = {"kind": kind, "id": key, "message": message[:MAX_MESSAGE_CHARACTERS], **fields}
        write(self._file, dumps(record).encode() + b"\n")

    def close(self) -> None:
        os.environ["ARIES_RUNNER"] = ""
        os.close(self._file)
