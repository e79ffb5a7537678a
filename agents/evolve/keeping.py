"""Keeping a candidate that has won, and taking it back. Only a front end that has asked a person calls `keep`."""

import asyncio
from contextlib import suppress
from pathlib import Path

from ...tools.common.files import write_atomically
from ..config import Config
from ..errors import ConflictError, NotFoundError
from .candidate import Candidate, as_bytes, content_of
from .checkout import Checkout
from .journal import AttemptEntry, AttemptJournal


class Keeping:
    """A change is logged before it is made and after it is gone, so the log never lacks one that is in force."""

    def __init__(self, config: Config) -> None:
        self._config, self._journal = config, AttemptJournal(config)

    async def waiting(self, number: int) -> tuple[AttemptEntry, Candidate]:
        attempt, last = await asyncio.to_thread(self._journal.attempt, number)
        if last.outcome != "won" or not attempt.candidate:
            raise ConflictError(f"Attempt {attempt.number} is {last.outcome}, so there is nothing to approve.")
        return attempt, attempt.candidate

    async def decline(self, number: int) -> AttemptEntry:
        return await self._log((await self.waiting(number))[0], "declined", "You said no.")

    async def keep(self, number: int) -> AttemptEntry:
        attempt, candidate = await self.waiting(number)
        if candidate.checkout:
            checkout = self._checkout(candidate)
            commit = await checkout.commit(
                candidate, f"Change {candidate.path}\n\nTried: {attempt.hypothesis}.\n{attempt.reason}"
            )
            branch = f"evolve/{attempt.number}-{commit[:7]}"
            entry = await self._log(attempt, "kept", f"It is the branch {branch} of {checkout.folder}.", branch, commit)
            await checkout.make_branch(branch, commit)
            return entry
        file = self._file(candidate)
        if await asyncio.to_thread(content_of, file) != candidate.before:
            raise ConflictError(f"{file} has changed since the benchmark. Run a new cycle.")
        new = await asyncio.to_thread(lambda: [str(each) for each in file.parents if not each.exists()])
        entry = await self._log(attempt, "kept", f"It is in {file}.", *new)
        await asyncio.to_thread(write_atomically, file.resolve(), as_bytes(candidate.after), new_mode=0o600)
        return entry

    async def roll_back(self, number: int | None) -> AttemptEntry:
        attempt, kept = await asyncio.to_thread(self._in_force, number)
        candidate = attempt.candidate
        assert candidate
        if candidate.checkout:
            await self._checkout(candidate).delete_branch(*kept.made)
        else:
            await asyncio.to_thread(_restore, self._file(candidate), candidate, kept)
        return await self._log(
            attempt, "rolled_back", f"{'The checkout' if candidate.checkout else candidate.path} is as it was."
        )

    def _in_force(self, number: int | None) -> tuple[AttemptEntry, AttemptEntry]:
        entries = self._journal.entries()
        gone = {each.attempt for each in entries if each.outcome == "rolled_back"}
        kept = [each.number for each in entries if each.outcome == "kept" and each.attempt not in gone]
        if number is None and not kept:
            raise NotFoundError("No change is in force, so there is nothing to roll back.")
        attempt, last = self._journal.attempt(kept[-1] if number is None else number)
        if last.outcome != "kept":
            raise ConflictError(f"Attempt {attempt.number} is {last.outcome}, so it is not in force.")
        return attempt, last

    def _file(self, candidate: Candidate) -> Path:
        return self._config.home.config_folder / candidate.path

    def _checkout(self, candidate: Candidate) -> Checkout:
        return Checkout(Path(candidate.checkout), self._config.environment)

    async def _log(self, attempt: AttemptEntry, outcome: str, reason: str, *made: str) -> AttemptEntry:
        about = attempt.model_dump(include={"level", "model", "hypothesis"})
        entry = AttemptEntry(outcome=outcome, reason=reason, attempt=attempt.number, made=made, **about)
        return await asyncio.to_thread(self._journal.append, entry)


def _restore(file: Path, candidate: Candidate, kept: AttemptEntry) -> None:
    if content_of(file) not in (candidate.before, candidate.after):
        raise ConflictError(f"{file} has changed since, so it was left. Roll later changes back first, or edit it.")
    if candidate.before is not None:
        write_atomically(file.resolve(), as_bytes(candidate.before))
        return
    file.unlink(missing_ok=True)
    for folder in kept.made:
        with suppress(OSError):  # Something else has been put there.
            Path(folder).rmdir()
