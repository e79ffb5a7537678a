"""Deleting and rewinding a conversation, in every place to which its words have spread."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, inspect, update
from sqlmodel import col

from ..tools.common.files import make_private
from ..tools.common.locks import FolderLock
from .config import Config
from .errors import StoreError
from .events import RunStarted
from .memory import recall
from .memory.folder import MemoryFolder
from .memory.index import MemoryIndex
from .memory.model import Memory
from .memory.purging import ERASED, quotations_of
from .memory.unlearning import Cuts, Unlearnt, foresee, unlearn
from .observers import logfile
from .scheduling import news, rows
from .scheduling.model import Tree
from .scheduling.tables import FindingRow, GoalRow, QuestionRow
from .session.rewinds import surviving
from .session.session import title_of
from .store import erasing
from .store.database import Database
from .workspace import outputs
from .workspace.folder import dream_marker
from .workspace.journal import Journal

if TYPE_CHECKING:
    from .agent.sessions import AgentSessions

_OUTPUT = re.compile(r"/outputs/(\w+\.txt)")


@dataclass(frozen=True)
class Deletion:
    # With those of their goals' subgoals.
    sessions: list[str]
    memories: Unlearnt
    freed: int = 0


class Forgetter:
    """Erases from the store, memory, goals and logs. The session goes last, so work that is cut off can be redone."""

    def __init__(self, config: Config, database: Database) -> None:
        self._config, self._database, self._folder = config, database, MemoryFolder(config)

    async def preview(self, sessions: Sequence[str]) -> Deletion:
        chosen = await asyncio.to_thread(self._deletable, sessions)
        return Deletion(chosen, await self.taught_by(chosen))

    async def taught_by(self, sessions: Sequence[str]) -> Unlearnt:
        return await asyncio.to_thread(self._in_memory, lambda index: foresee(index, dict.fromkeys(sessions, 0)))

    async def delete(self, sessions: Sequence[str]) -> Deletion:
        """A session stays if it is open somewhere, or belongs to a goal that has not ended."""
        async with self._without_dreams():
            return await asyncio.to_thread(self._delete, sessions)

    async def rewind(self, sessions: "AgentSessions", to: int) -> Unlearnt:
        """Take the current conversation, and what was learnt from it, back to just before event `to`. Files stay."""
        session, log = sessions.current.id, surviving(await sessions.events_to_rewind())
        first = next((event for event in log if isinstance(event, RunStarted)), None)

        def forget() -> Unlearnt:
            unlearnt = self._forget({session: to}, revives=True)
            with self._database.writing() as connection:
                erasing.unlist(connection, session, to, title_of(first) if first and first.seq >= to else "")
            return unlearnt

        async with self._without_dreams():
            unlearnt = await asyncio.to_thread(forget)
            await sessions.log_rewind(to)
        return unlearnt

    @asynccontextmanager
    async def _without_dreams(self) -> AsyncIterator[None]:
        """One that had read the conversation would bring it back."""
        try:
            await asyncio.to_thread(make_private, marker := dream_marker(self._config))
            async with FolderLock(marker):
                yield
        except OSError as error:
            raise StoreError(
                f"Cannot erase from {error.filename}: {error.strerror}. Mend that and try again."
            ) from None

    def _deletable(self, sessions: Sequence[str]) -> list[str]:
        with self._database.reading() as connection:
            trees = rows.trees(connection)
            teams = [[each.goal.session for each in tree] for tree in trees]
            needed = {name for tree, team in zip(trees, teams, strict=True) if not _is_over(tree) for name in team}
            wanted = dict.fromkeys(
                each for each in sessions if each not in needed and erasing.is_idle(connection, each)
            )
            below = [name for lead, *others in teams if lead in wanted for name in others]
            return list(wanted | dict.fromkeys(each for each in below if erasing.is_idle(connection, each)))

    def _delete(self, sessions: Sequence[str]) -> Deletion:
        chosen, unlearnt, freed = self._deletable(sessions), Unlearnt(), 0
        if chosen:
            unlearnt = self._forget(dict.fromkeys(chosen, 0))
        for database in erasing.copies_of(self._database) if chosen else [self._database]:
            with database.writing() as connection:
                erasing.hold_writers(connection)
                if database is self._database:  # One may have been resumed meanwhile.
                    chosen = [each for each in chosen if erasing.is_idle(connection, each)]
                erasing.remove(connection, chosen)
                _remove_goals(connection, chosen)
                erasing.remove_unused_blobs(connection)
            freed += erasing.shrink(database)
        if chosen and self._folder.root.exists():
            with closing(MemoryIndex(self._folder)) as index, self._folder.locked():
                erasing.shrink(index.database)
        return Deletion(chosen, unlearnt, freed)

    def _forget(self, cuts: Cuts, *, revives: bool = False) -> Unlearnt:
        @cache
        def mentioned() -> set[str]:
            logs = (erasing.legible_events(self._database, name, start=start) for name, start in cuts.items())
            return {name for log in logs for each in log for name in _OUTPUT.findall(each.model_dump_json())}

        for folder in self._config.home.data_folder.glob("projects/*/"):
            outputs.forget(folder, cuts, lambda name: name in mentioned())
            for session, start in cuts.items():
                Journal(folder / "runs").forget_words(session, start)
                if not start:
                    (folder / "denials" / f"{session}.txt").unlink(missing_ok=True)
        shutil.rmtree(self._config.home.backups, ignore_errors=True)  # They may hold the same words.
        logfile.forget(self._config, lambda session, seq: session in cuts and seq >= cuts[session])
        return self._in_memory(lambda index: unlearn(index, cuts, self._unquote, revives=revives))

    def _in_memory(self, work: Callable[[MemoryIndex], Unlearnt]) -> Unlearnt:
        if not self._folder.root.exists():
            return Unlearnt()
        with closing(MemoryIndex(self._folder)) as index:
            return work(index)

    def _unquote(self, memories: Sequence[Memory]) -> None:
        """Other sessions hold what was recalled in them, and would give it to the model again when resumed."""
        lines, summaries = set(map(recall.line_of, memories)), tuple(set(map(recall.summary_of, memories)))

        def without(text: str) -> str:
            if text.startswith(summaries):
                return f"Recalled: {ERASED}"
            return re.sub(r"(?m)^- .*", lambda line: f"- {ERASED}" if line[0] in lines else line[0], text)

        places: set[tuple[str, int]] = set()
        for database in erasing.copies_of(self._database):
            places |= erasing.reword(database, min(each.time for each in memories), without)
            with database.writing() as connection:
                _reword_dreams(connection, [each.text for each in memories if each.kind != "episode"])
        if places:
            shutil.rmtree(self._config.home.backups, ignore_errors=True)  # They may hold the same words.
        logfile.forget(self._config, lambda *place: place in places)


def _is_over(tree: Tree) -> bool:
    return all(each.goal.is_over for each in tree)


def _remove_goals(connection: Connection, sessions: Sequence[str]) -> None:
    """A goal's record holds its request and its answer, and so does a notice that has not gone out."""
    for tree in rows.trees(connection) if inspect(connection).has_table("goals") else ():
        if tree.goal.session in sessions:
            connection.execute(delete(QuestionRow).where(col(QuestionRow.goal).in_(each.goal.id for each in tree)))
            connection.execute(delete(FindingRow).where(col(FindingRow.root) == tree.goal.id))
            connection.execute(delete(GoalRow).where(col(GoalRow.root) == tree.goal.id))
            if inspect(connection).has_table("deliveries"):  # A backup may be older than notices.
                news.withdraw_end(connection, tree.goal.id)


def _reword_dreams(connection: Connection, texts: Sequence[str]) -> None:
    """A dream that ran as a goal has said in its answer what it learnt."""
    if not texts or not inspect(connection).has_table("goals"):
        return
    pattern = quotations_of(texts)
    for goal in rows.goals(connection, col(GoalRow.body).contains('"text":"/dream"')):
        if pattern.search(goal.outcome.answer):
            goal.outcome = goal.outcome.model_copy(update={"answer": pattern.sub(ERASED, goal.outcome.answer)})
            connection.execute(update(GoalRow).where(col(GoalRow.id) == goal.id), {"body": goal.model_dump_json()})
