"""The log of every attempt. It is only appended to, and each entry holds the hash of the one before. It blocks."""

import hashlib
import json
import os
from datetime import UTC, datetime

from pydantic import Field, ValidationError

from ...tools.common.files import lock, make_private, write_atomically
from ...tools.contract import Record
from ..config import Config
from ..errors import NotFoundError, StoreError
from ..messages import Json
from .candidate import Candidate

MAX_BYTES = 200_000_000


class AttemptEntry(Record):
    number: int = 0
    time: str = Field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    level: int
    model: str = ""
    hypothesis: str = ""
    # Of an attempt: won, lost, invalid, cheating, untried, budget, interrupted or error.
    # Later: kept, declined or rolled_back.
    outcome: str
    reason: str = ""
    # The attempt that a later entry is about.
    attempt: int = 0
    candidate: Candidate | None = None
    scores: Json = Field(default_factory=dict)
    # What keeping it made, for a rollback: folders, or a branch with its commit.
    made: tuple[str, ...] = ()
    previous: str = ""
    hash: str = ""


class AttemptJournal:
    def __init__(self, config: Config) -> None:
        self.file = config.home.data_folder / "evolve" / "log.jsonl"
        # The last hash, kept apart so that cutting entries off the end shows too.
        self._head = self.file.with_name("head")

    def entries(self) -> list[AttemptEntry]:
        """Raises StoreError if it has been changed."""
        head = self._head.read_text(errors="replace").strip() if self._head.exists() else ""
        if self.file.exists() and self.file.stat().st_size > MAX_BYTES:
            raise self._broken(f"it is over the limit of {MAX_BYTES // 10**6} MB")
        text = self.file.read_text("utf-8-sig", errors="replace") if self.file.exists() else ""
        found: list[AttemptEntry] = []
        for line in filter(str.strip, text.split("\n")):
            try:
                data = json.loads(line)
                entry = AttemptEntry.model_validate(data)
            except (ValueError, ValidationError, RecursionError):
                is_torn = head == (found[-1].hash if found else "")
                advice = ". It was never confirmed, as after a crash, so deleting its line loses nothing" * is_torn
                raise self._broken(f"entry {len(found) + 1} cannot be read{advice}") from None
            if entry.hash != _hash(data) or entry.previous != (found[-1].hash if found else ""):
                raise self._broken(f"entry {len(found) + 1} does not fit its hash or the one before")
            found.append(entry)
        if head and head not in (each.hash for each in found):
            raise self._broken("its last entries are missing")
        return found

    def append(self, entry: AttemptEntry) -> AttemptEntry:
        make_private(self.file.parent)
        with os.fdopen(os.open(self.file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            lock(file.fileno())
            earlier = self.entries()
            data = entry.model_dump() | {"number": len(earlier) + 1, "previous": earlier[-1].hash if earlier else ""}
            data["hash"] = _hash(data)
            is_open_ended = bool(earlier) and not self.file.read_bytes().endswith(b"\n")
            file.write("\n" * is_open_ended + f"{json.dumps(data)}\n")
            file.flush()
            os.fsync(file.fileno())
            write_atomically(self._head, f"{data['hash']}\n".encode(), new_mode=0o600)
        return AttemptEntry.model_validate(data)

    def attempt(self, number: int) -> tuple[AttemptEntry, AttemptEntry]:
        """The attempt that entry `number` is about, and the last word on it."""
        entries = self.entries()
        if not 1 <= number <= len(entries):
            raise NotFoundError(f"The log has no entry {number}. `aries evolve log` lists them.")
        first = entries[(entries[number - 1].attempt or number) - 1]
        return first, next(each for each in reversed(entries) if first.number in (each.attempt, each.number))

    def _broken(self, cause: str) -> StoreError:
        return StoreError(
            f"The log {self.file} has been changed: {cause}. Restore it, or move its folder aside to start a new one."
        )


def _hash(data: Json) -> str:
    return hashlib.sha256(json.dumps(data | {"hash": ""}, sort_keys=True).encode()).hexdigest()
