"""`aries memory`."""

import asyncio
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path

from ....agents.config import Config
from ....agents.memory import importing, purging, revisions, views
from ....agents.memory.learning import Learnt
from ....agents.memory.model import Memory
from ....agents.memory.store import MemoryStore
from ....agents.memory.times import written
from ....agents.messages import Json
from ....tools.common.text import counted, one_line, strip_controls
from ...output import print_json, print_table, print_text, tell


class MemoryCommands:
    def __init__(self, config: Config, *, as_json: bool) -> None:
        self._memories, self._as_json = MemoryStore(config), as_json

    def close(self) -> None:
        self._memories.close()

    def add(self, text: str, **flags: bool) -> None:
        self._learnt(self._memories.add(text, **flags))

    def list_all(self, limit: int | None, *, everything: bool, private: bool) -> None:
        self._report_problems()
        if not private:
            self._list(self._memories.listing(limit, everything=everything), "Nothing is remembered here yet.")
            return
        self._list(held := self._memories.held_back(limit), "Nothing is held back from cloud models.")
        if held and not self._as_json:
            tell("No cloud model is given these. `aries memory share ID` lets one go, and `share --all` the lot.")

    def share(self, name: str | None) -> None:
        shared = self._memories.share_all() if name is None else [self._memories.mark(name, private=False)]
        self._print({"shared": [each.id for each in shared]}, views.sharing(shared))
        if name is None and self._memories.held_back(1):
            tell("What you added as private is still held back. Share that by its id.")

    def review(self) -> None:
        self._list(waiting := self._memories.waiting(), "No proposal is waiting.")
        if waiting and not self._as_json:
            tell("Answer with `aries memory accept ID` or `reject ID`. `show ID` says why one waits.")

    def search(self, asked: str | Path, limit: int) -> None:
        queries = [asked] if isinstance(asked, str) else [line for line in importing.read_lines(asked) if line.strip()]
        for query, hits in zip(queries, self._memories.search_each(queries, limit), strict=True):
            if isinstance(asked, Path) and not self._as_json:
                print_text(f"> {query}")
            self._list([hit.memory for hit in hits], "Nothing matches.")
        self._report_problems()

    def show(self, name: str) -> None:
        memory, track = self._memories.find_with_track(name)
        sections = views.sections(memory, track, str(self._memories.file_of(memory)))
        text = "\n\n".join(f"{heading}\n  " + body.replace("\n", "\n  ") for heading, body in sections)
        self._print(self._json(memory) | {"events": memory.events, "record": vars(track)}, strip_controls(text))

    def mark(self, name: str, flags: Mapping[str, bool]) -> None:
        memory = self._memories.mark(name, **flags)
        self._print(self._json(memory), f"{memory.id} is now {', '.join(views.marks(memory)) or 'an ordinary memory'}.")

    def accept(self, name: str) -> None:
        self._learnt(self._memories.accept(name))

    def reject(self, name: str) -> None:
        memory = self._memories.reject(name)
        self._print({"id": memory.id}, views.rejection(memory))

    def import_file(self, file: Path) -> None:
        new, total = self._memories.import_file(file)
        known = f" {total - new:,} were there already." if total > new else ""
        self._print({"imported": new, "known": total - new}, f"Imported {counted(new, 'episode')}.{known}")

    def forget(self, name: str) -> int:
        memory = self._memories.forget(name)
        self._print({"id": memory.id}, views.farewell(memory))
        return 0

    async def purge(self, name: str) -> int:
        from ....agents.store.sessions import Store

        async with await Store.open(self._memories.config) as store:
            purged = await asyncio.to_thread(purging.purge, self._memories.index, name)
            sessions = sorted(await store.holding(purged.texts) | purged.sessions)
        await asyncio.to_thread(self._memories.pass_over, sessions)
        # A migration's backups may hold the same words.
        await asyncio.to_thread(shutil.rmtree, self._memories.config.home.backups, ignore_errors=True)
        files = [str(self._memories.folder.root / path) for path in purged.elsewhere]
        lines = [
            f"Erased {purged.id} from its file, its revisions, the index, the episodes and the dreams.",
            f"These sessions still hold its text: {', '.join(sessions)}" if sessions else "No session holds its text.",
            *(f"Another file has the same words: {file}" for file in files),
        ]
        self._print({"id": purged.id, "sessions": sessions, "files": files}, "\n".join(lines))
        return 0

    def roll_back(self, time: str) -> None:
        restored, before = self._memories.roll_back(time)
        moment = written(before, exact=True)
        self._restored(
            restored, {"undo": moment}, f" To undo this: aries memory rollback {moment}" * bool(restored.paths)
        )

    def undo_dream(self) -> int:
        from ....agents.memory.dream.dreamer import undo_dream

        self._restored(undo_dream(self._memories), {}, "")
        return 0

    def log(self, limit: int) -> None:
        with self._memories.index.reading() as view:
            entries = revisions.log(view, limit)
        # A rollback to a listed time keeps that change, so the time is never rounded down.
        times = [
            datetime.fromtimestamp(each.time + 0.001).astimezone().isoformat("T", "milliseconds") for each in entries
        ]
        pairs = list(zip(times, entries, strict=True))
        if self._as_json:
            print_json([{"time": time, "cause": each.cause, "paths": each.paths} for time, each in pairs])
        else:
            names = (one_line(", ".join(path.rpartition("/")[2] for path in each.paths[:9]), 70) for each in entries)
            print_table([(time, each.cause, name) for (time, each), name in zip(pairs, names, strict=True)])

    def _restored(self, restored: revisions.Restored, more: Json, advice: str) -> None:
        for path in restored.left:
            tell(f"warning: {self._memories.folder.root / path} is broken or has changed since, and was left as it is.")
        self._print(
            {"restored": len(restored.paths)} | more, f"Restored {counted(len(restored.paths), 'file')}.{advice}"
        )

    def _learnt(self, learnt: Learnt) -> None:
        more = {"known": learnt.outcome == "known", "replaced": [each.id for each in learnt.replaced]}
        self._print(self._json(learnt.memory) | more, views.confirmation(learnt))

    def _list(self, memories: Sequence[Memory], if_empty: str) -> None:
        if self._as_json:
            print_json([self._json(each) for each in memories])
        elif memories:
            print_table(
                [(one_line(e.id), ", ".join([e.kind, *views.marks(e)]), one_line(e.text, 200)) for e in memories]
            )
        else:
            tell(if_empty)

    def _json(self, memory: Memory) -> Json:
        keys = ("id", "text", "source", "kind", "scope", "status", "importance", "pinned", "private")
        located = {"path": str(self._memories.file_of(memory)), "time": written(memory.time)}
        return {key: getattr(memory, key) for key in keys} | located

    def _print(self, value: Json, text: str) -> None:
        if self._as_json:
            print_json(value)
        else:
            print_text(text)

    def _report_problems(self) -> None:
        for problem in self._memories.problems():
            tell(f"warning: {problem}")
